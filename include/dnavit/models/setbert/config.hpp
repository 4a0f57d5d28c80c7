// How a SetBERT model reads, and how large it is. No backend is involved.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <string_view>

#include <dnavit/bio/alphabet.hpp>
#include <dnavit/nn/config.hpp>

namespace dnavit {

inline constexpr std::int32_t padding_token = -1;

/// Rows of DNABERT's table, numbered as in the released models. Rows 0 and 3 are never used.
namespace dnabert_tokens {
inline constexpr std::int32_t unknown = 1;
inline constexpr std::int32_t cls = 2;
inline constexpr std::int32_t mask = 4;
inline constexpr std::int32_t first_kmer = 5;
}  // namespace dnabert_tokens

enum class ReadEncoderKind : std::uint8_t { kmer_sum, dnabert };

struct ReadEncoderConfig {
    static constexpr Index max_k = 12;

    ReadEncoderKind kind = ReadEncoderKind::kmer_sum;
    Index k = 7;
    Index stride = 1;
    BlockConfig block = {};  ///< the k-mer encoder has no use for its heads
    Index depth = 0;
    Index reach = 249;  ///< the greatest distance between tokens that DNABERT tells apart

    [[nodiscard]] bool is_dnabert() const { return kind == ReadEncoderKind::dnabert; }
    [[nodiscard]] Index vocabulary() const { return (Index{1} << (2 * k)) + first_kmer(); }
    [[nodiscard]] Index token_count(Index bases) const { return bases < k ? 0 : ((bases - k) / stride) + 1; }

    /// Fills `tokens` with the ids of a read's first k-mers, and then with padding. A k-mer with an ambiguous base is
    /// DNABERT's unknown token, and padding to the k-mer encoder.
    void tokenise(std::string_view letters, std::span<std::int32_t> tokens) const {
        const Index count = std::min(token_count(std::ssize(letters)), std::ssize(tokens));
        const std::uint32_t last_bases = (1U << (2 * k)) - 1;
        const std::int32_t unknown = is_dnabert() ? dnabert_tokens::unknown : padding_token;
        std::uint32_t code = 0;
        Index clean = 0;
        for (Index token = 0, at = 0; token < count; ++token) {
            for (; at < (token * stride) + k; ++at) {
                const unsigned bases = iupac_set(letters[at]);
                code = ((code << 2U) | (static_cast<unsigned>(std::countr_zero(bases)) & 3U)) & last_bases;
                clean = std::has_single_bit(bases) ? clean + 1 : 0;
            }
            tokens[token] = clean >= k ? static_cast<std::int32_t>(code) + first_kmer() : unknown;
        }
        std::ranges::fill(tokens.subspan(count), padding_token);
    }

    /// The rows that a read of so many tokens fills in each matrix product.
    [[nodiscard]] Index rows(Index tokens) const { return is_dnabert() ? tokens + 1 : 1; }

    /// About how many values a training pass over one read saves for its backward pass.
    [[nodiscard]] Index saved_values(Index tokens) const {
        if (!is_dnabert()) return (4 * block.width) + (2 * depth * block.hidden_width());
        return rows(tokens) * depth * ((4 * block.attention_width()) + (6 * block.width) + (2 * block.hidden_width()));
    }

private:
    [[nodiscard]] std::int32_t first_kmer() const { return is_dnabert() ? dnabert_tokens::first_kmer : 0; }
};

struct SetBertConfig {
    static constexpr Index max_read_bases = 10'000;

    ReadEncoderConfig reads = {};
    SetEncoderConfig sets = {};
    Index context = 2048;        ///< the most distinct reads that attend to each other at once
    double abundance_power = 1;  ///< a read weighs its count to this power
    double max_weight = 0;       ///< a heavier sample is scaled down to this, so depth stops mattering; 0 for never

    [[nodiscard]] Index width() const { return sets.block.width; }

    /// The weight in attention of each distinct read of a sample.
    [[nodiscard]] std::vector<double> weights(std::span<const Index> counts) const {
        std::vector<double> result(counts.begin(), counts.end());
        double total = 0;
        for (double& weight : result) total += weight = weight > 0 ? std::pow(weight, abundance_power) : 0;
        if (max_weight > 0 && total > max_weight) {
            for (double& weight : result) weight *= max_weight / total;
        }
        return result;
    }

    void check() const {
        using detail::require_within;
        require_within("k", reads.k, 1, ReadEncoderConfig::max_k);
        require_within("the stride", reads.stride, 1, 1000);
        require_within("the read encoder's depth", reads.depth, reads.is_dnabert() ? 1 : 0, BlockConfig::most_blocks);
        require_within("the reach", reads.reach, 1, max_read_bases);
        require_within("the number of inducing points", sets.inducing_points, 0, 1'000'000);
        require_within("the context", context, 2, 1'000'000);
        require_within("the abundance power", abundance_power, 0, 1);
        require_within("the greatest weight", max_weight, 0, 1e15);
        reads.block.check(reads.depth);
        sets.block.check(sets.depth);
        for (const BlockConfig& block : {reads.block, sets.block}) {
            require_within("dropout", block.dropout, 0, 0.99);
            require_within("the norms' epsilon", block.norm_epsilon, 1e-30, 1);
        }
        if (reads.block.width != width()) throw Error("reads are {} wide, but sets {}", reads.block.width, width());
    }
};

inline constexpr std::array<std::string_view, 4> setbert_presets{"kmer", "dnabert", "paper", "released"};

/// - `kmer`: the sum of 7-mer embeddings, a feed-forward layer, and two set blocks.
/// - `dnabert`: a DNABERT on 7-mers that is small enough to train on a CPU.
/// - `paper`, `released`: the sizes of the authors' two models.
inline SetBertConfig setbert_preset(std::string_view name) {
    constexpr auto dnabert = ReadEncoderKind::dnabert;
    const auto published = [](BlockConfig block, Index depth, bool final_norm) {
        SetBertConfig config{{.kind = dnabert, .k = 3, .block = block, .depth = depth},
                             {.depth = depth, .block = block, .final_norm = final_norm}};
        config.reads.block.dropout = 0.1;
        config.context = 10'000;
        return config;
    };
    if (name == "paper") return published({.width = 64, .heads = 8, .head_width = 64, .hidden = 64}, 8, true);
    if (name == "released")
        return published({.width = 768, .heads = 12, .hidden = 2048, .norm_epsilon = 1e-5}, 6, false);
    if (name == "dnabert") {
        const BlockConfig block{.width = 64, .heads = 2, .hidden = 128};
        return {{.kind = dnabert, .block = block, .depth = 2}, {.depth = 2, .block = block}};
    }
    if (name != "kmer") throw Error("'{}' is not a preset: choose kmer, dnabert, paper or released", name);
    return {{.block = {.width = 128, .dropout = 0.15}, .depth = 1},
            {.depth = 2, .block = {.width = 128, .heads = 4, .hidden = 256}}};
}

}  // namespace dnavit
