// setbert classify: a lineage for each read, or for each feature of a table.
#include <dnavit/analysis/call_table.hpp>
#include <dnavit/report/composition.hpp>

#include "common/html_report.hpp"
#include "common/pipeline_outputs.hpp"
#include "common/record_counter.hpp"
#include "setbert/naming.hpp"

namespace setbert {
namespace {

struct Classify {
    Naming naming;
    cli::Path counts_path;
    cli::HtmlReport html;
    cli::PipelineOutputs pipeline;

    void add_options(CLI::App& command) {
        naming.add_options(command);
        command.add_option("--counts", counts_path, "Also write the reads of each taxon in each sample")
            ->type_name("FILE");
        html.add_to(command, "the taxa's shares of each sample");
        pipeline.add_to(command);
    }

    void run() {
        cli::RecordCounter records(naming.compute);
        const dnavit::SampleReader reader = naming.samples.open();
        cli::FurtherOutputs files{reader.files(), {naming.output}};
        files.inputs.push_back(naming.model_path());
        dnavit::ResultFile output = cli::open_result(naming.output, dnavit::taxonomy_artifact, files.inputs);
        auto counts_file = files.open(counts_path);
        html.open(files.inputs, {}, files.outputs);
        files.outputs.push_back(html.path());
        pipeline.open(files, reader.ids().size());
        const auto model = naming.load();
        const dnavit::Taxonomy& taxonomy = model->spec().classes.taxonomy;
        cli::warn_of_weak_calibration(model->spec().classes.calibration, model->backbone().training);
        pipeline.start(taxonomy, naming.compute);

        const dnavit::CountTable* table = reader.table();
        output.write(call_table_header(taxonomy) + (table == nullptr ? "\tSample\n" : "\n"));
        std::vector<dnavit::Consensus> features(table == nullptr ? 0 : table->features.size());
        dnavit::TaxonCounts counts(reader.ids());
        std::vector<cli::Index> named(taxonomy.ranks());
        const auto write = [&](std::string_view id, cli::Index length, const dnavit::Call& call, std::string_view end) {
            output.write(call_table_row(id, length, call, taxonomy).append(end));
            for (cli::Index rank = 0; rank < call.depth; ++rank) ++named[rank];
            records.add();
        };

        dnavit::report::SampleCompositions compositions(taxonomy, reader.ids().size());
        std::size_t column = 0;
        const auto classify = [&](dnavit::Sample sample) { return model->classify(std::move(sample), naming.options); };
        naming.for_each_sample(reader, classify, [&](const dnavit::SampleCalls& calls) {
            const dnavit::Sample& sample = calls.sample();
            warn_of_lost_reads(sample);
            const std::string last_cell = '\t' + sample.id + '\n';
            dnavit::Composition shares(taxonomy);
            pipeline.begin(sample.id);
            for (std::size_t index = 0; index < calls.size(); ++index) {
                const dnavit::SampleRead& read = sample.reads[index];
                const dnavit::Call call = calls[index];
                if (counts_file) counts.add(column, call, read.count);
                shares.add(call, read.count);
                pipeline.add(sample.read_id(index), read.length, call);
                table == nullptr ? write(sample.read_id(index), read.length, call, last_cell)
                                 : features[read.position].add(call, read.count);
            }
            pipeline.end(shares);
            compositions.add(sample.id, std::move(shares));
            ++column;
        });
        if (table != nullptr) {
            name_absent_features(*model, *table, features);
            for (std::size_t index = 0; index < features.size(); ++index) {
                write(table->features[index], std::ssize(table->sequences[index]),
                      features[index].call(taxonomy, naming.options.confidence), "\n");
            }
        }

        if (counts_file) counts.print([&](const std::string& line) { counts_file->write(line); });
        cli::commit_together(output, counts_file, pipeline);
        html.write([&](auto& page) { compositions.draw(page); });
        records.finish(describe(naming.compute), cli::describe_named(named, taxonomy));
    }

    /// A feature that no sample has is named on its own.
    void name_absent_features(const Classifier& model, const dnavit::CountTable& table,
                              std::span<dnavit::Consensus> features) const {
        dnavit::SampleBuilder absent("");
        for (cli::Index index = 0; index < std::ssize(features); ++index) {
            if (features[index].empty()) absent.add("", table.sequences[index], 1, index);
        }
        dnavit::ReadCallOptions alone = naming.options;
        alone.context = false;
        const dnavit::SampleCalls calls = model.classify(std::move(absent).finish(), alone);
        for (std::size_t index = 0; index < calls.size(); ++index) {
            features[calls.sample().reads[index].position].add(calls[index], 1);
        }
    }
};

}  // namespace

void add_classify(CLI::App& program) {
    cli::add_command<Classify>(program, "classify", "Name the taxon of each read, or of each feature of a table",
                               "setbert classify --table table.tsv --sequences asvs.fasta -o taxonomy.tsv");
}

}  // namespace setbert
