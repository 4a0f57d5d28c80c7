// Freshly loaded SetBERT models, whose weights are not packed yet, serve several threads at once.
#include <dnavit/io/read_files.hpp>
#include <dnavit/models/setbert/predictor.hpp>
#include <dnavit/models/setbert_classifier.hpp>

#include "support/together.hpp"
#include "support/version1.hpp"

namespace dnavit::test {
namespace {

TEST_CASE_METHOD(Version1Files, "threads classify and embed with one SetBERT classifier") {
    const auto model = SetBertClassifier<Cpu>::load(path() / "classifier.safetensors");
    const Sample sample = read_sample({"all", path() / "sequences.fasta", ""});
    const Precision precision = GENERATE(Precision::f32, Precision::bf16, Precision::int8);
    check_callable_together([&] {
        const SampleCalls calls = model.classify(sample, {.confidence = 0, .precision = precision});
        std::vector<std::vector<double>> confidences(calls.size());
        for (std::size_t read = 0; read < calls.size(); ++read) confidences[read] = calls[read].confidences;
        return std::pair(confidences, model.backbone().embed(sample, precision));
    });
}

TEST_CASE_METHOD(Version1Files, "threads predict and explain with one predictor") {
    const auto model = SamplePredictor<Cpu>::load(path() / "predictor.safetensors");
    const Sample sample = read_sample({"all", path() / "sequences.fasta", ""});
    check_callable_together([&] { return std::pair(model.predict(sample), model.explain(sample, 0, 4).sequences); });
}

}  // namespace
}  // namespace dnavit::test
