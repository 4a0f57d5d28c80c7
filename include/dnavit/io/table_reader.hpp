// Delimited text, as people and spreadsheets save it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>
#include <dnavit/io/line_reader.hpp>

namespace dnavit {
namespace detail {

/// In lower case and without spaces or punctuation, so that "Feature ID" and "feature-id" compare equal.
inline std::string fold_name(std::string_view name) {
    std::string folded;
    for (const char c : trim(name)) {
        if (std::string_view(" _-./#\"").find(c) != std::string_view::npos) continue;
        folded += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    return folded;
}

bool is_among(std::string_view name, const auto& names) { return std::ranges::find(names, name) != names.end(); }

/// Whether every lead byte has the continuation bytes that it announces.
inline bool is_utf8(std::string_view text) {
    int owed = 0;
    for (const char c : text) {
        const int ones = std::countl_one(static_cast<unsigned char>(c));
        if (c == '\0' || ones > 4 || (ones == 1) != (owed > 0)) return false;
        owed = ones == 1 ? owed - 1 : std::max(0, ones - 1);
    }
    return owed == 0;
}

}  // namespace detail

/// Whether a heading is one of the usual names of a column of ids.
inline bool is_id_heading(std::string_view heading) {
    static constexpr auto names =
        std::to_array<std::string_view>({"id", "featureid", "otuid", "asvid", "seqid", "sequenceid", "contigid",
                                         "genomeid", "accession", "assemblyaccession", "sampleid", "samplename"});
    return detail::is_among(detail::fold_name(heading), names);
}

struct TableRow {
    std::vector<std::string> cells;  ///< without quotes or padding
    Index line = 0;                  ///< where the row starts, from 1

    /// Empty past the last cell, since writers may leave empty cells off.
    std::string_view operator[](std::size_t column) const {
        return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
    }

    /// The number of cells up to the last that is not empty.
    std::size_t width() const {
        std::size_t count = cells.size();
        while (count > 0 && cells[count - 1].empty()) --count;
        return count;
    }
};

/// Streams the rows of a UTF-8 table, plain or gzip, whose first lines show whether tabs, commas or semicolons
/// separate its cells. Quotes follow RFC 4180. Empty rows are skipped, and so are lines that start with '#', unless
/// that begins an id heading such as "#SampleID". Cells stay text.
class TableReader {
public:
    /// The longest row, in bytes. A count table can have every sequence in its header.
    static constexpr std::size_t row_limit = std::size_t{1} << 26U;

    /// "-" is standard input.
    explicit TableReader(const std::filesystem::path& path) : TableReader(Input{path}) {}
    explicit TableReader(const Input& input) : lines_(input), delimiter_(choose_delimiter()) {}

    const std::string& name() const { return lines_.name(); }
    char delimiter() const { return delimiter_; }

    /// Takes the first row for which `is_header(row)` holds, with the title rows above it: those with fewer filled
    /// cells. If there is no such row near the top, takes nothing. Call it before next(), which then also skips
    /// repeats of the header, as in tables joined end to end.
    std::optional<TableRow> read_header(auto is_header) {
        std::ptrdiff_t fullest_title = 0;
        for (TableRow row; rows_ahead_.size() < lookahead && read_row(row);) {
            const auto filled = std::ssize(row.cells) - std::ranges::count(row.cells, "");
            if (filled > fullest_title && is_header(std::as_const(row))) {
                rows_ahead_.clear();
                header_ = row.cells;
                return row;
            }
            fullest_title = std::max(fullest_title, filled);
            rows_ahead_.push_back(row);
        }
        return std::nullopt;
    }

    /// From now on, QIIME 2's directives, which start with "#q2:", are rows rather than comments.
    void keep_directives() { keeps_directives_ = true; }

    /// Reads the next row, or returns false at the end.
    bool next(TableRow& row) {
        if (take_first(rows_ahead_, row)) return true;
        while (read_row(row)) {
            if (row.cells != header_) return true;
        }
        return false;
    }

    /// Throws an InputError that names this file and a line of it.
    [[noreturn]] void refuse(Index line, std::string_view cause) const {
        throw InputError(name(), fmt::format("line {}", line), cause);
    }

    /// Refuses a row with a filled cell past the header's `columns`.
    void check_width(const TableRow& row, std::size_t columns) const {
        if (row.width() <= columns) return;
        refuse(row.line, fmt::format("the row has {} cells, but the header has {} columns", row.width(), columns));
    }

    /// A cell that names something. Refuses one that is empty, or that would break the rows of a table written later.
    std::string_view id(const TableRow& row, std::size_t column) const {
        const std::string_view cell = row[column];
        if (cell.empty()) refuse(row.line, fmt::format("column {} has an empty id", column + 1));
        if (cell.find_first_of("\t\n") != npos) {
            refuse(row.line, fmt::format("the id in column {} holds a tab or a line break", column + 1));
        }
        return cell;
    }

private:
    struct Line {
        std::string text;
        Index number = 0;
    };

    static constexpr std::size_t lookahead = 20;
    static constexpr std::size_t npos = std::string_view::npos;

    template <class Item>
    static bool take_first(std::deque<Item>& items, Item& item) {
        if (items.empty()) return false;
        item = std::move(items.front());
        items.pop_front();
        return true;
    }

    bool is_comment(std::string_view line, std::string_view delimiters) const {
        line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \"")));
        if (!line.starts_with('#') || (keeps_directives_ && line.starts_with("#q2:"))) return false;
        const std::size_t end = line.find_first_of(delimiters);
        return end == npos || line.starts_with("# ") || !is_id_heading(line.substr(0, end));
    }

    /// Each of the first lines votes: for tabs if it has one, or else for the separator that follows its first cell,
    /// since later cells may hold the semicolons of a lineage or decimal commas.
    char choose_delimiter() {
        constexpr std::string_view candidates = "\t,;";
        std::array<int, candidates.size()> votes{};
        std::size_t voters = 0;
        for (Line line; voters < lookahead && read_line(line);) {
            const std::string_view text = detail::trim(line.text);
            const bool is_row = !text.empty() && !is_comment(text, candidates);
            if (is_row || voters > 0) lines_ahead_.push_back(line);  // a quoted cell may span lines of any kind
            if (!is_row) continue;
            ++voters;
            const std::size_t past_quote = text.starts_with('"') ? text.find('"', 1) : 0;
            const std::size_t at = text.find('\t') != npos ? text.find('\t') : text.find_first_of(",;", past_quote);
            if (at != npos) ++votes[candidates.find(text[at])];
        }
        return candidates[static_cast<std::size_t>(std::ranges::max_element(votes) - votes.begin())];
    }

    bool read_line(Line& line) {
        line.number = lines_.line();
        try {
            return lines_.read_line(line.text, row_limit);
        } catch (const ReadError& error) {
            refuse(line.number, error.cause);
        }
    }

    bool next_line(Line& line) { return take_first(lines_ahead_, line) || read_line(line); }

    bool read_row(TableRow& row) {
        while (next_line(line_)) {
            if (is_comment(line_.text, {&delimiter_, 1})) continue;
            row.line = line_.number;
            row.cells.clear();
            for (std::size_t at = 0; at <= line_.text.size(); ++at) row.cells.push_back(read_cell(at));
            if (!detail::is_utf8(line_.text)) refuse(row.line, "this is not UTF-8 text: save the table as UTF-8");
            if (row.width() > 0) return true;
        }
        return false;
    }

    /// Reads the cell that starts at `at`, and moves `at` to the delimiter or line end after it.
    std::string read_cell(std::size_t& at) {
        const auto text_up_to_delimiter = [&](std::size_t from) {
            at = std::min(line_.text.find(delimiter_, from), line_.text.size());
            return detail::trim(std::string_view(line_.text).substr(from, at - from));
        };
        const std::size_t start = at;
        const std::string_view plain = text_up_to_delimiter(start);
        if (!plain.starts_with('"')) return std::string(plain);

        std::string quoted;
        const std::size_t end = unquote(line_.text.find('"', start) + 1, quoted);
        if (text_up_to_delimiter(end).empty()) return std::string(detail::trim(quoted));
        if (quoted.find('\n') != npos) refuse(line_.number, "a quote is not closed");
        return std::string(text_up_to_delimiter(start));  // the quotes enclose only a part, so they are text
    }

    /// Appends the text from `at` to the closing quote, taking further lines if need be; returns the place after it.
    std::size_t unquote(std::size_t at, std::string& cell) {
        std::string& text = line_.text;
        for (Line more;; ++at) {
            if (at == text.size()) {
                if (text.size() > row_limit || !next_line(more)) refuse(line_.number, "a quote is not closed");
                text.append("\n").append(more.text);
            }
            if (text[at] == '"') {
                ++at;
                if (at == text.size() || text[at] != '"') return at;
            }
            cell += text[at];
        }
    }

    LineReader lines_;
    std::deque<Line> lines_ahead_;
    std::deque<TableRow> rows_ahead_;
    std::vector<std::string> header_;
    Line line_;
    bool keeps_directives_ = false;
    char delimiter_;  // last, since choosing it reads lines
};

}  // namespace dnavit
