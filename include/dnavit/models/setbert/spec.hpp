// Everything in a SetBERT backbone but its weights, and how a model file stores it. No backend is involved.
#pragma once

#include <functional>
#include <string>

#include <dnavit/io/model_file.hpp>
#include <dnavit/models/setbert/config.hpp>

namespace dnavit {

/// A model that builds on the backbone adds sections and tensors of its own to the same file, which therefore always
/// opens as a backbone too.
struct SetBertSpec {
    static constexpr std::string_view kind = "setbert";
    static constexpr const char* set_encoder_note = "set encoder";  ///< in `training`, while that is untrained

    SetBertConfig config = {};
    Json training = Json::object();  ///< where the weights came from; for people to read

    static SetBertSpec read(const ModelFile& file) {
        return {file.read("config", config_from_json), file.read("training", std::identity())};
    }

    [[nodiscard]] bool knows_sets() const { return !training.contains(set_encoder_note); }

    [[nodiscard]] Json sections() const { return {{"config", config_to_json(config)}, {"training", training}}; }

private:
    static Json block_to_json(const BlockConfig& block) {
        return {{"width", block.width},
                {"heads", block.heads},
                {"head_width", block.attention_width() / block.heads},
                {"hidden", block.hidden_width()},
                {"norm_epsilon", block.norm_epsilon},
                {"dropout", block.dropout}};
    }

    static BlockConfig block_from_json(const Json& json) {
        return {.width = whole_at(json, "width"),
                .heads = whole_at(json, "heads"),
                .head_width = whole_at(json, "head_width"),
                .hidden = whole_at(json, "hidden"),
                .norm_epsilon = json.at("norm_epsilon"),
                .dropout = json.at("dropout")};
    }

    static Json config_to_json(const SetBertConfig& config) {
        return {{"reads",
                 {{"encoder", config.reads.is_dnabert() ? "dnabert" : "kmer"},
                  {"k", config.reads.k},
                  {"stride", config.reads.stride},
                  {"block", block_to_json(config.reads.block)},
                  {"depth", config.reads.depth},
                  {"reach", config.reads.reach}}},
                {"sets",
                 {{"depth", config.sets.depth},
                  {"block", block_to_json(config.sets.block)},
                  {"inducing_points", config.sets.inducing_points},
                  {"final_norm", config.sets.final_norm}}},
                {"context", config.context},
                {"abundance_power", config.abundance_power},
                {"max_weight", config.max_weight}};
    }

    static SetBertConfig config_from_json(const Json& json) {
        const Json& reads = json.at("reads");
        const Json& sets = json.at("sets");
        const auto encoder = reads.at("encoder").get<std::string>();
        if (encoder != "dnabert" && encoder != "kmer") throw Error("'{}' is not a read encoder", encoder);
        const SetBertConfig config{
            .reads = {.kind = encoder == "dnabert" ? ReadEncoderKind::dnabert : ReadEncoderKind::kmer_sum,
                      .k = whole_at(reads, "k"),
                      .stride = whole_at(reads, "stride"),
                      .block = block_from_json(reads.at("block")),
                      .depth = whole_at(reads, "depth"),
                      .reach = whole_at(reads, "reach")},
            .sets = {.depth = whole_at(sets, "depth"),
                     .block = block_from_json(sets.at("block")),
                     .inducing_points = whole_at(sets, "inducing_points"),
                     .final_norm = sets.at("final_norm")},
            .context = whole_at(json, "context"),
            .abundance_power = json.at("abundance_power"),
            .max_weight = json.at("max_weight")};
        config.check();
        return config;
    }
};

}  // namespace dnavit
