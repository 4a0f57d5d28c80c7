// What the rest of a sample says about the taxon of one read.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <dnavit/analysis/lineage_decoder.hpp>
#include <dnavit/bio/communities.hpp>

namespace dnavit {

/// The classes without children, top rank first: the outcomes between which a prior chooses.
inline std::vector<Taxon> tips_of(const Taxonomy& taxonomy) {
    std::vector<Taxon> tips;
    const Index last = taxonomy.ranks() - 1;
    for (Index rank = 0; rank < last; ++rank) {
        for (const Index id : detail::early_tips(taxonomy, rank)) tips.push_back({rank, id});
    }
    for (Index id = 0; last >= 0 && id < taxonomy.size(last); ++id) tips.push_back({last, id});
    return tips;
}

/// Bayes's rule within one sample. A read's prior is a Dirichlet's mean: what a model expects of such a sample, plus a
/// vote of each read for its own likely taxa. That is one step of expectation-maximisation, except that no read hears
/// its own vote. Every taxon keeps a share of its usual prior, so clear evidence always wins.
class SamplePrior {
public:
    /// The total weight of votes that counts as much as the expectation.
    static constexpr double concentration = 350;

    /// By rank and class, and empty for a rank without tips.
    using Votes = std::vector<std::vector<double>>;

    /// `usual` is the distribution over `tips` that the classifier was trained on, and `expected` that of this sample.
    SamplePrior(const Taxonomy& taxonomy, std::span<const Taxon> tips, std::span<const double> usual,
                std::span<const double> expected)
        : scales_(taxonomy.ranks()) {
        if (usual.size() != tips.size() || expected.size() != tips.size()) {
            throw ShapeError("sample prior: {} and {} shares for {} taxa", usual.size(), expected.size(), tips.size());
        }
        for (const Taxon& tip : tips) {
            if (scales_[tip.rank].empty()) scales_[tip.rank].resize(taxonomy.size(tip.rank));
        }
        votes_ = expected_ = scales_;
        for (std::size_t tip = 0; tip < tips.size(); ++tip) {
            const auto [rank, id] = tips[tip];
            // Only the root of the usual prior is taken out: a taxon with many references also has the wider reach.
            const double scale = scales_[rank][id] = 1 / std::sqrt(usual[tip]);
            expected_[rank][id] = scale * (expected[tip] + (usual_share * (usual[tip] - expected[tip])));
        }
    }

    /// Adds to `votes`, which may be empty, that of a read with these masses and this weight.
    void cast(const TipMasses& masses, double weight, Votes& votes) const {
        const double share = weight / evidence(masses);
        votes.resize(expected_.size());
        for (std::size_t rank = 0; rank < votes.size(); ++rank) {
            votes[rank].resize(expected_[rank].size());
            for (std::size_t id = 0; id < votes[rank].size(); ++id)
                votes[rank][id] += share * masses[rank][id] * expected_[rank][id];
        }
    }

    void count(const Votes& votes) {
        for (std::size_t rank = 0; rank < votes.size(); ++rank)
            std::ranges::transform(votes_[rank], votes[rank], votes_[rank].begin(), std::plus());
    }

    /// Turns a read's masses into those within the sample. `own_weight` is that of its vote, or 0 if it had none.
    void apply(TipMasses& masses, double own_weight) const {
        const double own_share = own_weight > 0 ? own_weight / evidence(masses) : 0;
        double total = 0;
        for (std::size_t rank = 0; rank < votes_.size(); ++rank) {
            const std::span<double> own = std::span(masses[rank]).first(votes_[rank].size());
            for (std::size_t id = 0; id < own.size(); ++id) {
                // Rounding can leave the votes of the others a little below zero.
                const double others = std::abs(votes_[rank][id] - (own_share * own[id] * expected_[rank][id]));
                own[id] *= expected_[rank][id] + (others * scales_[rank][id] * (1 / concentration));
            }
            total += detail::sum_of(own);
        }
        for (std::vector<double>& rank : masses) detail::multiply(rank, 1 / total);
    }

private:
    static constexpr double usual_share = 0.2;

    [[nodiscard]] double evidence(const TipMasses& masses) const {
        double total = 0;
        for (std::size_t rank = 0; rank < expected_.size(); ++rank) {
            total += detail::sum_in_lanes(expected_[rank].size(),
                                          [&](std::size_t id) { return masses[rank][id] * expected_[rank][id]; });
        }
        return total;
    }

    Votes scales_;    ///< turn a mass into a likelihood
    Votes expected_;  ///< times the scales
    Votes votes_;
};

}  // namespace dnavit
