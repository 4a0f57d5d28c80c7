// Tables of what is known about each sample.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <dnavit/core/error.hpp>
#include <dnavit/io/artifact.hpp>
#include <dnavit/io/numbers.hpp>
#include <dnavit/io/table_reader.hpp>

namespace dnavit {

enum class ColumnType : std::uint8_t { automatic, categorical, numeric };

/// Its vectors follow Metadata::ids.
struct MetadataColumn {
    std::string name;
    std::vector<std::string> text;  ///< empty where the value is missing
    bool is_numeric = false;
    std::vector<double> numbers;  ///< NaN where the value is missing; none unless `is_numeric`
};

/// Sample metadata in QIIME 2's format or as a spreadsheet saves it; see docs/formats.md. A column's values are
/// interpreted when it is asked for, so a fault in one column does not stand in the way of the others.
class Metadata {
public:
    explicit Metadata(const std::filesystem::path& path) {
        TableReader reader(find_input(path, Content::metadata));
        name_ = reader.name();
        decimal_comma_expected_ = reader.delimiter() == ';';
        read_header(reader);
        reader.keep_directives();
        for (TableRow row; reader.next(row);) {
            reader.check_width(row, header_.width());
            row[0].starts_with("#q2:") ? add_directive(reader, row) : add_sample(reader, row);
        }
        if (ids_.empty()) throw InputError(name_, "the table has no samples");
    }

    /// The file as messages call it.
    const std::string& name() const { return name_; }

    /// Distinct, in the table's order.
    const std::vector<std::string>& ids() const { return ids_; }

    std::optional<std::size_t> row_of(const std::string& id) const {
        const auto found = row_of_.find(id);
        return found == row_of_.end() ? std::nullopt : std::optional(found->second);
    }

    /// Throws if none of the samples has a row, as happens with the wrong table.
    void require_some_of(const std::vector<std::string>& samples) const {
        if (std::ranges::any_of(samples, [this](const std::string& id) { return row_of_.contains(id); })) return;
        throw InputError(name_, fmt::format("it has none of the samples: its first id is '{}', theirs '{}'",
                                            ids_.front(), samples.empty() ? "" : samples.front()));
    }

    /// The headings of all columns but the ids.
    std::vector<std::string> column_names() const {
        std::vector<std::string> names;
        for (std::size_t column = 0; column < header_.width(); ++column) {
            if (column != id_column_ && !header_[column].empty()) names.emplace_back(header_[column]);
        }
        return names;
    }

    /// The column with this heading, or the only one that differs from it in case and punctuation. `automatic` takes
    /// the type that "#q2:types" declares, or else numeric if the values are numbers. Throws at a numeric column with
    /// a value that is no number, or that could be two.
    MetadataColumn column(std::string_view heading, ColumnType type = ColumnType::automatic) const {
        const std::size_t at = find_column(heading);
        const std::string declared = detail::fold_name(types_[at]);
        if (type == ColumnType::automatic && !declared.empty()) {
            type = declared == "numeric" ? ColumnType::numeric : ColumnType::categorical;
        }
        const std::string scheme = detail::fold_name(missing_[at]);
        MetadataColumn result{header_.cells[at], {}, false, {}};
        for (const TableRow& row : rows_) {
            const bool is_excused = (scheme.empty() || scheme == "insdc:missing") && is_insdc_missing(row[at]);
            result.text.emplace_back(is_excused ? "" : row[at]);
            if (scheme == "nomissing" && row[at].empty()) refuse(row, at, "is missing, which '#q2:missing' forbids");
        }
        if (type == ColumnType::numeric || (type == ColumnType::automatic && is_meant_numeric(result.text)))
            read_numbers(at, result);
        return result;
    }

private:
    static constexpr std::size_t none = std::string_view::npos;

    /// A heading that names samples outranks other ids, such as a column "id" of subjects.
    static std::size_t find_id_column(const TableRow& row) {
        if (is_id_heading(row[0])) return 0;
        for (const std::string_view wanted : {"sampleid", "samplename", "sample", "id"}) {
            for (std::size_t column = 0; column < row.cells.size(); ++column) {
                if (detail::fold_name(row[column]) == wanted) return column;
            }
        }
        const bool has_row_names = row[0].empty() && !row[1].empty() && std::ranges::count(row.cells, "") == 1;
        return has_row_names || detail::fold_name(row[0]) == "run" ? 0 : none;
    }

    /// INSDC's reasons for a missing value, alone or as in "missing: control sample".
    static bool is_insdc_missing(std::string_view cell) {
        static constexpr auto terms = std::to_array<std::string_view>(
            {"notapplicable", "missing", "notcollected", "notprovided", "restrictedaccess"});
        return detail::is_among(detail::fold_name(cell.substr(0, cell.find(':'))), terms);
    }

    /// What R, pandas and spreadsheets write for a missing number: "NA", "#N/A", "-" and the like.
    static bool is_no_number(std::string_view cell) {
        static constexpr auto terms = std::to_array<std::string_view>(
            {"", "na", "nan", "nd", "null", "unknown", "div0!", "value!", "num!", "ref!"});
        return detail::is_among(detail::fold_name(cell), terms);
    }

    static bool looks_numeric(const std::string& cell) { return parse_decimal(cell).has_value(); }

    /// All values are numbers in some spelling, or most are and they are too varied to be classes. A stray "<0.1" must
    /// not turn measurements into classes unnoticed.
    static bool is_meant_numeric(const std::vector<std::string>& cells) {
        std::set<std::string_view> numbers;
        std::size_t others = 0;
        for (const std::string& cell : cells) {
            if (looks_numeric(cell) || has_grouped_digits(cell)) {
                numbers.insert(cell);
            } else if (!is_no_number(cell)) {
                ++others;
            }
        }
        return others == 0 ? !numbers.empty() : numbers.size() >= std::max<std::size_t>(10, 2 * others);
    }

    void read_header(TableReader& reader) {
        std::optional<TableRow> header =
            reader.read_header([](const TableRow& row) { return find_id_column(row) != none; });
        if (!header) throw InputError(name_, "no header names a column of sample ids: call it 'sample-id'");
        header_ = std::move(*header);
        id_column_ = find_id_column(header_);
        std::vector<std::string> sorted = header_.cells;
        std::erase(sorted, "");
        std::ranges::sort(sorted);
        const auto twice = std::ranges::adjacent_find(sorted);
        if (twice != sorted.end()) reader.refuse(header_.line, fmt::format("the column '{}' is there twice", *twice));
    }

    void add_directive(const TableReader& reader, const TableRow& row) {
        const bool is_types = row[0] == "#q2:types";
        if (!is_types && row[0] != "#q2:missing") {
            reader.refuse(row.line, fmt::format("'{}' is not '#q2:types' or '#q2:missing'", row[0]));
        }
        const auto allowed = is_types ? std::vector<std::string_view>{"", "categorical", "numeric"}
                                      : std::vector<std::string_view>{"", "blank", "nomissing", "insdc:missing"};
        for (std::size_t column = 1; column < row.width(); ++column) {
            if (detail::is_among(detail::fold_name(row[column]), allowed)) continue;
            refuse(row, column,
                   is_types ? "is not 'categorical' or 'numeric'" : "is not 'blank', 'no-missing' or 'INSDC:missing'");
        }
        TableRow& directive = is_types ? types_ : missing_;
        TableRow values = row;
        values.cells[0].clear();
        if (directive.line > 0 && directive.cells != values.cells) {
            reader.refuse(row.line, fmt::format("'{}' conflicts with line {}", row[0], directive.line));
        }
        directive = std::move(values);
    }

    void add_sample(const TableReader& reader, const TableRow& row) {
        const auto [first, is_new] = row_of_.try_emplace(ids_.emplace_back(reader.id(row, id_column_)), rows_.size());
        if (!is_new) {
            reader.refuse(row.line, fmt::format("the sample '{}' was first seen on line {}", first->first,
                                                rows_[first->second].line));
        }
        rows_.push_back(row);
    }

    std::size_t find_column(std::string_view heading) const {
        const auto exact = std::ranges::find(header_.cells, heading);
        if (exact != header_.cells.end()) return static_cast<std::size_t>(exact - header_.cells.begin());
        std::vector<std::size_t> alike;
        for (std::size_t column = 0; column < header_.width(); ++column) {
            if (detail::fold_name(header_[column]) == detail::fold_name(heading)) alike.push_back(column);
        }
        if (alike.size() == 1) return alike.front();
        std::string names;
        for (const std::string& other : column_names()) names += (names.empty() ? "'" : ", '") + other + "'";
        throw InputError(name_, fmt::format("there is no column '{}' among {}", heading, names));
    }

    /// A mark is the decimal one if some value shows that it is, or if it is the usual one for the table's separator.
    void read_numbers(std::size_t at, MetadataColumn& column) const {
        const auto is_shown = [&column](char mark) {
            return std::ranges::any_of(column.text, [mark](const std::string& cell) {
                return looks_numeric(cell) && cell.find(mark) != none && !may_separate_thousands(cell, mark);
            });
        };
        const bool comma = is_shown(',');
        const bool point = is_shown('.');
        const bool comma_is_decimal = comma != point ? comma : decimal_comma_expected_;
        const char other_mark = comma_is_decimal ? '.' : ',';
        column.is_numeric = true;
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            std::string& cell = column.text[row];
            if (is_no_number(cell)) cell.clear();
            if (!cell.empty() && !looks_numeric(cell)) {
                refuse(rows_[row], at,
                       "is not a plain number: correct it, or declare the column categorical in #q2:types");
            }
            if (may_separate_thousands(cell, other_mark)) {
                refuse(rows_[row], at,
                       "is ambiguous: write numbers with a decimal point and no separator of thousands");
            }
            column.numbers.push_back(parse_decimal(cell).value_or(std::numeric_limits<double>::quiet_NaN()));
        }
    }

    [[noreturn]] void refuse(const TableRow& row, std::size_t column, std::string_view cause) const {
        throw InputError(name_, fmt::format("line {}", row.line),
                         fmt::format("the value '{}' of '{}' {}", row[column], header_[column], cause));
    }

    std::string name_;
    bool decimal_comma_expected_ = false;
    TableRow header_;
    TableRow types_;
    TableRow missing_;
    std::size_t id_column_ = 0;
    std::vector<std::string> ids_;
    std::vector<TableRow> rows_;
    std::unordered_map<std::string, std::size_t> row_of_;
};

inline Metadata read_metadata(const std::filesystem::path& path) { return Metadata(path); }

}  // namespace dnavit
