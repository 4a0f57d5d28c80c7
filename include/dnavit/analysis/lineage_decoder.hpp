// From one set of logits a rank to one consistent lineage.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <dnavit/analysis/lanes.hpp>
#include <dnavit/bio/taxonomy.hpp>

namespace dnavit {

/// How a model's logits, top rank first, relate to a taxonomy. An output that stands for no class means "none of
/// these": the decoy output of a trained model, or the "unknown" of a published one.
struct OutputLayout {
    static constexpr Index most_outputs = 1'000'000;  ///< of all ranks together
    static constexpr Index most_ranks = 64;

    std::vector<Index> sizes;                        ///< the outputs of each rank
    std::vector<std::vector<std::int32_t>> outputs;  ///< by rank and class: its output, counted within the rank
    bool last_rank_decides = false;                  ///< else all ranks are heard together, as "none of these" needs

    /// One output for each class, in order.
    static OutputLayout of(const Taxonomy& taxonomy) {
        OutputLayout layout;
        for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
            layout.sizes.push_back(taxonomy.size(rank));
            auto& own = layout.outputs.emplace_back(taxonomy.size(rank));
            std::iota(own.begin(), own.end(), 0);
        }
        layout.check_size();
        return layout;
    }

    /// The same, and then one for decoys at the top rank.
    static OutputLayout with_decoy(const Taxonomy& taxonomy) {
        OutputLayout layout = of(taxonomy);
        if (!layout.sizes.empty()) ++layout.sizes.front();
        layout.check_size();
        return layout;
    }

    /// The targets of a decoy under `with_decoy`.
    [[nodiscard]] std::vector<std::int32_t> decoy_labels() const {
        std::vector<std::int32_t> labels(sizes.size(), Taxonomy::no_class);
        labels.front() = static_cast<std::int32_t>(sizes.front() - 1);
        return labels;
    }

    [[nodiscard]] Index total() const { return std::reduce(sizes.begin(), sizes.end()); }

    [[nodiscard]] std::span<const float> of_rank(std::span<const float> logits, Index rank) const {
        return logits.subspan(std::reduce(sizes.begin(), sizes.begin() + rank), sizes[rank]);
    }

    void check_size() const {
        if (std::ssize(sizes) > most_ranks)
            throw Error("a model has at most {} ranks, not {}", most_ranks, sizes.size());
        Index left = most_outputs;
        for (const Index size : sizes) {
            if (size < 1) throw Error("a rank cannot have {} outputs", size);
            if (size > left) throw Error("a model has at most {} taxa, over all its ranks", most_outputs);
            left -= size;
        }
    }

    void check(const Taxonomy& taxonomy) const {
        check_size();
        bool fits = std::ssize(outputs) == taxonomy.ranks() && (outputs.empty() || outputs.size() == sizes.size());
        for (Index rank = 0; fits && rank < taxonomy.ranks(); ++rank) {
            const auto exists = [&](Index output) { return output >= 0 && output < sizes[rank]; };
            fits = std::ssize(outputs[rank]) == taxonomy.size(rank) && std::ranges::all_of(outputs[rank], exists);
        }
        if (!fits) throw Error("the model's outputs do not match its taxonomy");
    }

    bool operator==(const OutputLayout&) const = default;
};

/// The best class of one rank, and the evidence for it.
struct PathStep {
    std::int32_t id;
    double mass;    ///< its probability when all ranks are heard together
    double margin;  ///< its logit over the rank's mean logit, which stays low for a sequence unlike any class
    double known;   ///< the probability that it is not "none of these", here or at a rank above
};

/// The probability of each class, by rank and class; a parent's is the sum of its children's.
using LineageMasses = std::vector<std::vector<double>>;

/// The same before it is summed up the tree: only the *tips*, the classes without children, have any.
using TipMasses = LineageMasses;

struct Decoding {
    std::vector<PathStep> path;  ///< top rank first, down to a class without children
    LineageMasses masses;
};

namespace detail {

inline double sum_of(std::span<const double> values) {
    return sum_in_lanes(values.size(), [values](std::size_t at) { return values[at]; });
}

inline float highest_of(std::span<const float> values) {
    return fold_in_lanes(
        values.size(), values.front(), [values](std::size_t at) { return values[at]; },
        [](float a, float b) { return a > b ? a : b; });
}

inline void multiply(std::span<double> values, double factor) {
    for (double& value : values) value *= factor;
}

/// Adds the masses of one rank to those of the rank above. Siblings would wait for each other's sums, so distant parts
/// of the rank take turns.
inline void add_to_parents(std::span<const double> masses, std::span<const std::int32_t> parents,
                           std::span<double> above) {
    constexpr std::size_t parts = 8;
    const std::size_t length = parents.size() / parts;
    for (std::size_t at = 0; at < length; ++at) {
        for (std::size_t part = 0; part < parts; ++part)
            above[parents[(part * length) + at]] += masses[(part * length) + at];
    }
    for (std::size_t id = parts * length; id < parents.size(); ++id) above[parents[id]] += masses[id];
}

/// The classes without children of a rank above the last: those where a lineage ends early.
inline std::vector<std::int32_t> early_tips(const Taxonomy& taxonomy, Index rank) {
    const auto parents = taxonomy.parents(rank + 1);
    const auto starts_family = [parents](std::size_t id) { return parents[id + 1] != parents[id] ? 1 : 0; };
    std::vector<std::int32_t> tips;
    if (1 + sum_in_lanes<std::int32_t>(parents.size() - 1, starts_family) == taxonomy.size(rank)) return tips;
    std::int32_t next = 0;
    for (const std::int32_t parent : parents) {
        for (; next < parent; ++next) tips.push_back(next);
        next = parent + 1;
    }
    for (; next < taxonomy.size(rank); ++next) tips.push_back(next);
    return tips;
}

/// The softmax of `sharpness * logits`, at the given outputs. None is quite zero, so every lineage keeps a score.
inline std::vector<double> class_probabilities(std::span<const float> logits, double sharpness,
                                               std::span<const std::int32_t> outputs) {
    const float top = highest_of(logits);
    const auto factor = static_cast<float>(sharpness);
    std::vector<float> odds(logits.size());
#pragma omp simd
    for (std::size_t at = 0; at < logits.size(); ++at) odds[at] = exp_of_minus((top - logits[at]) * factor);
    const double scale = 1 / sum_in_lanes(odds.size(), [&](std::size_t at) { return odds[at]; });
    std::vector<double> probabilities(outputs.size());
    std::ranges::transform(outputs, probabilities.begin(), [&](std::int32_t at) { return odds[at] * scale; });
    return probabilities;
}

/// A full lineage scores the product of its ranks' probabilities, with the upper ranks together weighing as much as
/// the last. The scores are normalised.
inline TipMasses tips_by_all_ranks(const LineageMasses& own, const Taxonomy& taxonomy) {
    const Index last = taxonomy.ranks() - 1;
    const double upper_weight = 1 / static_cast<double>(std::max<Index>(last, 1));
    TipMasses masses = own;
    for (Index rank = 0; rank <= last; ++rank) {
        const auto parents = taxonomy.parents(rank);
        for (std::size_t id = 0; id < parents.size(); ++id) {
            if (rank < last) masses[rank][id] = std::pow(own[rank][id], upper_weight);
            if (rank > 0) masses[rank][id] *= masses[rank - 1][parents[id]];
        }
    }
    double total = sum_of(masses[last]);
    for (Index rank = 0; rank < last; ++rank) {
        // A lineage that ends here lets its last class speak for the ranks that it lacks.
        const double missing_weight = 1 + (static_cast<double>(last - 1 - rank) * upper_weight);
        std::vector<double> ending(masses[rank].size());
        for (const std::int32_t id : early_tips(taxonomy, rank))
            total += ending[id] = masses[rank][id] * std::pow(own[rank][id], missing_weight);
        masses[rank] = std::move(ending);
    }
    for (std::vector<double>& rank : masses) multiply(rank, 1 / total);
    return masses;
}

/// The last rank's probabilities. A lineage that ends early has its probability at its own rank, and the longer ones
/// share the rest. `own(rank)` gives a rank's probabilities.
inline TipMasses tips_by_last_rank(const std::function<std::vector<double>(Index)>& own, const Taxonomy& taxonomy) {
    TipMasses masses(taxonomy.ranks());
    masses.back() = own(taxonomy.ranks() - 1);
    for (Index rank = taxonomy.ranks() - 2; rank >= 0; --rank) {
        masses[rank].resize(taxonomy.size(rank));
        const std::vector<std::int32_t> tips = early_tips(taxonomy, rank);
        if (tips.empty()) continue;
        std::vector<double> probabilities = own(rank);
        for (const std::int32_t id : tips) masses[rank][id] = std::exchange(probabilities[id], 0);
        const double rest = sum_of(probabilities);
        for (std::vector<double>& below : std::span(masses).subspan(rank + 1)) multiply(below, rest);
    }
    return masses;
}

}  // namespace detail

/// What a model's logits say of each full lineage. A prior may change `tips` before `decode`.
class LineageEvidence {
public:
    TipMasses tips;

    /// `sharpness`, if given, multiplies the logits of each rank. All arguments must outlive this.
    LineageEvidence(std::span<const float> logits, const Taxonomy& taxonomy, const OutputLayout& layout,
                    std::span<const double> sharpness = {})
        : logits_(logits), taxonomy_(&taxonomy), layout_(&layout), sharpness_(sharpness) {
        if (std::ssize(logits) != layout.total() || taxonomy.ranks() == 0) {
            throw ShapeError("decode_lineage: {} logits for {} outputs and {} ranks", logits.size(), layout.total(),
                             taxonomy.ranks());
        }
        const auto probabilities = [this](Index rank) {
            return detail::class_probabilities(of_rank(rank), factor(rank), layout_->outputs[rank]);
        };
        if (layout.last_rank_decides) {
            tips = detail::tips_by_last_rank(probabilities, taxonomy);
            return;
        }
        LineageMasses own(taxonomy.ranks());
        for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
            own[rank] = probabilities(rank);
            known_.push_back(std::min(rank == 0 ? 1 : known_.back(), detail::sum_of(own[rank])));
        }
        tips = detail::tips_by_all_ranks(own, taxonomy);
    }

    /// Sums the masses up the tree, and descends from the top rank into the heaviest child.
    [[nodiscard]] Decoding decode() && {
        Decoding result{{}, std::move(tips)};
        for (Index rank = taxonomy_->ranks() - 1; rank > 0; --rank)
            detail::add_to_parents(result.masses[rank], taxonomy_->parents(rank), result.masses[rank - 1]);
        result.path.reserve(taxonomy_->ranks());
        for (Index rank = 0; rank < taxonomy_->ranks(); ++rank) {
            const auto z = of_rank(rank);
            const double mean =
                detail::sum_in_lanes(z.size(), [z](std::size_t at) { return z[at]; }) / static_cast<double>(z.size());
            if (!std::isfinite(mean)) throw Error("the model's output is not a number");
            if (std::ssize(result.path) < rank) continue;
            const auto [first, last] =
                taxonomy_->children(rank, rank == 0 ? Taxonomy::no_class : result.path.back().id);
            if (first == last) continue;
            const auto masses = result.masses[rank].begin();
            const auto id = static_cast<std::int32_t>(std::max_element(masses + first, masses + last) - masses);
            const double margin = factor(rank) * (z[layout_->outputs[rank][id]] - mean);
            result.path.push_back({id, masses[id], margin, known_.empty() ? 1 : known_[rank]});
        }
        return result;
    }

private:
    [[nodiscard]] std::span<const float> of_rank(Index rank) const { return layout_->of_rank(logits_, rank); }
    [[nodiscard]] double factor(Index rank) const { return sharpness_.empty() ? 1 : sharpness_[rank]; }

    std::span<const float> logits_;
    const Taxonomy* taxonomy_;
    const OutputLayout* layout_;
    std::span<const double> sharpness_;
    std::vector<double> known_;  ///< by rank, as in a PathStep; empty if the last rank decides
};

inline Decoding decode_lineage(std::span<const float> logits, const Taxonomy& taxonomy, const OutputLayout& layout,
                               std::span<const double> sharpness = {}) {
    return LineageEvidence(logits, taxonomy, layout, sharpness).decode();
}

}  // namespace dnavit
