// A strided view of a backend's memory, without autograd: what kernels read and write.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <dnavit/backend/concepts.hpp>
#include <dnavit/core/shape.hpp>

namespace dnavit {

/// The distance, in elements, between neighbours on each axis.
using Strides = std::array<Index, Shape::max_rank>;

inline Strides dense_strides(const Shape& shape) {
    Strides strides{};
    Index stride = 1;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
        strides[axis] = stride;
        stride *= shape[axis];
    }
    return strides;
}

/// A handle: copies and views share the memory, which lives as long as any of them. A default one has no values.
template <Backend B, class T = typename B::Scalar>
class Array {
public:
    Array() = default;

    // Out of line, because every op and every path that an exception may take would repeat their reference counting.
    DNAVIT_OUTLINE Array(const Array&) = default;
    DNAVIT_OUTLINE Array& operator=(const Array&) = default;
    DNAVIT_OUTLINE ~Array() = default;
    Array(Array&&) noexcept = default;
    DNAVIT_OUTLINE Array& operator=(Array&&) noexcept = default;

    /// Dense values that are already in the backend's memory.
    Array(std::shared_ptr<T> data, const Shape& shape) : Array(std::move(data), shape, dense_strides(shape)) {}

    /// Dense and uninitialised.
    DNAVIT_OUTLINE static Array empty(const Shape& shape) {
        return {std::static_pointer_cast<T>(B::allocate(shape.elements() * sizeof(T))), shape};
    }

    /// A copy of host values in row-major order.
    static Array from(std::span<const T> values, const Shape& shape) {
        Array result = empty(shape);
        result.upload(values);
        return result;
    }
    static Array from(std::span<const T> values) { return from(values, {std::ssize(values)}); }

    [[nodiscard]] bool has_values() const { return data_ != nullptr; }
    [[nodiscard]] const Shape& shape() const { return shape_; }
    [[nodiscard]] const Strides& strides() const { return strides_; }
    [[nodiscard]] Index size(int axis) const { return shape_[axis]; }
    [[nodiscard]] Index elements() const { return shape_.elements(); }
    [[nodiscard]] const std::shared_ptr<T>& storage() const { return data_; }

    /// The first element, in the backend's memory: for kernels, not for the host.
    [[nodiscard]] T* data() const {
        if (!data_) throw Error("a tensor of shape {} has no values: initialise or load its module", shape_.text());
        return data_.get();
    }

    [[nodiscard]] DNAVIT_OUTLINE bool is_dense() const {
        const Strides dense = dense_strides(shape_);
        for (int axis = 0; axis < shape_.rank(); ++axis) {
            if (shape_[axis] > 1 && strides_[axis] != dense[axis]) return false;
        }
        return true;
    }

    /// The stride along a negative axis of any shape that this one broadcasts to.
    [[nodiscard]] Index broadcast_stride(int axis) const {
        const int own = shape_.rank() + axis;
        return own >= 0 && shape_[own] > 1 ? strides_[own] : 0;
    }

    /// The same memory, seen from `offset` elements further on. The caller keeps the view within bounds.
    [[nodiscard]] Array view(Index offset, const Shape& shape, const Strides& strides) const {
        return {std::shared_ptr<T>(data_, data() + offset), shape, strides};
    }
    [[nodiscard]] DNAVIT_OUTLINE Array view(Index offset, const Shape& shape) const {
        return view(offset, shape, dense_strides(shape));
    }

    /// Positions [start, start + count) of one axis.
    [[nodiscard]] Array narrow(int axis, Index start, Index count) const {
        const int along = shape_.resolve(axis, "slice");
        if (start < 0 || count < 1 || count > shape_[along] - start) {
            throw ShapeError("slice: {} has no {} positions from {} on axis {}", shape_.text(), count, start, axis);
        }
        return view(start * strides_[along], shape_.with(along, count), strides_);
    }

    /// Copies between the host and a dense array of as many elements.
    void upload(std::span<const T> values) const { B::upload(data(), values.data(), bytes("upload", values.size())); }
    void download(std::span<T> values) const { B::download(values.data(), data(), bytes("download", values.size())); }

private:
    Array(std::shared_ptr<T> data, const Shape& shape, const Strides& strides)
        : data_(std::move(data)), shape_(shape), strides_(strides) {}

    [[nodiscard]] std::size_t bytes(std::string_view op, std::size_t count) const {
        if (std::cmp_not_equal(count, elements()) || !is_dense()) {
            throw ShapeError("{}: {} values do not match a {} array of shape {}", op, count,
                             is_dense() ? "dense" : "strided", shape_.text());
        }
        return count * sizeof(T);
    }

    std::shared_ptr<T> data_;
    Shape shape_;
    Strides strides_{};
};

/// Class labels, token ids and other positions.
template <Backend B>
using Indices = Array<B, std::int32_t>;

}  // namespace dnavit
