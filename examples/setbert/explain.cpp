// setbert explain: which taxa and reads led a fitted model to its predictions.
#include <dnavit/io/lineages.hpp>
#include <dnavit/report/attribution_figures.hpp>

#include "common/html_report.hpp"
#include "setbert/predicting.hpp"
#include "setbert/taxa_engine.hpp"

namespace setbert {
namespace {

/// Names reads down to one rank, from a table or by a classifier.
struct ReadTaxa {
    cli::Path table_path;
    cli::Path classifier_path;
    std::string rank = "g";
    std::optional<dnavit::LineageTable> table;
    std::unique_ptr<Classifier> classifier;

    void add_options(CLI::App& command) {
        CLI::Option* taxonomy =
            command
                .add_option("--taxonomy", table_path, "The lineage of each read or feature, instead of a classifier's")
                ->type_name("FILE");
        command
            .add_option("--classifier", classifier_path, "The model that names the reads (default: the built-in one)")
            ->type_name("FILE")
            ->excludes(taxonomy);
        std::vector<std::pair<std::string, std::string>> ranks;
        ranks.reserve(dnavit::standard_ranks.size());
        for (const auto& [prefix, name] : dnavit::standard_ranks) ranks.emplace_back(name, prefix);
        cli::add_choice(command, "--rank", rank, ranks, "Sum the reads at this rank");
    }

    [[nodiscard]] cli::Path source() const {
        return table_path.empty() ? cli::model_or_built_in(classifier_path, "setbert") : table_path;
    }

    void load(const Engine& device) {
        if (table_path.empty()) {
            classifier = device.taxa->load(source());
        } else {
            table = dnavit::read_lineage_table(table_path);
        }
    }

    /// One for each of the reads of a raw sample.
    [[nodiscard]] std::vector<std::string> of(const dnavit::Sample& sample) const {
        std::vector<std::string> taxa;
        taxa.reserve(sample.reads.size());
        if (table) {
            for (std::size_t read = 0; read < sample.reads.size(); ++read) {
                const dnavit::Lineage* lineage = table->find(std::string(sample.read_id(read)));
                if (lineage == nullptr) {
                    throw dnavit::InputError(
                        table->name, fmt::format("it lacks '{}' of the sample '{}'", sample.read_id(read), sample.id));
                }
                taxa.push_back(at_rank(*lineage, table->prefixes));
            }
            return taxa;
        }
        const dnavit::SampleCalls calls = classifier->classify(sample, {});
        const dnavit::Taxonomy& taxonomy = classifier->spec().classes.taxonomy;
        for (std::size_t read = 0; read < calls.size(); ++read) {
            const dnavit::Call call = calls[read];
            dnavit::Lineage lineage;
            for (cli::Index at = 0; at < call.depth; ++at)
                lineage.push_back(taxonomy.name(at, call.decoding.path[at].id));
            taxa.push_back(at_rank(lineage, taxonomy.prefixes()));
        }
        return taxa;
    }

    [[nodiscard]] std::string at_rank(const dnavit::Lineage& lineage, const dnavit::RankPrefixes& prefixes) const {
        dnavit::RankPrefixes kept;
        for (const dnavit::StandardRank& standard : dnavit::standard_ranks) {
            if (std::ranges::count(prefixes, standard.prefix) > 0) kept.emplace_back(standard.prefix);
            if (standard.prefix == rank) break;
        }
        const std::string text = dnavit::format_lineage(dnavit::select_ranks(lineage, prefixes, kept), kept);
        return text.empty() ? "Unassigned" : text;
    }
};

struct Explained {
    dnavit::Sample sample;
    std::vector<std::string> taxa;                           ///< by read
    std::map<cli::Index, dnavit::Attribution> attributions;  ///< by output
};

/// Over the samples for which one output was explained.
struct OutputTotals {
    cli::Index samples = 0;
    dnavit::TaxonTally taxa;
};

struct Explain {
    Predicting predicting;
    ReadTaxa read_taxa;
    std::string wanted;
    cli::Index steps = 20;
    cli::Path summary_path;
    cli::Path reads_path;
    cli::HtmlReport html;
    std::map<std::string, OutputTotals> totals;

    void add_options(CLI::App& command) {
        predicting.add_options(command);
        read_taxa.add_options(command);
        command.add_option("--class", wanted, "The class or label to explain (default: each sample's prediction)")
            ->type_name("NAME");
        command.add_option("--summary", summary_path, "Also write each taxon's means over the samples of a class")
            ->type_name("FILE");
        command.add_option("--per-read", reads_path, "Also write the attribution of each read or feature")
            ->type_name("FILE");
        html.add_to(command, "the taxa's attributions beside their abundances");
        command.add_option("--steps", steps, "Of the integral")->check(cli::between(1, 10'000))->capture_default_str();
    }

    void run() {
        const dnavit::SampleReader reader = predicting.samples.open();
        cli::FurtherOutputs further{reader.files(), {predicting.output}};
        further.inputs.insert(further.inputs.end(), {predicting.model, read_taxa.source()});
        dnavit::OutputFile output = cli::open_output(predicting.output, further.inputs);
        auto summary = further.open(summary_path);
        auto reads = further.open(reads_path);
        html.open(further.inputs, {}, further.outputs);
        const auto model = predicting.load();
        const dnavit::PredictorSpec& spec = model->spec();
        const std::vector<cli::Index> chosen = chosen_outputs(spec.target);
        read_taxa.load(engine(predicting.compute.device));

        output.write("sample-id\toutput\ttaxon\tattribution\tabundance\n");
        if (reads) reads->write("sample-id\toutput\tFeature ID\ttaxon\tattribution\treads\n");
        const auto explain = [&](dnavit::Sample raw) {
            std::vector<std::string> taxa = read_taxa.of(raw);
            auto [sample, outcome] = predicting.predict(*model, std::move(raw));
            Explained done{std::move(sample), std::move(taxa), {}};
            for (const cli::Index one : chosen.empty() || outcome.empty() ? spec.target.asserted(outcome) : chosen) {
                done.attributions[one] = model->explain(done.sample, one, steps);
            }
            return done;
        };
        predicting.for_each_sample(reader, explain, [&](const Explained& done) {
            warn_of_doubtful_reads(done.sample, spec);
            if (done.attributions.empty() && done.sample.total() > 0) {
                cli::warn("the sample '{}' has no predicted label to explain; name one with --class", done.sample.id);
            }
            for (const auto& [one, attribution] : done.attributions) {
                const std::string start = fmt::format("{}\t{}", done.sample.id, spec.target.outputs[one]);
                write_taxa(output, start, done, attribution, totals[group_of(spec, one, attribution)]);
                if (reads) write_reads(*reads, start, done, attribution);
            }
        });
        if (summary) write_summary(*summary);
        cli::commit_together(output, summary, reads);
        html.write([this](dnavit::report::Page& page) {
            std::vector<dnavit::report::ExplainedOutput> outputs;
            outputs.reserve(totals.size());
            for (const auto& [group, sums] : totals) outputs.push_back({group, sums.samples, sums.taxa.ranked()});
            draw_attributions(page, outputs);
        });
        predicting.say_done(reader);
    }

    [[nodiscard]] std::vector<cli::Index> chosen_outputs(const dnavit::Target& target) const {
        if (wanted.empty()) return {};
        const auto found = std::ranges::find(target.outputs, wanted);
        if (found == target.outputs.end()) {
            throw dnavit::Error("the model has no '{}' among '{}'", wanted, fmt::join(target.outputs, "', '"));
        }
        return {found - target.outputs.begin()};
    }

    /// For a number, high and low samples are summed apart, since their attributions would cancel.
    static std::string group_of(const dnavit::PredictorSpec& spec, cli::Index one, const dnavit::Attribution& parts) {
        if (spec.target.kind != dnavit::TargetKind::number) return spec.target.outputs[one];
        return fmt::format("{} {}", parts.score >= spec.number_mean ? "high" : "low", spec.target.column);
    }

    static void write_taxa(dnavit::OutputFile& output, std::string_view start, const Explained& done,
                           const dnavit::Attribution& attribution, OutputTotals& sums) {
        dnavit::TaxonTally tally;
        tally.add(done.sample, attribution, done.taxa);
        for (const dnavit::TaxonAttribution& row : tally.ranked()) {
            output.write(fmt::format("{}\t{}\t{:.5g}\t{:.5g}\n", start, row.taxon, row.attribution, row.abundance));
            sums.taxa.add(row);
        }
        ++sums.samples;
        output.write(fmt::format("{}\t(absent)\t{:.5g}\t0\n", start, attribution.absent));
        output.write(fmt::format("{}\t(baseline)\t{:.5g}\t0\n", start, attribution.baseline));
    }

    static void write_reads(dnavit::OutputFile& output, std::string_view start, const Explained& done,
                            const dnavit::Attribution& attribution) {
        for (std::size_t index = 0; index < done.taxa.size(); ++index) {
            const dnavit::SampleRead& read = done.sample.reads[index];
            output.write(fmt::format("{}\t{}\t{}\t{:.5g}\t{}\n", start, done.sample.read_id(index), done.taxa[index],
                                     attribution.of_read(done.sample, read), read.count));
        }
    }

    void write_summary(dnavit::OutputFile& output) const {
        output.write("output\ttaxon\tattribution\tabundance\tsamples\n");
        for (const auto& [group, sums] : totals) {
            const auto count = static_cast<double>(sums.samples);
            for (const dnavit::TaxonAttribution& row : sums.taxa.ranked()) {
                output.write(fmt::format("{}\t{}\t{:.5g}\t{:.5g}\t{}\n", group, row.taxon, row.attribution / count,
                                         row.abundance / count, sums.samples));
            }
        }
    }
};

}  // namespace

void add_explain(CLI::App& program) {
    cli::add_command<Explain>(program, "explain", "Show which taxa speak for and against a fitted model's predictions",
                              "setbert explain reads/*.fastq.gz -m diet.safetensors --summary taxa.tsv -o samples.tsv");
}

}  // namespace setbert
