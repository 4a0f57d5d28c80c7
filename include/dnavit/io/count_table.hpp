// Tables of the reads that each sample has of each feature (an ASV or OTU).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <dnavit/bio/packed_sequence.hpp>
#include <dnavit/bio/sample.hpp>
#include <dnavit/core/error.hpp>
#include <dnavit/io/biom.hpp>
#include <dnavit/io/numbers.hpp>
#include <dnavit/io/read_files.hpp>
#include <dnavit/io/sequence_reader.hpp>
#include <dnavit/io/table_reader.hpp>

namespace dnavit {

/// Holds only the cells above zero. Samples and features keep the table's order, and those without reads stay.
struct CountTable {
    struct Cell {
        std::uint32_t feature;
        std::uint32_t count;

        bool operator==(const Cell&) const = default;
    };

    std::vector<std::string> samples;
    std::vector<std::string> features;
    std::vector<std::string> sequences;    ///< of each feature, in upper-case IUPAC letters
    std::vector<std::vector<Cell>> cells;  ///< of each sample, by ascending feature

    /// Its reads are its features; SampleRead::position leads back to `features`.
    Sample sample(std::size_t index) const {
        SampleBuilder builder(samples.at(index));
        for (const auto [feature, count] : cells[index]) {
            builder.add(features[feature], sequences.at(feature), count, feature);
        }
        return std::move(builder).finish();
    }

    bool operator==(const CountTable&) const = default;
};

/// The ids that a count table's features must be among, which also tells them from its samples.
struct KnownFeatures {
    std::function<bool(const std::string&)> contains;
    std::string complaint;  ///< about any other feature: "is not in asvs.fasta"
};

namespace detail {

inline bool is_sequence(std::string_view name) {
    constexpr std::size_t shortest = 20;
    return name.size() >= shortest && std::ranges::all_of(name, iupac_set);
}

/// Headings of the columns that tools put beside the counts.
inline bool is_annotation(std::string_view heading) {
    static constexpr auto names = std::to_array<std::string_view>(
        {"taxonomy", "taxon", "lineage", "consensuslineage", "confidence", "sequence", "length", "domain", "kingdom",
         "phylum", "class", "order", "family", "genus", "species"});
    return is_among(fold_name(heading), names);
}

/// Why a number is no count of reads, or "".
inline std::string count_fault(double value) {
    if (value < 0) return "is negative";
    if (value != std::floor(value)) return "is not a whole number: give counts of reads, not shares";
    return value > SampleBuilder::count_limit ? fmt::format("is above the limit of {}", SampleBuilder::count_limit)
                                              : "";
}

inline void check_biom_ids(const BiomMatrix& matrix, const std::vector<std::string>& ids, std::string_view kind) {
    std::unordered_set<std::string_view> seen;
    for (const std::string& id : ids) {
        if (id.empty() || id.find_first_of("\t\r\n") != std::string::npos || !is_utf8(id)) {
            throw InputError(matrix.name, fmt::format("{} {}", kind, seen.size() + 1),
                             "the id is empty, holds a tab or a line break, or is not UTF-8 text");
        }
        if (!seen.insert(id).second) throw InputError(matrix.name, fmt::format("the {} '{}' is there twice", kind, id));
    }
}

/// Features are BIOM's observations, unless only its samples are known as features.
inline CountTable counts_of_biom(BiomMatrix matrix, const KnownFeatures& known) {
    if (std::ranges::none_of(matrix.rows, known.contains) && std::ranges::any_of(matrix.columns, known.contains)) {
        std::swap(matrix.rows, matrix.columns);
        for (BiomMatrix::Entry& entry : matrix.entries) std::swap(entry.row, entry.column);
    }
    if (matrix.columns.empty()) throw InputError(matrix.name, "the table has no samples");
    check_biom_ids(matrix, matrix.rows, "feature");
    check_biom_ids(matrix, matrix.columns, "sample");
    if (const auto unknown = std::ranges::find_if_not(matrix.rows, known.contains); unknown != matrix.rows.end())
        throw InputError(matrix.name, fmt::format("the feature '{}' {}", *unknown, known.complaint));

    CountTable table{std::move(matrix.columns), std::move(matrix.rows), {}, {}};
    table.cells.resize(table.samples.size());
    std::ranges::sort(matrix.entries, {}, &BiomMatrix::Entry::row);
    for (const auto& [feature, sample, value] : matrix.entries) {
        std::vector<CountTable::Cell>& cells = table.cells[sample];
        const std::string fault =
            !cells.empty() && cells.back().feature == feature ? "is its second" : count_fault(value);
        if (!fault.empty()) {
            throw InputError(matrix.name, fmt::format("the count {} of '{}' in '{}' {}", value, table.features[feature],
                                                      table.samples[sample], fault));
        }
        cells.push_back({feature, static_cast<std::uint32_t>(value)});
    }
    return table;
}

class CountTableReader {
public:
    CountTableReader(const Input& input, KnownFeatures known) : reader_(input), known_(std::move(known)) {}

    CountTable read() && {
        TableRow row;
        bool has_row = read_header(row);
        choose_orientation(row);
        for (const std::size_t column : columns_) add_name(header_, column, features_are_columns_);
        for (; has_row; has_row = reader_.next(row)) add_row(row);
        if (table_.samples.empty()) throw InputError(reader_.name(), "the table has no samples");
        drop_totals();
        return std::move(table_);
    }

private:
    static Index filled(const TableRow& row) { return std::ssize(row.cells) - std::ranges::count(row.cells, ""); }

    /// A spreadsheet's sums over the samples are no sample.
    void drop_totals() {
        const auto is_total = [](const std::string& name) {
            return is_among(fold_name(name), std::to_array<std::string_view>({"total", "totals", "sum", "grandtotal"}));
        };
        const auto total = std::ranges::find_if(table_.samples, is_total) - table_.samples.begin();
        if (total == std::ssize(table_.samples) || table_.samples.size() == 1) return;
        std::vector<Index> excess(table_.features.size());
        for (Index sample = 0; sample < std::ssize(table_.samples); ++sample) {
            for (const auto [feature, count] : table_.cells[sample])
                excess[feature] += (sample == total ? -1 : 1) * Index{count};
        }
        if (std::ranges::count(excess, 0) != std::ssize(excess)) return;
        table_.samples.erase(table_.samples.begin() + total);
        table_.cells.erase(table_.cells.begin() + total);
    }

    /// Reads the header, and the row below it if there is one. Where the column of names has no usual heading, the
    /// header is the first row that is as full as the next, but for that heading.
    bool read_header(TableRow& below) {
        std::optional<TableRow> header = reader_.read_header([this](const TableRow& row) {
            name_column_ = static_cast<std::size_t>(std::ranges::find_if(row.cells, is_id_heading) - row.cells.begin());
            return name_column_ < row.cells.size();
        });
        if (header) {
            header_ = std::move(*header);
            return reader_.next(below);
        }
        name_column_ = 0;
        if (!reader_.next(header_)) throw InputError(reader_.name(), "the table is empty");
        if (header_[0].starts_with('{')) reader_.refuse(header_.line, "BIOM is read from a file, not from a pipe");
        bool has_row = reader_.next(below);
        const auto is_title = [&] {
            const Index lacking = filled(below) - filled(header_);
            return lacking > 1 || (filled(header_) == 1 && !parse_decimal(below[1]));
        };
        for (; has_row && is_title(); has_row = reader_.next(below)) header_ = below;
        if (has_row && below.width() == header_.cells.size() + 1) {
            header_.cells.insert(header_.cells.begin(), "");  // R gives the column of row names no heading
        } else if (known_.contains(header_.cells[0])) {
            reader_.refuse(header_.line, "the table has no header: start it with '#OTU ID' and the sample ids");
        }
        return has_row;
    }

    void choose_orientation(const TableRow& first_row) {
        std::size_t known = 0;
        for (std::size_t column = 0; column < header_.width(); ++column) {
            if (column == name_column_ || is_annotation(header_[column])) continue;
            columns_.push_back(column);
            known += known_.contains(header_.cells[column]) ? 1 : 0;
        }
        if (columns_.empty()) reader_.refuse(header_.line, "the header names no column of counts");
        const std::string corner = fold_name(header_[name_column_]);
        const bool rows_are_features = corner.starts_with("otu") || corner.starts_with("feature");
        features_are_columns_ = corner.starts_with("sample") && known == columns_.size();
        features_are_columns_ |=
            known > 0 && !rows_are_features && !known_.contains(std::string(first_row[name_column_]));
    }

    void add_name(const TableRow& row, std::size_t column, bool is_feature) {
        const std::string name(reader_.id(row, column));
        const std::string_view kind = is_feature ? "feature" : "sample";
        const auto [first, is_new] = (is_feature ? feature_lines_ : sample_lines_).try_emplace(name, row.line);
        if (!is_new) {
            reader_.refuse(row.line,
                           first->second == row.line
                               ? fmt::format("the {} '{}' heads two columns", kind, name)
                               : fmt::format("the {} '{}' was first seen on line {}", kind, name, first->second));
        }
        if (is_feature && !known_.contains(name)) {
            reader_.refuse(row.line, fmt::format("the feature '{}' {}", name, known_.complaint));
        }
        (is_feature ? table_.features : table_.samples).push_back(name);
        table_.cells.resize(table_.samples.size());
    }

    void add_row(const TableRow& row) {
        if (row.cells == header_.cells) return;
        // A lineage in the last column of a table with semicolons spills over.
        if (reader_.delimiter() != ';' || columns_.back() + 1 == header_.width())
            reader_.check_width(row, header_.width());
        add_name(row, name_column_, !features_are_columns_);
        if (row.cells.size() <= columns_.back()) {
            reader_.refuse(row.line, fmt::format("the row ends before the count of '{}'", header_[row.cells.size()]));
        }
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            const std::string_view cell = row.cells[columns_[i]];
            if (cell == "0" || cell == "0.0" || cell.empty()) continue;
            const std::uint32_t count = parse_count(row, columns_[i]);
            const auto feature = static_cast<std::uint32_t>(features_are_columns_ ? i : table_.features.size() - 1);
            if (count > 0) (features_are_columns_ ? table_.cells.back() : table_.cells[i]).push_back({feature, count});
        }
    }

    std::uint32_t parse_count(const TableRow& row, std::size_t column) const {
        const std::optional<double> count = parse_decimal(row[column]);
        const auto refuse = [&](std::string_view cause) {
            reader_.refuse(row.line, fmt::format("the count '{}' of '{}' {}", row[column], header_[column], cause));
        };
        if (has_grouped_digits(row[column]) && !row[column].starts_with('0'))
            refuse("is ambiguous: save counts without separators or decimals");
        if (!count) refuse("is not a number");
        const std::string fault = count_fault(count.value_or(0));
        if (!fault.empty()) refuse(fault);
        return static_cast<std::uint32_t>(count.value_or(0));
    }

    TableReader reader_;
    KnownFeatures known_;
    TableRow header_;
    std::size_t name_column_ = 0;
    std::vector<std::size_t> columns_;  // those that hold counts
    bool features_are_columns_ = false;
    std::unordered_map<std::string, Index> feature_lines_;
    std::unordered_map<std::string, Index> sample_lines_;
    CountTable table_;
};

/// A feature's id without any ";size=N", which tools keep in one of a table and its FASTA but not always in both.
inline std::string bare_feature_id(std::string_view id) { return std::string(id.substr(0, id.find(";size="))); }

struct FeatureSequence {
    std::string letters;
    Index line = 0;
};

inline std::unordered_map<std::string, FeatureSequence> read_feature_sequences(const std::filesystem::path& path) {
    std::unordered_map<std::string, FeatureSequence> sequences;
    SequenceReader reader(path);
    for (SequenceRecord record; reader.next(record);) {
        const auto [first, is_new] =
            sequences.try_emplace(bare_feature_id(record.id), FeatureSequence{record.bases.text(), record.line});
        if (is_new) continue;
        refuse_record(reader, record,
                      fmt::format("the id '{}' was first seen on line {}", first->first, first->second.line));
    }
    return sequences;
}

}  // namespace detail

/// Reads BIOM, or text with features in its rows or in its columns, and leaves `sequences` empty; see docs/formats.md.
inline CountTable read_counts(const std::filesystem::path& path, KnownFeatures known) {
    const Input input = find_input(path, Content::counts);
    if (std::optional<BiomMatrix> matrix = read_biom(input)) return detail::counts_of_biom(std::move(*matrix), known);
    return detail::CountTableReader(input, std::move(known)).read();
}

/// Reads a table and the sequences of its features. `sequences` may be left out if the features are named by their
/// sequences, as DADA2 names them.
inline CountTable read_count_table(const std::filesystem::path& path, const std::filesystem::path& sequences = {}) {
    std::unordered_map<std::string, detail::FeatureSequence> named;
    if (!sequences.empty()) named = detail::read_feature_sequences(sequences);
    const auto is_known = [&named](const std::string& feature) {
        return named.contains(detail::bare_feature_id(feature)) || detail::is_sequence(feature);
    };
    CountTable table =
        read_counts(path, {is_known, sequences.empty() ? "is not itself a sequence, and no file of sequences was given"
                                                       : "is not in " + sequences.string()});
    for (const std::string& feature : table.features) {
        const auto found = named.find(detail::bare_feature_id(feature));
        table.sequences.push_back(found != named.end() ? found->second.letters : PackedSequence(feature).text());
    }
    return table;
}

}  // namespace dnavit
