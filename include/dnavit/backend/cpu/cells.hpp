// The number formats of a Panel's operands.
#pragma once

#include <cmath>
#include <numbers>
#include <type_traits>

#include <dnavit/backend/cpu/team.hpp>

namespace dnavit::cpu::inline DNAVIT_ISA {

/// One value a cell.
template <class T>
struct FullCells {
    using Scalar = T;
    using At = std::conditional_t<Team<T>::vectorised, SimdLanes<false>, kernels::Lane<T>>;
    using Vector = kernels::ValueOf<At>;
    static constexpr Index depth = 1;
    static constexpr bool slow_on_denormals = true;

    DNAVIT_KERNEL static Vector multiply_add(Vector sum, Vector a, Vector b) { return sum + (a * b); }
    DNAVIT_KERNEL static void store_along(At at, T* row, Vector value) { at.store(row, value); }
    DNAVIT_KERNEL static Vector across(Vector value, Vector /*next_row*/) { return value; }

    /// exp(x), as exactly as a cell can hold it.
    DNAVIT_KERNEL static Vector weight(Vector x) {
        using std::exp;
        return exp(x);
    }
};

#ifdef DNAVIT_SIMD_BF16
/// Two bf16 values a cell, neighbours on the summed axis, for twice the speed.
struct PairedCells {
    using Scalar = float;
    using At = SimdLanes<false>;
    using Vector = Simd;
    static constexpr Index depth = 2;
    static constexpr bool slow_on_denormals = false;

    DNAVIT_KERNEL static Simd multiply_add(Simd sum, Simd a, Simd b) {
        return _mm512_dpbf16_ps(sum.lanes, std::bit_cast<__m512bh>(a.lanes), std::bit_cast<__m512bh>(b.lanes));
    }
    DNAVIT_KERNEL static void store_along(At at, float* row, Simd value) {
        at.store(reinterpret_cast<BFloat16*>(row), value);
    }
    DNAVIT_KERNEL static Simd across(Simd value, Simd next_row) {
        const auto halves = std::bit_cast<__m512i>(_mm512_cvtne2ps_pbh(next_row.lanes, value.lanes));
        const Words interleave = (std::bit_cast<Words>(Simd::numbers()) * 0x10001U) + 0x100000U;
        return std::bit_cast<Floats>(_mm512_permutexvar_epi16(std::bit_cast<__m512i>(interleave), halves));
    }

    /// A cubic for 2^f on [0, 1), within 1e-4 of it: a fortieth of bf16's rounding.
    DNAVIT_KERNEL static Simd weight(Simd x) {
        const Simd power = x * std::numbers::log2e_v<float>;
        const Simd f = _mm512_reduce_ps(power.lanes, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
        const Simd cubic = (((((f * 0.0770670F) + 0.2276450F) * f) + 0.6951168F) * f) + 1.0F;
        return _mm512_scalef_ps(cubic.lanes, power.lanes);
    }
};
#endif

}  // namespace dnavit::cpu::inline DNAVIT_ISA
