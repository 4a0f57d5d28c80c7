// What every command that trains has in common: its options, its checkpoint and its ranks.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include <dnavit/io/model_file.hpp>
#include <dnavit/report/training_curves.hpp>
#include <dnavit/train/mpi.hpp>
#include <dnavit/train/options.hpp>

#include "common/html_report.hpp"
#include "common/program.hpp"

namespace cli {

///     dnavit::OutputFile file = training.open(ranks, inputs);
///     training.run([&](const dnavit::RunOptions& run) { ... });
///     training.finish(ranks, [&] { model.save(file); });
struct Training {
    Path output;
    Path init;
    std::string preset;
    std::optional<Index> steps;
    std::optional<double> epochs;
    std::optional<Index> batch_size;
    std::optional<double> rate;
    std::optional<double> weight_decay;
    dnavit::RunOptions run_options;
    Compute compute;
    HtmlReport html;
    dnavit::report::TrainingCurves curves;

    /// The first of `presets` is the default.
    void add_to(CLI::App& command, std::span<const std::string_view> presets) {
        preset = presets.front();
        std::vector<std::pair<std::string, std::string>> choices;
        choices.reserve(presets.size());
        for (const std::string_view name : presets) choices.emplace_back(name, name);
        CLI::Option* preset_option = add_choice(command, "--preset", preset, choices, "The shape of the model");
        command.add_option("--init", init, "Start from this model's shape and weights")
            ->type_name("FILE")
            ->excludes(preset_option);
        add_to(command);
    }

    /// For a command that always starts from a model, and sets `init` itself.
    void add_to(CLI::App& command) {
        add_output(command, output, "The model to write")->required();
        CLI::Option* epochs_option =
            command.add_option("--epochs", epochs, "Passes over the data (default: by preset)")->check(between(0, 1e6));
        command.add_option("--steps", steps, "Exactly so many steps in all")
            ->check(between(0, 1e9))
            ->excludes(epochs_option);
        command.add_option("--batch-size", batch_size, "Examples a step (default: by preset)")->check(between(1, 1e6));
        command.add_option("--learning-rate", rate, "At its peak (default: by preset)")->check(between(0, 10));
        command.add_option("--weight-decay", weight_decay, "(default: by preset)")->check(between(0, 10));
        command.add_option("--micro-batch", run_options.max_tile, "The most examples in one pass, to save memory")
            ->check(between(1, 1e6));
        command.add_flag("--resume", run_options.resume, "Go on from OUTPUT.checkpoint, if it exists");
        command.add_option("--checkpoint-every", run_options.checkpoint_seconds, "Seconds between checkpoints")
            ->check(between(0, 1e9))
            ->capture_default_str();
        html.add_to(command, "the curves of loss, learning rate and validation");
        compute.add_to(command, true);
    }

    /// Overrides a recipe's fields of the same names with the options that were given.
    template <class Recipe>
    [[nodiscard]] Recipe applied_to(Recipe recipe) const {
        recipe.steps = steps;
        recipe.epochs = epochs;
        recipe.batch_size = batch_size.value_or(recipe.batch_size);
        recipe.rate = rate.value_or(recipe.rate);
        recipe.weight_decay = weight_decay.value_or(recipe.weight_decay);
        return recipe;
    }

    /// Checks the files, sets the threads and opens the output. Only rank 0 speaks and writes.
    [[nodiscard]] dnavit::OutputFile open(const dnavit::MpiSession& ranks, const Paths& inputs) {
        if (ranks.rank() > 0) {
            output = "/dev/null";
            compute.quiet = true;
        }
        check_output(output, inputs, {init});
        refuse_artifact(output);
        require_files_for_ranks(ranks, inputs);
        run_options.checkpoint = checkpoint(inputs);
        html.open(inputs, {init}, {output, run_options.checkpoint}, ranks.rank());
        compute.apply();
        return dnavit::OutputFile(output);
    }

    void run(const std::function<void(const dnavit::RunOptions&)>& train) {
        run_options.seed = compute.seed;
        run_options.precision = compute.precision;
        run_options.identity["starting model"] = starting_model();
        run_options.interrupt = &catch_interrupt();
        if (!compute.quiet || html.wanted()) {
            run_options.report = [this, bar = dnavit::ProgressBar()](const dnavit::TrainProgress& progress) mutable {
                curves.add(progress);
                if (!compute.quiet) bar(progress);
            };
        }
        try {
            train(run_options);
        } catch (const dnavit::Interrupted& error) {
            if (!std::filesystem::exists(run_options.checkpoint)) throw;
            throw dnavit::Interrupted("{}; run the same command with --resume to go on", error.what());
        }
    }

    /// Calls `save` on rank 0, and only then removes the checkpoint. `draw` puts results above the page's curves.
    void finish(const dnavit::MpiSession& ranks, const std::function<void()>& save,
                const std::function<void(dnavit::report::Page&)>& draw = nullptr) {
        if (ranks.rank() > 0) return;
        save();
        if (!run_options.checkpoint.empty()) std::filesystem::remove(run_options.checkpoint);
        html.write([&](dnavit::report::Page& page) {
            if (draw) draw(page);
            curves.draw(page);
        });
        compute.say("Wrote {}", output.string());
    }

private:
    /// By its checksum, so that the file may move between a stop and the resume.
    [[nodiscard]] std::string starting_model() const {
        return init.empty() ? "none" : "checksum " + dnavit::ModelFile::checksum_of(init);
    }

    /// A checkpoint is hours of work, so only --resume may use or replace one.
    [[nodiscard]] Path checkpoint(const Paths& inputs) const {
        if (output == "-" || (std::filesystem::exists(output) && !std::filesystem::is_regular_file(output))) return {};
        Path path = output.string() + ".checkpoint";
        check_output(path, inputs, {init});
        require_distinct(path, output);
        if (!run_options.resume && std::filesystem::exists(path)) {
            throw dnavit::InputError(path.string(), "an earlier run left this checkpoint: add --resume, or delete it");
        }
        if (run_options.resume && !std::filesystem::exists(path)) {
            compute.say("No checkpoint at {}: starting afresh", path.string());
        }
        return path;
    }
};

}  // namespace cli
