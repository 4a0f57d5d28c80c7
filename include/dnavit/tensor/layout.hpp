// Ops that rearrange values. `permute`, `transpose`, `slice` and `expand` give views; so does `reshape` of dense
// values.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include <dnavit/backend/kernels/lookups.hpp>
#include <dnavit/tensor/tensor.hpp>

namespace dnavit {

template <Backend B>
Tensor<B> reshape(const Tensor<B>& x, const Shape& shape) {
    if (shape.elements() != x.elements()) {
        throw ShapeError("reshape: {} and {} differ in size", x.shape().text(), shape.text());
    }
    const auto backward = [from = x.shape()](const Tensor<B>& dy, Gradient<B> dx) { dx += dy.view(0, from); };
    return record(compute::dense(x).view(0, shape), backward, x);
}

/// Axis i of the result is axis `order[i]` of x.
template <Backend B>
Tensor<B> permute(const Tensor<B>& x, const std::vector<int>& order) {
    const int rank = x.shape().rank();
    std::vector<int> inverse(rank, -1);
    Shape shape;
    Strides strides{};
    for (const int axis : order) {
        const int source = x.shape().resolve(axis, "permute");
        if (inverse[source] >= 0) throw ShapeError("permute: axis {} of {} is named twice", axis, x.shape().text());
        inverse[source] = shape.rank();
        strides[shape.rank()] = x.strides()[source];
        shape.append(x.size(source));
    }
    if (shape.rank() != rank) throw ShapeError("permute: {} has more than {} axes", x.shape().text(), order.size());
    const auto backward = [inverse](const Tensor<B>& dy, Gradient<B> dx) { dx += permute(dy, inverse); };
    return record(x.view(0, shape, strides), backward, x);
}

template <Backend B>
Tensor<B> transpose(const Tensor<B>& x, int first = -2, int second = -1) {
    std::vector<int> order(x.shape().rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[x.shape().resolve(first, "transpose")], order[x.shape().resolve(second, "transpose")]);
    return permute(x, order);
}

/// Positions [start, start + count) of one axis.
template <Backend B>
Tensor<B> slice(const Tensor<B>& x, int axis, Index start, Index count) {
    const auto backward = [=](const Tensor<B>& dy, Gradient<B> dx) {
        const Array<B> part = dx.buffer().narrow(axis, start, count);
        compute::apply(part, kernels::Add{}, part, dy);
    };
    return record(x.narrow(axis, start, count), backward, x);
}

/// Broadcasts x to `shape`.
template <Backend B>
Tensor<B> expand(const Tensor<B>& x, const Shape& shape) {
    if (broadcast(x.shape(), shape, "expand") != shape) {
        throw ShapeError("expand: {} is larger than {}", x.shape().text(), shape.text());
    }
    Strides strides{};
    for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = x.broadcast_stride(axis - shape.rank());
    return record(x.view(0, shape, strides), [](const Tensor<B>& dy, Gradient<B> dx) { dx += dy; }, x);
}

/// Joins two tensors that agree on every other axis.
template <Backend B>
Tensor<B> concatenate(const Tensor<B>& a, const Tensor<B>& b, int axis) {
    const int along = a.shape().resolve(axis, "concatenate");
    if (b.shape().rank() != a.shape().rank() || a.shape().with(along, 1) != b.shape().with(along, 1)) {
        throw ShapeError("concatenate: {} and {} must agree off axis {}", a.shape().text(), b.shape().text(), axis);
    }
    const Index first = a.size(along);
    const Index second = b.size(along);
    const auto joined = Array<B>::empty(a.shape().with(along, first + second));
    compute::apply(joined.narrow(along, 0, first), kernels::Identity{}, a);
    compute::apply(joined.narrow(along, first, second), kernels::Identity{}, b);
    const auto backward = [=](const Tensor<B>& dy, Gradient<B> da, Gradient<B> db) {
        da += dy.narrow(along, 0, first);
        db += dy.narrow(along, first, second);
    };
    return record(joined, backward, a, b);
}

/// Rows of a [rows, width] table, in the shape of `indices` with `width` appended. An index outside the table, such
/// as -1 for padding, gives zeros.
template <Backend B>
Tensor<B> gather_rows(const Tensor<B>& table, const Indices<B>& indices) {
    if (table.shape().rank() != 2 || !indices.is_dense()) {
        throw ShapeError("gather_rows: the table {} must be a matrix, and the indices dense", table.shape().text());
    }
    const Index rows = table.size(0);
    const Index width = table.size(1);
    Shape shape = indices.shape();
    shape.append(width);
    const auto out = Array<B>::empty(shape);
    const Array<B> source = compute::dense(table);
    B::for_each(indices.elements(), width,
                kernels::Gather<typename B::Scalar>{out.data(), {source.data(), indices.data(), rows, width}});
    const auto backward = [=](const Tensor<B>& dy, Gradient<B> d_table) {
        B::scatter_add(indices.elements(), width, dy.data(), indices.data(), d_table.buffer().data(), rows);
    };
    return record(out, backward, table);
}

}  // namespace dnavit
