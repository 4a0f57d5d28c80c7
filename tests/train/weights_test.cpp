// Modules in model files, and what can be wrong with those.
#include <dnavit/backend/cpu.hpp>
#include <dnavit/io/model_file.hpp>
#include <dnavit/train/weights.hpp>

#include "support/catch.hpp"
#include "support/scratch.hpp"
#include "support/toy_task.hpp"

namespace dnavit::test {
namespace {

struct SavedToy {
    ScratchFolder folder;
    std::filesystem::path path = folder.path() / "toy";
    ToyModel<Cpu> model{4};

    SavedToy() {
        initialise(model, 3);
        OutputFile file(path);
        write_model_file(file, "toy", {{"config", {{"width", 4}}}}, weights_to_write(model));
    }

    void edit(const std::string& from, const std::string& to) const {
        std::string bytes = read_file(path);
        folder.write("toy", bytes.replace(bytes.find(from), from.size(), to));
    }
};

TEST_CASE_METHOD(SavedToy, "weights load without a copy, and training them leaves the file as it was") {
    const std::string bytes = read_file(path);
    ToyTask<Cpu> task{.network = ToyModel<Cpu>(4)};
    {
        const ModelFile file(path, "toy");
        CHECK(file.read("config", [](const Json& config) { return config.at("width").get<int>(); }) == 4);
        CHECK(load_weights(task.network, file).empty());
        CHECK(static_cast<void*>(task.network.head.weight.data()) == file.at("head.weight").data.get());
    }
    CHECK(all_weights(task.network) == all_weights(model));
    train<Cpu>(task, toy_plan(2));
    CHECK(all_weights(task.network) != all_weights(model));
    CHECK(read_file(path) == bytes);
}

TEST_CASE_METHOD(SavedToy, "weights that do not suit the module are named") {
    const ModelFile file(path, "toy");
    ToyModel<Cpu> wider(5);
    CHECK_THROWS_WITH(load_weights(wider, file),
                      path.string() + ": tensor 'first.weight': its shape is [4, 2], but the model needs [5, 2]");
    CHECK_THROWS_WITH(load_weights(wider.head, file), EndsWith("tensor 'weight': missing from the file"));
    CHECK(load_weights(model.drop, file).size() == 8);
}

TEST_CASE_METHOD(SavedToy, "a model file's faults name the file, the entry and the cause") {
    const auto refusal = [&](const std::string& rest) { return StartsWith(path.string() + ": metadata " + rest); };
    SECTION("kind") {
        CHECK_THROWS_WITH(ModelFile(path, "pcvr"), refusal("'kind': this is a 'toy' file, not a 'pcvr'"));
    }
    SECTION("version") {
        edit(R"("format_version":"1")", R"("format_version":"2")");
        CHECK_THROWS_WITH(ModelFile(path, "toy"), refusal("'format_version': version '2' needs a later dnavit"));
    }
    SECTION("another program's weights") {
        edit("dnavit", "pytorc");
        CHECK_THROWS_WITH(ModelFile(path, "toy"), refusal("'format': these weights were not saved by dnavit"));
    }
    SECTION("a changed section") {
        edit(":4}", ":5}");
        CHECK_THROWS_WITH(ModelFile(path, "toy"), refusal("'checksum'"));
    }
    SECTION("a changed name of a section, which would pass for a missing one") {
        edit("config", "comfig");
        CHECK_THROWS_WITH(ModelFile(path, "toy"), refusal("'layout_checksum'"));
    }
    SECTION("a changed type of the same size") {
        edit("F32", "I32");
        CHECK_THROWS_WITH(ModelFile(path, "toy"), refusal("'layout_checksum'"));
    }
    SECTION("sections") {
        const ModelFile file(path, "toy");
        CHECK_THROWS_WITH(file.read("taxa", std::identity()), refusal("'taxa': it is missing"));
        CHECK_THROWS_WITH(file.read("config", [](const Json& config) { return config.at("depth"); }),
                          refusal("'config'") && ContainsSubstring("depth"));
        CHECK_THROWS_WITH(file.read("config", [](const Json& /*config*/) { return Shape{0}; }),
                          refusal("'config': shape:"));
    }
    SECTION("a section cannot take the envelope's names") {
        OutputFile file(path);
        CHECK_THROWS_WITH(write_model_file(file, "toy", {{"checksum", 1}}, {}),
                          EndsWith("the name 'checksum' is taken"));
    }
}

TEST_CASE_METHOD(SavedToy, "weights that are not finite do not replace a model") {
    const std::string good = read_file(path);
    const bool halved = GENERATE(false, true);
    const float value = GENERATE(std::numeric_limits<float>::quiet_NaN(), -std::numeric_limits<float>::infinity());
    model.first.bias.values().data()[3] = value;
    OutputFile file(path);
    CHECK_THROWS_WITH(write_model_file(file, "toy", Json::object(), weights_to_write(model, halved)),
                      path.string() + ": not written: tensor 'first.bias' holds NaN or infinity");
    CHECK(read_file(path) == good);
}

TEST_CASE_METHOD(SavedToy, "a model file with any one bit flipped is refused, or loads the same weights") {
    const std::string good = read_file(path);
    Random random(1);
    for (std::size_t at = 0; at < good.size(); ++at) {
        std::string bytes = good;
        bytes[at] = static_cast<char>(bytes[at] ^ (1 << random.below(8)));
        ToyModel<Cpu> loaded(4);
        try {
            load_weights(loaded, ModelFile(folder.write("flipped", bytes), "toy"));
        } catch (const InputError&) {
            continue;
        }
        CAPTURE(at);
        CHECK(all_weights(loaded) == all_weights(model));
    }
}

}  // namespace
}  // namespace dnavit::test
