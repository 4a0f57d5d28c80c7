// Reading the sizes of a classifier in the layout that PCVR's authors published.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include <dnavit/io/lineages.hpp>
#include <dnavit/models/pcvr/spec.hpp>

namespace dnavit {
namespace detail {

/// "head", "head2", "head3", ...
inline std::string published_head(Index rank) { return rank == 0 ? "head" : fmt::format("head{}", rank + 1); }

/// Rows are keyed by output, as in "head2:17", and hold the lineage that ends at that output's rank.
inline void name_outputs(ClassifierSpec& spec, const LineageTable& table) {
    const Index ranks = std::ssize(spec.layout.sizes);
    if (std::ssize(table.prefixes) != ranks) {
        throw InputError(table.name,
                         fmt::format("it has {} ranks, but the model has {}", table.prefixes.size(), ranks));
    }
    spec.taxonomy = Taxonomy(table.prefixes, table.lineages);
    for (Index rank = 0; rank < ranks; ++rank) spec.layout.outputs.emplace_back(spec.taxonomy.size(rank), -1);

    for (const auto& [id, row] : table.rows) {
        const Lineage& lineage = table.lineages[row.lineage];
        const auto refuse = [&, line = row.line](std::string_view cause) {
            throw InputError(table.name, fmt::format("line {}", line), cause);
        };
        const auto colon = id.find(':');
        Index rank = 0;
        while (rank < ranks && id.substr(0, colon) != published_head(rank)) ++rank;
        std::int32_t output = -1;
        const char* end = id.data() + id.size();
        if (rank == ranks || std::from_chars(id.data() + (colon + 1), end, output).ptr != end || output < 0 ||
            output >= spec.layout.sizes[rank]) {
            refuse(fmt::format("'{}' is not an output of the model, such as 'head:0' or 'head2:17'", id));
        }
        const auto depth = static_cast<Index>(named_depth(lineage));
        if (depth > rank + 1) refuse(fmt::format("the lineage of '{}' must end at rank {}", id, rank + 1));
        if (depth <= rank) continue;  // an "unknown" class
        std::int32_t& slot = spec.layout.outputs[rank][spec.taxonomy.find(lineage)[rank]];
        if (std::exchange(slot, output) >= 0) refuse("another output has the same lineage");
    }
    for (Index rank = 0; rank < ranks; ++rank) {
        const auto& outputs = spec.layout.outputs[rank];
        if (const auto gap = std::ranges::find(outputs, -1); gap != outputs.end()) {
            throw InputError(table.name, fmt::format("no output of '{}' is given for {}", published_head(rank),
                                                     spec.taxonomy.format(rank, gap - outputs.begin())));
        }
    }
}

}  // namespace detail

/// Everything but the number of attention heads and the class names follows from the tensors' shapes. Without
/// `classes` the model can embed, but not classify.
inline PcvrSpec published_pcvr_spec(const SafetensorsFile& file, Index heads, const LineageTable* classes = nullptr) {
    const auto refuse = [&](const std::string& name, std::string_view cause) {
        throw InputError(file.path().string(), fmt::format("tensor '{}'", name), cause);
    };
    const auto size = [&](const std::string& name, std::size_t axis) {
        const auto& shape = file.at(name).shape;
        if (axis >= shape.size() || file.at(name).size() == 0) refuse(name, "it is empty or has too few axes");
        return shape[axis];
    };
    const auto has = [&](const std::string& name) { return file.tensors().contains(name); };

    const Index width = size("pos_embed", 2);
    const Index patch = size("patch_embed.proj.weight", 2);
    const auto side = static_cast<std::uint64_t>(patch * std::lround(std::sqrt(size("pos_embed", 1) - 1)));
    if (!std::has_single_bit(side) || side < 2 || side > (1U << Fcgr::max_k)) {
        refuse("pos_embed", "its patches do not make an image of k-mers");
    }
    if (heads < 1 || width % heads != 0) throw Error("a width of {} does not divide into {} heads", width, heads);
    Index depth = 0;
    while (has(fmt::format("blocks.{}.norm1.weight", depth))) ++depth;

    const Fcgr image{FcgrForm::published, std::countr_zero(side)};
    PcvrSpec spec{
        .config = {.image = image,
                   .encoder = {.side = image.side(),
                               .patch = patch,
                               .pooling = has("fc_norm.weight") ? Pooling::mean : Pooling::class_token,
                               .depth = depth,
                               .block = {.width = width, .heads = heads, .hidden = size("blocks.0.mlp.fc1.weight", 0)}},
                   .window = 0,
                   .min_bases = image.k},
        .training = {{"imported from", file.path().filename().string()}}};
    spec.config.check();
    for (Index rank = 0; rank == 0 || has(detail::published_head(rank) + ".weight"); ++rank) {
        spec.classes.layout.sizes.push_back(size(detail::published_head(rank) + ".weight", 0));
    }
    spec.classes.layout.check(spec.classes.taxonomy);
    if (classes != nullptr) detail::name_outputs(spec.classes, *classes);
    file.require_finite();
    return spec;
}

}  // namespace dnavit
