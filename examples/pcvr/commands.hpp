// The commands of pcvr, and the options of those that run a model over sequences.
#pragma once

#include <dnavit/io/sequence_files.hpp>

#include "common/classification.hpp"
#include "common/label_options.hpp"
#include "common/program.hpp"
#include "common/record_counter.hpp"
#include "common/shared_table.hpp"
#include "pcvr/engine.hpp"

namespace pcvr {

void add_classify(CLI::App& program);
void add_embed(CLI::App& program);
void add_evaluate(CLI::App& program);
void add_image(CLI::App& program);
void add_import(CLI::App& program);
void add_info(CLI::App& program);
void add_pretrain(CLI::App& program);
void add_retrieve(CLI::App& program);
void add_train(CLI::App& program);

struct Inference {
    cli::Paths sequences;
    cli::Path model;
    cli::Path output = "-";
    cli::Compute compute;

    void add_to(CLI::App& command) {
        cli::add_sequences(command, sequences);
        command.add_option("-m,--model", model, "The model (default: the built-in one)")->type_name("FILE");
        cli::add_output(command, output);
        compute.add_to(command);
    }

    [[nodiscard]] cli::Path model_path() const { return cli::model_or_built_in(model, "pcvr"); }

    /// The model and `others`: what is read besides the sequences.
    [[nodiscard]] cli::Paths inputs(cli::Paths others) const {
        others.push_back(model_path());
        return others;
    }

    [[nodiscard]] dnavit::OutputFile open_output(const cli::Paths& other_inputs = {}) const {
        return cli::open_output(output, sequences, inputs(other_inputs));
    }

    [[nodiscard]] cli::SharedTable open_table(const dnavit::MpiSession& ranks, cli::RecordCounter& counter,
                                              const cli::Paths& other_inputs = {}) const {
        return {ranks, output, sequences, inputs(other_inputs), counter};
    }

    [[nodiscard]] std::unique_ptr<Model> load(int local_rank = 0) const {
        compute.apply();
        engine(compute.device).open(local_rank);
        return engine(compute.device).load(model_path());
    }
};

/// "cpu, 2 threads, bf16", or "cpu, 4 ranks of 2 threads, bf16"
inline std::string describe(const cli::Compute& compute, int ranks = 1) {
    return cli::describe_hardware(compute, engine(compute.device).supported(compute.precision), ranks);
}

}  // namespace pcvr
