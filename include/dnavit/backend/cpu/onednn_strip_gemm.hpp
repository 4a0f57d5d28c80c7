// The products of a linear layer in bf16 and int8, on AVX-512 without AMX. oneDNN does all others.
//
// A tile has few rows, so the weights come from memory each time. This kernel fetches each strip while it works on the
// one before, and scales int8 sums before it stores them; docs/performance.md has its gain over oneDNN's.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>

#include <dnavit/backend/cpu/onednn_gemm.hpp>
#include <dnavit/backend/cpu/strips.hpp>

#ifdef DNAVIT_SIMD_BF16
namespace dnavit::cpu::inline DNAVIT_ISA {

/// A left operand of dense rows of cells. If `Levels`, those hold unsigned 8-bit levels rather than bf16.
template <bool Levels>
struct LeftRows {
    static constexpr bool levels = Levels;
    static constexpr Index step_cells = 1;
    const float* cells;
    Index steps;
    const RowRange* ranges;

    const float* operator[](Index row) const { return cells + (row * steps); }
};

/// A left operand whose rows are the columns of some Strips.
struct LeftColumns {
    static constexpr bool levels = false;
    static constexpr Index step_cells = Strips::width;
    const Strips* strips;

    const float* operator[](Index row) const { return (*strips)[row / Strips::width] + (row % Strips::width); }
};

template <class Left>
struct StripProduct {
    static constexpr int tile_rows = 6;      // 24 of the 32 registers accumulate
    static constexpr Index band_rows = 528;  // of the left operand, which stay in cache while the strips pass

    Left left;
    Index rows;
    Index columns;
    const Strips* strips;
    Epilogue<float> epilogue;

    void run() const { share_out(strips->count(), rows * strips->steps(), *this); }

    void operator()(Index first_strip, Index last_strip) const {
        for (Index band = 0; band < rows; band += band_rows) {
            const Index tiles = ceil_div(std::min(band_rows, rows - band), tile_rows);
            // Each tile fetches its share of the next strip: so many cells in each of its steps.
            const Index share = std::min<Index>(ceil_div(Strips::width, tiles), Simd::width);
            for (Index strip = first_strip; strip < last_strip; ++strip) {
                const float* next = (*strips)[std::min(strip + 1, last_strip - 1)];
                for (Index tile = 0; tile < tiles; ++tile) {
                    const Index done = std::min(tile * share, Strips::width - share) * strips->steps();
                    run_tile(band + (tile * tile_rows), strip, next + done, share,
                             std::make_integer_sequence<int, tile_rows * Strips::vectors>());
                }
            }
        }
    }

private:
    DNAVIT_KERNEL static void multiply_add(Simd& sum, Simd a, Simd b) {
        if constexpr (Left::levels) {
            // GCC 12 surrounds the intrinsic with copies between registers, which halve its speed.
            asm("vpdpbusd %2, %1, %0" : "+v"(sum.lanes) : "v"(a.lanes), "v"(b.lanes));
        } else {
            sum = PairedCells::multiply_add(sum, a, b);
        }
    }

    /// The folds unroll the tile, which keeps the sums in registers. Past the last row, that row stands in.
    template <int... Cell>
    __attribute__((flatten, noinline)) void run_tile(Index row, Index strip, const float* wanted, Index share,
                                                     std::integer_sequence<int, Cell...> /*cells*/) const {
        constexpr int vectors = Strips::vectors;
        const Index steps = strips->steps();
        const std::array lines{left[std::min(row + (Cell / vectors), rows - 1)]...};
        const Index column = strip * Strips::width;
        const bool is_whole = row + tile_rows <= rows && column + Strips::width <= columns;
        if (is_whole && epilogue.accumulate) {
            const float* out = epilogue.out + (row * columns) + column;
            (__builtin_prefetch(out + (Cell / vectors * columns) + (Cell % vectors * Simd::width), 1, 2), ...);
        }
        std::array sums{Simd(Cell * 0.0F)...};
        const float* right = (*strips)[strip];
        for (Index step = 0; step < steps; ++step, right += Strips::width) {
            __builtin_prefetch(wanted + (step * share), 0, 2);
            (multiply_add(sums[Cell], lines[Cell][step * Left::step_cells],
                          Simd::load(right + (Cell % vectors * Simd::width))),
             ...);
        }
        const StripProduct own = *this;  // which no store can change
        const WeightScales& scales = strips->scales();
        const float* unit = scales.steps.get();
        const float* totals = scales.sums.get();
        if (is_whole) {
            (own.finish(sums[Cell], row + (Cell / vectors), SimdLanes<false>{column + (Cell % vectors * Simd::width)},
                        unit, totals),
             ...);
            return;
        }
        const std::array edge{sums[Cell]...};
        for (Index line = 0; line < std::min<Index>(tile_rows, rows - row); ++line) {
            Team<float>{column, std::min(column + Strips::width, columns)}.each([&](auto at) {
                own.finish(edge[(line * vectors) + ((at.column - column) / Simd::width)], row + line, at, unit, totals);
            });
        }
    }

    DNAVIT_KERNEL void finish(Simd y, Index row, auto at, const float* unit, const float* totals) const {
        float* out = epilogue.out + (row * columns);
        if constexpr (Left::levels) {
            const Simd product = __builtin_convertvector(std::bit_cast<Ints>(y.lanes), Floats);
            y = dequantised(product, left.ranges[row], at.load(unit), at.load(totals));
        }
        if (epilogue.bias) y = y + at.load(epilogue.bias);
        at.store(out, epilogue.accumulate ? y + at.load(out) : y);
    }
};

struct StripGemm : OneDnnGemm {
    struct PackedWeights {
        OneDnnGemm::PackedWeights for_onednn;
        std::list<Strips> forms;
        std::mutex mutex;

        const Strips& strips(const Matrix& source, Precision precision) {
            const std::scoped_lock lock(mutex);
            for (const Strips& known : forms) {
                if (known.holds(source, precision)) return known;
            }
            return forms.emplace_back(source, precision);
        }

        void refresh() {
            for_onednn.refresh();
            const std::scoped_lock lock(mutex);
            for (Strips& known : forms) known.refresh();
        }
    };

    static bool fetches_ahead() { return suits_processor(); }

    /// A weight's gradient is a product of a transposed and a plain matrix.
    static void multiply(const Matrix& a, const Matrix& b, const Epilogue<float>& epilogue) {
        if (!suits_processor() || a.precision != Precision::bf16 || !a.transposed || b.transposed) {
            OneDnnGemm::multiply(a, b, epilogue);
            return;
        }
        const Strips left(a.transpose(), a.precision);
        const Strips right(b, b.precision);
        StripProduct<LeftColumns>{{&left}, a.rows, b.columns, &right, epilogue}.run();
    }

    static void multiply(const Matrix& a, const Matrix& weights, PackedWeights& packed, Precision precision,
                         const Epilogue<float>& epilogue) {
        if (!suits_processor() || precision == Precision::f32 || a.transposed) {
            OneDnnGemm::multiply(a, weights, packed.for_onednn, precision, epilogue);
            return;
        }
        const Strips& right = packed.strips(weights, precision);
        if (precision == Precision::bf16) {
            const auto cells = in_whole_cells(a.data, a.rows, 2 * a.columns);
            const LeftRows<false> left{cells.get(), right.steps(), nullptr};
            StripProduct<LeftRows<false>>{left, a.rows, weights.columns, &right, epilogue}.run();
            return;
        }
        const auto levels = allocate<std::uint8_t>(a.rows * a.columns);
        const auto ranges = allocate<RowRange>(a.rows);
        quantise_rows(a, levels.get(), ranges.get());
        const auto cells = in_whole_cells(levels.get(), a.rows, a.columns);
        const LeftRows<true> left{cells.get(), right.steps(), ranges.get()};
        StripProduct<LeftRows<true>>{left, a.rows, weights.columns, &right, epilogue}.run();
    }

private:
    /// The dense rows themselves, unowned, or a copy in which zeros fill the last cell of each.
    static std::shared_ptr<const float> in_whole_cells(const void* data, Index rows, Index row_bytes) {
        if (row_bytes % 4 == 0) return {std::shared_ptr<void>(), static_cast<const float*>(data)};
        const Index steps = ceil_div(row_bytes, 4);
        auto cells = allocate<float>(rows * steps);
        for (Index row = 0; row < rows; ++row) {
            cells.get()[((row + 1) * steps) - 1] = 0;
            std::memcpy(cells.get() + (row * steps), static_cast<const std::byte*>(data) + (row * row_bytes),
                        row_bytes);
        }
        return cells;
    }

    static bool suits_processor() {
        static const bool suits =
            onednn::has(dnnl::cpu_isa::avx512_core_bf16) && !onednn::has(dnnl::cpu_isa::avx512_core_amx);
        return suits;
    }
};

}  // namespace dnavit::cpu::inline DNAVIT_ISA
#endif
