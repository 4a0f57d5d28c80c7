// Element-wise work and sums on arrays: the pieces that ops and their derivatives are made of. Nothing here is taped.
#pragma once

#include <algorithm>
#include <array>

#include <dnavit/backend/kernels/elementwise.hpp>
#include <dnavit/backend/kernels/functions.hpp>
#include <dnavit/backend/kernels/rows.hpp>
#include <dnavit/tensor/array.hpp>

namespace dnavit::compute {

/// out = function(inputs...), with the inputs broadcast to the shape of `out`, which may be one of them.
template <Backend B, class Out, class Function, class... Inputs>
void apply(const Array<B, Out>& out, Function function, const Inputs&... inputs) {
    constexpr std::size_t count = sizeof...(Inputs);
    if (((broadcast(inputs.shape(), out.shape(), "apply") != out.shape()) || ...)) {
        throw ShapeError("apply: an input is larger than the output {}", out.shape().text());
    }
    kernels::Apply<typename B::Scalar, Out, Function, count> kernel{function, out.data(), {inputs.data()...}, {}, 0,
                                                                    {},       {}};

    // From the innermost axis outwards, merge each axis that continues the last one in every array.
    Index columns = 1;
    Index* last_size = nullptr;
    std::array<Index, count + 1> last{};
    for (int axis = -1; axis >= -out.shape().rank(); --axis) {
        const Index size = out.size(axis);
        if (size == 1) continue;
        const std::array steps{inputs.broadcast_stride(axis)..., out.broadcast_stride(axis)};
        if (last_size &&
            std::ranges::equal(steps, last, [&](Index step, Index in) { return step == in * *last_size; })) {
            *last_size *= size;
            continue;
        }
        if (!last_size && steps.back() == 1 && std::ranges::max(steps) == 1) {
            for (std::size_t input = 0; input < count; ++input) kernel.constant[input] = steps[input] == 0;
            last_size = &columns;
        } else {
            std::ranges::copy(steps, kernel.strides[kernel.axes]);
            last_size = &kernel.sizes[kernel.axes++];
        }
        *last_size = size;
        last = steps;
    }
    B::for_each(out.elements() / columns, columns, kernel);
}

/// function(x) as a new, dense array.
template <Backend B, class Function>
Array<B> map(Function function, const Array<B>& x) {
    auto out = Array<B>::empty(x.shape());
    apply(out, function, x);
    return out;
}

/// function(a, b) as a new, dense array. Shapes that do not broadcast are reported in the name of `op`.
template <Backend B, class Function>
Array<B> zip(Function function, const Array<B>& a, const Array<B>& b, std::string_view op = "zip") {
    auto out = Array<B>::empty(broadcast(a.shape(), b.shape(), op));
    apply(out, function, a, b);
    return out;
}

/// x itself if it is dense, else a dense copy.
template <Backend B>
DNAVIT_OUTLINE Array<B> dense(const Array<B>& x) {
    return x.is_dense() ? x : map(kernels::Identity{}, x);
}

template <Backend B>
Array<B> full(const Shape& shape, typename B::Scalar value) {
    auto out = Array<B>::empty(shape);
    B::for_each(1, out.elements(), kernels::Fill<typename B::Scalar>{out.data(), value});
    return out;
}

/// The sums along one axis, which stays, with size 1.
template <Backend B>
Array<B> sum(const Array<B>& values, int axis) {
    using T = typename B::Scalar;
    const Array<B> x = dense(values);
    const Shape& shape = x.shape();
    auto out = Array<B>::empty(shape.with(axis, 1));
    if (const Index after = shape.after(axis); after > 1) {
        B::sum_rows(shape.before(axis), shape[axis], after, kernels::Load<T>{x.data(), after}, out.data(), false);
    } else {
        B::for_each_row(out.elements(), shape[axis], kernels::RowSum<T>{out.data(), x.data(), shape[axis]});
    }
    return out;
}

/// Undoes a broadcast from `shape`, by summing over the axes that it stretched or added.
template <Backend B>
Array<B> sum_to(Array<B> x, const Shape& shape) {
    if (x.shape() == shape) return x;
    if (broadcast(x.shape(), shape, "gradient") != x.shape()) {
        throw ShapeError("gradient: {} does not fit an input of shape {}", x.shape().text(), shape.text());
    }
    for (int axis = -x.shape().rank(); axis < 0; ++axis) {
        if (x.size(axis) > 1 && (-axis > shape.rank() || shape[axis] == 1)) x = sum(x, axis);
    }
    return dense(x).view(0, shape);
}

}  // namespace dnavit::compute
