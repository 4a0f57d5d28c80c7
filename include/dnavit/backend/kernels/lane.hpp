// The vocabulary that lets one kernel source run as SIMD code on a CPU and as threads on a GPU.
//
// A kernel is a struct that is called with a row number and a *team*, the hardware that works on that row:
//
//     team.each([&](auto at) { at.store(y, at.load(x) * gain); });
//     const T total = team.sum([&](auto at) { return at.load(x); });     // also team.max
//     team.once([&] { totals[row] = total; });
//     team.first(n)                                                      // the team for columns 0 .. n - 1 only
//
// `at` stands on some adjacent columns: one in a GPU thread, a register's worth on a CPU. Its values mix with scalars
// in arithmetic and comparisons, and take the functions below, called unqualified.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <dnavit/core/random.hpp>
#include <dnavit/core/scalar.hpp>

namespace dnavit::kernels {

using std::abs;
using std::exp;
using std::log;
using std::sqrt;

template <std::floating_point T>
DNAVIT_KERNEL T select(bool condition, T yes, T no) {
    return condition ? yes : no;
}

/// `b` if either is NaN, as the SIMD instructions have it.
template <std::floating_point T>
DNAVIT_KERNEL T maximum(T a, T b) {
    return a > b ? a : b;
}

/// A float's bits, rounded (ties to even) so that their upper half is the nearest bf16.
template <class Bits>
DNAVIT_KERNEL Bits round_to_bf16(Bits bits) {
    // An all-ones NaN would carry into the sign; dropping its lowest payload bits first keeps it a NaN.
    const Bits safe = (bits & 0x7fffffffU) > 0x7f800000U ? (bits & 0x80000000U) | 0x7fc00000U : bits;
    return safe + 0x7fffU + ((safe >> 16U) & 1U);
}

/// 24 random bits for each column of the stream `key`.
template <class Bits>
DNAVIT_KERNEL Bits random_bits(std::uint32_t key, Bits column) {
    return scramble((column * 0x9e3779b9U) + key) >> 8U;
}

/// The `at` that stands on a single column.
template <class T>
struct Lane {
    using Value = T;
    Index column;

    [[nodiscard]] DNAVIT_KERNEL T load(const T* row) const { return row[column]; }
    DNAVIT_KERNEL void store(T* row, T value) const { row[column] = value; }
    DNAVIT_KERNEL void store(BFloat16* row, T value) const {
        const auto single = static_cast<float>(value);
        std::uint32_t bits = 0;
        std::memcpy(&bits, &single, sizeof bits);
        row[column].bits = static_cast<std::uint16_t>(round_to_bf16(bits) >> 16U);
    }

    /// `value(column)`, for what no load can fetch.
    template <class Function>
    [[nodiscard]] DNAVIT_KERNEL T generate(Function value) const {
        return value(column);
    }

    /// `value`; a register's lanes past the end of the row would get `neutral`.
    [[nodiscard]] DNAVIT_KERNEL T pad(T value, T /*neutral*/) const { return value; }

    /// The column's number.
    [[nodiscard]] DNAVIT_KERNEL T position() const { return static_cast<T>(column); }

    /// Uniform on [0, 1), and the same on every backend.
    [[nodiscard]] DNAVIT_KERNEL T uniform(std::uint32_t key) const {
        return static_cast<T>(random_bits(key, static_cast<std::uint32_t>(column))) * T(0x1p-24);
    }
};

/// The type of the values that an `at` loads.
template <class At>
using ValueOf = typename At::Value;

}  // namespace dnavit::kernels
