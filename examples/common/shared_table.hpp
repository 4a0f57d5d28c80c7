// A table with one row for each input record, which the ranks of a job fill together.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <dnavit/io/input_file.hpp>
#include <dnavit/io/model_file.hpp>
#include <dnavit/io/sequence_files.hpp>
#include <dnavit/train/mpi.hpp>

#include "common/record_counter.hpp"

namespace cli {

/// The sizes of files, or nothing if one of them is a stream, which only one rank could read.
inline std::string file_sizes(const Paths& files) {
    std::string sizes;
    for (const Path& file : files) {
        std::error_code error;
        sizes += std::to_string(std::filesystem::file_size(file, error)) + ' ';
        if (error || file == "-") return "";
    }
    return sizes;
}

/// Collective. Throws unless a file holds what rank 0's does; a size would not tell one model from another of its
/// shape.
inline void require_same_as_first_rank(const dnavit::MpiSession& ranks, const Path& path) {
    std::string checksums;
    if (std::filesystem::is_regular_file(path)) {
        dnavit::InputFile file(path);
        std::vector<char> block(std::size_t{1} << 20U);
        while (const std::size_t count = file.read(block)) {
            checksums += fmt::format("{:08x}", dnavit::detail::crc(std::as_bytes(std::span(block).first(count))));
        }
    }
    if (ranks.broadcast(checksums) != checksums) {
        throw dnavit::InputError(path.string(), "this file is missing here, or differs from that of rank 0");
    }
}

/// Every rank reads every record, and keeps one in turn, as cards are dealt. Rank 0 collects the rows in rounds, puts
/// them back in order, and alone writes.
class SharedTable {
public:
    /// If `output` is a .qza, the table is a taxonomy.
    SharedTable(const dnavit::MpiSession& ranks, const Path& output, const Paths& inputs, const Paths& other_inputs,
                RecordCounter& counter)
        : ranks_(&ranks),
          output_(ranks.rank() == 0 ? checked(output, inputs, other_inputs) : "/dev/null", dnavit::taxonomy_artifact),
          files_(inputs),
          counter_(&counter) {
        if (ranks.size() == 1) return;
        for (const Path& file : other_inputs) require_same_as_first_rank(ranks, file);
        const std::string own = file_sizes(inputs);
        const std::string first = ranks.broadcast(own);
        if (first.empty()) {
            if (ranks.rank() == 0) warn("only rank 0 can read a pipe, so it works alone");
        } else if (own != first) {
            throw dnavit::Error("the input files are missing here, or differ from those of rank 0");
        } else {
            sharers_ = ranks.size();
        }
    }

    /// Reads this rank's next record, or returns false. `std::ref(table)` is a RecordSource.
    bool operator()(dnavit::SequenceRecord& record) {
        while (ranks_->rank() < sharers_ && files_(record)) {
            if (records_++ % sharers_ == ranks_->rank()) return true;
        }
        return false;
    }

    [[nodiscard]] const dnavit::SequenceFiles& files() const { return files_; }

    void add_header(std::string_view line) { output_.write(line); }

    /// One whole line for each of this rank's records, in their order.
    void add_row(std::string_view line) {
        if (sharers_ == 1) {
            write(line);
            return;
        }
        rows_ += line;
        if (++own_rows_ % round_rows == 0) collect();
    }

    /// Collective, the first time.
    void settle() {
        while (sharers_ > 1 && rounds_ <= records_ / (round_rows * sharers_)) collect();
        output_.settle();
    }

    void commit() {
        settle();
        output_.commit();
    }

private:
    static constexpr Index round_rows = 1024;  ///< from each rank

    static Path checked(const Path& output, const Paths& inputs, const Paths& other_inputs) {
        check_output(output, inputs, other_inputs);
        return output;
    }

    void write(std::string_view line) {
        output_.write(line);
        counter_->add();
    }

    void collect() {
        const std::vector<std::string> hands = ranks_->gather(rows_);
        rows_.clear();
        ++rounds_;
        std::vector<std::string_view> left(hands.begin(), hands.end());
        for (std::size_t rank = 0; !left.empty() && !left[rank].empty(); rank = (rank + 1) % left.size()) {
            const std::size_t length = left[rank].find('\n') + 1;
            write(left[rank].substr(0, length));
            left[rank].remove_prefix(length);
        }
    }

    const dnavit::MpiSession* ranks_;
    dnavit::ResultFile output_;
    dnavit::SequenceFiles files_;
    RecordCounter* counter_;
    Index sharers_ = 1;
    Index records_ = 0;  ///< read so far, by every sharer alike
    Index own_rows_ = 0;
    Index rounds_ = 0;
    std::string rows_;  ///< of this round
};

}  // namespace cli
