// An array that remembers how it was computed, and `record`, which makes an op differentiable.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <dnavit/tensor/tape.hpp>

namespace dnavit {

/// Ops never change their inputs, so copies and views of a tensor can share its memory.
template <Backend B>
class Tensor : public Array<B> {
public:
    using Scalar = typename B::Scalar;

    Tensor() = default;
    DNAVIT_OUTLINE Tensor(const Tensor&) = default;
    DNAVIT_OUTLINE Tensor& operator=(const Tensor&) = default;
    DNAVIT_OUTLINE ~Tensor() = default;
    Tensor(Tensor&&) noexcept = default;
    DNAVIT_OUTLINE Tensor& operator=(Tensor&&) noexcept = default;

    /// A constant: no gradient flows to it.
    Tensor(Array<B> values) : Array<B>(std::move(values)) {}
    Tensor(Array<B> values, std::shared_ptr<Node<B>> node) : Array<B>(std::move(values)), node_(std::move(node)) {}

    static Tensor full(const Shape& shape, Scalar value) { return compute::full<B>(shape, value); }
    static Tensor zeros(const Shape& shape) { return full(shape, 0); }
    static Tensor from(std::span<const Scalar> values, const Shape& shape) { return Array<B>::from(values, shape); }
    static Tensor from(std::initializer_list<Scalar> values, const Shape& shape) {
        return from(std::span(values.begin(), values.size()), shape);
    }

    /// The same values, cut off from the tape.
    [[nodiscard]] const Array<B>& values() const { return *this; }

    /// The same values as a new leaf, whose `grad()` backward passes add to.
    [[nodiscard]] Tensor with_grad() const {
        auto leaf = std::make_shared<Node<B>>();
        leaf->shape = this->shape();
        return {*this, std::move(leaf)};
    }

    [[nodiscard]] bool requires_grad() const { return node_ && node_->trainable; }
    [[nodiscard]] const std::shared_ptr<Node<B>>& node() const { return node_; }

    /// A leaf's gradient so far.
    [[nodiscard]] Tensor grad() const {
        if (!node_ || !node_->is_leaf()) throw Error("grad: only parameters and results of with_grad() keep one");
        return node_->gradient.has_values() ? compute::map(kernels::Identity{}, node_->gradient) : zeros(this->shape());
    }

    /// Adds the derivative of this single value to the gradient of every leaf that it came from, and frees the tape.
    void backward(GradientObserver* observer = nullptr) const {
        if (this->elements() != 1) throw ShapeError("backward: {} is not a single value", this->shape().text());
        backward(full(this->shape(), 1), observer);
    }

    /// The same, for any shape, given the gradient of this tensor.
    void backward(const Array<B>& gradient, GradientObserver* observer = nullptr) const {
        if (!requires_grad()) throw Error("backward: no recorded op links this tensor to a parameter");
        if (gradient.shape() != this->shape()) {
            throw ShapeError("backward: the gradient {} does not fit {}", gradient.shape().text(),
                             this->shape().text());
        }
        backpropagate(node_, gradient, observer);
    }

    /// Copies to the host, in row-major order.
    [[nodiscard]] std::vector<Scalar> to_vector() const {
        std::vector<Scalar> host(this->elements());
        compute::dense(values()).download(host);
        return host;
    }

    [[nodiscard]] Scalar item() const {
        if (this->elements() != 1) throw ShapeError("item: {} is not a single value", this->shape().text());
        return to_vector().front();
    }

private:
    std::shared_ptr<Node<B>> node_;
};

/// Whether an op on these inputs goes on the tape.
template <Backend B, std::derived_from<Tensor<B>>... More>
bool is_recorded(const Tensor<B>& input, const More&... more) {
    return Mode::current().recording && (input.requires_grad() || ... || more.requires_grad());
}

namespace detail {

template <Backend B>
Tensor<B> put_on_tape(const Array<B>& result, std::vector<std::shared_ptr<Node<B>>> inputs,
                      typename Node<B>::Backward backward) {
    auto node = std::make_shared<Node<B>>();
    node->shape = result.shape();
    node->position = Node<B>::next_position();
    node->inputs = std::move(inputs);
    node->backward = std::move(backward);
    return {result, std::move(node)};
}

}  // namespace detail

/// Makes `result` a differentiable function of `inputs`. `backward(dy, dx...)` gets the result's gradient, dense, and
/// a Gradient for each input:
///
///     return record(x * x, [x](const Tensor<B>& dy, Gradient<B> dx) { dx += 2 * x * dy; }, x);
template <Backend B, class Backward, std::derived_from<Tensor<B>>... Inputs>
Tensor<B> record(const Array<B>& result, Backward backward, const Inputs&... inputs) {
    if (!is_recorded<B>(inputs...)) return result;
    auto step = [derivative = std::move(backward)](const Node<B>& self, GradientObserver* observer) {
        [&]<std::size_t... Input>(std::index_sequence<Input...>) {
            derivative(Tensor<B>(self.gradient), Gradient<B>(self.inputs[Input].get(), observer)...);
        }(std::index_sequence_for<Inputs...>());
    };
    return detail::put_on_tape<B>(result, {(inputs.requires_grad() ? inputs.node() : nullptr)...}, std::move(step));
}

/// The same for a list of inputs. `backward(dy, gradients)` gets a span of as many Gradients.
template <Backend B, class Backward>
Tensor<B> record_many(const Array<B>& result, Backward backward, const std::vector<Tensor<B>>& inputs) {
    if (std::ranges::none_of(inputs, [](const Tensor<B>& input) { return is_recorded(input); })) return result;
    std::vector<std::shared_ptr<Node<B>>> nodes;
    nodes.reserve(inputs.size());
    for (const Tensor<B>& input : inputs) nodes.push_back(input.requires_grad() ? input.node() : nullptr);
    auto step = [derivative = std::move(backward)](const Node<B>& self, GradientObserver* observer) {
        std::vector<Gradient<B>> gradients;
        gradients.reserve(self.inputs.size());
        for (const auto& input : self.inputs) gradients.emplace_back(input.get(), observer);
        derivative(Tensor<B>(self.gradient), std::span<const Gradient<B>>(gradients));
    };
    return detail::put_on_tape<B>(result, std::move(nodes), std::move(step));
}

}  // namespace dnavit
