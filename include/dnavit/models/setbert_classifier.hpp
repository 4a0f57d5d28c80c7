// SetBERT with a taxonomy head: it names each read of a sample in the light of the others.
#pragma once

#include <filesystem>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <dnavit/analysis/sample_calls.hpp>
#include <dnavit/models/setbert.hpp>
#include <dnavit/models/setbert/taxa_spec.hpp>
#include <dnavit/nn/heads.hpp>

namespace dnavit {

///     const auto model = SetBertClassifier<Cpu>::load("setbert.safetensors");
///     const SampleCalls calls = model.classify(read_sample({"soil", "R1.fastq.gz", "R2.fastq.gz"}));
///
/// Any number of threads may call its const members at once. A read's call depends neither on the order or strands of
/// its sample's reads nor on the number of threads.
template <Backend B>
class SetBertClassifier {
public:
    /// Gets the index of a sequence, and its decoding. Several threads call it at once.
    using TakeDecoding = std::function<void(Index sequence, Decoding decoding)>;
    using TakeLogits = std::function<void(Index place, std::span<const float> logits)>;

    /// The heads have no weights yet, and start from knowing nothing: every taxon as likely as any other, and every
    /// sample as the reference.
    SetBertClassifier(SetBert<B> backbone, TaxaSpec spec)
        : backbone_(std::move(backbone)),
          spec_(std::move(spec)),
          usual_(spec_.usual_shares()),
          norm_(width()),
          head_(width(), spec_.classes.output_tree(), spec_.head) {
        const auto start_at_zero = [](const std::string& /*name*/, Parameter<B>& parameter) {
            parameter = Parameter<B>(parameter.shape(), init::constant(0));
        };
        for_each_parameter(head_, start_at_zero);
        if (spec_.context != ContextUse::prior) return;
        for_each_parameter(community_.emplace(width(), std::ssize(usual_)), start_at_zero);
        community_->bias =
            Parameter<B>({std::ssize(usual_)}, [usual = usual_](std::span<float> bias, Random /*random*/) {
                std::ranges::transform(usual, bias.begin(),
                                       [](double share) { return static_cast<float>(std::log(share)); });
            });
    }

    static SetBertClassifier load(const std::filesystem::path& path) {
        return read(ModelFile(path, SetBertSpec::kind));
    }
    static SetBertClassifier read(const ModelFile& file) {
        SetBertClassifier model(SetBert<B>(SetBertSpec::read(file)), TaxaSpec::read(file));
        load_weights(model, file);
        return model;
    }

    /// With `halved`, weights are stored as bf16.
    void save(OutputFile& file, bool halved = false) {
        Json sections = backbone_.spec().sections();
        sections.update(spec_.sections());
        write_model_file(file, SetBertSpec::kind, sections, weights_to_write(*this, halved));
    }
    void save(const std::filesystem::path& path, bool halved = false) {
        OutputFile file(path);
        save(file, halved);
    }

    [[nodiscard]] const TaxaSpec& spec() const { return spec_; }
    [[nodiscard]] SetBert<B>& backbone() { return backbone_; }
    [[nodiscard]] const SetBert<B>& backbone() const { return backbone_; }
    void set_calibration(Calibration calibration) { spec_.classes.calibration = std::move(calibration); }

    /// Names raw reads. The model must outlive the result.
    [[nodiscard]] SampleCalls classify(Sample sample, const ReadCallOptions& options = {}) const {
        spec_.prepare(sample);
        SampleCalls calls(std::move(sample), spec_.classes.taxonomy, spec_.classes.calibration, options.confidence);
        decode(calls.sample(), options,
               [&](Index sequence, const Decoding& decoding) { calls.set(sequence, decoding.path); });
        return calls;
    }

    /// Decodes each sequence of a sample that `spec().prepare` has prepared.
    void decode(const Sample& sample, const ReadCallOptions& options, const TakeDecoding& take) const {
        if (sample.sequences.empty()) return;
        if (options.context && spec_.context == ContextUse::prior) {
            decode_with_prior(sample, options.precision, take);
        } else if (options.context) {
            backbone_.scan(sample, options.precision, [&](const ReadsInContext<B>& pass) {
                score(pass.in_context, options.precision,
                      [&](Index place, std::span<const float> z) { take(pass.reads[place], evidence(z).decode()); });
            });
        } else {
            score_alone(sample.sequences, options.precision,
                        [&](Index sequence, std::span<const float> z) { take(sequence, evidence(z).decode()); });
        }
    }

    /// The logits of each sequence on its own, top rank first. Several threads call `take` at once.
    void score_alone(std::span<const std::string> sequences, Precision precision, const TakeLogits& take) const {
        std::vector<Index> all(sequences.size());
        std::iota(all.begin(), all.end(), 0);
        score_alone(sequences, all, precision, take);
    }

    /// Embeddings of reads [reads, width], alone or in context, to the logits of each rank.
    [[nodiscard]] std::vector<Tensor<B>> logits(const Tensor<B>& reads) const {
        // A sum of k-mers learns at a high rate, at which full-sized features would make the head overconfident.
        return head_(backbone_.config().reads.is_dnabert() ? norm_(reads) : norm_(reads) * 0.35);
    }

    /// Embeddings of samples [samples, width] to the share of each tip that such a sample should hold. Only for
    /// ContextUse::prior.
    [[nodiscard]] Tensor<B> expected_community(const Tensor<B>& samples) const {
        if (!community_) throw Error("this model expects no communities: its head hears reads in context");
        return softmax((*community_)(samples));
    }

    void parameters(auto&& visit) {
        visit("", backbone_);
        visit("taxonomy_norm", norm_);
        visit("taxonomy_head", head_);
        visit("community_head", community_);
    }

private:
    static constexpr Index tile_rows = 32;
    static constexpr Index wave_reads = 8192;

    [[nodiscard]] Index width() const { return backbone_.config().width(); }

    [[nodiscard]] LineageEvidence evidence(std::span<const float> z) const {
        const ClassifierSpec& classes = spec_.classes;
        return {z, classes.taxonomy, classes.layout, classes.calibration.sharpness};
    }

    /// Takes embeddings through the head in tiles of one shape. The rows of a tile reach `take` in order, on one
    /// thread.
    void score(const Tensor<B>& reads, Precision precision, const TakeLogits& take) const {
        const Index total = spec_.classes.layout.total();
        SetBert<B>::run_alone(ceil_div(reads.size(0), tile_rows), precision, [&](Index tile) {
            const Index count = std::min(tile_rows, reads.size(0) - (tile * tile_rows));
            Tensor<B> rows = slice(reads, 0, tile * tile_rows, count);
            if (count < tile_rows) rows = concatenate(rows, Tensor<B>::zeros({tile_rows - count, width()}), 0);
            std::vector<std::vector<typename B::Scalar>> ranks;
            for (const Tensor<B>& rank : logits(rows)) ranks.push_back(rank.to_vector());
            std::vector<float> joined(total);
            for (Index row = 0; row < count; ++row) {
                auto next = joined.begin();
                for (const auto& rank : ranks) {
                    const Index size = std::ssize(rank) / tile_rows;
                    next = std::copy_n(rank.begin() + (row * size), size, next);
                }
                take((tile * tile_rows) + row, joined);
            }
        });
    }

    /// `take` gets indices into `sequences`.
    void score_alone(std::span<const std::string> sequences, std::span<const Index> chosen, Precision precision,
                     const TakeLogits& take) const {
        for (Index first = 0; first < std::ssize(chosen); first += wave_reads) {
            const auto wave = chosen.subspan(first, std::min(wave_reads, std::ssize(chosen) - first));
            score(backbone_.embed_reads(sequences, wave, precision), precision,
                  [&](Index place, std::span<const float> z) { take(wave[place], z); });
        }
    }

    /// The first pass of the plan stands for the whole sample: only its reads are attended to, and vote.
    void decode_with_prior(const Sample& sample, Precision precision, const TakeDecoding& take) const {
        const ContextPlan plan(sample, backbone_.config());
        const Tensor<B> voters = backbone_.embed_reads(sample.sequences, plan.first_pass(), precision);
        const std::vector<double> weights = plan.weights(0);
        std::vector<double> expected;
        SetBert<B>::run_alone(1, precision, [&](Index /*task*/) {
            const auto shares = expected_community(backbone_.embed_set(voters, weights)).to_vector();
            expected.assign(shares.begin(), shares.end());
        });
        SamplePrior prior(spec_.classes.taxonomy, spec_.tips, usual_, expected);

        std::vector<SamplePrior::Votes> votes(ceil_div(voters.size(0), tile_rows));
        score(voters, precision, [&](Index place, std::span<const float> z) {
            prior.cast(evidence(z).tips, weights[place], votes[place / tile_rows]);
        });
        for (const SamplePrior::Votes& of_tile : votes) prior.count(of_tile);

        const auto within_sample = [&](std::span<const float> z, double own_weight) {
            LineageEvidence read = evidence(z);
            prior.apply(read.tips, own_weight);
            return std::move(read).decode();
        };
        score(voters, precision, [&](Index place, std::span<const float> z) {
            take(plan.first_pass()[place], within_sample(z, weights[place]));
        });
        if (plan.passes() == 1) return;
        score_alone(sample.sequences, plan.blocks(1, plan.passes() - 1), precision,
                    [&](Index sequence, std::span<const float> z) { take(sequence, within_sample(z, 0)); });
    }

    SetBert<B> backbone_;
    TaxaSpec spec_;
    std::vector<double> usual_;
    LayerNorm<B> norm_;
    AnyHead<B> head_;
    std::optional<Linear<B>> community_;
};

}  // namespace dnavit
