// Sums and exponentials over long rows on the host, written so that compilers vectorise them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numbers>

namespace dnavit::detail {

/// Combines `term(0)` ... `term(count - 1)` in 16 running results, and then those. The order is fixed, so the result
/// does not depend on where the data lie in memory, as that of a `simd reduction` may.
template <class T, class Term, class Combine>
T fold_in_lanes(std::size_t count, T neutral, const Term& term, const Combine& combine) {
    constexpr std::size_t width = 16;
    std::array<T, width> lanes{};
    lanes.fill(neutral);
    std::size_t at = 0;
    for (; at + width <= count; at += width) {
#pragma omp simd
        for (std::size_t lane = 0; lane < width; ++lane) lanes[lane] = combine(lanes[lane], term(at + lane));
    }
    T result = neutral;
    for (; at < count; ++at) result = combine(result, term(at));
    for (const T lane : lanes) result = combine(result, lane);
    return result;
}

template <class T = double, class Term>
T sum_in_lanes(std::size_t count, const Term& term) {
    return fold_in_lanes(count, T{0}, term, std::plus<T>());
}

/// exp(-gap) for a gap of 0 or more, within 4e-6 of it; but never less than exp(-80), so never zero.
inline float exp_of_minus(float gap) {
    constexpr float widest_gap = 80;
    constexpr float rounder = 0x1.8p23F;  // a sum with this has the nearest integer in its lowest bits
    const auto bits = [](float value) { return std::bit_cast<std::int32_t>(value); };
    const float x = -std::bit_cast<float>(std::min(bits(gap), bits(widest_gap)));  // such floats sort as their bits do
    const float rounded = (x * std::numbers::log2e_v<float>)+rounder;
    const std::int32_t twos = bits(rounded) - bits(rounder);
    const float rest = x - (static_cast<float>(twos) * std::numbers::ln2_v<float>);
    float series = (rest * (1.0F / 720)) + (1.0F / 120);
    series = (series * rest) + (1.0F / 24);
    series = (series * rest) + (1.0F / 6);
    series = (series * rest) + 0.5F;
    series = (series * rest) + 1;
    series = (series * rest) + 1;
    return std::bit_cast<float>(bits(series) + (twos * (1 << 23)));
}

}  // namespace dnavit::detail
