// Tables that name the read files of each sample, as QIIME 2 imports them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <dnavit/core/error.hpp>
#include <dnavit/io/read_files.hpp>
#include <dnavit/io/table_reader.hpp>

namespace dnavit {
namespace detail {

/// Replaces $NAME and ${NAME}, and leaves those that are not set, as QIIME 2 does. $PWD is the working folder, even
/// where no shell has kept the variable up to date.
inline std::string expand_variables(std::string_view text) {
    constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    const std::string working_folder = std::filesystem::current_path().string();
    std::string expanded;
    for (std::size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
        const std::size_t braces = text.substr(at).starts_with("${") ? 1 : 0;
        const std::size_t start = at + 1 + braces;
        const std::size_t end = std::min(text.find_first_not_of(name_letters, start), text.size());
        const std::string name(text.substr(start, end - start));
        // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never changes the environment
        const char* value = name == "PWD" ? working_folder.c_str() : std::getenv(name.c_str());
        if (braces == 1 && !text.substr(end).starts_with('}')) value = nullptr;
        expanded.append(text.substr(0, value == nullptr ? end : at)).append(value == nullptr ? "" : value);
        text.remove_prefix(value == nullptr ? end : end + braces);
    }
    return expanded.append(text);
}

struct ManifestColumns {
    static constexpr std::size_t none = std::string_view::npos;

    explicit ManifestColumns(const TableRow& header) {
        const auto column_of = [&header](std::initializer_list<std::string_view> names) {
            for (std::size_t column = 0; column < header.cells.size(); ++column) {
                if (is_among(fold_name(header[column]), names)) return column;
            }
            return none;
        };
        sample = column_of({"sampleid", "id", "samplename", "sample"});
        forward = column_of(
            {"absolutefilepath", "forwardabsolutefilepath", "filepath", "filename", "fastq1", "forwardreads"});
        reverse = column_of({"reverseabsolutefilepath", "fastq2", "reversereads"});
        direction = column_of({"direction"});
    }

    static bool is_header(const TableRow& row) {
        const ManifestColumns columns(row);
        return columns.sample != none && columns.forward != none;
    }

    std::size_t sample = none;
    std::size_t forward = none;
    std::size_t reverse = none;
    std::size_t direction = none;
};

/// Gathers the files of a manifest, and refuses one that is missing or named twice.
class ManifestFiles {
public:
    ManifestFiles(const TableReader& reader, const Input& manifest)
        : reader_(&reader), folder_(manifest.path.parent_path()), archive_(manifest.archive) {}

    void add(Index line, const std::string& sample, std::string_view cell, bool is_reverse) {
        if (cell.empty()) reader_->refuse(line, fmt::format("the sample '{}' has no file", sample));
        const auto [first, is_new] = samples_seen_.try_emplace(sample, samples_.size(), line);
        if (is_new) samples_.push_back({sample, {}, {}, archive_});
        ReadFiles& files = samples_[first->second.first];
        std::filesystem::path& path = is_reverse ? files.reverse : files.forward;
        if (!path.empty()) {
            reader_->refuse(line,
                            fmt::format("the sample '{}' was first seen on line {}", sample, first->second.second));
        }
        path = folder_ / (archive_ ? std::string(cell) : expand_variables(cell));
        if (!(archive_ ? archive_->contains(path.string()) : exists(path)))
            reader_->refuse(line, fmt::format("there is no file {}", path.string()));
        const auto [named, is_new_file] = files_seen_.try_emplace(archive_ ? path : weakly_canonical(path), line);
        if (!is_new_file) {
            reader_->refuse(line, fmt::format("{} was first named on line {}", path.string(), named->second));
        }
    }

    /// A sample with reverse reads alone takes them as single reads.
    std::vector<ReadFiles> finish() && {
        if (samples_.empty()) throw InputError(reader_->name(), "the manifest names no samples");
        for (ReadFiles& files : samples_) {
            if (files.forward.empty()) std::swap(files.forward, files.reverse);
        }
        return std::move(samples_);
    }

private:
    const TableReader* reader_;
    std::filesystem::path folder_;
    std::shared_ptr<const Archive> archive_;
    std::vector<ReadFiles> samples_;
    std::map<std::string, std::pair<std::size_t, Index>> samples_seen_;  // index and first line
    std::map<std::filesystem::path, Index> files_seen_;
};

}  // namespace detail

/// Reads a manifest with a row for each sample, or a row for each file and a column `direction`; see docs/formats.md.
/// Relative paths start at the manifest's folder. A demultiplexed artifact stands for the manifest in it.
inline std::vector<ReadFiles> read_manifest(const std::filesystem::path& path) {
    const Input input = find_input(path, Content::reads);
    TableReader reader(input);
    const std::optional<TableRow> header = reader.read_header(detail::ManifestColumns::is_header);
    if (!header) {
        throw InputError(reader.name(),
                         "a manifest needs a header with 'sample-id' and either 'absolute-filepath', or "
                         "'forward-absolute-filepath' and 'reverse-absolute-filepath'");
    }
    const detail::ManifestColumns columns(*header);
    detail::ManifestFiles files(reader, input);
    for (TableRow row; reader.next(row);) {
        reader.check_width(row, header->width());
        const bool is_directed = columns.direction != detail::ManifestColumns::none;
        const std::string direction = is_directed ? detail::fold_name(row[columns.direction]) : "forward";
        if (direction != "forward" && direction != "reverse") {
            reader.refuse(row.line,
                          fmt::format("the direction '{}' is not 'forward' or 'reverse'", row[columns.direction]));
        }
        const std::string sample(reader.id(row, columns.sample));
        files.add(row.line, sample, row[columns.forward], direction == "reverse");
        if (!row[columns.reverse].empty()) files.add(row.line, sample, row[columns.reverse], true);
    }
    return std::move(files).finish();
}

}  // namespace dnavit
