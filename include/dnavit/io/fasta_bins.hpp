// Sorting records into a folder of FASTA files.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include <dnavit/io/file_names.hpp>
#include <dnavit/io/output_folder.hpp>
#include <dnavit/io/sequence_reader.hpp>

namespace dnavit {

/// The folder appears on commit(). Records wait in memory up to a fixed total, so any number of bins needs one open
/// file.
class FastaBins {
public:
    explicit FastaBins(const std::filesystem::path& folder) : name_(folder.string()), folder_(folder) {}

    /// `bin` tells bins apart. Its file is named after `label`, made safe, and numbered if another bin has that name.
    void add(const std::string& bin, const std::string& label, const SequenceRecord& record) {
        auto [entry, is_new] = bins_.try_emplace(bin);
        if (is_new) entry->second.file = names_.next(label) + ".fasta";
        append(entry->second,
               fmt::format(">{}{}{}\n", record.id, record.description.empty() ? "" : " ", record.description));
        for (Index start = 0; start < record.bases.size(); start += line_bases) {
            append(entry->second, record.bases.text({start, std::min(line_bases, record.bases.size() - start)}) + '\n');
        }
    }

    /// Leaves commit() only the renaming.
    void settle() { flush(); }

    void commit() {
        flush();
        folder_.commit();
    }

private:
    static constexpr Index line_bases = 80;
    static constexpr std::size_t most_waiting = std::size_t{8} << 20U;

    struct Bin {
        std::string file;
        std::string waiting;
    };

    void append(Bin& bin, const std::string& text) {
        bin.waiting += text;
        waiting_ += text.size();
        if (waiting_ > most_waiting) flush();
    }

    void flush() {
        for (auto& [key, bin] : bins_) {
            if (bin.waiting.empty()) continue;
            std::ofstream out(folder_ / bin.file, std::ios::app | std::ios::binary);
            out << std::exchange(bin.waiting, {});
            out.close();
            if (!out) throw Error("{}: cannot write {}: {}", name_, bin.file, std::generic_category().message(errno));
        }
        waiting_ = 0;
    }

    std::string name_;
    OutputFolder folder_;
    std::map<std::string, Bin> bins_;
    FileNames names_;
    std::size_t waiting_ = 0;
};

}  // namespace dnavit
