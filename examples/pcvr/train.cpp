// pcvr train: a calibrated classifier from labelled fragments or genomes.
#include <dnavit/models/pcvr/training_set.hpp>

#include "pcvr/variant_options.hpp"

namespace pcvr {
namespace {

void warn_of_unusable(const dnavit::LabelledSequences& data, const dnavit::PcvrConfig& config) {
    const auto is_unusable = [&](const auto& record) {
        return dnavit::cut_into_stretches({&record, 1}, config).empty();
    };
    const auto first = std::ranges::find_if(data.records, is_unusable);
    if (first == data.records.end()) return;
    cli::warn("left out {} with fewer than {} unambiguous bases, or mostly ambiguous ones, such as '{}'",
              cli::count_of(std::count_if(first, data.records.end(), is_unusable), "record"), config.min_bases,
              first->id);
}

struct Train {
    cli::Paths sequences;
    cli::LabelOptions labels;
    cli::Path teacher;
    cli::Training training;
    dnavit::PcvrVariant variant;
    dnavit::PcvrRecipe given;  ///< the fields that have no default by preset
    std::vector<std::string> balance;
    std::optional<double> layer_decay;
    bool no_calibration = false;

    void add_options(CLI::App& command) {
        cli::add_sequences(command, sequences);
        labels.add_to(command);
        training.add_to(command, dnavit::pcvr_presets);
        command.add_flag("--no-calibration", no_calibration, "Hold nothing out, and leave confidence uncalibrated");
        add_variant_options(command, variant);
        std::vector<std::pair<std::string, std::optional<dnavit::HeadKind>>> heads;
        heads.reserve(dnavit::head_names.size());
        for (const std::string_view name : dnavit::head_names) heads.emplace_back(name, dnavit::parse_head_kind(name));
        cli::add_choice(command, "--head", variant.head, heads, "How the ranks are classified")
            ->group("Changes to the preset");

        const auto list = [&](const std::string& name, auto& values, const std::string& help) {
            return command.add_option(name, values, help)
                ->delimiter(',')
                ->allow_extra_args(false)
                ->type_name("A,B,...")
                ->group("The loss");
        };
        list("--balance", balance, "Ranks whose classes are drawn equally often, or none (default: the top one)");
        list("--rank-weights", given.rank_weights, "Of each rank's cross-entropy")->check(cli::between(0, 1e3));
        command.add_option("--label-smoothing", given.label_smoothing, "(default: 0)")
            ->check(cli::between(0, 1))
            ->group("The loss");
        command.add_option("--teacher", teacher, "Also learn from this model's logits")
            ->type_name("FILE")
            ->group("The loss");
        list("--teacher-temperatures", given.teacher_temperatures, "Of each rank")
            ->check(cli::between(0.01, 100))
            ->needs("--teacher");
        list("--teacher-weights", given.teacher_weights, "Of each rank")
            ->check(cli::between(0, 1e3))
            ->needs("--teacher");
        command.add_option("--layer-decay", layer_decay, "Each block's learning rate over the next one's")
            ->check(cli::between(0, 1));
    }

    [[nodiscard]] dnavit::PcvrConfig new_config(const dnavit::Taxonomy& taxonomy) const {
        dnavit::PcvrConfig preset = dnavit::pcvr_preset(training.preset);
        preset.head = suitable_head(preset.head, taxonomy);
        return variant.of(preset);
    }

    [[nodiscard]] dnavit::PcvrRecipe recipe(const dnavit::PcvrConfig& config) const {
        auto chosen = training.applied_to(dnavit::PcvrRecipe::of(config, !training.init.empty()));
        chosen.calibrate = !no_calibration;
        chosen.layer_decay = layer_decay.value_or(chosen.layer_decay);
        chosen.label_smoothing = given.label_smoothing;
        chosen.rank_weights = given.rank_weights;
        chosen.teacher_temperatures = given.teacher_temperatures;
        chosen.teacher_weights = given.teacher_weights;
        if (!balance.empty()) std::erase(chosen.balance.emplace(balance), "none");
        return chosen;
    }

    void run(const dnavit::MpiSession& ranks) {
        cli::Paths inputs = labels.files(sequences);
        inputs.push_back(teacher);
        dnavit::OutputFile file = training.open(ranks, inputs);
        const Engine& device = engine(training.compute.device);
        device.open(ranks.local_rank());

        const dnavit::LabelledSequences data = labels.read(sequences, ranks.rank() == 0);
        const auto model = training.init.empty() ? device.make(new_config(data.taxonomy), data.taxonomy)
                                                 : device.make(training.init, data.taxonomy, variant.head);
        if (ranks.rank() == 0) warn_of_unusable(data, model->spec().config);
        const cli::Index last = data.taxonomy.ranks() - 1;
        training.compute.say("Training on {}; {} classes: {} ({})", cli::count_of(std::ssize(data.records), "record"),
                             data.taxonomy.rank_name(last), data.taxonomy.size(last),
                             describe(training.compute, ranks.size()));

        training.run([&](const dnavit::RunOptions& run) {
            model->train(data, recipe(model->spec().config), run, ranks, teacher);
        });
        training.finish(ranks, [&] {
            model->save(file);
            if (!no_calibration)
                cli::warn_of_weak_calibration(model->spec().classes.calibration, model->spec().training);
        });
    }
};

}  // namespace

void add_train(CLI::App& program) {
    cli::add_command<Train>(program, "train", "Train a classifier on labelled fragments or genomes",
                            "pcvr train genomes/*.fna.gz --taxonomy lineages.tsv -o mine.safetensors");
}

}  // namespace pcvr
