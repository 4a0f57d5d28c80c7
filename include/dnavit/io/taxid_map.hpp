// The taxid of each sequence, from a table or from its header.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <dnavit/core/error.hpp>
#include <dnavit/io/table_reader.hpp>
#include <dnavit/io/taxdump.hpp>

namespace dnavit {

/// The N of "kraken:taxid|N", "taxid=N" or "taxid:N", in any case. "ncbi_taxid" counts too, but not "host_taxid".
inline std::optional<std::uint32_t> find_header_taxid(std::string_view header) {
    constexpr std::string_view key = "taxid";
    const auto is_same_letter = [](char given, char lower) { return given == lower || given == lower - 'a' + 'A'; };
    for (std::size_t at = 0; at + key.size() < header.size(); ++at) {
        if (!std::ranges::equal(header.substr(at, key.size()), key, is_same_letter)) continue;
        const bool starts_word =
            at == 0 || std::string_view(":|;,\"[( \t").find(header[at - 1]) != std::string_view::npos;
        if (!starts_word && !header.substr(0, at).ends_with("ncbi_")) continue;
        if (std::string_view("|=:").find(header[at + key.size()]) == std::string_view::npos) continue;
        const std::string_view rest = header.substr(at + key.size() + 1);
        if (const auto taxid = parse_taxid(rest.substr(0, rest.find_first_not_of("0123456789")))) return taxid;
    }
    return std::nullopt;
}

struct TaxidMap {
    struct Row {
        std::uint32_t taxid;
        Index line;
    };

    std::string name;  ///< the file as messages call it
    std::string first_id;
    std::unordered_map<std::string, Row> rows;
};

namespace detail {

struct TaxidColumns {
    static bool is_taxid_heading(std::string_view heading) {
        static constexpr auto names = std::to_array<std::string_view>({"taxid", "ncbitaxid", "taxonid", "taxonomyid"});
        return is_among(fold_name(heading), names);
    }

    static TaxidColumns of_header(const TableRow& header) {
        TaxidColumns columns{{}, 0};
        while (!is_taxid_heading(header[columns.taxid])) ++columns.taxid;
        for (std::size_t column = 0; column < header.width(); ++column) {
            const bool is_id = columns.ids.empty() && is_id_heading(header[column]);
            if (is_id || fold_name(header[column]) == "accessionversion") columns.ids.push_back(column);
        }
        if (columns.ids.empty()) columns.ids.push_back(columns.taxid == 0 ? 1 : 0);
        return columns;
    }

    /// Rows picked from an accession2taxid file lack its header.
    static TaxidColumns of_row(const TableRow& row) {
        const bool has_versions = row[1].starts_with(std::string(row[0]) + '.') && row.width() > 2;
        return has_versions ? TaxidColumns{{0, 1}, 2} : TaxidColumns{{0}, 1};
    }

    std::vector<std::size_t> ids;
    std::size_t taxid;
};

}  // namespace detail

/// Reads ids and taxids, or NCBI's accession2taxid or assembly_summary; see docs/formats.md. If `is_wanted` is given,
/// only the rows whose ids it accepts are kept and checked. An id may repeat only with the same taxid.
inline TaxidMap read_taxid_map(const std::filesystem::path& path,
                               const std::function<bool(const std::string&)>& is_wanted = {}) {
    using detail::TaxidColumns;
    TableReader reader(path);
    const std::optional<TableRow> header = reader.read_header([](const TableRow& row) {
        return row.width() > 1 && std::ranges::any_of(row.cells, TaxidColumns::is_taxid_heading);
    });
    TaxidMap map{reader.name(), {}, {}};
    TableRow row;
    bool has_row = reader.next(row);
    // Without a header, a title is a line of one cell above the first row.
    while (has_row && !header && row.width() == 1 && !parse_taxid(row[0].substr(row[0].rfind(' ') + 1)))
        has_row = reader.next(row);
    if (!has_row) throw InputError(map.name, "the table has no taxids");
    const TaxidColumns columns = header ? TaxidColumns::of_header(*header) : TaxidColumns::of_row(row);
    map.first_id = row[columns.ids.back()];

    const auto add = [&](const std::string& id) {
        if (row.cells.size() == 1)
            reader.refuse(row.line, "the row has one column, but needs an id, a tab and a taxid");
        std::string_view cell = row[columns.taxid];
        if (cell.ends_with(".0")) cell.remove_suffix(2);  // pandas, in a column with a gap
        const std::optional<std::uint32_t> taxid = detail::is_placeholder(cell) ? 0 : parse_taxid(cell);
        if (!taxid) reader.refuse(row.line, fmt::format("'{}' is not a taxid, which a taxdump needs", cell));
        const TaxidMap::Row& first = map.rows.try_emplace(id, TaxidMap::Row{*taxid, row.line}).first->second;
        if (first.taxid != *taxid)
            reader.refuse(row.line, fmt::format("the taxid of '{}' conflicts with line {}", id, first.line));
    };
    for (std::string id; has_row; has_row = reader.next(row)) {
        for (const std::size_t column : columns.ids) {
            id = reader.id(row, column);
            if (!is_wanted || is_wanted(id)) add(id);
        }
    }
    return map;
}

}  // namespace dnavit
