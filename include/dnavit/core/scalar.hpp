// The scalar types, and the marker for code that runs on both the host and a GPU.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define DNAVIT_KERNEL __host__ __device__ __forceinline__
#else
/// Marks a function that kernels call. Inlining is forced because SIMD values must stay in registers.
#define DNAVIT_KERNEL inline __attribute__((always_inline))
#endif

/// Marks a small function whose copies at every call would cost more in compile time than they save in run time.
#define DNAVIT_OUTLINE __attribute__((noinline))

namespace dnavit {

/// Sizes and positions. Signed, so that differences are safe, and 64 bits wide, for chromosomes.
using Index = std::int64_t;

/// The upper half of a float. A storage format only: arithmetic happens in float.
struct BFloat16 {
    std::uint16_t bits;
};

DNAVIT_KERNEL constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
DNAVIT_KERNEL constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

}  // namespace dnavit
