// Taxids for the classes that were given none.
#pragma once

#include <unordered_set>

#include <dnavit/bio/taxonomy.hpp>
#include <dnavit/core/random.hpp>

namespace dnavit {

/// Synthetic taxids lie in [first, 2 * first): far above NCBI's, and within the 31 bits that other tools have for one.
inline constexpr Taxid first_synthetic_taxid = 1'000'000'000;

inline Index count_synthetic_taxids(const Taxonomy& taxonomy) {
    Index count = 0;
    for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
        for (Index id = 0; id < taxonomy.size(rank); ++id)
            count += taxonomy.taxid(rank, id) >= first_synthetic_taxid ? 1 : 0;
    }
    return count;
}

/// Gives each named class that lacks a taxid a hash of its lineage, which is thus the same in every model, unless it
/// is taken and the next free number stands in.
inline Taxonomy with_synthetic_taxids(Taxonomy taxonomy) {
    std::unordered_set<Taxid> taken;
    for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
        for (Index id = 0; id < taxonomy.size(rank); ++id) taken.insert(taxonomy.taxid(rank, id));
    }
    for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
        for (Index id = 0; id < taxonomy.size(rank); ++id) {
            if (taxonomy.taxid(rank, id) != no_taxid || taxonomy.name(rank, id).empty()) continue;
            Taxid offset = Random(0).fork(taxonomy.format(rank, id)).below(first_synthetic_taxid);
            while (!taken.insert(first_synthetic_taxid + offset).second) offset = (offset + 1) % first_synthetic_taxid;
            taxonomy.set_taxid(rank, id, first_synthetic_taxid + offset);
        }
    }
    return taxonomy;
}

}  // namespace dnavit
