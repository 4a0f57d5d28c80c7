// SetBERT embeds a sample of reads, and each read in the context of the others: a read encoder, then attention over the
// set. After Ludwig et al., Bioinformatics 41:btaf370 (2025).
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <variant>
#include <vector>

#include <dnavit/models/dnabert.hpp>
#include <dnavit/models/kmer_encoder.hpp>
#include <dnavit/models/setbert/context.hpp>
#include <dnavit/models/setbert/spec.hpp>
#include <dnavit/nn/chunks.hpp>
#include <dnavit/train/weights.hpp>

#ifndef __CUDACC__
#include <dnavit/backend/cpu.hpp>
#endif

namespace dnavit {

/// What one pass through the set encoder says about some of a sample's distinct reads.
template <Backend B>
struct ReadsInContext {
    Index pass;
    std::span<const Index> reads;  ///< indices into the sample's sequences; each is in exactly one pass
    Tensor<B> alone;               ///< [reads, width], from the read encoder
    Tensor<B> in_context;          ///< [reads, width]
    Tensor<B> sample;              ///< [1, width]; that of pass 0 is the sample's embedding
};

/// The backbone: a model and a module, on which classifiers of reads and of samples build. Any number of threads may
/// call its const members at once. A sample's result depends neither on the order of its reads nor on the number of
/// threads.
template <Backend B>
class SetBert {
public:
    using AnyReadEncoder = std::variant<KmerEncoder<B>, Dnabert<B>>;
    static_assert(ReadEncoder<KmerEncoder<B>, B> && ReadEncoder<Dnabert<B>, B>);

    /// Without weights: initialise, load or train it.
    explicit SetBert(SetBertSpec spec)
        : spec_(std::move(spec)), reads_(make_read_encoder(spec_.config)), sets_(spec_.config.sets) {}

    /// The backbone of any SetBERT file, whatever else the file holds.
    static SetBert load(const std::filesystem::path& path) { return read(ModelFile(path, SetBertSpec::kind)); }
    static SetBert read(const ModelFile& file) {
        SetBert model(SetBertSpec::read(file));
        load_weights(model, file);
        return model;
    }

    /// `sections` holds any more of them, such as a `region_section`.
    void save(OutputFile& file, Json sections = Json::object()) {
        sections.update(spec_.sections());
        write_model_file(file, SetBertSpec::kind, sections, weights_to_write(*this));
    }
    void save(const std::filesystem::path& path) {
        OutputFile file(path);
        save(file);
    }

    [[nodiscard]] const SetBertSpec& spec() const { return spec_; }
    [[nodiscard]] const SetBertConfig& config() const { return spec_.config; }
    [[nodiscard]] AnyReadEncoder& read_encoder() { return reads_; }
    [[nodiscard]] SetEncoder<B>& set_encoder() { return sets_; }
    [[nodiscard]] const SetEncoder<B>& set_encoder() const { return sets_; }
    void set_training(Json training) { spec_.training = std::move(training); }

    /// Changes how samples are weighed and cut into passes, which no weight depends on.
    void set_context(Index context, double abundance_power, double max_weight) {
        const SetBertConfig changed{config().reads, config().sets, context, abundance_power, max_weight};
        changed.check();
        spec_.config = changed;
    }

    /// Tokens [sets, reads, tokens] and the log of each read's weight [sets, reads] to [sets, 1 + reads, width]: the
    /// sample's embedding, then each read in context.
    Tensor<B> operator()(const Indices<B>& tokens, const Array<B>& log_weights = {}) const {
        return sets_(encode(tokens), log_weights);
    }

    /// Tokens [..., tokens] to each read's own embedding, [..., width]. However many reads there are, the tape saves
    /// about 256 MB at most on the CPU: past that, the backward pass computes them again, chunk by chunk.
    [[nodiscard]] Tensor<B> encode(const Indices<B>& tokens) const {
        if (!tokens.is_dense()) throw ShapeError("setbert: the tokens {} are not dense", tokens.shape().text());
        const ReadEncoderConfig& sizes = config().reads;
        const Index length = tokens.size(-1);
        const Index count = tokens.elements() / length;
        const bool fits = count * sizes.saved_values(length) <= most_saved_values;
        const Index chunk = fits ? count : std::max<Index>(B::tile_tokens(true) / sizes.rows(length), 1);
        const auto run = [&](const auto& encoder) {
            return in_chunks(encoder, tokens.view(0, {count, length}), chunk);
        };
        return reshape(std::visit(run, reads_), tokens.shape().with(-1, config().width()));
    }

    /// The own embeddings of `sequences[chosen[i]]`, [chosen, width], without a tape. Reads go through in tiles whose
    /// shape depends on their own length alone, so a read's embedding is the same bits in any company.
    [[nodiscard]] Array<B> embed_reads(std::span<const std::string> sequences, std::span<const Index> chosen,
                                       Precision precision = Precision::bf16) const {
        return Array<B>::from(encode_in_tiles(sequences, chosen, precision), {std::ssize(chosen), config().width()});
    }

    /// Takes every distinct read through the model, in the passes of a ContextPlan, and in memory that does not grow
    /// with their number. `take` is called from several threads at once, each in a Mode for inference.
    void scan(const Sample& sample, Precision precision,
              const std::function<void(const ReadsInContext<B>&)>& take) const {
        const ContextPlan plan(sample, config());
        const Index passes = plan.passes();
        const Index shared = std::ssize(plan.core());
        const Array<B> core = shared > 0 ? embed_reads(sample.sequences, plan.core(), precision) : Array<B>();
        for (Index first = 0; first < passes; first += B::workers()) {
            const Index count = std::min<Index>(B::workers(), passes - first);
            const auto wave = plan.blocks(first, count);
            const Array<B> blocks = embed_reads(sample.sequences, wave, precision);
            run_alone(count, precision, [&](Index index) {
                const Index pass = first + index;
                const auto block = plan.blocks(pass);
                Tensor<B> alone = blocks.narrow(0, block.data() - wave.data(), std::ssize(block));
                if (shared > 0) alone = concatenate<B>(core, alone, 0);
                const Tensor<B> outputs = attend(alone, plan.weights(pass), true);
                const auto reads = pass == 0 ? plan.first_pass() : block;
                const Index skipped = alone.size(0) - std::ssize(reads);
                take({pass, reads, slice(alone, 0, skipped, std::ssize(reads)),
                      slice(outputs, 0, 1 + skipped, std::ssize(reads)), slice(outputs, 0, 0, 1)});
            });
        }
    }

    /// The sample's embedding, which needs only the first pass. Empty if the sample has no reads.
    [[nodiscard]] std::vector<float> embed(const Sample& sample, Precision precision = Precision::bf16) const {
        const ContextPlan plan(sample, config());
        if (plan.passes() == 0) return {};
        const Tensor<B> reads = embed_reads(sample.sequences, plan.first_pass(), precision);
        std::vector<Scalar> values;
        run_alone(1, precision, [&](Index /*task*/) { values = embed_set(reads, plan.weights(0)).to_vector(); });
        return {values.begin(), values.end()};
    }

    /// The reads' own embeddings [reads, width] and their weights to the embedding of their set, [1, width]. Without
    /// the reads in context, a last SAB has almost nothing to do.
    [[nodiscard]] Tensor<B> embed_set(const Tensor<B>& reads, std::span<const double> weights) const {
        return attend(reads, weights, false);
    }

    /// A row for each distinct sequence of the sample: in context, or from the read encoder alone.
    [[nodiscard]] std::vector<typename B::Scalar> read_embeddings(const Sample& sample, bool in_context = true,
                                                                  Precision precision = Precision::bf16) const {
        if (sample.sequences.empty()) return {};
        if (!in_context) {
            check_sample(sample);
            std::vector<Index> all(sample.sequences.size());
            std::iota(all.begin(), all.end(), 0);
            return encode_in_tiles(sample.sequences, all, precision);
        }
        std::vector<Scalar> rows(sample.sequences.size() * config().width());
        scan(sample, precision, [&](const ReadsInContext<B>& pass) { place_rows(pass.in_context, pass.reads, rows); });
        return rows;
    }

    /// Calls `task(0)` ... `task(count - 1)` on the backend's workers, in a Mode for inference. Each task has one
    /// thread even when more are idle, because a product that threads share may round differently.
    static void run_alone(Index count, Precision precision, const std::function<void(Index)>& task) {
        run_tasks(B::workers(), count, [&](Index index) {
            run_workers(1, [&] {
                const ModeScope inference({.recording = false, .precision = precision});
                task(index);
            });
        });
    }

    void parameters(auto&& visit) {
        visit("sequence_encoder.base", reads_);
        visit("", sets_);
    }

private:
    using Scalar = typename B::Scalar;
    static constexpr Index most_saved_values = Index{1} << 26;

    struct Tile {
        Shape shape;                ///< [reads, tokens]
        std::vector<Index> places;  ///< among the chosen reads; the remaining rows are padding
    };

    static AnyReadEncoder make_read_encoder(const SetBertConfig& config) {
        config.check();
        if (config.reads.is_dnabert()) return Dnabert<B>(config.reads);
        return KmerEncoder<B>(config.reads);
    }

    [[nodiscard]] std::vector<Tile> cut_into_tiles(std::span<const std::string> sequences,
                                                   std::span<const Index> chosen) const {
        const ReadEncoderConfig& sizes = config().reads;
        std::vector<Tile> tiles;
        std::map<Index, std::size_t> open;  // by padded length
        for (Index place = 0; place < std::ssize(chosen); ++place) {
            const Index bases = std::ssize(sequences[chosen[place]]);
            const Index length = round_up(sizes.token_count(bases) + 1, sizes.is_dnabert() ? 8 : 64) - 1;
            const Index capacity = std::max<Index>(B::tile_tokens(false, config().width()) / sizes.rows(length), 1);
            if (!open.contains(length) || std::ssize(tiles[open[length]].places) == capacity) {
                open[length] = tiles.size();
                tiles.push_back({{capacity, length}, {}});
            }
            tiles[open[length]].places.push_back(place);
        }
        return tiles;
    }

    [[nodiscard]] std::vector<Scalar> encode_in_tiles(std::span<const std::string> sequences,
                                                      std::span<const Index> chosen, Precision precision) const {
        std::vector<Scalar> rows(chosen.size() * config().width());
        const std::vector<Tile> tiles = cut_into_tiles(sequences, chosen);
        run_alone(std::ssize(tiles), precision, [&](Index index) {
            const Tile& tile = tiles[index];
            const Index length = tile.shape[1];
            std::vector<std::int32_t> tokens(tile.shape.elements(), padding_token);
            for (Index row = 0; row < std::ssize(tile.places); ++row) {
                config().reads.tokenise(sequences[chosen[tile.places[row]]],
                                        std::span(tokens).subspan(row * length, length));
            }
            const auto run = [&](const auto& encoder) { return encoder(Indices<B>::from(tokens, tile.shape)); };
            place_rows(std::visit(run, reads_), tile.places, rows);
        });
        return rows;
    }

    /// Copies the first rows of a matrix to `places` of another.
    static void place_rows(const Tensor<B>& from, std::span<const Index> places, std::span<Scalar> to) {
        const Index width = from.size(1);
        const std::vector<Scalar> values = from.to_vector();
        for (Index row = 0; row < std::ssize(places); ++row)
            std::copy_n(&values[row * width], width, &to[places[row] * width]);
    }

    /// One set [reads, width] to [1 + reads and more, width], or to only the first of those rows.
    [[nodiscard]] Tensor<B> attend(Tensor<B> reads, std::span<const double> weights, bool all_rows) const {
        const Index width = config().width();
        const Index size = padded_set_size(reads.size(0));
        std::vector<Scalar> log_weights(size, -std::numeric_limits<Scalar>::infinity());
        std::ranges::transform(weights, log_weights.begin(), [](double w) { return static_cast<Scalar>(std::log(w)); });
        if (size > reads.size(0)) reads = concatenate(reads, Tensor<B>::zeros({size - reads.size(0), width}), 0);
        const Index rows = all_rows ? 1 + size : 1;
        return reshape(sets_.first(rows, reshape(reads, {1, size, width}), Array<B>::from(log_weights, {1, size})),
                       {rows, width});
    }

    SetBertSpec spec_;
    AnyReadEncoder reads_;
    SetEncoder<B> sets_;
};

}  // namespace dnavit
