// Models that are damaged, or that claim more than they hold, are refused within a small cap on memory.
#include <dnavit/io/model_file.hpp>

#include "programs/mishaps.hpp"
#include "programs/tiny_study.hpp"

namespace dnavit::test {
namespace {

struct DamagedModel : TinyStudy {
    static constexpr const char* by_pcvr = "pcvr classify sequences.fasta";
    static constexpr const char* by_classifier = "setbert classify sequences.fasta";
    static constexpr const char* by_predictor = "setbert predict sequences.fasta";

    void expect_refusal(const std::string& command, const std::string& cause) const {
        const ProcessResult result = run(command + " --threads 1 -m damaged -o result", mishap::little_memory());
        CHECK(result.status == 1);
        CHECK_THAT(result.err, ContainsSubstring(": damaged: ") && ContainsSubstring(cause));
        CHECK_FALSE(has("result"));
    }

    /// Writes "damaged": the model with `patch` merged into its sections, and checksums that fit.
    void forge(const std::string& name, const Json& patch) const {
        const SafetensorsFile model(path() / name);
        Json sections;
        for (const auto& [key, text] : model.metadata()) {
            if (!key.starts_with("format") && key != "kind" && key != "checksum") sections[key] = parse_json(text);
        }
        sections.merge_patch(patch);
        std::vector<TensorToWrite> tensors;
        tensors.reserve(model.tensors().size());
        for (const auto& [key, tensor] : model.tensors()) {
            tensors.push_back({key, tensor.type, tensor.shape, [from = tensor.bytes()](std::span<std::byte> to) {
                                   std::ranges::copy(from, to.begin());
                               }});
        }
        OutputFile file(path() / "damaged");
        write_model_file(file, model.metadata().at("kind"), sections, tensors);
    }

    void expect_forgeries_refused(const std::string& command, const std::string& name,
                                  const std::vector<std::pair<std::string, std::string>>& patches) const {
        for (const auto& [patch, cause] : patches) {
            CAPTURE(patch);
            forge(name, Json::parse(patch));
            expect_refusal(command, cause);
        }
    }
};

TEST_CASE_METHOD(DamagedModel, "a model that is cut short or has a flipped bit is refused", "[faults]") {
    for (const auto& [command, name] :
         {std::pair{by_pcvr, "pcvr"}, std::pair{by_classifier, "classifier"}, std::pair{by_predictor, "predictor"}}) {
        const std::string sound = read(fmt::format("{}.safetensors", name));
        for (const std::size_t at : {sound.size() - 99, sound.find("width")}) {
            std::string bytes = sound;
            bytes[at] ^= 1;
            write("damaged", bytes);
            expect_refusal(command, "the file is damaged");
            write("damaged", sound.substr(0, at));
            expect_refusal(command, "the file is truncated");
        }
    }
}

TEST_CASE_METHOD(DamagedModel, "a header past its limit is refused unread", "[faults]") {
    const std::uint64_t length = GENERATE(safetensors_header_limit + 1, Index{1} << 62);
    const auto file = write("damaged", std::string(reinterpret_cast<const char*>(&length), sizeof length) + '{');
    std::filesystem::resize_file(file, safetensors_header_limit + 64);
    expect_refusal(by_pcvr, "over the limit of 100000000");
}

TEST_CASE_METHOD(DamagedModel, "sizes that a pcvr model only claims take no memory", "[faults]") {
    const std::string deep = std::string(json_depth_limit + 1, '[') + std::string(json_depth_limit + 1, ']');
    expect_forgeries_refused(
        by_pcvr, "pcvr.safetensors",
        {{R"({"config": {"width": 1000000, "hidden": 1000000, "depth": 1024, "k": 8}})", "but the model needs"},
         {R"({"config": {"width": 1000001}})", "the width is 1000001, not from 1 to 1000000"},
         {R"({"config": {"depth": 2000000000}})", "the number of blocks is 2000000000"},
         {R"({"config": {"depth": 1e300}})", "'depth' holds 1e+300"},
         {R"({"config": {"k": 4294967299}})", "'k' holds 4294967299"},
         {R"({"config": {"heads": 0}})", "does not divide into 0 heads"},
         {R"({"config": {"norm_epsilon": -1}})", "epsilon is -1"},
         {R"({"taxonomy": {"output_counts": [2, 2, 999996]}})", "but the model needs"},
         {R"({"taxonomy": {"output_counts": [2, 2, 999997]}})", "1000000"},
         {R"({"taxonomy": {"output_counts": [2, 2, 2000000000]}})", "1000000"},
         {R"({"taxonomy": {"output_counts": [2, 2, 1e95]}})", "'output_counts' holds 1e+95"},
         {R"({"neighbours": [{"outputs": [0, 0, 0], "count": 1000000000}]})", "more references than the file holds"},
         {R"({"training": )" + deep + "}", "nested deeper than the limit"}});
}

TEST_CASE_METHOD(DamagedModel, "sizes that a setbert model only claims take no memory", "[faults]") {
    const std::string block = R"("depth": 1024, "block": {"width": 1000000, "hidden": 1000000})";
    expect_forgeries_refused(by_classifier, "classifier.safetensors",
                             {{R"({"config": {"reads": {"encoder": "dnabert", "k": 12, )" + block +
                                   R"(}, "sets": {"inducing_points": 1000000, )" + block + "}}}",
                               "but the model needs"},
                              {R"({"config": {"reads": {"k": 31}}})", "k is 31"},
                              {R"({"config": {"sets": {"depth": 1025}}})", "the number of blocks is 1025"},
                              {R"({"taxonomy": {"output_counts": [1, 2, 2000000000]}})", "1000000"},
                              {R"({"classifier": {"references": [1e30, 1, 1, 1]}})", "'references' holds 1e+30"}});
    expect_forgeries_refused(by_predictor, "predictor.safetensors",
                             {{R"({"predictor": {"set_size": 2000000000}})", "a set cannot have"},
                              {R"({"predictor": {"longest_reads": 9000000000000000000}})", "metadata 'predictor'"}});
}

}  // namespace
}  // namespace dnavit::test
