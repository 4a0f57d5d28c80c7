// Small, cache-resident matrix products, where a library call would cost more than the product.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>

#include <dnavit/backend/cpu/cells.hpp>
#include <dnavit/backend/cpu/memory.hpp>

namespace dnavit::cpu::inline DNAVIT_ISA {

/// A window on a row-major matrix.
template <class T>
struct Block {
    T* data;
    Index rows;
    Index columns;
    Index stride;

    T* operator[](Index row) const { return data + (row * stride); }
    [[nodiscard]] Block part(Index first_row, Index count) const {
        return {(*this)[first_row], count, columns, stride};
    }
};

/// A scratch matrix, padded so that products need no edge cases. What lies in the padding only ever reaches padding.
template <class Cells>
class Panel {
    using T = typename Cells::Scalar;
    using Vector = typename Cells::Vector;
    using At = typename Cells::At;

public:
    static constexpr Index lanes = Team<T>::vectorised ? Simd::width : 1;

    // A register tile: 24 of AVX-512's 32 registers accumulate, or 12 of 16 elsewhere.
    static constexpr int tile_rows = 6;
    static constexpr int tile_vectors = lanes == 16 ? 4 : 2;
    static constexpr Index slide_room = tile_rows + lanes;

    Panel(Index max_rows, Index max_columns)
        : stride_(padded(max_columns)), cells_(allocate<T>(padded(max_rows) * stride_)) {
        if (Cells::slow_on_denormals) std::fill_n(cells_.get(), padded(max_rows) * stride_, T(0));
    }

    T* operator[](Index row) const { return cells_.get() + (row * stride_); }
    [[nodiscard]] Block<const T> block() const { return {cells_.get(), rows_, columns_, stride_}; }

    /// For a caller who fills the rows.
    void resize(Index rows, Index columns) {
        rows_ = rows;
        columns_ = columns;
    }

    /// Takes `scale * x` as an operand whose columns are summed over.
    __attribute__((flatten, noinline)) void pack_along(Block<const T> x, T scale = 1) {
        resize(x.rows, ceil_div(x.columns, Cells::depth));
        const Block<T> to = window();
        for (Index row = 0; row < x.rows; ++row) {
            Team<T>{0, x.columns}.each(
                [&](auto at) { Cells::store_along(At{at.column}, to[row], at.load(x[row]) * scale); });
        }
    }

    /// Takes x as an operand whose rows are summed over.
    __attribute__((flatten, noinline)) void pack_across(Block<const T> x) {
        resize(ceil_div(x.rows, Cells::depth), x.columns);
        const Block<T> to = window();
        for (Index row = 0; row < x.rows; row += Cells::depth) {
            const T* from = x[row];
            const bool paired = Cells::depth == 2 && row + 1 < x.rows;
            Team<T>{0, x.columns}.each([&](auto at) {
                At{at.column}.store(to[row / Cells::depth],
                                    Cells::across(at.load(from), paired ? at.load(from + x.stride) : Vector(0)));
            });
        }
    }

    __attribute__((flatten, noinline)) void transpose(const Panel& x) {
        resize(x.columns_, x.rows_);
        for (Index row = 0; row < x.rows_; row += lanes) {
            for (Index column = 0; column < x.columns_; column += lanes) {
                if constexpr (Team<T>::vectorised) {
                    Simd::transpose(x[row] + column, x.stride_, (*this)[column] + row, stride_);
                } else {
                    (*this)[column][row] = x[row][column];
                }
            }
        }
    }

    /// to = this, with each row times `factor(row)`
    void unpack(Block<T> to, auto factor) const {
        const Block<const T> from = block();
        for (Index row = 0; row < to.rows; ++row) {
            const T scale = factor(row);
            Team<T>{0, to.columns}.each([&](auto at) { at.store(to[row], At{at.column}.load(from[row]) * scale); });
        }
    }

    /// this = a b, added to what is here if `accumulate`. b is a panel, or some of its rows.
    void multiply(const Panel& a, Block<const T> b, bool accumulate = false) {
        resize(a.rows_, b.columns);
        multiply(window(), {a[0], a.stride_, 1}, b, accumulate);
    }

    /// this = a' b likewise, in the columns from `first` on.
    void multiply_transposed(const Panel& a, const Panel& b, bool accumulate, Index first = 0) {
        resize(a.columns_, first + b.columns_);
        multiply({(*this)[0] + first, rows_, b.columns_, stride_}, {a[0], 1, a.stride_}, b.block(), accumulate);
    }

    /// Of row r of a b, only the `count` columns from `start - r` on, which `slid_row` then finds. b needs room for
    /// `slide_room` more columns than it has, and this for as many more than `count`.
    void multiply_sliding(const Panel& a, const Panel& b, Index start, Index count) {
        resize(a.rows_, count + tile_rows - 1);
        multiply(window(), {a[0], a.stride_, 1, start}, b.block(), false);
    }
    [[nodiscard]] const T* slid_row(Index row, Index start) const {
        return (*this)[row] + (start - row - first_column(row / tile_rows * tile_rows, start));
    }

private:
    struct Left {
        const T* data;
        Index row_stride;
        Index step_stride;
        Index start = 0;  ///< of a sliding product
    };

    static Index padded(Index size) { return round_up(round_up(size, tile_rows), lanes); }
    [[nodiscard]] Block<T> window() const { return {cells_.get(), rows_, columns_, stride_}; }

    /// The first column of b that the tile from `row` on needs.
    static Index first_column(Index row, Index start) { return std::max<Index>(start - row - (tile_rows - 1), 0); }

    __attribute__((flatten, noinline)) static void multiply(Block<T> out, Left a, Block<const T> b, bool accumulate) {
        const Index vectors = ceil_div(out.columns, lanes);
        const Index strips = ceil_div(vectors, tile_vectors);  // of near-equal width: a narrow one would stall
        for (Index strip = 0, done = 0; strip < strips; ++strip) {
            const Index count = strip + 1 == strips ? vectors - done : (vectors - done) / (strips - strip);
            multiply_strip<tile_vectors>(count, out, a, b, accumulate);
            out.data += count * lanes;
            b.data += count * lanes;
            done += count;
        }
    }

    template <int Vectors>
    static void multiply_strip(Index vectors, Block<T> out, Left a, Block<const T> b, bool accumulate) {
        if constexpr (Vectors > 1) {
            if (vectors < Vectors) return multiply_strip<Vectors - 1>(vectors, out, a, b, accumulate);
        }
        for (Index row = 0; row < out.rows; row += tile_rows) {
            const Left left{a.data + (row * a.row_stride), a.row_stride, a.step_stride};
            const Block<const T> right{b.data + first_column(row, a.start), b.rows, 0, b.stride};
            multiply_tile<Vectors>(left, right, out[row], out.stride, accumulate,
                                   std::make_index_sequence<std::size_t{tile_rows} * Vectors>());
        }
    }

    /// The folds unroll the tile whatever the optimisation level, which keeps the sums in registers.
    template <int Vectors, std::size_t... Cell>
    static void multiply_tile(Left a, Block<const T> b, T* out, Index out_stride, bool accumulate,
                              std::index_sequence<Cell...> /*cells*/) {
        std::array<Vector, sizeof...(Cell)> sums{
            (accumulate ? At{Cell % Vectors * lanes}.load(out + (Cell / Vectors * out_stride)) : Vector(0))...};
        for (Index step = 0; step < b.rows; ++step) {
            const T* left = a.data + (step * a.step_stride);
            ((sums[Cell] = Cells::multiply_add(sums[Cell], Vector(left[Cell / Vectors * a.row_stride]),
                                               At{Cell % Vectors * lanes}.load(b[step]))),
             ...);
        }
        (At{Cell % Vectors * lanes}.store(out + (Cell / Vectors * out_stride), sums[Cell]), ...);
    }

    Index stride_;
    std::shared_ptr<T> cells_;
    Index rows_ = 0;
    Index columns_ = 0;
};

}  // namespace dnavit::cpu::inline DNAVIT_ISA
