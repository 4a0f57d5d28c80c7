// The sizes of transformers and heads. Plain data, with no backend.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include <dnavit/core/shape.hpp>

namespace dnavit {

namespace detail {

/// Refuses NaN too.
void require_within(std::string_view what, auto value, auto low, auto high) {
    if (!(value >= low && value <= high)) throw Error("{} is {}, not from {} to {}", what, value, low, high);
}

inline void require_dropout(double rate) {
    if (!(rate >= 0 && rate < 1)) throw Error("the dropout rate {} is not in [0, 1)", rate);
}

}  // namespace detail

struct BlockConfig {
    static constexpr Index most_blocks = 1024;  ///< in one stack
    static constexpr Index most_width = 1'000'000;

    Index width = 0;
    Index heads = 1;
    Index head_width = 0;  ///< 0 for width / heads
    Index hidden = 0;      ///< of the feed-forward part; 0 for 4 * width
    double norm_epsilon = 1e-6;
    double dropout = 0;    ///< on the output of each branch
    double drop_path = 0;  ///< of each branch; in a stack, the last block's

    /// The width of all heads together.
    [[nodiscard]] Index attention_width() const {
        if (heads < 1 || (head_width == 0 && width % heads != 0)) {
            throw ShapeError("attention: a width of {} does not divide into {} heads", width, heads);
        }
        return head_width == 0 ? width : Shape{heads, head_width}.elements();
    }
    [[nodiscard]] Index hidden_width() const { return hidden == 0 ? 4 * width : hidden; }

    /// Throws unless a stack of `depth` such blocks is within the limits. Its modules then take a few megabytes at most
    /// until they get their weights.
    void check(Index depth) const {
        detail::require_within("the number of blocks", depth, 0, most_blocks);
        detail::require_within("the width", width, 1, most_width);
        for (const Index size : {heads, head_width, hidden}) detail::require_within("a size", size, 0, most_width);
        detail::require_within("the width of attention", attention_width(), 1, most_width);
        detail::require_within("the norms' epsilon", norm_epsilon, 0, 1);
        for (const double rate : {dropout, drop_path}) detail::require_dropout(rate);
    }
};

/// A stack of set-attention blocks behind a class token.
struct SetEncoderConfig {
    Index depth = 0;
    BlockConfig block = {};
    Index inducing_points = 0;  ///< 0 for SABs; else ISABs, whose time is linear in the size of the set
    bool final_norm = true;
};

enum class HeadKind : std::uint8_t { chained, naive, bertax, top_down, flat };

/// By HeadKind.
inline constexpr std::array<std::string_view, 5> head_names{"chained", "naive", "bertax", "top-down", "flat"};

constexpr std::string_view name(HeadKind kind) { return head_names[static_cast<std::size_t>(kind)]; }

inline HeadKind parse_head_kind(std::string_view word) {
    const auto* found = std::ranges::find(head_names, word);
    if (found == head_names.end())
        throw Error("'{}' is not a head: choose chained, naive, bertax, top-down or flat", word);
    return static_cast<HeadKind>(found - head_names.begin());
}

/// The outputs of a taxonomy head, by rank: for each, the output one rank up that it descends from, or -1.
using OutputTree = std::vector<std::vector<std::int32_t>>;

/// Consecutive references of a NeighbourHead that share a lineage.
struct NeighbourGroup {
    std::vector<std::int32_t> outputs;  ///< by rank; -1 where the lineage stops
    Index count = 0;
};

/// The decoder of a masked autoencoder.
struct DecoderConfig {
    Index depth = 8;
    BlockConfig block = {.width = 512, .heads = 16};
    bool normalise = false;  ///< it predicts each token's pixels with their mean and deviation taken out
};

enum class VitTokens : std::uint8_t {
    patches,   ///< square patches, each with a position code
    channels,  ///< whole channels, without positions: the image is a set
};

enum class Pooling : std::uint8_t {
    mean,         ///< of the tokens, without the class token
    class_token,  ///< after a final norm
};

struct VitConfig {
    Index side = 32;
    Index channels = 1;
    Index patch = 4;
    VitTokens tokens = VitTokens::patches;
    bool class_token = true;
    Pooling pooling = Pooling::mean;
    Index depth = 12;
    BlockConfig block = {};
    double input_dropout = 0;

    [[nodiscard]] Index token_count() const {
        return (tokens == VitTokens::patches ? (side / patch) * (side / patch) : channels) + (class_token ? 1 : 0);
    }

    [[nodiscard]] Shape patch_weights() const {
        if (tokens == VitTokens::channels) return {block.width, 1, side, side};
        return {block.width, channels, patch, patch};
    }

    [[nodiscard]] const VitConfig& checked() const {
        if (tokens == VitTokens::patches && (patch < 1 || side % patch != 0)) {
            throw ShapeError("vit: a side of {} does not divide into patches of {}", side, patch);
        }
        if (pooling == Pooling::class_token && !class_token) throw ShapeError("vit: there is no class token to pool");
        return *this;
    }
};

}  // namespace dnavit
