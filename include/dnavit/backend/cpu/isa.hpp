// The instruction set that this translation unit is compiled for.
#pragma once

#ifdef __AVX2__
// GCC 12 takes the deliberately undefined operands inside its own AVX-512 intrinsics for mistakes.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

// The CPU backend lives in an inline namespace named after the instruction set. Files built with different flags then
// link to their own kernels, instead of to whichever copy the linker met first. Clang before 19 does without our bf16
// kernels: version 16's optimiser crashes on them.
#if defined(__AVX512BF16__) && defined(__AVX512VL__) && defined(__AVX512DQ__) && \
    !(defined(__clang__) && __clang_major__ < 19)
#define DNAVIT_ISA avx512_bf16
#define DNAVIT_SIMD_BYTES 64
#define DNAVIT_SIMD_BF16
#elif defined(__AVX512F__)
#define DNAVIT_ISA avx512
#define DNAVIT_SIMD_BYTES 64
#elif defined(__AVX2__)
#define DNAVIT_ISA avx2
#define DNAVIT_SIMD_BYTES 32
#else
#define DNAVIT_ISA baseline
#define DNAVIT_SIMD_BYTES 16
#endif
