// The processor's limit: multiply-adds a second from the widest vector instructions of this build, with no memory
// traffic. A precision without instructions of its own has no benchmark.
#include <cstdint>

#include <benchmark/benchmark.h>

#include <dnavit/backend/cpu/isa.hpp>

namespace {

constexpr std::int64_t vector_bytes = DNAVIT_SIMD_BYTES;
using PeakFloats = float __attribute__((vector_size(vector_bytes)));

/// Enough independent sums to hide an instruction's latency, and few enough to stay in registers.
constexpr int peak_sums = vector_bytes == 64 ? 24 : 14;
constexpr std::int64_t peak_rounds = 10'000;

/// Keeps the compiler from merging or dropping work on a value, at no cost.
[[gnu::always_inline]] inline void hold_in_register(auto& value) {
#ifdef __x86_64__
    asm volatile("" : "+v"(value));
#else
    asm volatile("" : "+w"(value));
#endif
}

template <int Count>
[[gnu::always_inline]] inline void run_rounds(auto step, auto factor, auto... sums) {
    if constexpr (sizeof...(sums) < Count) {
        run_rounds<Count>(step, factor, sums..., factor);
    } else {
        for (std::int64_t round = 0; round < peak_rounds; ++round) {
            hold_in_register(factor);
            ((sums = step(sums, factor), hold_in_register(sums)), ...);
        }
    }
}

/// `step(sum, factor)` is one instruction on operands of `operand_bytes` each.
void time_instruction(benchmark::State& state, std::int64_t operand_bytes, auto zero, auto step) {
    while (state.KeepRunning()) run_rounds<peak_sums>(step, zero);
    state.SetItemsProcessed(state.iterations() * peak_rounds * peak_sums * (vector_bytes / operand_bytes));
}

void on_one_core_and_two(benchmark::internal::Benchmark* peak) {
    peak->ThreadRange(1, 2)->UseRealTime()->MinTime(0.02);
}

void peak_f32(benchmark::State& state) {
    time_instruction(state, 4, PeakFloats{}, [](PeakFloats sum, PeakFloats factor) { return (sum * factor) + factor; });
}
BENCHMARK(peak_f32)->Apply(on_one_core_and_two);

#ifdef DNAVIT_SIMD_BF16
void peak_bf16(benchmark::State& state) {
    time_instruction(state, 2, _mm512_setzero_ps(), [](__m512 sum, __m512 factor) {
        const auto pairs = reinterpret_cast<__m512bh>(factor);
        return _mm512_dpbf16_ps(sum, pairs, pairs);
    });
}
BENCHMARK(peak_bf16)->Apply(on_one_core_and_two);
#endif

#ifdef __AVX512VNNI__
void peak_int8(benchmark::State& state) {
    time_instruction(state, 1, _mm512_setzero_si512(), [](__m512i sum, __m512i factor) {
        // GCC 12 surrounds the intrinsic with copies between registers.
        asm("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(factor));
        return sum;
    });
}
BENCHMARK(peak_int8)->Apply(on_one_core_and_two);
#endif

}  // namespace
