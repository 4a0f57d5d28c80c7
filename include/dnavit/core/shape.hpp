// The sizes of a tensor's axes.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>

namespace dnavit {

/// Up to six axes, outermost first, none of them empty. No axes make a scalar. Axis -1 is the last.
class Shape {
public:
    static constexpr int max_rank = 6;

    Shape() = default;
    Shape(std::initializer_list<Index> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
    DNAVIT_OUTLINE explicit Shape(std::span<const Index> sizes) {
        for (const Index size : sizes) append(size);
    }

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] Index elements() const { return elements_; }
    [[nodiscard]] const Index* begin() const { return sizes_.data(); }
    [[nodiscard]] const Index* end() const { return sizes_.data() + rank_; }
    Index operator[](int axis) const { return sizes_[resolve(axis)]; }
    bool operator==(const Shape&) const = default;

    /// `axis` counted from the front. An axis that does not exist is reported in the name of `op`.
    [[nodiscard]] int resolve(int axis, std::string_view op = "shape") const {
        if (axis < -rank_ || axis >= rank_) throw ShapeError("{}: {} has no axis {}", op, text(), axis);
        return axis < 0 ? axis + rank_ : axis;
    }

    /// The number of elements in the axes before, or after, `axis`.
    [[nodiscard]] Index before(int axis) const { return elements_ / (*this)[axis] / after(axis); }
    [[nodiscard]] Index after(int axis) const {
        Index product = 1;
        for (int later = resolve(axis) + 1; later < rank_; ++later) product *= sizes_[later];
        return product;
    }

    [[nodiscard]] DNAVIT_OUTLINE Shape with(int axis, Index size) const {
        auto sizes = sizes_;
        sizes[resolve(axis)] = size;
        return Shape(std::span<const Index>(sizes).first(rank_));
    }

    [[nodiscard]] DNAVIT_OUTLINE Shape without(int axis) const {
        const int dropped = resolve(axis);
        Shape result;
        for (int kept = 0; kept < rank_; ++kept) {
            if (kept != dropped) result.append(sizes_[kept]);
        }
        return result;
    }

    void append(Index size) {
        if (rank_ == max_rank) throw ShapeError("shape: {} has the most axes possible", text());
        if (size < 1 || size > max_elements / elements_) {
            throw ShapeError("shape: {} cannot gain an axis of size {}", text(), size);
        }
        sizes_[rank_++] = size;
        elements_ *= size;
    }

    /// "[2, 65, 192]"
    [[nodiscard]] DNAVIT_OUTLINE std::string text() const {
        std::string result;
        for (const Index size : *this) result += (result.empty() ? "" : ", ") + std::to_string(size);
        return "[" + result + "]";
    }

private:
    static constexpr Index max_elements = Index{1} << 48;  // far beyond memory, and byte counts cannot overflow

    std::array<Index, max_rank> sizes_{};
    Index elements_ = 1;
    int rank_ = 0;
};

/// The shape that both broadcast to, by NumPy's rule: axes align at the back, and a size of 1 stretches.
inline Shape broadcast(const Shape& a, const Shape& b, std::string_view op) {
    if (a == b) return a;
    Shape result;
    for (int axis = -std::max(a.rank(), b.rank()); axis < 0; ++axis) {
        const Index left = -axis <= a.rank() ? a[axis] : 1;
        const Index right = -axis <= b.rank() ? b[axis] : 1;
        if (left != right && left != 1 && right != 1) {
            throw ShapeError("{}: {} and {} do not broadcast", op, a.text(), b.text());
        }
        result.append(std::max(left, right));
    }
    return result;
}

}  // namespace dnavit
