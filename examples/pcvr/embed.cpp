// pcvr embed: one row of numbers for each record.
#include <fmt/compile.h>

#include <dnavit/io/npy.hpp>

#include "pcvr/commands.hpp"
#include "pcvr/embedding_page.hpp"

namespace pcvr {
namespace {

/// feature_0, feature_1, ...; or, for logits, the lineage of each output that has one.
std::vector<std::string> column_names(const dnavit::PcvrSpec& spec, dnavit::PcvrLayer layer) {
    std::vector<std::string> names;
    if (layer == dnavit::PcvrLayer::feature) {
        for (cli::Index i = 0; i < spec.config.encoder.block.width; ++i) names.push_back(fmt::format("feature_{}", i));
        return names;
    }
    const auto& [taxonomy, layout, calibration] = spec.classes;
    for (cli::Index rank = 0; rank < std::ssize(layout.sizes); ++rank) {
        const auto first = std::ssize(names);
        for (cli::Index i = 0; i < layout.sizes[rank]; ++i) names.push_back(fmt::format("rank{}_{}", rank + 1, i));
        for (cli::Index id = 0; rank < taxonomy.ranks() && id < taxonomy.size(rank); ++id) {
            if (!taxonomy.name(rank, id).empty()) names[first + layout.outputs[rank][id]] = taxonomy.format(rank, id);
        }
    }
    return names;
}

struct Embed {
    Inference inference;
    dnavit::PcvrLayer layer = dnavit::PcvrLayer::feature;
    EmbeddingPage page;

    void add_options(CLI::App& command) {
        inference.add_to(command);
        cli::add_choice(command, "--layer", layer,
                        {{"feature", dnavit::PcvrLayer::feature}, {"logits", dnavit::PcvrLayer::logits}},
                        "The encoder's output, or the logits of all ranks");
        page.add_to(command);
    }

    void run(const dnavit::MpiSession& ranks) {
        page.open(inference, ranks);
        cli::RecordCounter records(inference.compute);
        cli::Index unusable =
            inference.output.extension() == ".npy" ? write_matrix(ranks, records) : write_table(ranks, records);
        page.write(inference, ranks);
        ranks.sum({&unusable, 1});
        if (ranks.rank() > 0) return;
        if (unusable > 0) cli::warn("the rows of {} records are NaN: they have too few unambiguous bases", unusable);
        records.finish(describe(inference.compute, ranks.size()));
    }

    /// Gives `write` a row for every record, and returns how many of them are NaN.
    cli::Index embed(const Model& model, const dnavit::RecordSource& source, const dnavit::SequenceFiles& files,
                     const std::function<void(const std::string& id, std::span<const float>)>& write) {
        const std::vector<float> missing(column_names(model.spec(), layer).size(), NAN);
        cli::Index unusable = 0;
        model.scan(page.watch(source, files), layer, inference.compute.precision,
                   [&](const dnavit::ScannedRecord& scanned) {
                       write(scanned.record.id, scanned.values.empty() ? missing : scanned.values);
                       page.add(scanned);
                       unusable += scanned.values.empty() ? 1 : 0;
                   });
        return unusable;
    }

    cli::Index write_table(const dnavit::MpiSession& ranks, cli::RecordCounter& records) {
        cli::refuse_artifact(inference.output);
        cli::SharedTable table = inference.open_table(ranks, records);
        const auto model = inference.load(ranks.local_rank());
        table.add_header(fmt::format("Feature ID\t{}\n", fmt::join(column_names(model->spec(), layer), "\t")));
        const cli::Index unusable =
            embed(*model, std::ref(table), table.files(), [&](const std::string& id, std::span<const float> values) {
                fmt::memory_buffer row;
                row.append(id);
                for (const float value : values) {
                    std::isnan(value) ? fmt::format_to(fmt::appender(row), "\tNaN")
                                      : fmt::format_to(fmt::appender(row), FMT_COMPILE("\t{}"), value);
                }
                row.push_back('\n');
                table.add_row(std::string_view(row.data(), row.size()));
            });
        table.commit();
        return unusable;
    }

    cli::Index write_matrix(const dnavit::MpiSession& ranks, cli::RecordCounter& records) {
        cli::require_one_rank(ranks, ".npy output");
        dnavit::OutputFile file = inference.open_output();
        const auto model = inference.load();
        dnavit::NpyWriter matrix(file, std::ssize(column_names(model->spec(), layer)));
        dnavit::SequenceFiles files(inference.sequences);
        const cli::Index unusable =
            embed(*model, std::ref(files), files, [&](const std::string& /*id*/, std::span<const float> values) {
                matrix.add_row(values);
                records.add();
            });
        matrix.commit();
        return unusable;
    }
};

}  // namespace

void add_embed(CLI::App& program) {
    cli::add_command<Embed>(program, "embed", "Turn each sequence into a vector, in a table or a .npy file",
                            "pcvr embed contigs.fasta.gz -o vectors.tsv");
}

}  // namespace pcvr
