// Lineages as reference databases write them, and tables that give one for each id.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <dnavit/bio/taxonomy.hpp>
#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>
#include <dnavit/io/artifact.hpp>
#include <dnavit/io/table_reader.hpp>

namespace dnavit {
namespace detail {

/// Whether a whole name says only that the taxon is not known.
inline bool is_placeholder(std::string_view name) {
    static constexpr auto placeholders =
        std::to_array<std::string_view>({"", "na", "nan", "none", "null", "unknown", "unassigned", "unclassified",
                                         "unidentified", "uncultured", "unculturedbacterium", "unculturedarchaeon",
                                         "unculturedorganism", "metagenome", "incertaesedis", "ambiguoustaxa"});
    return is_among(fold_name(name), placeholders);
}

/// Two names that look alike must not become two classes.
inline std::string with_plain_spaces(std::string_view name) {
    std::string plain(name);
    for (std::size_t at = 0; (at = plain.find(no_break_space, at)) != std::string::npos;) {
        plain.replace(at, no_break_space.size(), " ");
    }
    return plain;
}

inline bool is_number(std::string_view text) {
    return text.find_first_not_of("0123456789.,eE+-%") == std::string_view::npos &&
           text.find_first_of("0123456789") != std::string_view::npos;
}

/// "g__Vibrio" and "genus__Vibrio" as {"g", "Vibrio"}, and "D_5__Vibrio" as {"d5", "Vibrio"}. The prefix is empty if
/// there is none.
inline std::pair<std::string, std::string_view> split_rank_prefix(std::string_view field) {
    const std::size_t end = field.find("__");
    for (const auto& [prefix, rank] : standard_ranks) {
        if (end == rank.size() && field.starts_with(rank)) return {std::string(prefix), trim(field.substr(end + 2))};
    }
    if (end > (field.starts_with("D_") ? 4U : 2U)) return {"", field};
    return {fold_name(field.substr(0, end)), trim(field.substr(end + 2))};
}

/// mothur follows each name with its support, as in "Bacillus(98)".
inline std::string_view without_support(std::string_view name) {
    while (name.ends_with(')')) {
        const std::size_t open = name.find_last_not_of("0123456789.", name.size() - 2);
        if (open == std::string_view::npos || open == 0 || name[open] != '(' || name[open - 1] == ' ') break;
        name = trim(name.substr(0, open));
    }
    return name;
}

inline bool is_above_domains(std::string_view name) {
    const std::string folded = fold_name(name);
    return folded == "root" || folded == "cellularorganisms";
}

/// Since 2025, NCBI has kingdoms such as Bacillati between these domains and their phyla.
inline bool is_prokaryote_kingdom(std::string_view domain, std::string_view name) {
    return (domain == "Bacteria" || domain == "Archaea") && name.ends_with("ati");
}

/// Whether a name without a prefix that follows `above` has none of the standard ranks.
inline bool is_between_ranks(const Lineage& above, std::string_view name) {
    return above.empty() ? is_above_domains(name) : above.size() == 1 && is_prokaryote_kingdom(above[0], name);
}

/// Whether a rank prefix follows one of `separators`, as in "d__Bacteria|p__Bacillota".
inline bool has_inner_prefix(std::string_view text, std::string_view separators) {
    for (std::size_t at = text.find("__", 2); at != std::string_view::npos; at = text.find("__", at + 1)) {
        if (separators.find(text[at - 2]) != std::string_view::npos) return true;
    }
    return false;
}

/// Refuses text between two semicolons that is plainly more than one name.
inline void check_lineage_field(std::string_view field) {
    if (has_inner_prefix(field, "|, ") || (field.starts_with("d:") && field.find(",p:") != std::string_view::npos)) {
        throw Error("the ranks of a lineage must be separated by ';'");
    }
    if (std::ranges::any_of(field, [](unsigned char c) { return c < ' '; })) {
        throw Error("a name holds a tab, a line break or another control character");
    }
}

/// The standard rank of a prefix, or none for the root, a kingdom below a domain, or a strain.
inline std::optional<std::size_t> rank_of_prefix(std::string_view prefix, bool is_top) {
    if (prefix == "sk" || (prefix == "k" && is_top)) return 0;
    if (prefix == "r" || prefix == "k" || prefix == "t") return std::nullopt;
    for (std::size_t rank = 0; rank < standard_ranks.size(); ++rank) {
        if (prefix == standard_ranks[rank].prefix || prefix == "d" + std::to_string(rank)) return rank;
    }
    throw Error("'{}__' is not a known rank prefix: use d__, p__, c__, o__, f__, g__ and s__", prefix);
}

}  // namespace detail

/// The prefixes of `standard_ranks`.
inline RankPrefixes standard_prefixes() {
    RankPrefixes prefixes;
    for (const StandardRank& rank : standard_ranks) prefixes.emplace_back(rank.prefix);
    return prefixes;
}

/// Reads "d__A; p__B", "k__A;p__B", "D_0__A;D_1__B" or "A;B;" into names indexed by `standard_ranks`. A name without a
/// prefix takes the next rank. A placeholder, such as "uncultured", leaves its rank unnamed.
inline Lineage parse_lineage(std::string_view text) {
    Lineage lineage;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
        end = std::min(text.find(';', at), text.size());
        const std::string field =
            detail::with_plain_spaces(detail::without_support(detail::trim(text.substr(at, end - at))));
        detail::check_lineage_field(field);
        const auto [prefix, name] = detail::split_rank_prefix(field);
        const bool is_named = !detail::is_placeholder(name);
        if (prefix.empty() && detail::is_between_ranks(lineage, name)) continue;
        if (lineage.size() == standard_ranks.size() && !is_named) continue;

        const auto rank = prefix.empty() ? lineage.size() : detail::rank_of_prefix(prefix, lineage.empty());
        if (!rank) continue;
        if (*rank == standard_ranks.size()) {
            throw Error("'{}' lies below the species: give the ranks prefixes, such as p__ and g__", name);
        }
        if (*rank < lineage.size()) throw Error("the rank of '{}__{}' is repeated or out of order", prefix, name);
        if (*rank == 0 && detail::is_number(name))
            throw Error("'{}' is a number, not a lineage of names: taxids need a taxdump", name);
        lineage.resize(*rank);
        lineage.emplace_back(is_named ? name : "");
    }
    lineage.resize(named_depth(lineage));
    return lineage;
}

/// The lineage of each id.
struct LineageTable {
    struct Row {
        std::size_t lineage;  ///< an index into `lineages`
        Index line;
    };

    std::string name;               ///< the file as messages call it
    RankPrefixes prefixes;          ///< the ranks that some row names
    std::vector<Lineage> lineages;  ///< distinct, indexed by `prefixes`; an empty one for rows such as "Unassigned"
    std::unordered_map<std::string, Row> rows;
    std::string first_id{};  ///< for messages

    /// Null if the table has no such id.
    const Lineage* find(const std::string& id) const {
        const auto row = rows.find(id);
        return row == rows.end() ? nullptr : &lineages[row->second.lineage];
    }
};

namespace detail {

/// Where the rows of a lineage table keep their id and lineage.
class LineageColumns {
public:
    static bool is_header(const TableRow& row) {
        const auto is_lineage = [](const std::string& cell) {
            return cell.find(';') != npos || cell.find("__") != npos;
        };
        if (row.width() < 2 || std::ranges::any_of(row.cells, is_lineage)) return false;
        return is_id_heading(row[0]) || LineageColumns(row, '\t').is_described();
    }

    /// For a table without a header: the id, then the lineage.
    explicit LineageColumns(char delimiter) : delimiter_(delimiter) { ranks_.fill(npos); }

    LineageColumns(const TableRow& header, char delimiter) : LineageColumns(delimiter) {
        std::vector<std::string> headings(header.width());
        for (std::size_t i = 0; i < headings.size(); ++i) headings[i] = fold_name(header[i]);
        const auto column_of = [&headings](std::initializer_list<std::string_view> names) {
            for (const std::string_view name : names) {
                const auto found = std::ranges::find(headings, name);
                if (found != headings.end()) return static_cast<std::size_t>(found - headings.begin());
            }
            return npos;
        };
        const auto locate = [&] {
            lineage_ =
                column_of({"taxonomy", "lineage", "gtdbtaxonomy", "classification", "consensuslineage", "taxon"});
            for (std::size_t rank = 1; rank < ranks_.size(); ++rank)
                ranks_[rank] = column_of({standard_ranks[rank].name});
            ranks_[0] = column_of({"domain", "superkingdom", "kingdom"});
            if (ranks_[0] != npos) lineage_ = npos;  // beside a full set of ranks, "Taxon" is often an id or one name
        };
        locate();
        if (const auto id = std::ranges::find_if(headings, is_id_heading); id != headings.end()) {
            id_ = static_cast<std::size_t>(id - headings.begin());
        } else if (std::ranges::count(ranks_, 0) > 0) {
            headings.insert(headings.begin(), "");  // R gives the column of row names no heading
            locate();
        } else if (lineage_ == 0) {
            id_ = 1;
        }
        width_ = std::max(headings.size(), header.cells.size());
    }

    std::string_view id(const TableRow& row) const { return row[id_]; }

    /// The row's lineage as parse_lineage reads it. Throws if the row does not fit the columns.
    std::string lineage_text(const TableRow& row) const {
        if (id(row).find("__") == 1 && id(row).find(';') != npos) {
            throw Error("a lineage stands in place of the id: put ids first, or add a header with 'id' and 'Taxon'");
        }
        if (row.cells.size() == 1 || has_inner_prefix(id(row), " ")) {
            throw Error("the row has one column, but needs an id and a lineage with a tab between them");
        }
        if (!is_described()) return undescribed_lineage(row);
        if (delimiter_ == ';' && lineage_ == width_ - 1) return join_from(row, lineage_);
        if (row.width() > width_)
            throw Error("the row has {} cells, but the header has {} columns", row.width(), width_);
        if (lineage_ != npos) return std::string(row[lineage_]);

        std::string text;
        for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
            const std::string_view cell = row[ranks_[rank]];
            if (cell.find(';') != npos) throw Error("the {} '{}' holds a ';'", standard_ranks[rank].name, cell);
            text.append(standard_ranks[rank].prefix).append("__").append(split_rank_prefix(cell).second).append(";");
        }
        return text;
    }

private:
    static constexpr std::size_t npos = std::string_view::npos;

    static std::string join_from(const TableRow& row, std::size_t first) {
        std::string text;
        for (std::size_t column = first; column < row.width(); ++column) text.append(row[column]).append(";");
        return text;
    }

    bool is_described() const { return lineage_ != npos || *std::ranges::min_element(ranks_) != npos; }

    std::string undescribed_lineage(const TableRow& row) const {
        if (row[1].find(';') != npos || row.width() <= 2 || (row.width() == 3 && is_number(row[2]))) {
            return std::string(row[1]);
        }
        if (delimiter_ == ';' || !split_rank_prefix(row[2]).first.empty()) return join_from(row, 1);
        throw Error("cannot tell which columns hold the lineage: add a header that names them, as 'Taxon' or by rank");
    }

    std::size_t id_ = 0;
    std::size_t lineage_ = npos;
    std::array<std::size_t, standard_ranks.size()> ranks_{};
    std::size_t width_ = 0;
    char delimiter_;
};

}  // namespace detail

/// Reads a table of ids with their lineages, in one column or in a column for each rank; see docs/formats.md.
/// An id may repeat only with the same lineage.
inline LineageTable read_lineage_table(const std::filesystem::path& path) {
    TableReader reader(find_input(path, Content::lineages));
    const std::optional<TableRow> header = reader.read_header(detail::LineageColumns::is_header);
    const auto columns =
        header ? detail::LineageColumns(*header, reader.delimiter()) : detail::LineageColumns(reader.delimiter());

    LineageTable table{reader.name(), standard_prefixes(), {}, {}};
    std::unordered_map<std::string, std::size_t> index_of_text;  // most rows repeat an earlier lineage
    std::map<Lineage, std::size_t> index_of_lineage;
    const auto add_row = [&](const TableRow& row) {
        const auto [text, is_new_text] = index_of_text.try_emplace(columns.lineage_text(row));
        if (columns.id(row).empty()) throw Error("the row has an empty id");
        if (table.rows.empty()) table.first_id = columns.id(row);
        if (is_new_text) {
            const auto [lineage, is_new] =
                index_of_lineage.try_emplace(parse_lineage(text->first), table.lineages.size());
            if (is_new) table.lineages.push_back(lineage->first);
            text->second = lineage->second;
        }
        const auto& [id, first] =
            *table.rows.try_emplace(std::string(columns.id(row)), LineageTable::Row{text->second, row.line}).first;
        if (first.lineage != text->second) throw Error("the lineage of '{}' conflicts with line {}", id, first.line);
    };
    for (TableRow row; reader.next(row);) {
        try {
            add_row(row);
        } catch (const Error& error) {
            reader.refuse(row.line, error.what());
        }
    }
    drop_unused_ranks(table.prefixes, table.lineages);
    if (table.prefixes.empty()) throw InputError(table.name, "the table has no lineages");
    return table;
}

}  // namespace dnavit
