// What a PCVR model looks at, and how large it is.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include <dnavit/bio/fcgr.hpp>
#include <dnavit/bio/taxonomy.hpp>
#include <dnavit/core/precision.hpp>
#include <dnavit/nn/config.hpp>

namespace dnavit {

struct PcvrConfig {
    Fcgr image = {};
    VitConfig encoder = {};
    /// Records are cut into windows of about this many bases, along their canonical strand. 0 is the published
    /// behaviour: one image of the whole record, as it is written.
    Index window = 1500;
    Index min_bases = 100;  ///< a window with fewer unambiguous bases says nothing
    HeadKind head = HeadKind::chained;

    /// The fastest precision that leaves the accuracy of calls unchanged. int8 does so for the shallow `frames` models.
    [[nodiscard]] Precision call_precision() const {
        return image.form == FcgrForm::frames ? Precision::int8 : Precision::bf16;
    }

    [[nodiscard]] Windows windows(Index length) const { return {length, window > 0 ? window : length + 1}; }

    /// The same, but windowed as a trained model is, also if this one was imported.
    [[nodiscard]] PcvrConfig windowed() const {
        return window > 0 ? *this : PcvrConfig{.image = image, .encoder = encoder, .head = head};
    }

    [[nodiscard]] Shape image_batch(Index count) const { return {count, image.channels(), image.side(), image.side()}; }

    void check() const {
        if (encoder.side != image.side() || encoder.channels != image.channels()) {
            throw Error("the encoder does not take the images of k = {}", image.k);
        }
        encoder.checked().block.check(encoder.depth);
        detail::require_dropout(encoder.input_dropout);
        if (window < 0 || window > 1'000'000) throw Error("windows of {} bases are not possible", window);
        if (min_bases < image.k || (window > 0 && window / 2 < min_bases)) throw Error("the windows are too short");
    }
};

inline constexpr std::array<std::string_view, 5> pcvr_presets{"frames", "tiny", "small", "base", "large"};

/// - `frames`: six reading-frame images of 4-mers, each one token.
/// - `tiny` to `large`: the paper's ViTs on standardised images of 5-mers.
inline PcvrConfig pcvr_preset(std::string_view name) {
    const auto paper = [](Index width, Index depth) {
        return PcvrConfig{{FcgrForm::standardised, 5},
                          {.depth = depth, .block = {.width = width, .heads = width / 64, .drop_path = 0.1}}};
    };
    if (name == "tiny") return paper(192, 12);
    if (name == "small") return paper(384, 12);
    if (name == "base") return paper(768, 12);
    if (name == "large") return paper(1024, 24);
    if (name != "frames") throw Error("'{}' is not a preset: choose frames, tiny, small, base or large", name);
    return {{FcgrForm::frames, 4},
            {.side = 16,
             .channels = 6,
             .tokens = VitTokens::channels,
             .class_token = false,
             .depth = 2,
             .block = {.width = 256, .heads = 4, .hidden = 512},
             .input_dropout = 0.1}};
}

/// `usual`, unless that is the chained head and too large for these taxa: it links each class to all of higher ranks.
inline HeadKind suitable_head(HeadKind usual, const Taxonomy& taxonomy) {
    constexpr Index most_links = 10'000'000;
    Index links = 0;
    for (Index rank = 0, above = 0; rank < taxonomy.ranks(); above += taxonomy.size(rank++))
        links += above * taxonomy.size(rank);
    return usual == HeadKind::chained && links > most_links ? HeadKind::top_down : usual;
}

/// Departures from a preset: the paper's variants, and other sizes.
struct PcvrVariant {
    std::optional<FcgrForm> image = {};
    std::optional<int> k = {};
    std::optional<Index> width = {};
    std::optional<Index> depth = {};
    std::optional<Pooling> pooling = {};
    std::optional<HeadKind> head = {};

    /// Reading frames become one token each, and any other image 64 patches.
    [[nodiscard]] PcvrConfig of(PcvrConfig config) const {
        config.image = {image.value_or(config.image.form), k.value_or(config.image.k)};
        config.head = head.value_or(config.head);
        VitConfig& vit = config.encoder;
        vit.side = config.image.side();
        vit.channels = config.image.channels();
        vit.tokens = vit.channels > 1 ? VitTokens::channels : VitTokens::patches;
        vit.patch = vit.channels > 1 ? vit.side : std::max<Index>(vit.side / 8, 1);
        vit.pooling = pooling.value_or(vit.pooling);
        vit.class_token = vit.tokens == VitTokens::patches || vit.pooling == Pooling::class_token;
        vit.depth = depth.value_or(vit.depth);
        if (width) {
            vit.block.hidden = vit.block.hidden * *width / vit.block.width;
            vit.block.width = *width;
            vit.block.heads = heads_for(*width);
        }
        config.check();
        return config;
    }

    /// Heads of 64 channels, or of 32 if those do not fit.
    static Index heads_for(Index channels) {
        if (channels < 32 || channels % 32 != 0) throw Error("a width must be a multiple of 32, not {}", channels);
        return channels / (channels % 64 == 0 ? 64 : 32);
    }
};

/// How an encoder is pre-trained.
struct Masking {
    double ratio = 0.75;  ///< of the patches, or of the k-mers in each frame
    DecoderConfig decoder = {};

    /// The paper's for its large encoders; a decoder that does not outweigh a smaller one.
    static Masking of(const PcvrConfig& config) {
        const VitConfig& vit = config.encoder;
        if (vit.tokens == VitTokens::channels)
            return {0.5,
                    {.depth = 1,
                     .block = {.width = vit.block.width, .heads = vit.block.heads, .hidden = vit.block.hidden}}};
        if (vit.block.width >= 512) return {};
        return {.decoder = {.depth = 2, .block = {.width = vit.block.width, .heads = vit.block.heads}}};
    }

    void check() const {
        if (!(ratio > 0 && ratio < 1)) throw Error("the mask ratio {} is not between 0 and 1", ratio);
        decoder.block.check(decoder.depth);
    }
};

}  // namespace dnavit
