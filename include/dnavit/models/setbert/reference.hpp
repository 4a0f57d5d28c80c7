// Reference sequences with their lineages, cut to the region that a model learns. No backend is involved.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <dnavit/bio/amplicon_region.hpp>
#include <dnavit/bio/communities.hpp>
#include <dnavit/io/labelled_sequences.hpp>

namespace dnavit {

struct AmpliconReference {
    Taxonomy taxonomy;                               ///< of the amplicons: a taxon that has none left is no class
    std::vector<std::string> amplicons;              ///< without primers, all on one strand
    std::vector<std::vector<std::int32_t>> classes;  ///< of each amplicon, as Taxonomy::find gives them
    AmpliconRegion region;
    ExtractionCounts counts;  ///< `dropped` includes the sequences too short to be a read
};

/// Sequences without primers, all on one strand.
struct Amplicons {
    std::vector<std::string> sequences;
    std::vector<std::size_t> sources;  ///< of each, among the sequences that were given
    AmpliconRegion region;
    ExtractionCounts counts;  ///< `dropped` includes the sequences too short to be a read
};

/// Full-length sequences are cut to `primers`; those that are trimmed already stay as they are. Throws if none is left.
inline Amplicons make_amplicons(std::vector<std::string> sequences, const std::optional<PrimerPair>& primers) {
    std::vector<std::size_t> lengths(sequences.size());
    std::ranges::transform(sequences, lengths.begin(), [](const std::string& letters) { return letters.size(); });
    ExtractionCounts counts{.unchanged = std::ssize(sequences)};
    if (primers) counts = extract_amplicons(sequences, *primers);

    std::vector<std::string> amplicons;
    std::vector<std::size_t> sources;
    for (std::size_t index = 0; index < sequences.size(); ++index) {
        if (known_bases(sequences[index]) >= AmpliconRegion::shortest_read) {
            amplicons.push_back(std::move(sequences[index]));
            sources.push_back(index);
        } else if (!sequences[index].empty() || counts.cut == 0) {
            --(sequences[index].size() == lengths[index] ? counts.unchanged : counts.cut);
            ++counts.dropped;
        }
    }
    if (amplicons.empty()) throw Error("no reference sequence has {} unambiguous bases", AmpliconRegion::shortest_read);

    // A first profile turns the sequences of the rarer strand round, and the second is of one strand.
    const AmpliconRegion mixed(amplicons);
    for (std::string& amplicon : amplicons) mixed.orient(amplicon);
    AmpliconRegion region(amplicons, primers);
    return {std::move(amplicons), std::move(sources), std::move(region), counts};
}

/// The same for sequences with lineages.
inline AmpliconReference make_reference(const LabelledSequences& data, const std::optional<PrimerPair>& primers) {
    std::vector<std::string> sequences;
    sequences.reserve(data.records.size());
    for (const LabelledSequence& record : data.records) sequences.push_back(record.bases.text());
    auto [amplicons, sources, region, counts] = make_amplicons(std::move(sequences), primers);
    std::vector<Lineage> lineages;
    lineages.reserve(sources.size());
    for (const std::size_t source : sources) {
        const auto taxon = deepest_taxon(data.records[source].classes);
        lineages.push_back(taxon ? data.taxonomy.lineage(taxon->rank, taxon->id) : Lineage());
    }

    RankPrefixes prefixes = data.taxonomy.prefixes();
    drop_unused_ranks(prefixes, lineages);
    Taxonomy taxonomy(std::move(prefixes), lineages);
    std::vector<std::vector<std::int32_t>> classes;
    classes.reserve(lineages.size());
    for (const Lineage& lineage : lineages) classes.push_back(taxonomy.find(lineage));
    taxonomy.copy_taxids(data.taxonomy);
    return {std::move(taxonomy), std::move(amplicons), std::move(classes), std::move(region), counts};
}

}  // namespace dnavit
