// The options that tell a command where its samples are.
#pragma once

#include <dnavit/io/samples.hpp>

#include "common/options.hpp"

namespace cli {

/// READS... | --manifest TSV | --table COUNTS [--sequences FASTA]
///
///     dnavit::SampleReader samples = options.open();
///     auto out = open_output(output, samples.files(), {model});
struct SampleOptions {
    dnavit::SampleSource source;

    void add_to(CLI::App& command) {
        CLI::Option* reads =
            command
                .add_option("reads", source.reads,
                            "FASTQ or FASTA, one file a sample (_R1 and _R2 pair up), or a demultiplexed .qza")
                ->type_name("FILE");
        add_named_to(command, reads);
    }

    /// Without READS, for a command whose positional argument is something else.
    void add_named_to(CLI::App& command, CLI::Option* reads = nullptr) {
        CLI::Option* manifest =
            command.add_option("--manifest", source.manifest, "A table of each sample's read files, as for QIIME 2")
                ->type_name("FILE");
        CLI::Option* table =
            command.add_option("--table", source.table, "Counts of each ASV or OTU in each sample: text, BIOM or .qza")
                ->type_name("FILE")
                ->excludes(manifest);
        command
            .add_option("--sequences", source.sequences,
                        "FASTA of the table's features, unless it names them by sequence")
            ->type_name("FILE")
            ->needs(table);
        if (reads != nullptr) reads->excludes(manifest)->excludes(table);
    }

    [[nodiscard]] bool given() const {
        return !source.reads.empty() || !source.manifest.empty() || !source.table.empty();
    }

    [[nodiscard]] dnavit::SampleReader open() const {
        if (!given()) throw CLI::RequiredError("A read file, --manifest or --table");
        if (source.table == "-" && source.sequences == "-") throw dnavit::Error("standard input can be read only once");
        return dnavit::SampleReader(source);
    }
};

}  // namespace cli
