// A tensor that training changes.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include <dnavit/core/random.hpp>
#include <dnavit/tensor/tensor.hpp>

namespace dnavit {

/// Fills a parameter's first values, on the host.
using Initialiser = std::function<void(std::span<float>, Random)>;

namespace init {

inline Initialiser constant(float value) {
    return [=](std::span<float> values, Random /*random*/) { std::ranges::fill(values, value); };
}

/// Uniform on [-bound, bound).
inline Initialiser uniform(double bound) {
    return [=](std::span<float> values, Random random) {
        for (float& value : values) value = static_cast<float>(random.uniform(-bound, bound));
    };
}

inline Initialiser normal(double deviation) {
    return [=](std::span<float> values, Random random) {
        for (float& value : values) value = static_cast<float>(deviation * random.normal());
    };
}

}  // namespace init

/// Starts as a shape without values, so building a module costs nothing until it is initialised or loaded.
template <Backend B>
class Parameter : public Tensor<B> {
public:
    DNAVIT_OUTLINE Parameter(const Shape& shape, Initialiser initialiser)
        : Tensor<B>(Array<B>(nullptr, shape)), initialiser_(std::move(initialiser)) {}

    DNAVIT_OUTLINE Parameter(const Parameter&) = default;
    DNAVIT_OUTLINE Parameter(Parameter&&) noexcept = default;
    Parameter& operator=(const Parameter&) = default;
    Parameter& operator=(Parameter&&) noexcept = default;
    DNAVIT_OUTLINE ~Parameter() = default;

    void initialise(Random random) {
        std::vector<float> drawn(this->elements());
        initialiser_(drawn, random);
        assign(Array<B>::from(std::vector<typename B::Scalar>(drawn.begin(), drawn.end()), this->shape()));
    }

    /// Takes over `values`, which an optimiser will change in place. One that exists already keeps the old values.
    void assign(const Array<B>& values) {
        if (values.shape() != this->shape()) {
            throw ShapeError("assign: {} does not fit a parameter of {}", values.shape().text(), this->shape().text());
        }
        Tensor<B>::operator=(Tensor<B>(compute::dense(values)).with_grad());
        this->node()->packed = std::make_unique<typename B::PackedWeights>();
        this->node()->trainable = !frozen_;
    }

    /// A frozen parameter gets no gradient, and optimisers made afterwards leave it alone.
    void freeze(bool frozen = true) {
        frozen_ = frozen;
        if (this->node()) this->node()->trainable = !frozen;
    }

private:
    Initialiser initialiser_;
    bool frozen_ = false;
};

}  // namespace dnavit
