// Training a PCVR classifier, calibration included.
//
// A run has two cycles of the learning rate. The first, the pilot, never sees some genera, so it shows how this model
// behaves on organisms that it lacks; confidence is calibrated on it. The second goes on from there with every genus.
#pragma once

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include <dnavit/analysis/evaluation.hpp>
#include <dnavit/bio/decoys.hpp>
#include <dnavit/models/pcvr/examples.hpp>
#include <dnavit/models/pcvr/held_out.hpp>
#include <dnavit/models/pcvr/recipe.hpp>
#include <dnavit/train/train.hpp>

namespace dnavit {

/// An untrained model for the taxa of `taxonomy`.
template <Backend B>
Pcvr<B> make_pcvr(const PcvrConfig& config, const Taxonomy& taxonomy) {
    return Pcvr<B>({.config = config, .classes = {taxonomy, OutputLayout::with_decoy(taxonomy)}});
}

/// A model for the taxa of `taxonomy` that takes over the encoder of `earlier`, and its head too if that suits.
template <Backend B>
Pcvr<B> make_pcvr(Pcvr<B> earlier, const Taxonomy& taxonomy, std::optional<HeadKind> head = {}) {
    const PcvrSpec& theirs = earlier.spec();
    PcvrConfig config = theirs.config.windowed();
    config.head =
        head.value_or(theirs.classes.taxonomy == taxonomy ? config.head : suitable_head(config.head, taxonomy));
    Pcvr<B> model(
        {.config = config, .classes = {taxonomy, OutputLayout::with_decoy(taxonomy)}, .seen = theirs.classes.taxonomy});
    std::map<std::string, Array<B>> kept;
    const auto keep = [&](const std::string& name, const Parameter<B>& parameter) { kept[name] = parameter; };
    if (theirs.classes.same_outputs(model.spec().classes) && theirs.config.head == config.head &&
        theirs.neighbours.empty()) {
        for_each_parameter(earlier, keep);
    } else {
        for_each_parameter(earlier.encoder(), keep);
    }
    for_each_parameter(model, [&](const std::string& name, Parameter<B>& parameter) {
        if (kept.contains(name)) parameter.assign(compute::map(kernels::Identity{}, kept[name]));
    });
    return model;
}

/// The TrainingTask. The models and the data must outlive it.
template <Backend B>
class PcvrTask {
public:
    Json notes = ClassifierSpec::calibration_to_json({});  ///< the calibration, once the pilot has ended

    PcvrTask(Pcvr<B>& model, const LabelledSequences& data, const PcvrRecipe& recipe, const RunOptions& run,
             const Pcvr<B>* teacher = nullptr)
        : PcvrTask(model, data, recipe, run, teacher, cut_into_stretches(data.records, model.spec().config)) {}

    [[nodiscard]] Pcvr<B>& model() { return *model_; }
    [[nodiscard]] Index tokens() const { return config().encoder.token_count(); }

    [[nodiscard]] TrainPlan plan() const {
        const auto cycle = [&](Index steps) { return warm_up_cosine(recipe_.rate, steps / 20, steps); };
        const auto schedule = [pilot = cycle(pilot_steps_), rest = cycle(steps_ - pilot_steps_), turn = pilot_steps_](
                                  Index step) { return step < turn ? pilot(step) : rest(step - turn); };
        const GroupRule groups =
            layer_wise_decay(decay_weights(recipe_.weight_decay), recipe_.layer_decay, config().encoder.depth);
        return {.steps = steps_,
                .batch_size = recipe_.batch_size,
                .schedule = schedule,
                .optimizer = {.beta2 = 0.99, .max_norm = 1, .groups = groups},
                .validate_every = std::max<Index>(steps_ / 10, fewest_steps_to_calibrate),
                .settings = settings_};
    }

    /// The images, the teacher's images of the same bases, and the labels [ranks, examples].
    [[nodiscard]] std::tuple<HostArray<float>, HostArray<float>, HostArray<std::int32_t>> inputs(
        std::span<const Example> examples) const {
        const Index count = std::ssize(examples);
        HostArray<float> images{config().image_batch(count)};
        HostArray<float> teacher_images{teacher_ ? teacher_->spec().config.image_batch(count) : Shape()};
        HostArray<std::int32_t> labels{{taxonomy().ranks(), count}};
        run_tasks(available_threads(), count, [&](Index index) {
            const auto [bases, classes] = draw(examples[index]);
            const auto paint = [&, sequence = std::span(bases)](const Fcgr& image, HostArray<float>& batch) {
                image.draw(sequence, std::span(batch.values).subspan(index * image.size(), image.size()));
            };
            paint(config().image, images);
            if (teacher_) paint(teacher_->spec().config.image, teacher_images);
            for (Index rank = 0; rank < taxonomy().ranks(); ++rank)
                labels.values[(rank * count) + index] = classes[rank];
        });
        return {std::move(images), std::move(teacher_images), std::move(labels)};
    }

    [[nodiscard]] Tensor<B> loss(const std::tuple<Array<B>, Array<B>, Indices<B>>& inputs) const {
        const auto& [images, teacher_images, labels] = inputs;
        const Index count = images.size(0);
        const std::vector<Tensor<B>> logits = (*model_)(images);
        std::vector<Tensor<B>> taught;
        if (teacher_) {
            const ModeScope inference({.recording = false, .precision = precision_});
            taught = (*teacher_)(teacher_images);
        }
        Tensor<B> total = Tensor<B>::zeros({count});
        for (Index rank = 0; rank < std::ssize(logits); ++rank) {
            const Indices<B> own = labels.view(rank * count, {count});
            total = total + (cross_entropies(logits[rank], own, recipe_.label_smoothing) * ranks_.weights[rank]);
            if (!teacher_) continue;
            total = total + (distillation_losses(logits[rank], taught[rank], ranks_.temperatures[rank]) *
                             ranks_.teacher_weights[rank]);
        }
        return mean(total);
    }

    /// The percentage right at each rank, on the held-out stretches of known genera.
    [[nodiscard]] Scores validate() const {
        Evaluation evaluation(taxonomy());
        for (const auto& [logits, truth, weight] : score_stretches(*model_, held_.known, 0, precision_)) {
            const Index last = std::ranges::find(truth, Taxonomy::no_class) - truth.begin() - 1;
            evaluation.add(model_->spec().classes.call(logits, config().window, 0),
                           taxonomy().lineage(last, truth[last]));
        }
        Scores scores;
        for (Index rank = 0; rank < taxonomy().ranks(); ++rank) {
            const RankScores right = evaluation.of_rank(rank).forced;
            if (right.records > 0)
                scores.emplace_back(fmt::format("{} %", taxonomy().rank_name(rank)), 100 * right.accuracy);
        }
        return scores;
    }

    void after_step(Index steps_done) {
        if (steps_done == pilot_steps_)
            notes = ClassifierSpec::calibration_to_json(calibrate(*model_, held_, precision_));
    }

    /// Stores the calibration and the record of this run in the model.
    void finish() {
        Calibration calibration = ClassifierSpec::calibration_from_json(notes);
        if (pilot_steps_ > 0) calibration.sharpness = fit_sharpness(*model_, held_, precision_);
        model_->set_calibration(std::move(calibration));
        Json training = settings_;
        training.erase("model");
        training.update({{"steps", steps_},

                         {"precision", name(B::supported(precision_))},
                         {"held-out known", held_.known.size()},
                         {"held-out novel", held_.novel.size()}});
        model_->set_training(std::move(training));
    }

private:
    static constexpr Index fewest_steps_to_calibrate = 100;

    PcvrTask(Pcvr<B>& model, const LabelledSequences& data, const PcvrRecipe& recipe, const RunOptions& run,
             const Pcvr<B>* teacher, const std::vector<Stretch>& stretches)
        : model_(&model),
          teacher_(teacher),
          recipe_(recipe),
          ranks_(recipe, data.taxonomy),
          precision_(run.precision),
          steps_(count_steps(stretches, config(), recipe)),
          held_(split(stretches, Random(run.seed).fork(-1))),
          pilot_steps_(held_.known.empty() ? 0 : steps_ * 2 / 5),
          pilot_(held_.pilot, ranks_.balanced, Random(run.seed).fork(-2)),
          final_(held_.final, ranks_.balanced, Random(run.seed).fork(-3)),
          settings_(run_settings(data.records, recipe, run.seed)) {
        if (data.taxonomy != taxonomy()) throw Error("the model was made for other taxa than those of the data");
        settings_.update({{"model", model.spec().sections().at("config")},
                          {"layer decay", recipe.layer_decay},
                          {"decoys", recipe.decoys},
                          {"label smoothing", recipe.label_smoothing},
                          {"rank weights", ranks_.weights},
                          {"balanced ranks", ranks_.balanced},
                          {"pilot steps", pilot_steps_}});
        if (!teacher) return;
        if (!teacher->spec().classes.same_outputs(model.spec().classes)) {
            throw Error("the teacher must have been trained on the same taxa as the data has");
        }
        settings_.update({{"teacher", teacher->spec().training},
                          {"teacher temperatures", ranks_.temperatures},
                          {"teacher weights", ranks_.teacher_weights}});
    }

    [[nodiscard]] const PcvrConfig& config() const { return model_->spec().config; }
    [[nodiscard]] const Taxonomy& taxonomy() const { return model_->spec().classes.taxonomy; }

    /// Calibration costs a few percent of the run at most, so a very short run has none.
    [[nodiscard]] HoldOut split(const std::vector<Stretch>& stretches, Random random) const {
        if (recipe_.calibrate && steps_ >= fewest_steps_to_calibrate) {
            const Index most = std::min<Index>(steps_ * recipe_.batch_size / 100, 3000);
            HoldOut held = hold_out(stretches, taxonomy(), most, random, model_->spec().seen);
            if (std::ssize(held.known) >= fewest_calibration_examples) return held;
        }
        return {stretches, stretches};
    }

    /// The bases and classes of a random window, or of a decoy.
    [[nodiscard]] std::pair<std::vector<Base>, std::vector<std::int32_t>> draw(Example example) const {
        const Stretch& stretch = (example.step < pilot_steps_ ? pilot_ : final_)[example.number];
        std::vector<Base> bases(draw_length(stretch, config().window, example.random));
        if (example.random.uniform() < recipe_.decoys) {
            draw_decoy(bases, example.random);
            return {std::move(bases), model_->spec().classes.layout.decoy_labels()};
        }
        draw_bases(stretch, recipe_, bases, example.random);
        return {std::move(bases), stretch.record->classes};
    }

    Pcvr<B>* model_;
    const Pcvr<B>* teacher_;
    PcvrRecipe recipe_;
    RankSettings ranks_;
    Precision precision_;
    Index steps_;
    HoldOut held_;
    Index pilot_steps_;
    StretchSampler pilot_;
    StretchSampler final_;
    Json settings_;
};

/// Trains and calibrates `model`, which `make_pcvr` made for the taxonomy of `data`. It also learns from the
/// logits of `teacher`, a model of any shape for the same taxa.
template <Backend B, Communicator<B> Ranks = SingleProcess>
void train_pcvr(Pcvr<B>& model, const LabelledSequences& data, const PcvrRecipe& recipe, const RunOptions& run = {},
                Ranks&& ranks = {}, const Pcvr<B>* teacher = nullptr) {
    PcvrTask<B> task(model, data, recipe, run, teacher);
    train<B>(task, task.plan(), run, ranks);
    task.finish();
}

}  // namespace dnavit
