// Sequences with their classes, in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <dnavit/bio/packed_sequence.hpp>
#include <dnavit/bio/taxonomy.hpp>
#include <dnavit/io/labeller.hpp>

namespace dnavit {

struct LabelledSequence {
    std::string id;
    PackedSequence bases;
    std::vector<std::int32_t> classes;  ///< one for each rank of the taxonomy, as Taxonomy::find gives them
};

struct LabelledSequences {
    Taxonomy taxonomy;                      ///< of these records, without the table's other rows
    std::vector<LabelledSequence> records;  ///< in input order
    Index unlabelled = 0;                   ///< records left out because they have no lineage
};

/// Reads every record of `files`, without classes.
inline std::vector<LabelledSequence> read_unlabelled_sequences(std::span<const std::filesystem::path> files) {
    std::vector<LabelledSequence> records;
    SequenceFiles reader({files.begin(), files.end()});
    for (SequenceRecord record; reader(record);) records.push_back({record.id, std::move(record.bases), {}});
    return records;
}

/// Reads every record of `files` that gets a lineage. The taxonomy has taxids if the labels came from a taxdump.
inline LabelledSequences read_labelled_sequences(std::span<const std::filesystem::path> files, Labeller labeller) {
    LabelledSequences result;
    std::vector<const Lineage*> labels;
    SequenceFiles reader({files.begin(), files.end()});
    for (SequenceRecord record; reader(record);) {
        const Lineage* lineage = labeller.label(reader.name(), record);
        if (lineage == nullptr) continue;
        labels.push_back(lineage);
        result.records.push_back({record.id, std::move(record.bases), {}});
    }
    labeller.finish();
    result.unlabelled = labeller.unlabelled();

    std::unordered_map<const Lineage*, std::vector<std::int32_t>> classes;
    std::vector<Lineage> used;
    for (const Lineage* lineage : labels) {
        if (classes.try_emplace(lineage).second) used.push_back(*lineage);
    }
    RankPrefixes prefixes = labeller.prefixes();
    drop_unused_ranks(prefixes, used);
    result.taxonomy = Taxonomy(std::move(prefixes), std::move(used));
    labeller.give_taxids(result.taxonomy);
    for (std::size_t i = 0; i < labels.size(); ++i) {
        std::vector<std::int32_t>& ids = classes[labels[i]];
        if (ids.empty()) ids = result.taxonomy.find(*labels[i], labeller.prefixes());
        result.records[i].classes = ids;
    }
    return result;
}

inline LabelledSequences read_labelled_sequences(std::span<const std::filesystem::path> files,
                                                 const LineageTable& table) {
    return read_labelled_sequences(files, Labeller(table));
}

inline LabelledSequences read_labelled_sequences(std::span<const std::filesystem::path> files,
                                                 const LabelSource& source) {
    return read_labelled_sequences(files, Labeller(source, files));
}

}  // namespace dnavit
