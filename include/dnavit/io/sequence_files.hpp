// The records of several sequence files as one stream.
#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <dnavit/io/sequence_reader.hpp>
#include <dnavit/io/table_reader.hpp>

namespace dnavit {

/// "genomes/E_coli.fna.gz" gives "E_coli".
inline std::string sequence_file_stem(const std::filesystem::path& path) {
    static constexpr auto suffixes =
        std::to_array<std::string_view>({"gz", "bgz", "fasta", "fa", "fna", "fas", "fsa", "ffn", "fastq", "fq", "qza"});
    std::filesystem::path name = path.filename();
    while (detail::is_among(detail::fold_name(name.extension().string()), suffixes)) name = name.stem();
    return name.string();
}

/// Opens each file when its turn comes. `std::ref(files)` is a RecordSource.
class SequenceFiles {
public:
    explicit SequenceFiles(std::vector<std::filesystem::path> paths) : paths_(std::move(paths)) {}

    /// Reads the next record, or returns false after the last file.
    bool operator()(SequenceRecord& record) {
        while (!reader_ || !reader_->next(record)) {
            if (waiting_.empty()) {
                if (opened_ == paths_.size()) return false;
                waiting_ = find_inputs(paths_[opened_++], Content::sequences);
                std::ranges::reverse(waiting_);
            }
            reader_.emplace(waiting_.back());
            waiting_.pop_back();
        }
        return true;
    }

    /// The file of the latest record, as messages call it.
    [[nodiscard]] const std::string& name() const { return reader_.value().name(); }

    /// Its position among the paths.
    [[nodiscard]] Index position() const { return static_cast<Index>(opened_) - 1; }

private:
    std::vector<std::filesystem::path> paths_;
    std::size_t opened_ = 0;
    std::vector<Input> waiting_;  // the further files of an artifact, the next one last
    std::optional<SequenceReader> reader_;
};

}  // namespace dnavit
