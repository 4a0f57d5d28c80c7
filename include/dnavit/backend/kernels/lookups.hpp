// Kernels that follow indices. An index below zero stands for nothing.
#pragma once

#include <cmath>
#include <cstdint>

#include <dnavit/backend/kernels/lane.hpp>

namespace dnavit::kernels {

/// The term of a `sum_rows` over the rows table[indices[row]]. An index outside the table gives zeros: a device cannot
/// throw.
template <class T>
struct LookUp {
    const T* table;
    const std::int32_t* indices;
    Index table_rows;
    Index columns;

    template <class At>
    DNAVIT_KERNEL auto operator()(Index row, At at) const {
        const Index index = indices[row];
        return index >= 0 && index < table_rows ? at.load(table + (index * columns)) : ValueOf<At>(0);
    }
};

/// out[row] = table[indices[row]]
template <class T>
struct Gather {
    T* out;
    LookUp<T> rows;

    template <class Team>
    DNAVIT_KERNEL void operator()(Index row, Team team) const {
        team.each([&](auto at) { at.store(out + (row * rows.columns), rows(row, at)); });
    }
};

/// Minus infinity where a single row of indices holds padding, and zero elsewhere.
template <class T>
struct PaddingBias {
    T* out;
    const std::int32_t* indices;

    template <class Team>
    DNAVIT_KERNEL void operator()(Index /*row*/, Team team) const {
        const auto bias = [&](Index column) { return indices[column] < 0 ? -T(INFINITY) : T(0); };
        team.each([&](auto at) { at.store(out, at.generate(bias)); });
    }
};

/// out[row, column] = in[row, group_of[column]]
template <class T>
struct SpreadGroups {
    T* out;
    const T* in;
    const std::int32_t* group_of;
    Index columns;
    Index groups;

    template <class Team>
    DNAVIT_KERNEL void operator()(Index row, Team team) const {
        const T* x = in + (row * groups);
        const auto value = [&](Index column) { return group_of[column] < 0 ? T(0) : x[group_of[column]]; };
        team.each([&](auto at) { at.store(out + (row * columns), at.generate(value)); });
    }
};

/// out[row, group] combines, from `neutral` on, the columns members[starts[group]] ... members[starts[group + 1] - 1].
template <class T, class Combine>
struct ReduceGroups {
    T* out;
    const T* in;
    const std::int32_t* starts;
    const std::int32_t* members;
    Index columns;
    Index groups;
    T neutral;

    template <class Team>
    DNAVIT_KERNEL void operator()(Index row, Team team) const {
        const T* x = in + (row * columns);
        const auto value = [&](Index group) {
            T total = neutral;
            for (Index at = starts[group]; at < starts[group + 1]; ++at) total = Combine{}(total, x[members[at]]);
            return total;
        };
        team.each([&](auto at) { at.store(out + (row * groups), at.generate(value)); });
    }
};

struct Larger {
    template <class V>
    DNAVIT_KERNEL V operator()(V a, V b) const {
        return maximum(a, b);
    }
};

/// exp(a - b), held to 1 at most.
struct ShareOf {
    template <class V>
    DNAVIT_KERNEL V operator()(V a, V b) const {
        return exp(-maximum(V(0), b - a));
    }
};

/// A key for each of the `parts` parts of every example. Launch it with `for_each_row` on rows of one column.
struct SplitKeys {
    std::uint32_t* out;
    const std::uint32_t* keys;
    std::uint32_t site;
    Index parts;

    template <class Team>
    DNAVIT_KERNEL void operator()(Index row, Team team) const {
        const auto part = static_cast<std::uint32_t>(row % parts);
        team.once([&] { out[row] = scramble(scramble(keys[row / parts] + scramble(site)) + part); });
    }
};

}  // namespace dnavit::kernels
