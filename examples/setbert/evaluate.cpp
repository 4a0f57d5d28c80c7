// setbert evaluate: how well a model names reads of known origin.
#include <mutex>

#include <dnavit/report/evaluation_figures.hpp>

#include "common/evaluation_report.hpp"
#include "common/html_report.hpp"
#include "common/record_counter.hpp"
#include "setbert/naming.hpp"

namespace setbert {
namespace {

struct Evaluate {
    Naming naming;
    cli::Path taxonomy;
    cli::Index length = 0;
    bool json = false;
    cli::HtmlReport html;

    void add_options(CLI::App& command) {
        naming.add_options(command);
        command.add_option("-t,--taxonomy", taxonomy, "A table of the reads' or features' true lineages")
            ->required()
            ->type_name("FILE");
        command.add_option("--length", length, "Use only so many bases after the forward primer")
            ->check(cli::between(dnavit::AmpliconRegion::shortest_read, 1e9));
        command.add_flag("--json", json, "Write JSON instead of a table");
        html.add_to(command, "scores, calibration and confusion matrices");
    }

    void run() {
        cli::RecordCounter records(naming.compute);
        dnavit::SampleReader reader = naming.samples.open();
        dnavit::OutputFile output = cli::open_output(naming.output, reader.files(), {naming.model_path(), taxonomy});
        html.open(reader.files(), {naming.model_path(), taxonomy}, {naming.output});
        const auto model = naming.load();
        const dnavit::ClassifierSpec& classes = model->spec().classes;
        const dnavit::LineageTable table = dnavit::read_lineage_table(taxonomy);

        dnavit::Evaluation evaluation(classes.taxonomy);
        std::mutex adding;
        cli::Index labelled = 0;
        cli::Index unlabelled = 0;
        const auto add = [&](const dnavit::Call& call, const dnavit::Lineage& truth) {
            const std::scoped_lock lock(adding);
            evaluation.add(call, dnavit::select_ranks(truth, table.prefixes, classes.taxonomy.prefixes()));
            records.add();
            ++labelled;
        };
        for (dnavit::Sample sample; reader.next(sample);) {
            prepare(*model, sample);
            std::vector<std::vector<const dnavit::Lineage*>> truths(sample.sequences.size());
            for (std::size_t index = 0; index < sample.reads.size(); ++index) {
                const dnavit::SampleRead& read = sample.reads[index];
                const dnavit::Lineage* truth = table.find(std::string(sample.read_id(index)));
                if (truth == nullptr || truth->empty()) {
                    ++unlabelled;
                } else if (read.fault == dnavit::ReadFault::none) {
                    truths[read.sequence].push_back(truth);
                } else {
                    add(call_of_fault(read.fault), *truth);
                }
            }
            model->decode(sample, naming.options, [&](cli::Index sequence, dnavit::Decoding decoding) {
                const dnavit::Call call =
                    make_call(std::move(decoding), dnavit::known_bases(sample.sequences[sequence]), classes.taxonomy,
                              classes.calibration, naming.options.confidence);
                for (const dnavit::Lineage* truth : truths[sequence]) add(call, *truth);
            });
        }
        if (labelled == 0)
            throw dnavit::InputError(table.name, fmt::format("it labels none of the {} reads", unlabelled));

        output.write(cli::evaluation_report(evaluation, classes.taxonomy, naming.options.confidence, unlabelled, json));
        output.commit();
        html.write([&](auto& page) { draw_evaluation(page, evaluation, classes.taxonomy, naming.options.confidence); });
        if (unlabelled > 0)
            cli::warn("left out {} with no lineage in {}", cli::count_of(unlabelled, "record"), table.name);
        records.finish(describe(naming.compute));
    }

    void prepare(const Classifier& model, dnavit::Sample& sample) const {
        model.spec().prepare(sample);
        if (length == 0) return;
        edit_sequences(sample, [this](std::string& read) {
            read.resize(std::min(std::ssize(read), length));
            return dnavit::ReadFault::none;
        });
    }
};

}  // namespace

void add_evaluate(CLI::App& program) {
    cli::add_command<Evaluate>(program, "evaluate", "Score a model on reads of known origin",
                               "setbert evaluate synthetic/*.fasta --taxonomy synthetic/taxonomy.tsv");
}

}  // namespace setbert
