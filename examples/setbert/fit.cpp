// setbert fit: learn a column of metadata from whole samples, and measure how well by cross-validation.
#include <set>

#include <dnavit/analysis/cross_validation.hpp>
#include <dnavit/analysis/prediction_table.hpp>
#include <dnavit/models/setbert/length_cut.hpp>
#include <dnavit/report/prediction_figures.hpp>

#include "common/training.hpp"
#include "setbert/commands.hpp"
#include "setbert/predictor_engine.hpp"

namespace setbert {
namespace {

/// The samples that have both a value and usable reads.
struct Study {
    std::vector<std::string> ids;
    std::vector<dnavit::SampleDigest> samples;
    dnavit::Observations observed;
    std::vector<cli::Index> folds;  ///< empty without cross-validation
    std::vector<dnavit::Outcome> out_of_fold;
};

struct Fit {
    static constexpr cli::Index default_folds = 5;

    cli::SampleOptions samples;
    cli::Path metadata_path;
    std::string column;
    std::optional<dnavit::TargetKind> kind;
    std::string group_column;
    std::optional<cli::Index> folds;
    cli::Path predictions_path;
    dnavit::PredictorSpec spec;
    dnavit::FitRecipe recipe;
    cli::Training training;
    bool speaks = true;  ///< on the first rank only

    void add_options(CLI::App& command) {
        using dnavit::Frozen;
        using dnavit::TargetKind;
        samples.add_to(command);
        command.add_option("--metadata", metadata_path, "A table with a row for each sample")
            ->required()
            ->type_name("FILE");
        command.add_option("--column", column, "The column to predict")->required()->type_name("NAME");
        cli::add_choice<std::optional<TargetKind>>(
            command, "--type", kind,
            {{"class", TargetKind::classes}, {"labels", TargetKind::labels}, {"number", TargetKind::number}},
            "What the column holds (default: a number if it has more than two, else a class)");
        command.add_option("--group-by", group_column, "Samples that agree in this column stay in one fold")
            ->type_name("NAME");
        command.add_option("--folds", folds, "Of the cross-validation; 0 skips it (default: 5)")
            ->check(cli::between(0, 1e6));
        command.add_option("--predictions", predictions_path, "Write each sample's out-of-fold prediction")
            ->type_name("FILE");
        command.add_option("-m,--model,--init", training.init, "The model to start from (default: the built-in one)")
            ->type_name("FILE");
        cli::add_choice(command, "--freeze", recipe.frozen,
                        {{"none", Frozen::none}, {"reads", Frozen::reads}, {"backbone", Frozen::backbone}},
                        "What keeps its weights: nothing, the read encoder, or both encoders");
        command.add_option("--set-size", spec.set_size, "The most distinct reads of a sample in the set encoder")
            ->check(cli::between(1, dnavit::PredictorSpec::most_set_size))
            ->capture_default_str();
        command.add_option("--profile-share", spec.profile_share, "The k-mer profile's part in the prediction")
            ->check(cli::between(0, 1))
            ->capture_default_str();
        training.add_to(command);
        command.get_option("--html")->description("Also write a page with the out-of-fold results and the curves");
    }

    void run(const dnavit::MpiSession& ranks) {
        if (folds == 1) throw CLI::ValidationError("--folds", "cross-validation needs at least 2; 0 skips it");
        if (folds == 0 && !predictions_path.empty()) throw CLI::ValidationError("--predictions", "it needs folds");
        training.init = cli::model_or_built_in(training.init, "setbert");
        const dnavit::SampleReader reader = samples.open();
        cli::Paths inputs = reader.files();
        inputs.insert(inputs.end(), {metadata_path, training.init});
        dnavit::OutputFile file = training.open(ranks, inputs);
        speaks = ranks.rank() == 0;
        auto predictions =
            cli::FurtherOutputs{inputs, {training.output, training.html.path(), training.run_options.checkpoint}}.open(
                speaks ? predictions_path : "");
        const Engine& device = engine(training.compute.device);
        device.open(ranks.local_rank());

        const dnavit::ModelFile start(training.init, dnavit::SetBertSpec::kind);
        spec.region = dnavit::read_region(start);
        Study study = read_study(reader, dnavit::read_metadata(metadata_path));
        spec.target = study.observed.target;
        describe_study(study, ranks.size());

        std::unique_ptr<Predictor> model;
        training.run([&](const dnavit::RunOptions& options) {
            const FitJob job{&start,  spec,  study.samples, study.observed.outcomes, training.applied_to(recipe),
                             options, &ranks};
            if (!study.folds.empty()) cross_validate(study, job);
            model = device.predictor->fit(job);
        });
        const auto save = [&] {
            if (predictions) write_predictions(*predictions, study);
            if (predictions) predictions->settle();
            model->save(file);
            if (predictions) predictions->commit();
        };
        training.finish(ranks, save, [&](dnavit::report::Page& page) {
            if (study.folds.empty()) return;
            page.heading("Cross-validation");
            page.paragraph(describe_folds(study) + '.');
            draw_predictions(page, study.ids, study.observed, study.out_of_fold);
            page.heading("The final fit");
        });
    }

    void warn_left_out(const std::vector<std::string>& ids, std::string_view why) const {
        if (ids.empty() || !speaks) return;
        cli::warn("left out {} sample{} {}: '{}'{}", ids.size(), ids.size() == 1 ? "" : "s", why, ids.front(),
                  ids.size() == 1 ? "" : " and others");
    }

    [[nodiscard]] Study read_study(const dnavit::SampleReader& reader, const dnavit::Metadata& metadata) const {
        const std::vector<std::string>& ids = reader.ids();
        metadata.require_some_of(ids);
        const dnavit::Observations all = observe_target(metadata, column, ids, kind);
        if (!group_column.empty()) std::ignore = metadata.column(group_column, dnavit::ColumnType::categorical);

        std::vector<dnavit::SampleDigest> digests(ids.size());
        dnavit::run_tasks(dnavit::available_threads(), std::ssize(ids), [&](cli::Index index) {
            if (all.outcomes[index].empty()) return;
            dnavit::Sample sample = reader.read(index);
            spec.prepare(sample);
            if (speaks && sample.total() > 0) warn_of_lost_reads(sample);
            digests[index] = dnavit::SampleDigest::of(sample, spec.set_size);
        });
        const dnavit::LengthCut cut =
            cut_to_one_length(digests, spec, [&](cli::Index index) { return reader.read(index); });
        if (cut.samples > 0 && speaks) {
            cli::warn("cut the reads of {} to {} bases, as long as those of '{}'", cli::count_of(cut.samples, "sample"),
                      cut.length, cut.shortest);
        }
        Study study;
        std::vector<std::string> unlisted;
        std::vector<std::string> without_value;
        std::vector<std::string> without_reads;
        for (std::size_t index = 0; index < ids.size(); ++index) {
            if (all.outcomes[index].empty()) {
                (metadata.row_of(ids[index]) ? without_value : unlisted).push_back(ids[index]);
            } else if (digests[index].reads == 0) {
                without_reads.push_back(ids[index]);
            } else {
                study.ids.push_back(ids[index]);
                study.samples.push_back(std::move(digests[index]));
            }
        }
        warn_left_out(unlisted, "that the metadata lacks");
        warn_left_out(without_value, fmt::format("without a value of '{}'", all.target.column));
        warn_left_out(without_reads, "without usable reads");
        if (study.ids.empty()) throw dnavit::Error("no sample has reads from the model's region: choose another model");
        study.observed = observe_target(metadata, column, study.ids, kind);
        if (folds != 0) study.folds = make_folds(study, metadata);
        return study;
    }

    [[nodiscard]] std::vector<cli::Index> make_folds(const Study& study, const dnavit::Metadata& metadata) const {
        const auto groups = group_column.empty() ? study.ids : read_groups(metadata, group_column, study.ids);
        const cli::Index distinct = std::ssize(std::set(groups.begin(), groups.end()));
        const cli::Index count = folds.value_or(std::clamp<cli::Index>(distinct, 2, default_folds));
        return assign_folds(groups, study.observed, count, dnavit::Random(training.compute.seed));
    }

    void describe_study(const Study& study, int ranks) const {
        const cli::Compute& compute = training.compute;
        const dnavit::Target& target = spec.target;
        compute.say("Fitting '{}', {}, to {} samples ({})", target.column, target.describe(), study.ids.size(),
                    describe(compute, ranks));
        std::vector<cli::Index> reads;
        reads.reserve(study.samples.size());
        for (const dnavit::SampleDigest& sample : study.samples) reads.push_back(sample.reads);
        std::ranges::sort(reads);
        compute.say("Reads used in a sample: {} to {}, median {}", reads.front(), reads.back(),
                    reads[reads.size() / 2]);
        const auto is_number = [](const std::string& output) { return dnavit::parse_decimal(output).has_value(); };
        const auto numbers = std::ranges::count_if(target.outputs, is_number);
        const auto other = std::ranges::find_if_not(target.outputs, is_number);
        if (speaks && !kind && numbers > 2 && 2 * numbers > target.size() && other != target.outputs.end())
            cli::warn("'{}' is taken for classes, not numbers, because it holds '{}'", target.column, *other);
        std::map<std::string, std::string> spellings;
        for (const std::string& output : target.outputs) {
            const auto [first, is_new] = spellings.try_emplace(CLI::detail::to_lower(output), output);
            if (!is_new && speaks)
                cli::warn("'{}' and '{}' differ only in case, and are kept apart", first->second, output);
        }
    }

    [[nodiscard]] std::string describe_folds(const Study& study) const {
        return fmt::format("Out of {} folds{}", std::ranges::max(study.folds) + 1,
                           group_column.empty() ? ", which flatter if samples share a subject or site (see --group-by)"
                                                : fmt::format(" grouped by '{}'", group_column));
    }

    void cross_validate(Study& study, FitJob job) const {
        const cli::Compute& compute = training.compute;
        job.run.report = nullptr;  // the curves are those of the final fit
        if (!compute.quiet) job.run.report = dnavit::ProgressBar();
        study.out_of_fold = engine(compute.device).predictor->cross_validate(job, study.folds);
        compute.say("{}:", describe_folds(study));
        for (const auto& [figure, value] : score_predictions(study.observed, study.out_of_fold)) {
            compute.say("  {:20} {:.3f}", figure, value);
        }
    }

    void write_predictions(dnavit::OutputFile& output, const Study& study) const {
        output.write(fmt::format("sample-id\tfold\t{}\tobserved\treads\n", prediction_headings(spec.target)));
        for (std::size_t row = 0; row < study.ids.size(); ++row) {
            output.write(fmt::format("{}\t{}\t{}\t{}\t{}\n", study.ids[row], study.folds[row] + 1,
                                     prediction_cells(spec.target, study.out_of_fold[row]),
                                     spec.target.text(study.observed.outcomes[row]), study.samples[row].reads));
        }
    }
};

}  // namespace

void add_fit(CLI::App& program) {
    cli::add_command<Fit>(program, "fit", "Learn to predict a class, labels or a number for whole samples",
                          "setbert fit reads/*.fastq.gz --metadata samples.tsv --column diet --group-by subject "
                          "-o diet.safetensors");
}

}  // namespace setbert
