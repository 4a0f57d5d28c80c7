// Giving each sequence its lineage: from a table, from its header, or from its taxid.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <dnavit/bio/taxonomy.hpp>
#include <dnavit/core/error.hpp>
#include <dnavit/io/header_lineages.hpp>
#include <dnavit/io/lineages.hpp>
#include <dnavit/io/sequence_files.hpp>
#include <dnavit/io/taxid_map.hpp>

namespace dnavit {

/// Without a table, the headers of the sequences hold their lineages or, given a taxdump, their taxids.
struct LabelSource {
    std::filesystem::path table{};  ///< ids with lineages or, given a taxdump, with taxids
    std::filesystem::path taxdump{};
    RankPrefixes ranks{};  ///< those to keep; by default all, or from a taxdump all but the species

    /// Every file that is read.
    [[nodiscard]] std::vector<std::filesystem::path> files() const {
        std::vector<std::filesystem::path> all;
        if (!taxdump.empty()) all = Taxdump::files(taxdump);
        if (!table.empty()) all.push_back(table);
        return all;
    }
};

namespace detail {

/// The ids by which a table may name a whole file, the best first. NCBI's "GCF_000005845.2_ASM584v2_genomic.fna" also
/// answers to its accession, which GTDB writes after "RS_" or "GB_".
inline std::vector<std::string> genome_ids(const std::filesystem::path& file) {
    const std::string stem = sequence_file_stem(file);
    std::vector<std::string> ids = {stem, file.filename().string()};
    if (stem.starts_with("GCF_") || stem.starts_with("GCA_")) {
        const std::string accession = stem.substr(0, stem.find('_', 4));
        ids.insert(ids.end(), {accession, "RS_" + accession, "GB_" + accession});
    }
    return ids;
}

/// NCBI's maps have hundreds of millions of rows, so only those of `files` are kept, unless one is a pipe.
inline TaxidMap read_taxids_of(const std::filesystem::path& map, std::span<const std::filesystem::path> files) {
    const auto is_file = [](const std::filesystem::path& path) { return path != "-" && is_regular_file(path); };
    if (files.empty() || !std::ranges::all_of(files, is_file)) return read_taxid_map(map);
    std::unordered_set<std::string> wanted;
    for (const std::filesystem::path& file : files) {
        for (std::string& id : genome_ids(file)) wanted.insert(std::move(id));
    }
    SequenceFiles records({files.begin(), files.end()});
    for (SequenceRecord record; records(record);) wanted.insert(record.id);
    return read_taxid_map(map, [&wanted](const std::string& id) { return wanted.contains(id); });
}

}  // namespace detail

/// Labels one record at a time. A record takes a table's row for its id, or else the row for its file, as when each
/// file is one genome. Memory grows with the number of ids, which are checked for repeats.
class Labeller {
public:
    /// The table must outlive the labeller and the lineages that it returns.
    explicit Labeller(const LineageTable& table) : table_(&table), prefixes_(table.prefixes) {}
    explicit Labeller(LineageTable&&) = delete;

    /// `files` are the sequences to come, if they are known. Lineages live as long as the labeller.
    explicit Labeller(const LabelSource& source, std::span<const std::filesystem::path> files = {})
        : prefixes_(standard_prefixes()) {
        if (!source.ranks.empty()) {
            std::erase_if(prefixes_, [&](const std::string& rank) { return !detail::is_among(rank, source.ranks); });
        } else if (!source.taxdump.empty()) {
            prefixes_.pop_back();
        }
        if (!source.taxdump.empty()) taxdump_ = std::make_unique<Taxdump>(source.taxdump, prefixes_);
        if (source.table.empty()) return;
        own_table_ = std::make_unique<LineageTable>(taxdump_ ? lineages_of(detail::read_taxids_of(source.table, files))
                                                             : with_chosen_ranks(read_lineage_table(source.table)));
        table_ = own_table_.get();
        prefixes_ = table_->prefixes;
    }

    /// The ranks that lineages are indexed by.
    [[nodiscard]] const RankPrefixes& prefixes() const { return prefixes_; }

    /// Null if the headers hold the labels.
    [[nodiscard]] const LineageTable* table() const { return table_; }

    /// The lineage of a record from `file` (SequenceReader::name), or null if it has none. Throws at a repeated id,
    /// though files with rows of their own may share ids such as "contig_1".
    const Lineage* label(const std::string& file, const SequenceRecord& record) {
        if (files_.empty() || files_.back() != file) {
            files_.push_back(file);
            genome_ = find_genome(file);
        }
        if (first_id_.empty()) first_id_ = record.id;
        try {
            const auto [id, lineage] = table_ != nullptr ? look_up(record) : read_header(record);
            const auto [first, is_new] = places_.try_emplace(id, Place{files_.size() - 1, record.line});
            if (!is_new && !id.empty()) {
                throw Error("the id '{}' was first seen on line {} of {}", id.substr(id.find('\n') + 1),
                            first->second.line, files_[first->second.file]);
            }
            ++records_;
            matched_ += lineage != nullptr ? 1 : 0;
            if (lineage == nullptr || lineage->empty()) return nullptr;
            ++labelled_;
            return lineage;
        } catch (const Error& error) {
            throw InputError(file, fmt::format("record {}, line {}", record.number, record.line), error.what());
        }
    }

    [[nodiscard]] Index labelled() const { return labelled_; }
    [[nodiscard]] Index unlabelled() const { return records_ - labelled_; }

    /// Call after the last record. Throws if none got a lineage, as happens with the wrong table.
    void finish() const {
        if (labelled_ > 0) return;
        const std::string source = table_ != nullptr ? table_->name : "the headers";
        if (records_ == 0) throw InputError(source, "there are no sequences to label");
        if (matched_ > 0)
            throw InputError(files_.front(),
                             fmt::format("every id in {} has an empty lineage at the chosen ranks", source));
        if (table_ == nullptr) {
            throw InputError(files_.front(), fmt::format("none of the {} headers holds a {}: give a table of them",
                                                         records_, taxdump_ ? "taxid" : "lineage"));
        }
        throw InputError(files_.front(), "record 1",
                         fmt::format("'{}' is not in {}, whose first id is '{}': 0 of {} ids match", first_id_, source,
                                     table_->first_id, records_));
    }

    /// Gives each class the taxid that a taxdump had for it; none to namesakes that the chosen ranks do not tell apart.
    void give_taxids(Taxonomy& taxonomy) const {
        std::map<std::pair<Index, Index>, Taxid> taxids;  // by rank and class
        for (const auto& [taxid, path] : paths_) {
            const std::vector<std::int32_t> classes = taxonomy.find(path.names, prefixes_);
            for (Index rank = 0; rank < taxonomy.ranks() && classes[rank] != Taxonomy::no_class; ++rank) {
                const auto own = std::ranges::find(prefixes_, taxonomy.prefixes()[rank]) - prefixes_.begin();
                Taxid& known = taxids.try_emplace({rank, classes[rank]}, path.taxids[own]).first->second;
                if (known != path.taxids[own]) known = no_taxid;
                taxonomy.set_taxid(rank, classes[rank], known);
            }
        }
    }

private:
    struct Place {
        std::size_t file;
        Index line;
    };

    struct Label {
        std::string id;  ///< what must not repeat; empty if the record has none
        const Lineage* lineage;
    };

    [[nodiscard]] LineageTable with_chosen_ranks(LineageTable table) const {
        for (Lineage& lineage : table.lineages) lineage = select_ranks(lineage, table.prefixes, prefixes_);
        table.prefixes = prefixes_;
        drop_unused_ranks(table.prefixes, table.lineages);
        return table;
    }

    const Lineage& lineage_of(std::uint32_t taxid) {
        if (const auto known = paths_.find(taxid); known != paths_.end()) return known->second.names;
        std::optional<Taxdump::Path> path = taxdump_->find(taxid);
        if (!path) throw Error("unknown taxid {}: it is not in {}", taxid, taxdump_->name());
        return paths_.emplace(taxid, std::move(*path)).first->second.names;
    }

    LineageTable lineages_of(const TaxidMap& map) {
        LineageTable table{map.name, prefixes_, {}, {}, map.first_id};
        std::unordered_map<std::uint32_t, std::size_t> index_of_taxid;
        for (const auto& [id, row] : map.rows) {
            const auto [index, is_new] = index_of_taxid.try_emplace(row.taxid, table.lineages.size());
            try {
                if (is_new) table.lineages.push_back(lineage_of(row.taxid));
            } catch (const Error& error) {
                throw InputError(map.name, fmt::format("line {}", row.line), error.what());
            }
            table.rows.try_emplace(id, LineageTable::Row{index->second, row.line});
        }
        return table;
    }

    /// The table's id for a whole file, or "".
    [[nodiscard]] std::string find_genome(const std::filesystem::path& file) const {
        if (table_ == nullptr) return "";
        const std::vector<std::string> ids = detail::genome_ids(file);
        const auto found = std::ranges::find_if(ids, [this](const auto& id) { return table_->rows.contains(id); });
        return found == ids.end() ? "" : *found;
    }

    [[nodiscard]] Label look_up(const SequenceRecord& record) const {
        const Lineage* own = table_->find(record.id);
        if (own != nullptr || genome_.empty()) return {record.id, own};
        return {genome_ + '\n' + record.id, table_->find(genome_)};
    }

    Label read_header(const SequenceRecord& record) {
        const std::string header = record.id + ' ' + record.description;
        if (taxdump_) {
            const std::optional<std::uint32_t> taxid = find_header_taxid(header);
            return {record.id, taxid ? &lineage_of(*taxid) : nullptr};
        }
        const std::optional<HeaderLineage> found = parse_header_lineage(header);
        if (!found) return {record.id, nullptr};
        return {found->id, &*lineages_.insert(select_ranks(found->lineage, standard_prefixes(), prefixes_)).first};
    }

    std::unique_ptr<const LineageTable> own_table_;
    const LineageTable* table_ = nullptr;
    RankPrefixes prefixes_;
    std::unique_ptr<const Taxdump> taxdump_;
    std::map<std::uint32_t, Taxdump::Path> paths_;  // of the taxids met so far
    std::set<Lineage> lineages_;                    // of the headers so far

    std::vector<std::string> files_;
    std::unordered_map<std::string, Place> places_;
    std::string genome_;
    std::string first_id_;
    Index records_ = 0;
    Index matched_ = 0;
    Index labelled_ = 0;
};

}  // namespace dnavit
