// The read files of a sample: telling them from their names, and reading them.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <dnavit/bio/read_pairs.hpp>
#include <dnavit/bio/sample.hpp>
#include <dnavit/core/error.hpp>
#include <dnavit/io/sequence_files.hpp>
#include <dnavit/io/table_reader.hpp>

namespace dnavit {

struct ReadFiles {
    std::string sample;
    std::filesystem::path forward;
    std::filesystem::path reverse;                     ///< empty for single reads
    std::shared_ptr<const Archive> archive = nullptr;  ///< if the two are members of one

    bool operator==(const ReadFiles&) const = default;
};

namespace detail {

/// Whether `word` is `prefix` and then one or more digits.
inline bool is_numbered(std::string_view word, std::string_view prefix) {
    return word.starts_with(prefix) && word.size() > prefix.size() &&
           word.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
}

struct ReadFileName {
    std::string sample;
    std::string pair;  ///< the name without its mate's number, which mates share
    int mate = 0;      ///< 1 or 2; 0 if the name does not say
};

/// Where the digit of the last word "R1" or "R2" is, or of a run accession's "_1" or "_2". Other names that end so are
/// as likely to be two samples.
inline std::size_t find_mate_digit(std::string_view stem) {
    const auto is_break = [stem](std::size_t at) {
        return at == stem.size() || std::string_view("_.-").find(stem[at]) != std::string_view::npos;
    };
    for (std::size_t at = stem.size(); at-- > 3;) {
        if ((stem[at] != '1' && stem[at] != '2') || !is_break(at + 1)) continue;
        if (stem[at - 1] == 'R' && is_break(at - 2)) return at;
        if (is_break(at - 1) && is_numbered(stem.substr(1, at - 2), "RR")) return at;
    }
    return std::string_view::npos;
}

inline ReadFileName parse_read_file_name(const std::filesystem::path& path) {
    if (path == "-") return {"stdin", "", 0};
    const std::string stem = sequence_file_stem(path);
    if (std::ranges::any_of(stem, [](unsigned char c) { return c < ' '; })) {
        throw InputError(path.string(), "a sample cannot be named after a file whose name has a control character");
    }
    const std::size_t digit = find_mate_digit(stem);
    if (digit == std::string::npos) return {stem, "", 0};

    std::string sample = stem.substr(0, digit - (stem[digit - 1] == 'R' ? 2 : 1));
    const auto drop_last_word = [&sample](auto is_dropped) {
        const std::size_t at = sample.rfind('_');
        if (at == std::string::npos || at == 0 || !is_dropped(std::string_view(sample).substr(at + 1))) return false;
        sample.resize(at);
        return true;
    };
    if (stem.substr(digit + 1).starts_with("_001")) {  // Casava: sample_barcode_L001_R1_001, or sample_S1_R1_001
        const bool has_lane = drop_last_word([](std::string_view w) { return w.size() == 4 && is_numbered(w, "L"); });
        drop_last_word([has_lane](std::string_view word) { return has_lane || is_numbered(word, "S"); });
    }
    return {sample, std::string(stem).erase(digit, 1), stem[digit] - '0'};
}

/// An id without the annotation ";size=N" of dereplicated files, and that N, or 1 if there is none.
inline std::pair<std::string_view, Index> split_size(std::string_view id) {
    constexpr std::string_view key = ";size=";
    const std::size_t at = id.find(key);
    if (at == std::string_view::npos) return {id, 1};
    std::string_view digits = id.substr(at + key.size());
    digits = digits.substr(0, digits.find(';'));
    Index size = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), size);
    if (!is_numbered(digits, "") || size < 1 || size > SampleBuilder::count_limit) {
        throw Error("the size '{}' is not a whole number from 1 to {}", digits, SampleBuilder::count_limit);
    }
    return {id.substr(0, at), size};
}

[[noreturn]] inline void refuse_record(const SequenceReader& file, const SequenceRecord& record,
                                       std::string_view cause) {
    throw InputError(file.name(), fmt::format("record {}, line {}", record.number, record.line), cause);
}

inline std::pair<std::string_view, Index> split_size(const SequenceReader& file, const SequenceRecord& record) {
    try {
        return split_size(record.id);
    } catch (const Error& error) {
        refuse_record(file, record, error.what());
    }
}

/// Mates have one id, or ids that differ in a last "/1" and "/2" or the like.
inline bool are_mates(std::string_view forward, std::string_view reverse) {
    if (forward == reverse) return true;
    const std::size_t mark = forward.find_last_of("/._");
    return mark != std::string_view::npos && reverse.starts_with(forward.substr(0, mark + 1)) &&
           forward.size() == mark + 2 && reverse.size() == mark + 2 && forward.back() != reverse.back();
}

inline SequenceReader open_reads(const std::filesystem::path& path, const ReadFiles& files) {
    return files.archive ? SequenceReader(Input{path, files.archive}) : SequenceReader(path);
}

}  // namespace detail

/// One sample for each file, or for each two whose names differ only in R1 and R2, in the order of the files.
/// Throws if two samples would have one id.
inline std::vector<ReadFiles> group_read_files(std::span<const std::filesystem::path> paths) {
    std::vector<ReadFiles> samples;
    std::unordered_map<std::string, std::pair<std::size_t, detail::ReadFileName>> first_of;
    for (const std::filesystem::path& path : paths) {
        const detail::ReadFileName name = detail::parse_read_file_name(path);
        const auto [entry, is_new] = first_of.try_emplace(name.sample, samples.size(), name);
        if (is_new) {
            samples.push_back({name.sample, path, {}});
            continue;
        }
        const auto& [index, first] = entry->second;
        ReadFiles& files = samples[index];
        if (name.pair != first.pair || name.mate == first.mate || !files.reverse.empty()) {
            throw InputError(path.string(),
                             fmt::format("its name gives the sample id '{}', as does {}: join the files if they are "
                                         "one sample, or name the samples in a manifest",
                                         name.sample, files.forward.string()));
        }
        files.reverse = path;
        if (name.mate == 1) std::swap(files.forward, files.reverse);
    }
    return samples;
}

/// Reads a sample. Each pair is merged, or stands as its forward read if its mates do not overlap. Throws unless the
/// two files hold the same reads in the same order.
inline Sample read_sample(const ReadFiles& files) {
    SampleBuilder builder(files.sample);
    SequenceReader forward = detail::open_reads(files.forward, files);
    SequenceRecord read;
    if (files.reverse.empty()) {
        while (forward.next(read)) builder.add(read.id, read.bases.text(), detail::split_size(forward, read).second);
        return std::move(builder).finish();
    }

    SequenceReader reverse = detail::open_reads(files.reverse, files);
    SequenceRecord mate;
    const auto without_mate = [](const SequenceReader& other) {
        return fmt::format("this read has no mate: {} ends before it", other.name());
    };
    for (std::string quality, mate_quality; forward.next(read, &quality);) {
        if (!reverse.next(mate, &mate_quality)) detail::refuse_record(forward, read, without_mate(reverse));
        if (!detail::are_mates(read.id, mate.id)) {
            detail::refuse_record(reverse, mate,
                                  fmt::format("'{}' is not the mate of '{}' in {}: paired files must list the same "
                                              "reads in order; if they are two samples, name them in a manifest",
                                              mate.id, read.id, forward.name()));
        }
        const std::string letters = read.bases.text();
        builder.add(read.id, merge_mates({letters, quality}, {mate.bases.text(), mate_quality}).value_or(letters),
                    detail::split_size(forward, read).second);
    }
    if (reverse.next(mate)) detail::refuse_record(reverse, mate, without_mate(forward));
    return std::move(builder).finish();
}

}  // namespace dnavit
