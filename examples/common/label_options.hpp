// The options that tell a command the lineages of its sequences.
#pragma once

#include <string>
#include <vector>

#include <dnavit/io/labelled_sequences.hpp>

#include "common/options.hpp"

namespace cli {

/// [--taxonomy TSV] [--taxdump DIR] [--ranks A,B]
struct LabelOptions {
    dnavit::LabelSource source;

    /// `chooses_ranks` is for commands that make a taxonomy, rather than take a model's.
    void add_to(CLI::App& command, bool chooses_ranks = true) {
        command
            .add_option("-t,--taxonomy", source.table,
                        "A table of record ids, or of file names, and their lineages (default: read the headers)")
            ->type_name("FILE");
        command.add_option("--taxdump", source.taxdump, "NCBI's taxonomy; the table or the headers then hold taxids")
            ->type_name("DIR");
        if (!chooses_ranks) return;
        const auto to_prefix = [](const std::string& given) {
            for (const auto& [prefix, name] : dnavit::standard_ranks) {
                if (name == CLI::detail::to_lower(given)) return std::string(prefix);
            }
            throw CLI::ValidationError(
                fmt::format("'{}' is not domain, phylum, class, order, family, genus or species", given));
        };
        command.add_option("--ranks", source.ranks, "Keep only these (default: all; from --taxdump, domain to genus)")
            ->transform(to_prefix)
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("A,B,...");
    }

    /// `others`, and then the files that labels are read from.
    [[nodiscard]] Paths files(Paths others = {}) const {
        for (Path& file : source.files()) others.push_back(std::move(file));
        return others;
    }

    void warn_of_unlabelled(Index records) const {
        if (records == 0) return;
        warn("left out {} with no lineage in {}", count_of(records, "record"),
             source.table.empty() ? "the header" : source.table.string());
    }

    /// Only the first of several ranks `speaks`.
    [[nodiscard]] dnavit::LabelledSequences read(const Paths& sequences, bool speaks = true) const {
        dnavit::LabelledSequences data = read_labelled_sequences(sequences, source);
        if (speaks) warn_of_unlabelled(data.unlabelled);
        return data;
    }
};

}  // namespace cli
