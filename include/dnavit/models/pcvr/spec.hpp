// Everything in a PCVR model but its weights, and how a model file stores it. No backend is involved.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <dnavit/analysis/call.hpp>
#include <dnavit/io/model_file.hpp>
#include <dnavit/models/classifier_spec.hpp>
#include <dnavit/models/pcvr/config.hpp>

namespace dnavit {

struct PcvrSpec {
    static constexpr std::string_view kind = "pcvr";

    PcvrConfig config = {};
    ClassifierSpec classes = {};
    Json training = Json::object();               ///< where the weights came from; for people to read
    std::optional<Masking> masking = {};          ///< of a pre-trained autoencoder, which has no classes
    std::vector<NeighbourGroup> neighbours = {};  ///< of a model that classifies by its references
    Taxonomy seen = {};  ///< in fine-tuning, the taxa that the weights knew before; never stored

    static PcvrSpec read(const ModelFile& file) {
        PcvrSpec spec{file.read("config", config_from_json), ClassifierSpec::read(file),
                      file.read("training", std::identity())};
        if (file.metadata().contains("masking")) spec.masking = file.read("masking", masking_from_json);
        if (file.metadata().contains("neighbours")) {
            spec.neighbours =
                file.read("neighbours", [&](const Json& json) { return spec.neighbours_from_json(json, file); });
        }
        return spec;
    }

    [[nodiscard]] Json sections() const {
        Json all = classes.sections();
        all["config"] = config_to_json(config);
        all["training"] = training;
        if (masking) {
            const DecoderConfig& decoder = masking->decoder;
            all["masking"] = {{"ratio", masking->ratio},      {"normalise", decoder.normalise},
                              {"depth", decoder.depth},       {"width", decoder.block.width},
                              {"heads", decoder.block.heads}, {"hidden", decoder.block.hidden_width()}};
        }
        for (const auto& [outputs, count] : neighbours)
            all["neighbours"].push_back({{"outputs", outputs}, {"count", count}});
        return all;
    }

    /// Throws unless the model can name a sequence.
    void require_classes() const {
        if (masking) throw Error("this model is only pre-trained: fine-tune it with `train --init`, or use `retrieve`");
        classes.require_names();
    }

private:
    static Masking masking_from_json(const Json& json) {
        const Masking read{
            json.at("ratio"),
            {whole_at(json, "depth"),
             {.width = whole_at(json, "width"), .heads = whole_at(json, "heads"), .hidden = whole_at(json, "hidden")},
             json.at("normalise")}};
        read.check();
        return read;
    }

    /// A NeighbourHead takes memory for its references before it sees their tensors, so they are counted here.
    [[nodiscard]] std::vector<NeighbourGroup> neighbours_from_json(const Json& json, const ModelFile& file) const {
        Index room = 0;
        for (const auto& [name, tensor] : file.tensors()) room += tensor.size() / config.encoder.block.width;
        std::vector<NeighbourGroup> groups;
        for (const Json& group : json) {
            const auto& [outputs, count] = groups.emplace_back(
                NeighbourGroup{whole_at<std::vector<std::int32_t>>(group, "outputs"), whole_at(group, "count")});
            if (count < 1 || !std::ranges::equal(outputs, classes.layout.sizes, std::less())) {
                throw Error("group {} does not match the taxonomy", groups.size());
            }
            if (count > room) throw Error("group {} has more references than the file holds", groups.size());
            room -= count;
        }
        return groups;
    }

    static Json config_to_json(const PcvrConfig& config) {
        const VitConfig& vit = config.encoder;
        return {{"image", fcgr_form_name(config.image.form)},
                {"k", config.image.k},
                {"window", config.window},
                {"min_bases", config.min_bases},
                {"head", name(config.head)},
                {"patch", vit.tokens == VitTokens::patches ? Json(vit.patch) : Json()},
                {"class_token", vit.class_token},
                {"mean_pooling", vit.pooling == Pooling::mean},
                {"depth", vit.depth},
                {"width", vit.block.width},
                {"heads", vit.block.heads},
                {"head_width", vit.block.attention_width() / vit.block.heads},
                {"hidden", vit.block.hidden_width()},
                {"norm_epsilon", vit.block.norm_epsilon},
                {"input_dropout", vit.input_dropout},
                {"dropout", vit.block.dropout},
                {"drop_path", vit.block.drop_path}};
    }

    static PcvrConfig config_from_json(const Json& json) {
        const Fcgr image{parse_fcgr_form(json.at("image").get<std::string>()), whole_at<int>(json, "k")};
        const bool patches = !json.at("patch").is_null();
        const PcvrConfig config{.image = image,
                                .encoder = {.side = image.side(),
                                            .channels = image.channels(),
                                            .patch = patches ? whole_at(json, "patch") : image.side(),
                                            .tokens = patches ? VitTokens::patches : VitTokens::channels,
                                            .class_token = json.at("class_token"),
                                            .pooling = json.at("mean_pooling") ? Pooling::mean : Pooling::class_token,
                                            .depth = whole_at(json, "depth"),
                                            .block = {.width = whole_at(json, "width"),
                                                      .heads = whole_at(json, "heads"),
                                                      .head_width = whole_at(json, "head_width"),
                                                      .hidden = whole_at(json, "hidden"),
                                                      .norm_epsilon = json.at("norm_epsilon"),
                                                      .dropout = json.at("dropout"),
                                                      .drop_path = json.at("drop_path")},
                                            .input_dropout = json.at("input_dropout")},
                                .window = whole_at(json, "window"),
                                .min_bases = whole_at(json, "min_bases"),
                                .head = parse_head_kind(json.value("head", "chained"))};
        config.check();
        return config;
    }
};

}  // namespace dnavit
