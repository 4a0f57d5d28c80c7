// FCGRs as pictures, on one colour scale so that records can be compared.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include <dnavit/bio/fcgr.hpp>
#include <dnavit/io/png.hpp>
#include <dnavit/report/colours.hpp>

namespace dnavit::report {

/// Lays out the images of [count, channels, side, side] from left to right; the six channels of `frames` make two
/// rows, one for each strand. Each channel is 256 pixels wide. Colours run from dark, for an absent k-mer, to yellow,
/// for four times the mean count or more. NaN, a hidden cell, is grey.
inline Picture fcgr_picture(const Fcgr& fcgr, std::span<const float> images) {
    constexpr Index tile = 256;
    constexpr Index gap = 4;
    constexpr Index image_gap = 20;
    constexpr std::uint8_t top = 253;
    constexpr std::uint8_t hidden = 254;
    constexpr std::uint8_t blank = 255;
    if (images.empty() || std::ssize(images) % fcgr.size() != 0) {
        throw ShapeError("fcgr_picture: {} values are no images of {}", images.size(), fcgr.size());
    }
    const Index side = fcgr.side();
    const auto level = [&](double value) {
        if (std::isnan(value)) return hidden;
        double share = (value + 1) / 2;
        if (fcgr.form == FcgrForm::standardised) share = (value + 2) / 4;
        if (fcgr.form == FcgrForm::published) share = value * static_cast<double>(side * side) / 4;
        return static_cast<std::uint8_t>(std::lround(top * std::clamp(share, 0.0, 1.0)));
    };

    const Index across = std::min<Index>(fcgr.channels(), 3);
    const Index pitch = (across * (tile + gap)) - gap + image_gap;
    Picture picture{(std::ssize(images) / fcgr.size() * pitch) - image_gap,
                    (fcgr.channels() / across * (tile + gap)) - gap};
    for (unsigned i = 0; i <= top; ++i) picture.colours.push_back(shade(viridis, static_cast<double>(i) / top));
    picture.colours.insert(picture.colours.end(), {missing_colour, paper});
    picture.pixels.assign(picture.width * picture.height, blank);

    const Index cell = tile / side;
    for (Index at = 0; at < std::ssize(images); ++at) {
        const Index channel = at / (side * side) % fcgr.channels();
        const Index x = (at / fcgr.size() * pitch) + (channel % across * (tile + gap)) + (at % side * cell);
        const Index y = (channel / across * (tile + gap)) + (at / side % side * cell);
        const std::uint8_t colour = level(images[at]);
        for (Index row = y; row < y + cell; ++row)
            std::fill_n(&picture.pixels[(row * picture.width) + x], cell, colour);
    }
    return picture;
}

}  // namespace dnavit::report
