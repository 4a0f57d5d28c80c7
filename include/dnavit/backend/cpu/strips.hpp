// A matrix laid out for a product that reads it once, front to back. Needs AVX-512 with bf16.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include <dnavit/backend/cpu/cells.hpp>
#include <dnavit/backend/cpu/quantise.hpp>

#ifdef DNAVIT_SIMD_BF16
namespace dnavit::cpu::inline DNAVIT_ISA {

/// A matrix in strips of 64 columns, padded with zeros. A strip has a row of 64 *cells* for each *step* of the sum; a
/// cell is 32 bits that hold two bf16 or four int8 neighbours on the summed axis, which one instruction multiplies.
class Strips {
public:
    static constexpr int vectors = 4;
    static constexpr Index width = Index{vectors} * Simd::width;

    /// `source` is in f32; or in bf16, and not transposed.
    Strips(const Matrix& source, Precision precision)
        : source_(source),
          precision_(precision),
          steps_(ceil_div(source.rows, precision == Precision::int8 ? 4 : 2)),
          pitch_(round_up(steps_, Simd::width) + 1),
          cells_(allocate<float>(count() * pitch_ * width)) {
        refresh();
    }

    [[nodiscard]] bool holds(const Matrix& source, Precision precision) const {
        return source.transposed == source_.transposed && precision == precision_;
    }

    [[nodiscard]] Index count() const { return ceil_div(source_.columns, width); }
    [[nodiscard]] Index steps() const { return steps_; }
    [[nodiscard]] float* operator[](Index strip) const { return cells_.get() + (strip * pitch_ * width); }

    /// For int8.
    [[nodiscard]] const WeightScales& scales() const { return scales_; }

    /// Reads the source again.
    void refresh() {
        const auto* values = static_cast<const float*>(source_.data);
        const Index rows = source_.rows;
        if (precision_ == Precision::int8) {
            const auto levels = allocate<std::int8_t>(rows * source_.columns);
            scales_ = quantise_weights(source_, 127, levels.get());
            pack_columns([&](Index column, float* cells) { std::memcpy(cells, levels.get() + (column * rows), rows); });
        } else if (source_.transposed) {
            pack_columns([&](Index column, float* cells) {
                Team<float>{0, rows}.each(
                    [&](auto at) { at.store(reinterpret_cast<BFloat16*>(cells), at.load(values + (column * rows))); });
            });
        } else if (source_.precision == Precision::bf16) {
            pack_rows(static_cast<const BFloat16*>(source_.data));
        } else {
            pack_rows(values);
        }
    }

private:
    /// `write(column, cells)` gives the cells of one column.
    void pack_columns(const auto& write) {
        const auto band = allocate<float>(Simd::width * pitch_);
        for (Index first = 0; first < count() * width; first += Simd::width) {
            const Index filled = std::clamp<Index>(source_.columns - first, 0, Simd::width);
            for (Index column = 0; column < filled; ++column) {
                float* cells = band.get() + (column * pitch_);
                cells[steps_ - 1] = 0;  // which the column may not fill
                write(first + column, cells);
            }
            std::fill(band.get() + (filled * pitch_), band.get() + (Simd::width * pitch_), 0.0F);
            float* to = (*this)[first / width] + (first % width);
            for (Index step = 0; step < steps_; step += Simd::width)
                Simd::transpose(band.get() + step, pitch_, to + (step * width), width);
        }
    }

    /// `next` is null below the last row.
    DNAVIT_KERNEL static Simd pair_up(auto at, const float* row, const float* next) {
        return PairedCells::across(at.load(row), next != nullptr ? at.load(next) : Simd(0));
    }

    DNAVIT_KERNEL static Simd pair_up(auto at, const BFloat16* row, const BFloat16* next) {
        const auto widened = [at](const BFloat16* from) {
            const __m256i halves = _mm256_maskz_loadu_epi16((1U << at.count) - 1, from + at.column);
            return std::bit_cast<Words>(_mm512_cvtepu16_epi32(halves));
        };
        return std::bit_cast<Floats>(next != nullptr ? widened(row) | (widened(next) << 16U) : widened(row));
    }

    template <class Value>
    __attribute__((flatten)) void pack_rows(const Value* values) {
        const Index columns = source_.columns;
        const Index strip_cells = pitch_ * width;
        for (Index step = 0; step < steps_; ++step) {
            const Value* row = values + (2 * step * columns);
            const Value* next = (2 * step) + 1 < source_.rows ? row + columns : nullptr;
            float* to = cells_.get() + (step * width);
            if (columns % width != 0) std::fill_n(to + ((count() - 1) * strip_cells), width, 0.0F);
            Team<float>{0, columns}.each([=](auto at) {
                pair_up(at, row, next).store(to + (at.column / width * strip_cells) + (at.column % width));
            });
        }
    }

    Matrix source_;
    Precision precision_;
    Index steps_;
    Index pitch_;  ///< the steps that a strip has room for; odd, so that strips start in different sets of a cache
    std::shared_ptr<float> cells_;
    WeightScales scales_;
};

}  // namespace dnavit::cpu::inline DNAVIT_ISA
#endif
