// Safetensors, and the sections of model files. Checksums are made to fit, so that damage reaches the sections.
#include <dnavit/models/pcvr/spec.hpp>
#include <dnavit/models/setbert/predictor_spec.hpp>
#include <dnavit/models/setbert/spec.hpp>
#include <dnavit/models/setbert/taxa_spec.hpp>

#include "fuzz/fuzzed_file.hpp"

namespace {

using namespace dnavit;
using namespace dnavit::test;

void read_sections(const ModelFile& file) {
    is_accepted([&] { PcvrSpec::read(file); });
    is_accepted([&] { SetBertSpec::read(file); });
    is_accepted([&] { TaxaSpec::read(file); });
    is_accepted([&] { PredictorSpec::read(file); });
}

/// `text` is a JSON object of sections.
void fuzz_sections(std::string_view text) {
    const auto path = fuzzed_file("sections", "");
    OutputFile file(path);
    const Json sections = parse_json(text);
    if (!sections.is_object()) return;
    write_model_file(file, "fuzzed", sections, {});
    read_sections(ModelFile(path, "fuzzed"));
}

void fuzz_models(std::string_view bytes) {
    if (Json::accept(bytes)) is_accepted([&] { fuzz_sections(bytes); });
    is_accepted([&] { SafetensorsFile(fuzzed_file("model", bytes)).require_finite(); });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    fuzz_models({data, size});
    return 0;
}
