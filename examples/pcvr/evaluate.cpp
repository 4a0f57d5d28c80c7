// pcvr evaluate: how well a model names sequences of known origin.
#include <mutex>
#include <queue>

#include <dnavit/report/evaluation_figures.hpp>

#include "common/evaluation_report.hpp"
#include "common/html_report.hpp"
#include "pcvr/commands.hpp"

namespace pcvr {
namespace {

/// Taxa are matched by their whole path, so below a rank that the table lacks every call would count as wrong.
void check_ranks(const dnavit::LineageTable& table, const dnavit::Taxonomy& taxonomy) {
    const auto in_table = [&](const std::string& prefix) { return std::ranges::count(table.prefixes, prefix) > 0; };
    const dnavit::RankPrefixes& ranks = taxonomy.prefixes();
    const auto missing = std::ranges::find_if_not(ranks, in_table);
    if (missing == ranks.end()) return;
    const std::string cause = fmt::format("no lineage names a {} ({}__), as the model's do",
                                          taxonomy.rank_name(missing - ranks.begin()), *missing);
    if (missing == ranks.begin() || std::any_of(missing, ranks.end(), in_table))
        throw dnavit::InputError(table.name, cause);
    cli::warn("{}: {}, so that rank is not scored", table.name, cause);
}

struct Evaluate {
    Inference inference;
    cli::LabelOptions labels;
    double confidence = dnavit::default_confidence;
    cli::Index length = 0;
    bool json = false;
    cli::HtmlReport html;

    void add_options(CLI::App& command) {
        inference.add_to(command);
        labels.add_to(command, false);
        cli::add_confidence(command, confidence);
        command.add_option("--length", length, "Use only the first so many bases of each record")
            ->check(cli::between(1, 1e9));
        command.add_flag("--json", json, "Write JSON instead of a table");
        html.add_to(command, "scores, calibration and confusion matrices");
    }

    void run() {
        dnavit::OutputFile output = inference.open_output(labels.files());
        html.open(inference.sequences, inference.inputs(labels.files()), {inference.output});
        const auto model = inference.load();
        const dnavit::PcvrSpec& spec = model->spec();
        inference.compute.prefer(spec.config.call_precision());
        spec.require_classes();
        const dnavit::RankPrefixes& ranks = spec.classes.taxonomy.prefixes();
        labels.source.ranks = ranks;
        dnavit::Labeller labeller(labels.source, inference.sequences);
        if (labeller.table() != nullptr) check_ranks(*labeller.table(), spec.classes.taxonomy);

        // Labels travel from the thread that reads to the one that scores.
        std::queue<const dnavit::Lineage*> truths;
        std::mutex truths_mutex;
        dnavit::SequenceFiles files(inference.sequences);
        const auto labelled_records = [&](dnavit::SequenceRecord& record) {
            while (files(record)) {
                const dnavit::Lineage* truth = labeller.label(files.name(), record);
                if (truth == nullptr) continue;
                if (length > 0 && length < record.bases.size()) record.bases = record.bases.text().substr(0, length);
                const std::scoped_lock lock(truths_mutex);
                truths.push(truth);
                return true;
            }
            labeller.finish();
            return false;
        };

        dnavit::Evaluation evaluation(spec.classes.taxonomy);
        cli::RecordCounter records(inference.compute);
        model->scan(labelled_records, dnavit::PcvrLayer::logits, inference.compute.precision,
                    [&](const dnavit::ScannedRecord& scanned) {
                        const dnavit::Call call = call_record(spec, scanned, confidence);
                        const std::scoped_lock lock(truths_mutex);
                        evaluation.add(call, dnavit::select_ranks(*truths.front(), labeller.prefixes(), ranks));
                        truths.pop();
                        records.add();
                    });

        output.write(
            cli::evaluation_report(evaluation, spec.classes.taxonomy, confidence, labeller.unlabelled(), json));
        output.commit();
        html.write([&](auto& page) { draw_evaluation(page, evaluation, spec.classes.taxonomy, confidence); });
        labels.warn_of_unlabelled(labeller.unlabelled());
        records.finish(describe(inference.compute));
    }
};

}  // namespace

void add_evaluate(CLI::App& program) {
    cli::add_command<Evaluate>(program, "evaluate", "Score a model on sequences of known origin",
                               "pcvr evaluate test.fasta.gz --taxonomy lineages.tsv -m mine.safetensors");
}

}  // namespace pcvr
