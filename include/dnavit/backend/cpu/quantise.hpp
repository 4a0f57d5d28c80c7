// The arithmetic around an int8 product. Weights take a symmetric scale per output; activations a range per row, found
// on the fly, so that a row's result depends on no other row and no calibration data is needed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include <dnavit/backend/cpu/launch.hpp>
#include <dnavit/backend/cpu/memory.hpp>
#include <dnavit/backend/problems.hpp>

namespace dnavit::cpu::inline DNAVIT_ISA {

/// weight[row, column] is about level[row, column] * steps[column].
struct WeightScales {
    std::shared_ptr<float> steps;
    std::shared_ptr<float> sums;  ///< of each column's rounded weights
};

/// Writes levels in [-top, top], column after column.
inline WeightScales quantise_weights(const Matrix& weights, int top, std::int8_t* levels) {
    WeightScales scales{allocate<float>(weights.columns), allocate<float>(weights.columns)};
    const Index rows = weights.rows;
    const Team<float> team{0, rows};
    std::vector<float> gathered(rows);
    for (Index column = 0; column < weights.columns; ++column) {
        const auto* data = static_cast<const float*>(weights.data);
        const float* w = weights.transposed ? data + (column * rows) : gathered.data();
        if (!weights.transposed) {
            for (Index row = 0; row < rows; ++row) gathered[row] = data[(row * weights.columns) + column];
        }
        const float largest = std::max(team.max([&](auto at) { return abs(at.load(w)); }), 1e-30F);
        const float per_step = static_cast<float>(top) / largest;
        auto* out = reinterpret_cast<std::uint8_t*>(levels + (column * rows));
        team.each([&](auto at) { at.store(out, (at.load(w) * per_step) + 128.5F); });
        int total = 0;
#pragma omp simd reduction(+ : total)
        for (Index row = 0; row < rows; ++row) {
            total += out[row] - 128;
            out[row] ^= 0x80U;  // from offset binary to two's complement
        }
        scales.steps.get()[column] = 1 / per_step;
        scales.sums.get()[column] = static_cast<float>(total) / per_step;
    }
    return scales;
}

/// x is about low + level * step.
struct RowRange {
    float low;
    float step;
};

/// Ranges come first for a band of rows, so that the processor overlaps their reductions.
inline void quantise_rows(const Matrix& a, std::uint8_t* levels, RowRange* ranges) {
    constexpr Index band = 4;
    for_each_row<float>(ceil_div(a.rows, band), band * a.columns, [=](Index index, Team<float> both) {
        const Team<float> team = both.first(a.columns);
        const auto* data = static_cast<const float*>(a.data);
        const Index end = std::min((index + 1) * band, a.rows);
        for (Index row = index * band; row < end; ++row) {
            const float* x = data + (row * a.columns);
            Simd low = x[0];
            Simd high = x[0];
            team.each([&](auto at) {
                const Simd value = at.pad(at.load(x), x[0]);
                low = minimum(low, value);
                high = maximum(high, value);
            });
            const float lowest = low.reduce([](Simd u, Simd v) { return minimum(u, v); });
            const float highest = high.reduce([](Simd u, Simd v) { return maximum(u, v); });
            ranges[row] = {lowest, std::max(highest - lowest, 1e-30F) * (1.0F / 255)};
        }
        for (Index row = index * band; row < end; ++row) {
            const float* x = data + (row * a.columns);
            std::uint8_t* out = levels + (row * a.columns);
            const float low = ranges[row].low;
            const float per_step = 1 / ranges[row].step;
            team.each([=](auto at) { at.store(out, ((at.load(x) - low) * per_step) + 0.5F); });
        }
    });
}

/// A product of levels as the product of the values. `steps` and `sums` are its columns' WeightScales.
DNAVIT_KERNEL Simd dequantised(Simd product, RowRange range, Simd steps, Simd sums) {
    return (product * range.step * steps) + (sums * range.low);
}

/// Turns products of levels, as floats, into the result. `products` may be the epilogue's output.
inline void dequantise(const float* products, Index rows, Index columns, const RowRange* ranges,
                       const WeightScales& scales, const Epilogue<float>& epilogue) {
    const float* steps = scales.steps.get();
    const float* sums = scales.sums.get();
    for_each<float>(rows, columns, [=](Index row, Team<float> team) {
        const RowRange range = ranges[row];
        const float* in = products + (row * columns);
        float* out = epilogue.out + (row * columns);
        team.each([&](auto at) {
            Simd y = dequantised(at.load(in), range, at.load(steps), at.load(sums));
            if (epilogue.bias) y = y + at.load(epilogue.bias);
            at.store(out, epilogue.accumulate ? y + at.load(out) : y);
        });
    });
}

}  // namespace dnavit::cpu::inline DNAVIT_ISA
