// A freshly loaded PCVR model, whose weights are not packed yet, serves several threads at once.
#include <dnavit/models/pcvr.hpp>

#include "support/genomes.hpp"
#include "support/together.hpp"

namespace dnavit::test {
namespace {

TEST_CASE("threads classify and embed with one PCVR model, in every precision") {
    const auto model = Pcvr<Cpu>::load(DNAVIT_SOURCE_DIR "/tests/version1/pcvr.safetensors");
    const PackedSequence bases = random_bases(4000, 1);
    check_callable_together([&] {
        std::vector<std::pair<std::vector<double>, std::vector<float>>> results;
        for (const Precision precision : {Precision::f32, Precision::bf16, Precision::int8}) {
            results.emplace_back(model.classify(bases, {.precision = precision}).confidences,
                                 model.embed(bases, PcvrLayer::feature, precision));
        }
        return results;
    });
}

}  // namespace
}  // namespace dnavit::test
