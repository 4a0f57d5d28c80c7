// Reading a SetBERT, or a DNABERT alone, in the Hugging Face layout that its authors released.
#pragma once

#include <bit>
#include <filesystem>
#include <set>
#include <string>

#include <dnavit/io/line_reader.hpp>
#include <dnavit/models/setbert.hpp>

namespace dnavit {
namespace detail {

/// The two files of a released model.
class ReleasedSetBert {
public:
    explicit ReleasedSetBert(const std::filesystem::path& folder)
        : config_path_(folder / "config.json"), weights_(folder / "model.safetensors") {
        for (const std::string_view prefix : {"", "base."}) {
            if (has(std::string(prefix) + "embeddings.weight")) reads_ = prefix;
        }
        for (const auto& [name, tensor] : weights_.tensors()) {
            if (!name.starts_with("taxonomy_pred.") && !name.starts_with("mask_head.")) unused_.insert(name);
        }
        weights_.require_finite();
    }

    [[nodiscard]] bool has_set_encoder() const { return reads_ == our_reads; }

    /// Only what no shape tells comes from config.json: the stride, and the set encoder's heads.
    [[nodiscard]] SetBertConfig config() const {
        SetBertConfig config = setbert_preset("released");
        const std::string table = reads_ + "embeddings.weight";
        const auto kmers = static_cast<std::uint64_t>(size(table, 0) - dnabert_tokens::first_kmer);
        if (!std::has_single_bit(kmers) || std::countr_zero(kmers) % 2 != 0) refuse(table, "its rows are not 4^k + 5");
        const std::string layer = reads_ + "transformer.layers.0.";
        config.reads.k = std::countr_zero(kmers) / 2;
        config.reads.depth = count_layers(reads_, "mab.norm1.weight");
        config.reads.reach = size(layer + "mab.mha.pos_embeddings", 1) / 2;
        config.reads.block.width = config.sets.block.width = size(table, 1);
        config.reads.block.heads = config.sets.block.heads = size(layer + "attention_head_mask", 0);
        config.reads.block.head_width = size(layer + "mab.mha.pos_embeddings", 0);
        config.reads.block.hidden = config.sets.block.hidden = size(layer + "mab.feedforward_linear1.weight", 0);
        config.sets.depth = has_set_encoder() ? count_layers("", "norm1.weight") : config.reads.depth;
        if (has_set_encoder()) config.sets.block.hidden = size("transformer.layers.0.linear1.weight", 0);
        try {
            const Json outer = read_json();
            const Json wrapper = has_set_encoder() ? outer.value("sequence_encoder", Json()) : outer;
            const Json inner = wrapper.is_object() ? wrapper.value("base", wrapper) : Json();
            for (const Json& part : {outer, inner}) {
                if (part.is_object() && part.value("activation", "gelu") != "gelu")
                    throw Error("only GELU is supported");
            }
            if (inner.contains("kmer_stride")) config.reads.stride = whole_at(inner, "kmer_stride");
            if (has_set_encoder()) config.sets.block.heads = whole(outer.value("num_heads", Json(12)), "num_heads");
            config.check();
            if (has_set_encoder()) {
                config.sets.block.head_width =
                    size("transformer.layers.0.self_attn.out_proj.weight", 1) / config.sets.block.heads;
            }
        } catch (const InputError&) {
            throw;
        } catch (const std::exception& error) {
            throw InputError(config_path_.string(), error.what());
        }
        return config;
    }

    /// The values of one of our parameters.
    template <Backend B>
    Array<B> values(const std::string& name, const Shape& shape) {
        if (!name.starts_with(our_reads)) return of_set_encoder<B>(name, shape);
        const std::string theirs = reads_ + name.substr(our_reads.size());
        Tensor<B> stored = take<B>(theirs, shape);
        if (!name.ends_with("w_output.weight")) return stored;
        // A mask scales each head's output, as scaling its columns of the next layer does.
        const std::string mask = theirs.substr(0, theirs.rfind("mab.")) + "attention_head_mask";
        const Index heads = size(mask, 0);
        const Tensor<B> scales = take<B>(mask, {heads});
        return reshape(reshape(stored, {shape[0], heads, shape[1] / heads}) * reshape(scales, {heads, 1}), shape);
    }

    void require_all_used() const {
        if (!unused_.empty()) refuse(*unused_.begin(), "it is no part of the released layout");
    }

    static constexpr std::string_view our_reads = "sequence_encoder.base.";

private:
    /// The set encoder is PyTorch's stock layer, which packs queries, keys and values into one tensor.
    template <Backend B>
    Array<B> of_set_encoder(const std::string& name, const Shape& shape) {
        const auto block = name.find("mab.");
        if (block == std::string::npos) return take<B>(name, shape);
        const std::string layer = name.substr(0, block);
        const std::string part = name.substr(name.rfind('.') + 1);
        for (Index third = 0; const std::string_view role : {"w_query", "w_key", "w_value"}) {
            if (name.find(role) != std::string::npos) {
                const Array<B> packed =
                    take<B>(fmt::format("{}self_attn.in_proj_{}", layer, part), shape.with(0, 3 * shape[0]));
                return packed.narrow(0, third * shape[0], shape[0]);
            }
            ++third;
        }
        if (name.find("w_output") != std::string::npos) return take<B>(layer + "self_attn.out_proj." + part, shape);
        const auto linear = name.find("linear");
        return take<B>(layer + name.substr(linear != std::string::npos ? linear : name.find("norm")), shape);
    }

    template <Backend B>
    Array<B> take(const std::string& name, const Shape& shape) {
        unused_.erase(name);
        return read_array<B>(weights_, name, shape);
    }

    [[nodiscard]] Json read_json() const {
        LineReader lines(config_path_);
        std::string text;
        for (std::string line; lines.read_line(line, safetensors_header_limit);) {
            text += line + '\n';
            if (std::ssize(text) > safetensors_header_limit) {
                throw Error("it is longer than the limit of {} bytes", safetensors_header_limit);
            }
        }
        return parse_json(text);
    }

    [[nodiscard]] bool has(const std::string& name) const { return weights_.tensors().contains(name); }

    [[nodiscard]] Index size(const std::string& name, std::size_t axis) const {
        const StoredTensor& tensor = weights_.at(name);
        if (axis >= tensor.shape.size() || tensor.size() == 0) refuse(name, "it is empty or has too few axes");
        return tensor.shape[axis];
    }

    [[nodiscard]] Index count_layers(std::string_view prefix, std::string_view member) const {
        Index count = 0;
        while (has(fmt::format("{}transformer.layers.{}.{}", prefix, count, member))) ++count;
        return count;
    }

    [[noreturn]] void refuse(const std::string& name, std::string_view cause) const {
        throw InputError(weights_.path().string(), fmt::format("tensor '{}'", name), cause);
    }

    std::filesystem::path config_path_;
    SafetensorsFile weights_;
    std::string reads_{our_reads};  ///< their prefix for the read encoder
    std::set<std::string> unused_;
};

}  // namespace detail

/// `folder` holds config.json and model.safetensors. A head for pre-training is left behind. A DNABERT alone gets an
/// untrained set encoder of its own size.
template <Backend B>
SetBert<B> import_setbert(const std::filesystem::path& folder) {
    detail::ReleasedSetBert released(folder);
    SetBertSpec spec{released.config(),
                     {{"imported from", std::filesystem::weakly_canonical(folder).filename().string()}}};
    if (!released.has_set_encoder()) spec.training[SetBertSpec::set_encoder_note] = "untrained";
    SetBert<B> model(std::move(spec));
    for_each_parameter(model, [&](const std::string& name, Parameter<B>& parameter) {
        if (released.has_set_encoder() || name.starts_with(detail::ReleasedSetBert::our_reads)) {
            parameter.assign(released.values<B>(name, parameter.shape()));
        }
    });
    released.require_all_used();
    initialise(model, 0);
    return model;
}

}  // namespace dnavit
