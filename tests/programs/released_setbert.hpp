// A small SetBERT in the released layout, and its definition in plain loops.
#pragma once

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include <dnavit/core/random.hpp>
#include <dnavit/io/safetensors.hpp>

#include "support/scratch.hpp"

namespace dnavit::test {

/// One layer in each stack, on 2-mers. The read encoder has two heads, and the set encoder four.
class ReleasedModel {
public:
    using Row = std::vector<double>;
    using Rows = std::vector<Row>;
    static constexpr Index width = 8;

    std::string reads = "sequence_encoder.base.transformer.layers.0.";
    std::string sets = "transformer.layers.0.";
    std::map<std::string, std::vector<Index>> shapes{{"class_token", {1, 1, width}},
                                                     {"taxonomy_pred.bias", {3}},
                                                     {"sequence_encoder.base.embeddings.weight", {21, width}},
                                                     {reads + "attention_head_mask", {2}},
                                                     {reads + "mab.mha.pos_embeddings", {4, (2 * reach) + 1}},
                                                     {sets + "self_attn.in_proj_weight", {3 * width, width}},
                                                     {sets + "self_attn.in_proj_bias", {3 * width}}};

    ReleasedModel() {
        const auto add = [this](const std::string& layer, const std::vector<Index>& weight) {
            shapes[layer + ".weight"] = weight;
            shapes[layer + ".bias"] = {weight[0]};
        };
        for (const char* role : {"query", "key", "value", "output"}) add(reads + "mab.mha.w_" + role, {width, width});
        add(sets + "self_attn.out_proj", {width, width});
        for (const std::string& block : {reads + "mab.", sets}) {
            for (const char* part : {"norm1", "norm2"}) add(block + part, {width});
        }
        for (const std::string& layer : {reads + "mab.feedforward_linear", sets + "linear"}) {
            add(layer + "1", {12, width});
            add(layer + "2", {width, 12});
        }
    }

    void write(const ScratchFolder& folder) const {
        folder.write("config.json", R"({"model_type": "setbert", "num_heads": 4, "sequence_encoder": {"base": {}}})");
        std::vector<TensorToWrite> tensors;
        tensors.reserve(shapes.size());
        for (const auto& [name, shape] : shapes) {
            tensors.push_back({name, StoredType::f64, shape, [all = values(name)](std::span<std::byte> bytes) {
                                   std::ranges::copy(std::as_bytes(std::span(all)), bytes.begin());
                               }});
        }
        OutputFile file(folder.path() / "model.safetensors");
        write_safetensors(file, {}, tensors);
        file.commit();
    }

    [[nodiscard]] Row read_alone(std::string_view read) const {
        const Row table = values("sequence_encoder.base.embeddings.weight");
        const auto row = [&](std::size_t id) { return Row(&table[id * width], &table[id * width] + width); };
        Rows x{row(2)};
        for (std::size_t at = 0; at + 1 < read.size(); ++at) {
            const auto base = [&](std::size_t offset) { return std::string_view("ACGT").find(read[at + offset]); };
            x.push_back(row(base(0) > 3 || base(1) > 3 ? 1 : 5 + (4 * base(0)) + base(1)));
        }
        const std::string mha = reads + "mab.mha.";
        Rows qkv;
        for (const Row& token : x) {
            Row& all = qkv.emplace_back();
            for (const char* role : {"w_query.", "w_key.", "w_value."}) {
                for (const double value : linear(mha + role, norm(reads + "mab.norm1.", token))) all.push_back(value);
            }
        }
        const Row mixed = attend(qkv, 0, values(reads + "attention_head_mask"), values(mha + "pos_embeddings"));
        return finish(x[0], linear(mha + "w_output.", mixed), reads + "mab.norm2.", reads + "mab.feedforward_linear");
    }

    /// The sample's embedding, and then each read in context.
    [[nodiscard]] Rows sample(const std::vector<std::string>& all_reads) const {
        Rows x{values("class_token")};
        for (const std::string& read : all_reads) x.push_back(read_alone(read));
        Rows qkv;
        for (const Row& element : x) qkv.push_back(linear(sets + "self_attn.in_proj_", norm(sets + "norm1.", element)));
        for (Index i = 0; i < std::ssize(x); ++i) {
            const Row attended = linear(sets + "self_attn.out_proj.", attend(qkv, i, Row(4, 1), {}));
            x[i] = finish(x[i], attended, sets + "norm2.", sets + "linear");
        }
        return x;
    }

private:
    static constexpr Index reach = 5;

    [[nodiscard]] Row values(const std::string& name) const {
        const std::vector<Index>& shape = shapes.at(name);
        Random random(0);
        for (const char letter : name) random = random.fork(letter);
        Row all(std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies()));
        for (double& value : all) value = random.uniform(-1, 1);
        return all;
    }

    [[nodiscard]] Row linear(const std::string& layer, const Row& x) const {
        const Row weight = values(layer + "weight");
        Row y = values(layer + "bias");
        for (std::size_t cell = 0; cell < weight.size(); ++cell)
            y[cell / x.size()] += weight[cell] * x[cell % x.size()];
        return y;
    }

    [[nodiscard]] Row norm(const std::string& layer, Row x) const {
        const double mean = std::reduce(x.begin(), x.end()) / width;
        const double variance = (std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / width) - (mean * mean);
        const Row gain = values(layer + "weight");
        const Row bias = values(layer + "bias");
        for (Index c = 0; c < width; ++c) x[c] = ((x[c] - mean) / std::sqrt(variance + 1e-5) * gain[c]) + bias[c];
        return x;
    }

    /// For query i, with one scale for each head.
    static Row attend(const Rows& qkv, Index i, const Row& scales, const Row& positions) {
        const Index size = width / std::ssize(scales);
        Row mixed(width);
        for (Index first = 0; first < width; first += size) {
            double total = 0;
            for (Index j = 0; j < std::ssize(qkv); ++j) {
                const Index distance = reach + std::clamp(j - i, -reach, reach);
                double score = 0;
                for (Index c = 0; c < size; ++c) {
                    const double position = positions.empty() ? 0 : positions[(c * ((2 * reach) + 1)) + distance];
                    score += qkv[i][first + c] * (qkv[j][width + first + c] + position);
                }
                const double weight = std::exp(score / std::sqrt(size));
                total += weight;
                for (Index c = first; c < first + size; ++c) mixed[c] += weight * qkv[j][(2 * width) + c];
            }
            for (Index c = first; c < first + size; ++c) mixed[c] *= scales[first / size] / total;
        }
        return mixed;
    }

    [[nodiscard]] Row finish(Row x, const Row& attended, const std::string& norm2, const std::string& mlp) const {
        std::ranges::transform(x, attended, x.begin(), std::plus());
        Row hidden = linear(mlp + "1.", norm(norm2, x));
        for (double& value : hidden) value *= (1 + std::erf(value / std::numbers::sqrt2)) / 2;
        std::ranges::transform(x, linear(mlp + "2.", hidden), x.begin(), std::plus());
        return x;
    }
};

}  // namespace dnavit::test
