// One register of floats, on the vector extensions of GCC and Clang.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#include <dnavit/backend/cpu/isa.hpp>
#include <dnavit/backend/kernels/lane.hpp>

namespace dnavit::cpu::inline DNAVIT_ISA {

using Floats = float __attribute__((vector_size(DNAVIT_SIMD_BYTES)));
using Ints = std::int32_t __attribute__((vector_size(DNAVIT_SIMD_BYTES)));
using Words = std::uint32_t __attribute__((vector_size(DNAVIT_SIMD_BYTES)));
using HalfWords = std::uint16_t __attribute__((vector_size(DNAVIT_SIMD_BYTES / 2)));
using Bytes = std::uint8_t __attribute__((vector_size(DNAVIT_SIMD_BYTES / 4)));

/// Behaves in kernels as a float does. Every lane runs the same instructions, a row's last ones included, so a value
/// never depends on its position.
struct Simd {
    static constexpr int width = DNAVIT_SIMD_BYTES / sizeof(float);
    Floats lanes;

    Simd() = default;
    DNAVIT_KERNEL Simd(Floats values) : lanes(values) {}
    DNAVIT_KERNEL Simd(float value) : lanes(value - Floats{}) {}  // subtracting zero, unlike adding it, is free

    DNAVIT_KERNEL static Simd load(const float* from) {
        Simd result;
        std::memcpy(&result.lanes, from, sizeof(Floats));
        return result;
    }
    DNAVIT_KERNEL void store(float* to) const { std::memcpy(to, &lanes, sizeof(Floats)); }

    /// The first `count` lanes only; the others load as zero.
    DNAVIT_KERNEL static Simd load(const float* from, int count) {
#if DNAVIT_SIMD_BYTES == 64
        return _mm512_maskz_loadu_ps((1U << count) - 1, from);
#elif DNAVIT_SIMD_BYTES == 32
        return _mm256_maskload_ps(from, std::bit_cast<__m256i>(numbers() < count));
#else
        Simd result = 0;
        std::memcpy(&result.lanes, from, count * sizeof(float));
        return result;
#endif
    }
    DNAVIT_KERNEL void store(float* to, int count) const {
#if DNAVIT_SIMD_BYTES == 64
        _mm512_mask_storeu_ps(to, (1U << count) - 1, lanes);
#elif DNAVIT_SIMD_BYTES == 32
        _mm256_maskstore_ps(to, std::bit_cast<__m256i>(numbers() < count), lanes);
#else
        std::memcpy(to, &lanes, count * sizeof(float));
#endif
    }

    /// 0, 1, 2, ...
    DNAVIT_KERNEL static Ints numbers() {
        return []<int... Lane>(std::integer_sequence<int, Lane...>) {
            return Ints{Lane...};
        }(std::make_integer_sequence<int, width>());
    }

    [[nodiscard]] DNAVIT_KERNEL HalfWords to_bf16() const {
#ifdef DNAVIT_SIMD_BF16
        return std::bit_cast<HalfWords>(_mm512_cvtneps_pbh(lanes));
#else
        return __builtin_convertvector(kernels::round_to_bf16(std::bit_cast<Words>(lanes)) >> 16U, HalfWords);
#endif
    }

    /// Combines the lanes pairwise, halving their number each round.
    template <int Distance = width / 2, class Combine>
    [[nodiscard]] DNAVIT_KERNEL float reduce(Combine combine) const {
        const Simd partners = [this]<int... Lane>(std::integer_sequence<int, Lane...>) -> Floats {
            return __builtin_shufflevector(lanes, lanes, (Lane ^ Distance)...);
        }(std::make_integer_sequence<int, width>());
        const Simd combined = combine(*this, partners);
        if constexpr (Distance == 1) {
            return combined.lanes[0];
        } else {
            return combined.reduce<Distance / 2>(combine);
        }
    }

    DNAVIT_KERNEL friend Simd operator+(Simd a, Simd b) { return a.lanes + b.lanes; }
    DNAVIT_KERNEL friend Simd operator-(Simd a, Simd b) { return a.lanes - b.lanes; }
    DNAVIT_KERNEL friend Simd operator*(Simd a, Simd b) { return a.lanes * b.lanes; }
    DNAVIT_KERNEL friend Simd operator/(Simd a, Simd b) { return a.lanes / b.lanes; }
    DNAVIT_KERNEL friend Simd operator-(Simd a) { return -a.lanes; }
    DNAVIT_KERNEL friend Ints operator<(Simd a, Simd b) { return a.lanes < b.lanes; }
    DNAVIT_KERNEL friend Ints operator>(Simd a, Simd b) { return a.lanes > b.lanes; }
    DNAVIT_KERNEL friend Ints operator==(Simd a, Simd b) { return a.lanes == b.lanes; }

    DNAVIT_KERNEL friend Simd select(Ints condition, Simd yes, Simd no) { return condition ? yes.lanes : no.lanes; }
    DNAVIT_KERNEL friend Simd maximum(Simd a, Simd b) {
#if DNAVIT_SIMD_BYTES == 64
        return _mm512_max_ps(a.lanes, b.lanes);
#else
        return a.lanes > b.lanes ? a.lanes : b.lanes;
#endif
    }
    DNAVIT_KERNEL friend Simd minimum(Simd a, Simd b) {
#if DNAVIT_SIMD_BYTES == 64
        return _mm512_min_ps(a.lanes, b.lanes);
#else
        return a.lanes < b.lanes ? a.lanes : b.lanes;
#endif
    }
    DNAVIT_KERNEL friend Simd abs(Simd x) { return std::bit_cast<Floats>(std::bit_cast<Words>(x.lanes) & 0x7fffffffU); }

    DNAVIT_KERNEL friend Simd sqrt(Simd x) {
#if DNAVIT_SIMD_BYTES == 64
        return _mm512_sqrt_ps(x.lanes);
#elif DNAVIT_SIMD_BYTES == 32
        return _mm256_sqrt_ps(x.lanes);
#else
        for (int lane = 0; lane < width; ++lane) x.lanes[lane] = std::sqrt(x.lanes[lane]);
        return x;
#endif
    }

    /// Lane by lane: no hot kernel takes logarithms of whole rows.
    DNAVIT_KERNEL friend Simd log(Simd x) {
        for (int lane = 0; lane < width; ++lane) x.lanes[lane] = std::log(x.lanes[lane]);
        return x;
    }

    /// 2^n exp(r) with |r| <= ln(2) / 2, within 3e-7 of the value. Zero below -87.7 and infinite above 88.4, where the
    /// exponent field below becomes 0 and 255.
    DNAVIT_KERNEL friend Simd exp(Simd x) {
        x = minimum(89.0F, maximum(-88.0F, x));
        constexpr float rounder = 0x1.8p23F + 127;  // adding it leaves the biased exponent in the lowest bits
        const Simd shifted = (x * std::numbers::log2e_v<float>)+rounder;
        const Simd n = shifted - rounder;
        const Simd r = (x - (n * 0.693359375F)) + (n * 2.12194440e-4F);  // ln(2) in two parts, the first exact
        Simd series = (r * (1.0F / 720)) + (1.0F / 120);
        series = (series * r) + (1.0F / 24);
        series = (series * r) + (1.0F / 6);
        series = (series * r) + 0.5F;
        series = (series * r) + 1.0F;
        series = (series * r) + 1.0F;
        return series * std::bit_cast<Floats>(std::bit_cast<Words>(shifted.lanes) << 23U);
    }

    /// The lanes of the lower or upper half of a and b, in turns.
    template <int Half>
    DNAVIT_KERNEL static Simd zip(Simd a, Simd b) {
        return [=]<int... Lane>(std::integer_sequence<int, Lane...>) -> Floats {
            return __builtin_shufflevector(a.lanes, b.lanes, ((Half * width / 2) + (Lane / 2) + (Lane % 2 * width))...);
        }(std::make_integer_sequence<int, width>());
    }

    /// Transposes a square of floats, in log2(width) perfect shuffles of its rows.
    static void transpose(const float* from, Index from_stride, float* to, Index to_stride) {
        [=]<int... Row>(std::integer_sequence<int, Row...>) {
            std::array<Simd, width> rows{load(from + (Row * from_stride))...};
            for (int round = 1; round < width; round *= 2) {
                rows = {zip<Row % 2>(rows[Row / 2], rows[(Row + width) / 2])...};
            }
            (rows[Row].store(to + (Row * to_stride)), ...);
        }(std::make_integer_sequence<int, width>());
    }
};

}  // namespace dnavit::cpu::inline DNAVIT_ISA
