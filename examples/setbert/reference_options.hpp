// The options that give a command its reference, and real samples to learn communities from.
#pragma once

#include <optional>
#include <string>

#include <dnavit/io/count_table.hpp>
#include <dnavit/models/setbert/reference.hpp>

#include "common/classification.hpp"
#include "common/label_options.hpp"

namespace setbert {

struct PrimerOption {
    std::string text = "515F/806R";

    void add_to(CLI::App& command) {
        command.add_option("--primers", text, "To cut a full-length reference: two names or sequences, or none")
            ->capture_default_str();
    }

    [[nodiscard]] std::optional<dnavit::PrimerPair> pair() const {
        return text == "none" ? std::nullopt : std::optional(dnavit::parse_primers(text));
    }

    void report(const dnavit::ExtractionCounts& counts, const cli::Compute& compute) const {
        compute.say("Reference: {} sequences cut to {}, {} taken as they are, {} without the region or too short",
                    counts.cut, text, counts.unchanged, counts.dropped);
    }
};

/// REFERENCE... [--taxonomy TSV] [--primers PAIR]
struct ReferenceOptions {
    cli::Paths sequences;
    cli::LabelOptions labels;
    PrimerOption primers;

    void add_to(CLI::App& command) {
        command.add_option("reference", sequences, "FASTA, full-length or trimmed")->required()->type_name("FILE");
        labels.add_to(command);
        primers.add_to(command);
    }

    [[nodiscard]] cli::Paths files() const { return labels.files(sequences); }

    [[nodiscard]] dnavit::AmpliconReference read(const cli::Compute& compute) const {
        dnavit::AmpliconReference reference = make_reference(labels.read(sequences), primers.pair());
        primers.report(reference.counts, compute);
        return reference;
    }
};

}  // namespace setbert
