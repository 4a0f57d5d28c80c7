// What `classify` and `retrieve` write: the table of calls, and the other outputs that were asked for.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <dnavit/analysis/call_table.hpp>
#include <dnavit/io/fasta_bins.hpp>
#include <dnavit/report/composition.hpp>

#include "common/html_report.hpp"
#include "common/pipeline_outputs.hpp"
#include "pcvr/commands.hpp"

namespace pcvr {

struct ClassificationOptions {
    Inference inference;
    double confidence = dnavit::default_confidence;
    cli::Path windows;
    cli::Path split;
    std::string split_rank;
    cli::HtmlReport html;
    cli::PipelineOutputs pipeline;

    void add_to(CLI::App& command) {
        inference.add_to(command);
        cli::add_confidence(command, confidence);
        command.add_option("--windows", windows, "Also write the call of each window, to spot chimeras and prophages")
            ->type_name("FILE");
        CLI::Option* folder =
            command.add_option("--split", split, "Also sort the records into one FASTA a taxon")->type_name("DIR");
        command.add_option("--split-rank", split_rank, "The rank of those taxa (default: the top one)")
            ->needs(folder)
            ->type_name("RANK");
        html.add_to(command, "the taxa's shares of the records and of the bases");
        pipeline.add_to(command);
    }
};

/// Opens every output at once, so that a bad path shows before the work starts.
class Classification {
public:
    /// `other_output` is one that the command opens itself.
    Classification(ClassificationOptions& options, const dnavit::MpiSession& ranks, const cli::Paths& other_inputs = {},
                   const cli::Path& other_output = {})
        : options_(&options),
          ranks_(&ranks),
          records_(options.inference.compute),
          table_(options.inference.open_table(ranks, records_, other_inputs)) {
        if (!options.windows.empty()) cli::require_one_rank(ranks, "--windows");
        if (!options.split.empty()) cli::require_one_rank(ranks, "--split");
        if (options.pipeline.lists_records()) cli::require_one_rank(ranks, "--kraken-output or --cami");
        if (ranks.rank() > 0) return;

        const Inference& inference = options.inference;
        cli::FurtherOutputs files{inference.sequences, {inference.output}};
        for (const cli::Path& input : inference.inputs(other_inputs)) files.inputs.push_back(input);
        for (const cli::Path& output : {other_output, options.split}) {
            if (!output.empty()) files.claim(output);
        }
        if (auto file = files.open(options.windows)) windows_.emplace(std::move(*file));
        options.html.open(files.inputs, {}, files.outputs);
        files.outputs.push_back(options.html.path());
        options.pipeline.open(files, 1);
        for (const cli::Path& output : files.outputs) {
            if (output != options.split) cli::require_outside(options.split, output);
        }
        if (!options.split.empty()) bins_.emplace(options.split);
    }

    void write(const Model& model) {
        const dnavit::PcvrSpec& spec = model.spec();
        const dnavit::Taxonomy& taxonomy = spec.classes.taxonomy;
        cli::Compute& compute = options_->inference.compute;
        spec.require_classes();
        compute.prefer(spec.config.call_precision());
        if (ranks_->rank() == 0) cli::warn_of_weak_calibration(spec.classes.calibration, spec.training);
        const cli::Index bin_depth = options_->split_rank.empty() ? 1 : taxonomy.rank_of(options_->split_rank) + 1;

        table_.add_header(call_table_header(taxonomy) + '\n');
        if (windows_) windows_->write(call_table_header(taxonomy) + "\tStart\tEnd\n");
        std::vector<cli::Index> named(taxonomy.ranks());
        std::vector shares(2, dnavit::Composition(taxonomy));  // of records and of bases
        cli::PipelineOutputs& pipeline = options_->pipeline;
        pipeline.start(taxonomy, compute);
        const cli::Path& first_file = options_->inference.sequences.front();
        pipeline.begin(first_file == "-" ? "stdin" : dnavit::sequence_file_stem(first_file));
        const auto take_window = [&](const dnavit::ScannedRecord& part) {
            add_window(part, call_record(spec, part, options_->confidence), taxonomy);
        };
        const auto take_record = [&](const dnavit::ScannedRecord& scanned) {
            const dnavit::Call call = call_record(spec, scanned, options_->confidence);
            table_.add_row(call_table_row(scanned.record.id, scanned.record.bases.size(), call, taxonomy) + '\n');
            for (cli::Index rank = 0; rank < call.depth; ++rank) ++named[rank];
            shares[0].add(call, 1);
            shares[1].add(call, scanned.record.bases.size());
            finish_windows(scanned.record, call);
            if (bins_) add_to_bin(scanned.record, call, std::min(call.depth, bin_depth), taxonomy);
        };
        model.scan(std::ref(table_), dnavit::PcvrLayer::logits, compute.precision, take_record,
                   windows_ || pipeline.lists_windows() ? take_window : dnavit::RecordSink());

        table_.settle();
        for (dnavit::Composition& share : shares) ranks_->sum(share.amounts());
        pipeline.end(shares[0]);
        cli::commit_together(table_, pipeline, bins_, windows_);
        write_page(shares, taxonomy);
        summarise(named, taxonomy);
    }

private:
    struct WindowCall {
        cli::Index start;
        dnavit::Taxid taxid = dnavit::no_taxid;
        std::string row{};
    };

    void write_page(std::span<dnavit::Composition> shares, const dnavit::Taxonomy& taxonomy) {
        options_->html.write([&](dnavit::report::Page& page) {
            page.paragraph(fmt::format("{} and {}, called at a confidence of {}.",
                                       dnavit::report::counted(shares[0].total(), "record"),
                                       dnavit::report::counted(shares[1].total(), "base"), options_->confidence));
            draw_composition(page, taxonomy, shares, {"records", "bases"});
        });
    }

    void add_window(const dnavit::ScannedRecord& part, const dnavit::Call& call, const dnavit::Taxonomy& taxonomy) {
        const auto [start, length] = part.window;
        WindowCall& kept = window_calls_.emplace_back(WindowCall{start});
        if (options_->pipeline.lists_windows()) kept.taxid = options_->pipeline.taxid(call);
        if (!windows_) return;
        kept.row = fmt::format("{}\t{}\t{}\n", call_table_row(part.record.id, length, call, taxonomy), start + 1,
                               start + length);
    }

    void finish_windows(const dnavit::SequenceRecord& record, const dnavit::Call& call) {
        std::ranges::sort(window_calls_, {}, &WindowCall::start);
        std::vector<dnavit::Taxid> taxids;
        taxids.reserve(window_calls_.size());
        for (const WindowCall& window : window_calls_) {
            taxids.push_back(window.taxid);
            if (windows_) windows_->write(window.row);
        }
        options_->pipeline.add(record.id, record.bases.size(), call, taxids);
        window_calls_.clear();
    }

    void add_to_bin(const dnavit::SequenceRecord& record, const dnavit::Call& call, cli::Index depth,
                    const dnavit::Taxonomy& taxonomy) {
        std::string lineage = depth == 0 ? "" : taxonomy.format(depth - 1, call.decoding.path[depth - 1].id);
        if (lineage.empty()) lineage = "Unassigned";
        const auto last = lineage.rfind("; ");
        bins_->add(lineage, last == std::string::npos ? lineage : lineage.substr(last + 2), record);
    }

    void summarise(std::vector<cli::Index> named, const dnavit::Taxonomy& taxonomy) const {
        ranks_->sum(named);
        if (ranks_->rank() > 0) return;
        records_.finish(describe(options_->inference.compute, ranks_->size()), cli::describe_named(named, taxonomy));
    }

    ClassificationOptions* options_;
    const dnavit::MpiSession* ranks_;
    cli::RecordCounter records_;
    cli::SharedTable table_;
    std::optional<dnavit::OutputFile> windows_;
    std::vector<WindowCall> window_calls_;  ///< of the current record
    std::optional<dnavit::FastaBins> bins_;
};

}  // namespace pcvr
