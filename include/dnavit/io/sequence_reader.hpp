// Streaming FASTA and FASTQ, plain or gzip.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include <dnavit/bio/packed_sequence.hpp>
#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>
#include <dnavit/io/artifact.hpp>
#include <dnavit/io/line_reader.hpp>

namespace dnavit {

struct SequenceRecord {
    std::string id;           ///< the header's first word
    std::string description;  ///< the rest of the header
    PackedSequence bases;
    Index number = 0;  ///< the record's position in its file, from 1
    Index line = 0;    ///< the header's line, from 1
};

/// The first character of the file decides between FASTA and FASTQ; an empty file has no records. Beyond the record
/// in hand, memory is constant. A fault throws an InputError with the file, record, line and cause.
class SequenceReader {
public:
    /// The longest header line, in bytes.
    static constexpr std::size_t header_limit = std::size_t{1} << 20U;

    /// "-" is standard input. A QIIME 2 artifact stands for the one file of sequences in it.
    explicit SequenceReader(const std::filesystem::path& path) : lines_(find_input(path, Content::sequences)) {}
    explicit SequenceReader(const Input& input) : lines_(input) {}

    /// The file as messages call it.
    const std::string& name() const { return lines_.name(); }

    /// Reads the next record, or returns false at the end. The bases that `record` held are released first.
    /// `quality`, if given, receives a FASTQ record's scores as they are written; FASTA leaves it empty.
    bool next(SequenceRecord& record, std::string* quality = nullptr) {
        record.bases = PackedSequence();
        if (quality != nullptr) quality->clear();
        try {
            if (lines_.peek_past_blanks() == LineReader::end_of_file) return false;
            read_header(record);
            if (is_fastq_) {
                read_fastq_body(record, quality);
            } else {
                read_bases_until('>', record, [](std::string_view) {});
            }
        } catch (const ReadError& error) {
            refuse(lines_.line(), error.cause);
        }
        return true;
    }

private:
    /// Where a line's letters begin among those that wait to be packed.
    struct LineStart {
        std::size_t offset;
        Index line;
    };

    static Index count_visible(std::string_view piece) {
        std::uint32_t count = 0;
        for (const char c : piece) count += static_cast<unsigned char>(c) > ' ' ? 1 : 0;
        return count;
    }

    void read_header(SequenceRecord& record) {
        const auto marker = static_cast<char>(lines_.peek_past_blanks());
        record.number = ++records_;
        record.line = lines_.line();
        if (records_ == 1) {
            if (marker != '>' && marker != '@') {
                refuse(record.line,
                       fmt::format("not FASTA or FASTQ: a header must come first, starting with '>' or '@', not {}",
                                   detail::describe_character(marker)));
            }
            is_fastq_ = marker == '@';
        } else if (is_fastq_ && marker != '@') {
            refuse(record.line,
                   fmt::format("expected '@' to start a FASTQ record, not {}", detail::describe_character(marker)));
        }
        lines_.read_line(header_, header_limit);
        const std::string_view header = detail::trim(std::string_view(header_).substr(1));
        if (header.empty()) refuse(record.line, "the header has an empty id");
        record.id.assign(header.begin(), std::ranges::find_if(header, [](unsigned char c) { return c <= ' '; }));
        record.description = detail::trim(header.substr(record.id.size()));
    }

    /// Packs lines until one starts with `marker`, shows their text to `observe`, and returns how many there were.
    /// Letters are gathered first: packing is fastest in long stretches, and a short record then allocates once.
    Index read_bases_until(char marker, SequenceRecord& record, auto observe) {
        Index count = 0;
        for (int first = 0; (first = lines_.peek_past_blanks()) != marker && first != LineReader::end_of_file;
             ++count) {
            lines_.stream_line([&](std::string_view piece) {
                line_starts_.push_back({letters_.size(), lines_.line()});
                letters_ += piece;
                observe(piece);
                if (letters_.size() >= LineReader::buffer_size) pack_letters(record);
            });
        }
        pack_letters(record);
        record.bases.shrink_to_fit();
        return count;
    }

    void pack_letters(SequenceRecord& record) {
        const std::size_t taken = record.bases.append_while_valid(letters_);
        if (taken < letters_.size()) {
            const Index line = std::prev(std::ranges::upper_bound(line_starts_, taken, {}, &LineStart::offset))->line;
            refuse(line, fmt::format("{} is not a nucleotide{}", detail::describe_character(letters_[taken]),
                                     is_fastq_ && line > record.line + 1 ? "; is the '+' line missing?" : ""));
        }
        letters_.clear();
        line_starts_.clear();
    }

    void read_fastq_body(SequenceRecord& record, std::string* quality) {
        Index letters = 0;
        const bool wrapped =
            read_bases_until('+', record, [&](std::string_view piece) { letters += count_visible(piece); }) > 1;
        if (lines_.peek_past_blanks() != '+')
            refuse(record.line, "the file ends early, before the record's '+' line and quality");
        lines_.stream_line([](std::string_view) {});

        // A quality line may start with '@', so only their length tells where wrapped scores end.
        Index scores = 0;
        while (scores < letters) {
            const int first = lines_.peek_past_blanks();
            if (first == LineReader::end_of_file || (first == '@' && scores > 0 && !wrapped)) break;
            lines_.stream_line([&](std::string_view piece) {
                scores += count_visible(piece);
                if (quality != nullptr) *quality += piece;
            });
        }
        if (quality != nullptr && std::ssize(*quality) > scores) {
            std::erase_if(*quality, [](unsigned char c) { return c <= ' '; });
        }
        if (scores != letters) {
            refuse(record.line, fmt::format("the quality is {} than the sequence: their lengths are {} and {}",
                                            scores < letters ? "shorter" : "longer", scores, letters));
        }
    }

    [[noreturn]] void refuse(Index line, std::string_view cause) const {
        throw InputError(name(), fmt::format("record {}, line {}", std::max<Index>(records_, 1), line), cause);
    }

    LineReader lines_;
    std::string header_;
    std::string letters_;
    std::vector<LineStart> line_starts_;
    Index records_ = 0;
    bool is_fastq_ = false;
};

/// A file's records as a range for one pass. Each step overwrites the record, which the caller may move from.
class SequenceRange {
public:
    class Iterator {
    public:
        using value_type = SequenceRecord;       // NOLINT(readability-identifier-naming)
        using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

        explicit Iterator(SequenceRange& range) : range_(&range) {}

        SequenceRecord& operator*() const { return range_->record_; }
        Iterator& operator++() {
            if (!range_->reader_.next(range_->record_)) range_ = nullptr;
            return *this;
        }
        void operator++(int) { ++*this; }
        bool operator==(std::default_sentinel_t /*end*/) const { return range_ == nullptr; }

    private:
        SequenceRange* range_;
    };

    explicit SequenceRange(const std::filesystem::path& path) : reader_(path) {}

    Iterator begin() { return ++Iterator(*this); }
    static std::default_sentinel_t end() { return {}; }

private:
    SequenceReader reader_;
    SequenceRecord record_;
};

/// `for (const auto& record : read_sequences("contigs.fna.gz"))`
inline SequenceRange read_sequences(const std::filesystem::path& path) { return SequenceRange(path); }

}  // namespace dnavit
