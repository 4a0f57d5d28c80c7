// Samples from read files, a manifest or a count table, one at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include <dnavit/bio/sample.hpp>
#include <dnavit/core/error.hpp>
#include <dnavit/io/count_table.hpp>
#include <dnavit/io/manifest.hpp>
#include <dnavit/io/read_files.hpp>

namespace dnavit {

/// Where samples come from: exactly one of `reads`, `manifest` and `table`.
struct SampleSource {
    std::vector<std::filesystem::path> reads{};  ///< a sample each, or R1 and R2, or demultiplexed artifacts
    std::filesystem::path manifest{};
    std::filesystem::path table{};
    std::filesystem::path sequences{};  ///< of the table's features, unless those are named by their sequences
};

/// Knows every sample's id from the start, and reads a sample's files only when asked for it. A table is held whole.
///
///     SampleReader samples({.manifest = "manifest.tsv"});
///     for (Sample sample; samples.next(sample);) ...
class SampleReader {
public:
    explicit SampleReader(const SampleSource& source) : files_(source.reads) {
        const int given =
            (source.reads.empty() ? 0 : 1) + (source.manifest.empty() ? 0 : 1) + (source.table.empty() ? 0 : 1);
        if (given != 1) throw Error("samples come from exactly one of read files, a manifest and a count table");
        if (source.table.empty() && !source.sequences.empty()) throw Error("sequences of features need a count table");
        for (const auto& path : {source.manifest, source.table, source.sequences}) {
            if (!path.empty()) files_.push_back(path);
        }
        if (!source.table.empty()) {
            ids_ = table_.emplace(read_count_table(source.table, source.sequences)).samples;
            return;
        }
        read_files_ = source.manifest.empty() ? find_samples(source.reads) : read_manifest(source.manifest);
        for (const ReadFiles& sample : read_files_) {
            ids_.push_back(sample.sample);
            if (source.manifest.empty() || sample.archive) continue;
            files_.push_back(sample.forward);
            if (!sample.reverse.empty()) files_.push_back(sample.reverse);
        }
    }

    /// Distinct, in input order.
    const std::vector<std::string>& ids() const { return ids_; }

    /// Every file that is read, with those that a manifest names.
    const std::vector<std::filesystem::path>& files() const { return files_; }

    /// Null unless the samples come from a table.
    const CountTable* table() const { return table_ ? &*table_ : nullptr; }

    /// Sample `index` of ids(), which may have no reads. Several threads may call this at once.
    Sample read(std::size_t index) const { return table_ ? table_->sample(index) : read_sample(read_files_.at(index)); }

    /// Reads the next sample, or returns false after the last. What `sample` held is released first.
    bool next(Sample& sample) {
        sample = Sample();
        if (taken_ == ids_.size()) return false;
        sample = read(taken_++);
        return true;
    }

private:
    /// The samples of plain files, then those of each demultiplexed artifact.
    static std::vector<ReadFiles> find_samples(std::vector<std::filesystem::path> paths) {
        const auto artifacts = std::ranges::stable_partition(paths, [](const std::filesystem::path& path) {
            const std::optional<Artifact> artifact = Artifact::open(path);
            return !artifact || !artifact->holds(Content::reads);
        });
        std::vector<ReadFiles> samples = group_read_files({paths.begin(), artifacts.begin()});
        std::unordered_set<std::string> ids;
        for (const ReadFiles& files : samples) ids.insert(files.sample);
        for (const std::filesystem::path& path : artifacts) {
            for (ReadFiles& files : read_manifest(path)) {
                if (!ids.insert(files.sample).second)
                    throw InputError(path.string(), fmt::format("another input has the sample '{}' too", files.sample));
                samples.push_back(std::move(files));
            }
        }
        return samples;
    }

    std::vector<std::filesystem::path> files_;
    std::vector<std::string> ids_;
    std::vector<ReadFiles> read_files_;
    std::optional<CountTable> table_;
    std::size_t taken_ = 0;
};

}  // namespace dnavit
