// The training loop that every model shares.
#pragma once

#include <chrono>
#include <cmath>
#include <filesystem>
#include <functional>
#include <type_traits>

#include <dnavit/train/checkpoint.hpp>
#include <dnavit/train/step.hpp>

namespace dnavit {

/// What a run does.
struct TrainPlan {
    Index steps = 0;
    Index batch_size = 64;        ///< over all ranks
    Schedule schedule = nullptr;  ///< null for the optimiser's constant rate
    AdamOptions optimizer = {};
    Index validate_every = 0;        ///< steps; the last one is always validated
    Json settings = Json::object();  ///< whatever else tells this run from another, which a resume must match
};

namespace detail {

template <Backend B, TrainingTask<B> Task, Communicator<B> Ranks>
class TrainingRun {
    using Clock = std::chrono::steady_clock;
    static constexpr bool has_notes = requires(Task& task) { task.notes; };

public:
    TrainingRun(Task& task, const TrainPlan& plan, const RunOptions& options, Ranks& ranks)
        : task_(task), plan_(plan), options_(options), ranks_(ranks), optimizer_(task.model(), plan.optimizer) {
        settings_.update({{"steps", plan.steps}, {"batch size", plan.batch_size}, {"seed", options.seed}});
        if (ranks.rank() == 0 && !options.checkpoint.empty()) open_checkpoint();
        if (ranks.size() > 1) follow_first_rank();
        first_step_ = optimizer_.state().steps;
    }

    void run() {
        const ModeScope for_hooks({.recording = false, .precision = options_.precision});
        TrainingStep<B, Task, Ranks> work(task_, optimizer_, ranks_, plan_.batch_size, options_);
        started_ = saved_ = Clock::now();
        if (first_step_ < plan_.steps) work.prepare(first_step_);
        for (Index done = first_step_ + 1; done <= plan_.steps; ++done) {
            const double rate = plan_.schedule ? plan_.schedule(done - 1) : plan_.optimizer.rate;
            work.launch(rate);
            if (done < plan_.steps) work.prepare(done);
            const double loss = work.loss();
            if (const double norm = optimizer_.gradient_norm(); !std::isfinite(loss + norm)) {
                throw Error("training diverged at step {} (loss {:.3g}, gradient {:.3g}); try a lower learning rate",
                            done, loss, norm);
            }
            if constexpr (requires { task_.after_step(done); }) task_.after_step(done);
            if (ranks_.rank() == 0) report({.step = done, .steps = plan_.steps, .loss = loss, .rate = rate});
            if (done < plan_.steps) save_or_stop(done);
        }
    }

private:
    [[nodiscard]] Json notes() const {
        if constexpr (has_notes) return task_.notes;
        return {};
    }

    void set_notes([[maybe_unused]] const Json& saved) {
        if constexpr (has_notes) task_.notes = saved;
    }

    void open_checkpoint() {
        const OutputFile writable(options_.checkpoint);  // throws now, and not after the first minute's work
        if (options_.resume && std::filesystem::exists(options_.checkpoint)) {
            set_notes(load_checkpoint(options_.checkpoint, task_.model(), optimizer_, settings_, options_.identity));
        }
    }

    /// Only rank 0 need see the checkpoint, or have the right first values.
    void follow_first_rank() {
        const Json own{{"settings", settings_}, {"step", optimizer_.state().steps}, {"notes", notes()}};
        const Json first = Json::parse(text_of_first_rank<B>(ranks_, json_text(own)));
        check_same_run(first["settings"], settings_, "rank 0");
        optimizer_.state().steps = first["step"].get<Index>();
        set_notes(first["notes"]);
        overwrite_state(task_.model(), optimizer_, [&](const std::string& /*name*/, const Array<B>& values) {
            copy_from_first_rank(ranks_, values);
        });
    }

    void report(TrainProgress progress) {
        if (!report_) return;
        if constexpr (requires { task_.validate(); }) {
            const bool due = plan_.validate_every > 0 && progress.step % plan_.validate_every == 0;
            if (due || progress.step == plan_.steps) progress.validation = task_.validate();
        }
        progress.seconds = seconds_since(started_);
        const double per_step = progress.seconds / static_cast<double>(progress.step - first_step_);
        progress.examples_per_second = static_cast<double>(plan_.batch_size) / per_step;
        progress.seconds_left = per_step * static_cast<double>(plan_.steps - progress.step);
        report_(progress);
    }

    void save_or_stop(Index done) {
        const bool stop = on_any_rank<B>(ranks_, options_.interrupt != nullptr && *options_.interrupt);
        const bool due = stop || seconds_since(saved_) >= options_.checkpoint_seconds;
        if (due && ranks_.rank() == 0 && !options_.checkpoint.empty()) {
            save_checkpoint(options_.checkpoint, task_.model(), optimizer_, settings_, notes(), options_.identity);
            saved_ = Clock::now();
        }
        // The second vote waits for the checkpoint: a launcher kills the job as soon as one rank exits.
        if (stop && on_any_rank<B>(ranks_, true)) {
            throw Interrupted("training stopped after step {} of {}{}", done, plan_.steps,
                              options_.checkpoint.empty() ? ", in a run that keeps no checkpoint" : "");
        }
    }

    static double seconds_since(Clock::time_point then) {
        return std::chrono::duration<double>(Clock::now() - then).count();
    }

    Task& task_;
    const TrainPlan& plan_;
    const RunOptions& options_;
    Ranks& ranks_;
    std::function<void(const TrainProgress&)> report_ = options_.report;  ///< a copy, which ends with the run
    Json settings_ = plan_.settings;
    AdamW<B> optimizer_;
    Index first_step_ = 0;
    Clock::time_point started_;
    Clock::time_point saved_;
};

}  // namespace detail

/// Initialises the parameters that have no values, or resumes, and trains. The checkpoint stays, for the caller to
/// remove once the model is saved. Every rank ends with the same weights.
template <Backend B, TrainingTask<B> Task, Communicator<B> Ranks = SingleProcess>
void train(Task& task, const TrainPlan& plan, const RunOptions& options = {}, Ranks&& ranks = {}) {
    initialise(task.model(), options.seed);
    detail::TrainingRun<B, Task, std::remove_reference_t<Ranks>>(task, plan, options, ranks).run();
}

}  // namespace dnavit
