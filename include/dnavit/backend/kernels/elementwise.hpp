// Kernels that treat every element alone. Launch them with `for_each`.
#pragma once

#include <cstddef>
#include <utility>

#include <dnavit/backend/kernels/lane.hpp>
#include <dnavit/core/shape.hpp>

namespace dnavit::kernels {

/// Sets a single row.
template <class T>
struct Fill {
    T* out;
    T value;

    template <class Team>
    DNAVIT_KERNEL void operator()(Index /*row*/, Team team) const {
        team.each([&](auto at) { at.store(out, value); });
    }
};

/// The term of a `sum_rows` over a plain matrix.
template <class T>
struct Load {
    const T* data;
    Index columns;

    template <class At>
    DNAVIT_KERNEL auto operator()(Index row, At at) const {
        return at.load(data + (row * columns));
    }
};

/// out = function(inputs...), over strided and broadcast arrays of one shape. A row is a position in the outer axes;
/// along it the output is contiguous, and each input contiguous or constant.
template <class T, class Out, class Function, std::size_t Inputs>
struct Apply {
    Function function;
    Out* out;
    const T* inputs[Inputs];
    bool constant[Inputs];
    int axes;                                    ///< outer axes, innermost first
    Index sizes[Shape::max_rank];                ///< [axis]
    Index strides[Shape::max_rank][Inputs + 1];  ///< [axis][input], then the output's

    template <class Team>
    DNAVIT_KERNEL void operator()(Index row, Team team) const {
        run(row, team, std::make_index_sequence<Inputs>());
    }

private:
    template <class Team, std::size_t... Input>
    DNAVIT_KERNEL void run(Index row, Team team, std::index_sequence<Input...> /*inputs*/) const {
        const T* from[Inputs] = {inputs[Input]...};
        Out* to = out;
        for (int axis = 0; axis < axes; ++axis) {
            const Index position = row % sizes[axis];
            row /= sizes[axis];
            ((from[Input] += position * strides[axis][Input]), ...);
            to += position * strides[axis][Inputs];
        }
        team.each([&](auto at) {
            using V = ValueOf<decltype(at)>;
            at.store(to, function((constant[Input] ? V(*from[Input]) : at.load(from[Input]))...));
        });
    }
};

/// Zeroes a share `rate` of the values and scales up the rest. A row is an example, with its own random key.
template <class T>
struct Dropout {
    T* out;
    const T* in;
    const std::uint32_t* keys;
    std::uint32_t site;  ///< tells the dropout layers of one forward pass apart
    Index columns;
    T rate;
    bool whole_rows;  ///< one draw an example (drop-path) instead of one a value

    template <class Team>
    DNAVIT_KERNEL void operator()(Index row, Team team) const {
        const std::uint32_t key = scramble(keys[row] + scramble(site));
        const T row_draw = Lane<T>{0}.uniform(key);
        const T scale = 1 / (1 - rate);
        team.each([&](auto at) {
            using V = ValueOf<decltype(at)>;
            const V draw = whole_rows ? V(row_draw) : at.uniform(key);
            at.store(out + (row * columns), select(draw < V(rate), V(0), at.load(in + (row * columns)) * scale));
        });
    }
};

}  // namespace dnavit::kernels
