// What a backend supplies. Everything above it is written once, and never touches the backend's memory from the host.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <dnavit/backend/kernels/elementwise.hpp>
#include <dnavit/backend/problems.hpp>

namespace dnavit {

/// Pooled memory. `adopt` gives the backend's view of a host buffer: the buffer itself where it can, else a copy.
/// `download` waits for all earlier work; the source of an `upload` is free again when it returns.
template <class B>
concept BackendMemory = requires(void* to, const void* from, std::size_t bytes, std::shared_ptr<void> host) {
    requires std::floating_point<typename B::Scalar>;
    { B::allocate(bytes) } -> std::same_as<std::shared_ptr<void>>;
    { B::adopt(host, bytes) } -> std::same_as<std::shared_ptr<void>>;
    B::upload(to, from, bytes);
    B::download(to, from, bytes);
};

/// Launches over a grid of rows and columns; kernels/lane.hpp explains teams and lanes.
/// - `for_each(rows, columns, kernel)` calls `kernel(row, team)` with teams that cover each row between them.
/// - `for_each_row` gives each row to one team, which can therefore reduce it.
/// - `sum_rows(groups, rows, columns, term, out, accumulate)` sets out[group, column] to the sum of `term(row, at)`
///   over the group's rows; rows are numbered through all groups.
/// - `scatter_add(rows, columns, from, targets, to, target_rows, repeats = 1)` adds row r of `from` to each row of `to`
///   that row r of `targets` [rows, repeats] names, if there is such a row.
template <class B, class T = typename B::Scalar>
concept BackendLaunches =
    requires(Index n, kernels::Fill<T> kernel, kernels::Load<T> term, T* data, const std::int32_t* targets) {
        B::for_each(n, n, kernel);
        B::for_each_row(n, n, kernel);
        B::sum_rows(n, n, n, term, data, true);
        B::scatter_add(n, n, data, targets, data, n);
    };

/// Matrix products.
/// - `supported(precision)` is the precision that the backend computes in when asked for that one.
/// - `gemm(a, b, epilogue, batch)` multiplies `batch` consecutive pairs of matrices of one precision, f32 or bf16.
/// - `gemm(a, weights, packed, precision, epilogue)` takes `weights` in the scalar type and keeps in `packed`, for
///   any thread to use, the form that suits `precision`. `a` is bf16 for bf16, and otherwise in the scalar type.
///   `packed.refresh()` follows a change to the weights.
template <class B, class T = typename B::Scalar>
concept BackendProducts = requires(Matrix a, Epilogue<T> epilogue, typename B::PackedWeights packed, Precision p) {
    { B::supported(p) } -> std::same_as<Precision>;
    B::gemm(a, a, epilogue, Index{1});
    B::gemm(a, a, packed, p, epilogue);
    packed.refresh();
};

/// Fused attention, in memory that grows linearly with the number of tokens.
template <class B, class T = typename B::Scalar>
concept BackendAttention = requires(AttentionProblem<T> problem, AttentionGradients<T> gradients) {
    B::attention(problem);
    B::attention_backward(problem, gradients);
};

/// How drivers run a batch.
/// - `workers()` host threads each take tiles of about `tile_tokens(training)` tokens; inference adds the model's
/// width.
/// - `replay(body)` has the effect of `body()`. It may instead repeat the work that an earlier call recorded, so the
///   body must do the same work on the same long-lived arrays each time, and neither upload nor download.
template <class B>
concept BackendTiling = requires(bool training, typename B::Replay replay, void (*body)()) {
    { B::workers() } -> std::same_as<int>;
    { B::tile_tokens(training) } -> std::same_as<Index>;
    { B::tile_tokens(training, Index{}) } -> std::same_as<Index>;
    replay(body);
};

template <class B>
concept Backend =
    BackendMemory<B> && BackendLaunches<B> && BackendProducts<B> && BackendAttention<B> && BackendTiling<B>;

}  // namespace dnavit
