// The CUDA backend. Compile the sources that include it with nvcc, and link them with dnavit::cuda.
#pragma once

#include <algorithm>
#include <concepts>

#include <dnavit/backend/concepts.hpp>
#include <dnavit/backend/cuda/attention.hpp>
#include <dnavit/backend/cuda/gemm.hpp>

namespace dnavit {
namespace cuda {

/// Models the Backend concept, whose parts document these functions. It is a template so that a program compiles only
/// the kernels that it uses. Any thread may call it; only `download` and `synchronise` wait for the GPU.
template <std::same_as<float> T>
struct Device {
    using Scalar = T;
    using PackedWeights = cuda::PackedWeights;
    using Replay = cuda::Replay;

    /// Opens the process's GPU, or throws an Error that says why there is none. The number counts round the visible
    /// GPUs, so a rank can pass its place on its machine. Without this call, the first use opens GPU 0.
    static Gpu open(int number = 0) {
        const Session session(number);
        int count = 0;
        check(cudaGetDeviceCount(&count), "count the GPUs");
        if (session->gpu().number != number % count) {
            throw Error("cannot open GPU {}: this process uses GPU {} already", number % count, session->gpu().number);
        }
        return session->gpu();
    }

    static void synchronise() { Session()->synchronise(); }

    static std::shared_ptr<void> allocate(std::size_t bytes) { return Session()->allocate(bytes); }
    static std::shared_ptr<void> adopt(std::shared_ptr<void> host, std::size_t bytes) {
        auto copy = allocate(bytes);
        upload(copy.get(), host.get(), bytes);
        return copy;
    }
    static void upload(void* to, const void* from, std::size_t bytes) { Session()->upload(to, from, bytes); }
    static void download(void* to, const void* from, std::size_t bytes) { Session()->download(to, from, bytes); }

    static void for_each(Index rows, Index columns, const auto& kernel) { cuda::for_each(rows, columns, kernel); }
    static void for_each_row(Index rows, Index columns, const auto& kernel) {
        cuda::for_each_row(rows, columns, kernel);
    }
    static void sum_rows(Index groups, Index rows, Index columns, const auto& term, T* out, bool accumulate) {
        cuda::sum_rows(groups, rows, columns, term, out, accumulate);
    }
    static void scatter_add(Index rows, Index columns, const T* from, const std::int32_t* targets, T* to,
                            Index target_rows, Index repeats = 1) {
        cuda::scatter_add(rows, columns, from, targets, to, target_rows, repeats);
    }

    static Precision supported(Precision wanted) { return wanted == Precision::f32 ? wanted : Precision::bf16; }
    static void gemm(const Matrix& a, const Matrix& b, const Epilogue<T>& epilogue, Index batch) {
        cuda::gemm(a, b, epilogue, batch);
    }
    static void gemm(const Matrix& a, const Matrix& weights, PackedWeights& packed, Precision precision,
                     const Epilogue<T>& epilogue) {
        cuda::gemm(a, precision == Precision::f32 ? weights : packed.rounded(weights), epilogue, 1);
    }

    static void attention(const AttentionProblem<T>& problem) { cuda::attention(problem); }
    static void attention_backward(const AttentionProblem<T>& problem, const AttentionGradients<T>& gradients) {
        cuda::attention_backward(problem, gradients);
    }

    static int workers() { return 1; }

    /// Training ViT-Large saves about 1.2 MB a token for backward, so 2 MB a token leaves room for its optimiser.
    /// Inference stops at what fills a large GPU, because a short input is padded to a whole tile.
    static Index tile_tokens(bool training, Index /*width*/ = 0) {
        const auto fit = static_cast<Index>(Session()->gpu().bytes >> 21U);
        return training ? fit : std::min<Index>(fit, 256 * 65);
    }
};

}  // namespace cuda

using Cuda = cuda::Device<float>;

static_assert(Backend<Cuda>);

}  // namespace dnavit
