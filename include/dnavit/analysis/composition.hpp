// How much of a sample each taxon makes up.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <dnavit/analysis/call.hpp>

namespace dnavit {

/// An amount, such as records, reads or bases, in all and under each class.
class Composition {
public:
    explicit Composition(const Taxonomy& taxonomy) {
        for (Index rank = 0; rank < taxonomy.ranks(); ++rank) starts_.push_back(starts_.back() + taxonomy.size(rank));
        amounts_.resize(starts_.back());
    }

    void add(const Call& call, Index amount) {
        amounts_[0] += amount;
        for (Index rank = 0; rank < call.depth; ++rank)
            amounts_.at(starts_[rank] + call.decoding.path[rank].id) += amount;
    }

    Index total() const { return amounts_[0]; }

    /// Of the calls that reach this class, or go on below it.
    Index under(Index rank, Index id) const { return amounts_.at(starts_.at(rank) + id); }

    /// Each class's percentage of the total, and last that of the calls that stop above this rank.
    std::vector<double> percentages(Index rank) const {
        std::vector<double> shares(amounts_.begin() + starts_.at(rank), amounts_.begin() + starts_.at(rank + 1));
        shares.push_back(static_cast<double>(total()) - std::accumulate(shares.begin(), shares.end(), 0.0));
        for (double& share : shares) share = 100 * share / static_cast<double>(std::max<Index>(total(), 1));
        return shares;
    }

    /// Compositions add up element by element, as over the ranks of a job.
    std::span<Index> amounts() { return amounts_; }

private:
    std::vector<Index> starts_{1};
    std::vector<Index> amounts_;
};

}  // namespace dnavit
