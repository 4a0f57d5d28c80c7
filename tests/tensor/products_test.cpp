// Products of every awkward size, in each precision, against those in f32.
#include <dnavit/backend/cpu.hpp>
#include <dnavit/tensor.hpp>

#include "support/catch.hpp"
#include "support/numbers.hpp"

namespace dnavit::test {
namespace {

/// Small whole numbers, whose products are exact in every precision but int8.
Tensor<Cpu> small_integers(const Shape& shape, Random random) {
    std::vector<double> values = random_values(shape.elements(), random, -4, 4);
    for (double& value : values) value = std::round(value);
    return to_tensor<Cpu>(values, shape);
}

TEST_CASE("a linear layer and its gradients are right at the edges of every tile") {
    for (int trial = 0; trial < 40; ++trial) {
        Random random = Random(7).fork(trial);
        const Index rows = 1 + random.below(trial % 8 == 0 ? 1200 : 30);
        const Index in = (1 + random.below(40)) << random.below(3);
        const Index out = 1 + random.below(trial % 8 == 1 ? 1200 : 140);
        CAPTURE(rows, in, out);
        const auto results = [&](Precision precision, bool recording) {
            const ModeScope scope({.recording = recording, .precision = precision});
            const auto x = small_integers({rows, in}, random.fork(0)).with_grad();
            const auto weight = small_integers({out, in}, random.fork(1)).with_grad();
            const auto y = linear(x, weight, small_integers({out}, random.fork(2)));
            if (!recording) return std::vector<std::vector<float>>{y.to_vector()};
            sum(y * small_integers({rows, out}, random.fork(3))).backward();
            return std::vector{y.to_vector(), x.grad().to_vector(), weight.grad().to_vector()};
        };
        const auto exact = results(Precision::f32, true);
        CHECK(bool(results(Precision::bf16, true) == exact));
        CHECK(relative_error(results(Precision::int8, false)[0], exact[0]) < 0.03);
    }
}

}  // namespace
}  // namespace dnavit::test
