// The CPU backend.
#pragma once

#include <algorithm>
#include <cstring>

#include <dnavit/backend/concepts.hpp>
#include <dnavit/backend/cpu/attention.hpp>
#include <dnavit/backend/cpu/launch.hpp>
#include <dnavit/backend/cpu/memory.hpp>

#ifdef DNAVIT_ONEDNN
#include <dnavit/backend/cpu/onednn_strip_gemm.hpp>
#else
#include <dnavit/backend/cpu/eigen_gemm.hpp>
#endif

namespace dnavit {
namespace cpu::inline DNAVIT_ISA {

/// Models the Backend concept, whose parts document these functions.
template <class T, class Gemm>
struct Device {
    using Scalar = T;
    using PackedWeights = typename Gemm::PackedWeights;
    static constexpr bool host_memory = true;  ///< so MPI can read it

    static std::shared_ptr<void> allocate(std::size_t bytes) { return HostPool::of_this_thread().allocate(bytes); }
    static std::shared_ptr<void> adopt(std::shared_ptr<void> host, std::size_t /*bytes*/) { return host; }
    static void upload(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
    static void download(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }

    static void for_each(Index rows, Index columns, const auto& kernel) { cpu::for_each<T>(rows, columns, kernel); }
    static void for_each_row(Index rows, Index columns, const auto& kernel) {
        cpu::for_each_row<T>(rows, columns, kernel);
    }
    static void sum_rows(Index groups, Index rows, Index columns, const auto& term, T* out, bool accumulate) {
        cpu::sum_rows(groups, rows, columns, term, out, accumulate);
    }
    static void scatter_add(Index rows, Index columns, const T* from, const std::int32_t* targets, T* to,
                            Index target_rows, Index repeats = 1) {
        cpu::scatter_add(rows, columns, from, targets, to, target_rows, repeats);
    }

    static Precision supported(Precision wanted) { return Gemm::supported(wanted); }
    static void gemm(Matrix a, Matrix b, Epilogue<T> epilogue, Index batch) {
        const Index bytes = a.precision == Precision::bf16 ? sizeof(BFloat16) : sizeof(T);
        for (Index pair = 0; pair < batch; ++pair) {
            Gemm::multiply(a, b, epilogue);
            a.data = static_cast<const std::byte*>(a.data) + (a.rows * a.columns * bytes);
            b.data = static_cast<const std::byte*>(b.data) + (b.rows * b.columns * bytes);
            epilogue.out += a.rows * b.columns;
        }
    }
    static void gemm(const Matrix& a, const Matrix& weights, PackedWeights& packed, Precision precision,
                     const Epilogue<T>& epilogue) {
        // Some kernels round the last few rows differently from the rest. Padding keeps a row's result independent of
        // its place in a tile.
        constexpr Index kernel_rows = 12;
        const Index rows = round_up(a.rows, kernel_rows);
        if (rows == a.rows || a.rows == 1 || a.transposed || Gemm::rounds_rows_alike(precision)) {
            Gemm::multiply(a, weights, packed, precision, epilogue);
            return;
        }
        const auto in = cpu::allocate<T>(rows * a.columns);
        const auto out = cpu::allocate<T>(rows * weights.columns);
        const auto pad = [&](const T* from, Index count, Index columns, T* to) {
            std::fill(std::copy_n(from, count * columns, to), to + (rows * columns), T(0));
        };
        pad(static_cast<const T*>(a.data), a.rows, a.columns, in.get());
        if (epilogue.accumulate) pad(epilogue.out, a.rows, weights.columns, out.get());
        Gemm::multiply({in.get(), a.precision, rows, a.columns}, weights, packed, precision,
                       {out.get(), epilogue.bias, epilogue.accumulate});
        std::copy_n(out.get(), a.rows * weights.columns, epilogue.out);
    }

    static void attention(const AttentionProblem<T>& problem) { run_attention<AttentionForward>(problem); }
    static void attention_backward(const AttentionProblem<T>& problem, const AttentionGradients<T>& gradients) {
        run_attention<AttentionBackward>(problem, gradients);
    }

    static int workers() { return available_threads(); }

    /// A small tile's activations stay in the L2 cache. Unless the products fetch ahead, it takes more rows to pay for
    /// a pass over a wide model's weights, or over any model's gradients; those also need it if many threads share
    /// memory.
    static Index tile_tokens(bool training, Index width = 0) {
        const bool is_small = training ? Gemm::fetches_ahead() && workers() <= 4 : Gemm::fetches_ahead() || width < 512;
        return is_small ? 144 : 520;
    }

    struct Replay {
        void operator()(const auto& body) { body(); }
    };
};

}  // namespace cpu::inline DNAVIT_ISA

#if defined(DNAVIT_ONEDNN) && defined(DNAVIT_SIMD_BF16)
using Cpu = cpu::Device<float, cpu::StripGemm>;
#elif defined(DNAVIT_ONEDNN)
using Cpu = cpu::Device<float, cpu::OneDnnGemm>;
#else
using Cpu = cpu::Device<float, cpu::EigenGemm<float>>;
#endif

static_assert(Backend<Cpu>);

}  // namespace dnavit
