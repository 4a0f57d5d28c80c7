// PCVR names the organism behind a sequence: k-mer images, a vision transformer, and a chain of classifiers.
// After Zhou et al., BMC Bioinformatics 26:125 (2025).
#pragma once

#include <algorithm>
#include <bit>
#include <filesystem>
#include <functional>
#include <vector>

#include <dnavit/models/pcvr/options.hpp>
#include <dnavit/nn/heads.hpp>
#include <dnavit/nn/neighbour_head.hpp>
#include <dnavit/nn/vit.hpp>
#include <dnavit/train/weights.hpp>

#ifndef __CUDACC__
#include <dnavit/backend/cpu.hpp>
#endif

namespace dnavit {

/// A model and a module. Any number of threads may call its const members at once. A record's result does not depend on
/// the number of threads, on the other records or, unless the model was imported, on its strand.
template <Backend B>
class Pcvr {
public:
    /// Without weights: initialise, load or train it.
    explicit Pcvr(PcvrSpec spec) : spec_(std::move(spec)), encoder_(spec_.config.encoder), head_(make_head()) {
        spec_.config.check();
    }

    DNAVIT_OUTLINE static Pcvr load(const std::filesystem::path& path) {
        const ModelFile file(path, PcvrSpec::kind);
        return with_weights(PcvrSpec::read(file), file);
    }

    /// The file must hold exactly the model's tensors, apart from the decoder of a pre-trained one.
    static Pcvr with_weights(PcvrSpec spec, const SafetensorsFile& file) {
        try {
            const bool pretrained = spec.masking.has_value();
            Pcvr model(std::move(spec));
            if (const auto unused = load_weights(model, file); !unused.empty() && !pretrained) {
                throw InputError(file.path().string(), fmt::format("tensor '{}'", *unused.begin()),
                                 "it is no part of this model");
            }
            return model;
        } catch (const ShapeError& error) {
            throw InputError(file.path().string(), "sizes", error.what());
        }
    }

    void save(OutputFile& file) { write_model_file(file, PcvrSpec::kind, spec_.sections(), weights_to_write(*this)); }
    void save(const std::filesystem::path& path) {
        OutputFile file(path);
        save(file);
    }

    [[nodiscard]] const PcvrSpec& spec() const { return spec_; }
    [[nodiscard]] Vit<B>& encoder() { return encoder_; }
    [[nodiscard]] NeighbourHead<B>& neighbour_head() { return std::get<NeighbourHead<B>>(head_); }
    void set_calibration(Calibration calibration) { spec_.classes.calibration = std::move(calibration); }
    void set_training(Json training) { spec_.training = std::move(training); }

    /// One sequence, in a tile no larger than it needs, so the last bits may differ from those of the overload that
    /// takes a source. That one is faster for many records: it fills every tile and every thread.
    [[nodiscard]] Call classify(const PackedSequence& bases, const PcvrOptions& options = {}) const {
        spec_.require_classes();
        Call result;
        scan_one(bases, PcvrLayer::logits, options.precision.value_or(spec_.config.call_precision()),
                 [&](const ScannedRecord& scanned) { result = call_record(spec_, scanned, options.confidence); });
        return result;
    }

    /// Calls `take` for each record, in order.
    void classify(const RecordSource& source, const std::function<void(const SequenceRecord&, const Call&)>& take,
                  const PcvrOptions& options = {}) const {
        spec_.require_classes();
        scan(source, PcvrLayer::logits, options.precision.value_or(spec_.config.call_precision()),
             [&](const ScannedRecord& scanned) {
                 take(scanned.record, call_record(spec_, scanned, options.confidence));
             });
    }

    /// Empty if the sequence has too few unambiguous bases.
    [[nodiscard]] std::vector<float> embed(const PackedSequence& bases, PcvrLayer layer = PcvrLayer::feature,
                                           Precision precision = Precision::bf16) const {
        std::vector<float> result;
        scan_one(bases, layer, precision,
                 [&](const ScannedRecord& scanned) { result.assign(scanned.values.begin(), scanned.values.end()); });
        return result;
    }

    /// Gives `sink` one layer's values for each record, in order, and `each_window` those of its windows.
    void scan(const RecordSource& source, PcvrLayer layer, Precision precision, const RecordSink& sink,
              const RecordSink& each_window = nullptr) const {
        scan(source, layer, precision, ScanSinks{sink, each_window}, scan_sizes(layer));
    }

    /// Images [batch, channels, side, side] to one tensor of logits a rank.
    std::vector<Tensor<B>> operator()(const Tensor<B>& images) const {
        return std::visit([&](const auto& head) { return head(features(images)); }, head_);
    }
    [[nodiscard]] Tensor<B> features(const Tensor<B>& images) const { return encoder_.pool(encoder_(images)); }

    void parameters(auto&& visit) {
        visit("", encoder_);
        visit("", head_);
    }

private:
    using Head = std::variant<AnyHead<B>, NeighbourHead<B>>;

    static constexpr Index job_work = 300'000'000;  // tokens * blocks * width^2: some 10 ms of one core

    /// One worker's way from a tile of images on the host to its values on the host.
    struct TileRunner {
        const Pcvr* model;
        PcvrLayer layer;
        Precision precision;
        ScanSizes sizes;
        Array<B> images = Array<B>::empty(model->spec_.config.image_batch(sizes.tile));
        Array<B> values = Array<B>::empty({sizes.tile, sizes.outputs});
        std::unique_ptr<typename B::Replay> replay = std::make_unique<typename B::Replay>();

        void operator()(std::span<const float> in, std::span<float> out) {
            images.upload(in);
            (*replay)([this] {
                const ModeScope inference({.recording = false, .precision = precision});
                Index column = 0;
                for (const Tensor<B>& part :
                     layer == PcvrLayer::logits ? (*model)(images) : std::vector{model->features(images)}) {
                    compute::apply(values.narrow(1, column, part.size(1)), kernels::Identity{}, part);
                    column += part.size(1);
                }
            });
            values.download(out);
        }
    };

    [[nodiscard]] Head make_head() const {
        if (!spec_.neighbours.empty()) return NeighbourHead<B>(width(), spec_.classes.layout.sizes, spec_.neighbours);
        if (spec_.masking) return AnyHead<B>(width(), {}, HeadKind::chained);
        return AnyHead<B>(width(), spec_.classes.output_tree(), spec_.config.head,
                          spec_.config.encoder.pooling == Pooling::mean);
    }

    [[nodiscard]] ScanSizes scan_sizes(PcvrLayer layer) const {
        const VitConfig& vit = spec_.config.encoder;
        if (layer == PcvrLayer::logits && spec_.masking) spec_.require_classes();
        // Every tile streams all references past it, which takes more rows to pay for.
        const Index widening = layer == PcvrLayer::logits && !spec_.neighbours.empty() ? 8 : 1;
        const Index tile = widening * std::max<Index>(B::tile_tokens(false, width()) / vit.token_count(), 1);
        const Index tile_work = tile * vit.token_count() * (vit.depth + 1) * width() * width();
        // Several threads draw images for a GPU. Each keeps a tile's memory, which rules that out for wide tiles.
        const int workers = std::max(B::workers(), widening > 1 ? 1 : std::min(available_threads(), 4));
        return {workers, tile, std::clamp<Index>(job_work / tile_work, 1, 16),
                layer == PcvrLayer::feature ? width() : spec_.classes.layout.total()};
    }

    DNAVIT_OUTLINE void scan(const RecordSource& source, PcvrLayer layer, Precision precision, const ScanSinks& sinks,
                             const ScanSizes& sizes) const {
        scan_records(spec_.config, sizes, [&] { return TileRunner{this, layer, precision, sizes}; }, source, sinks);
    }

    void scan_one(const PackedSequence& bases, PcvrLayer layer, Precision precision, const RecordSink& sink) const {
        const Index windows = spec_.config.windows(bases.size()).size();
        ScanSizes sizes = scan_sizes(layer);
        sizes.tile = std::min(sizes.tile, static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(windows))));
        if (windows <= sizes.tile * sizes.tiles_per_job) sizes.workers = 1;
        bool given = false;
        const auto source = [&](SequenceRecord& record) {
            if (!given) record.bases = bases;
            return !std::exchange(given, true);
        };
        scan(source, layer, precision, ScanSinks{sink}, sizes);
    }

    [[nodiscard]] Index width() const { return spec_.config.encoder.block.width; }

    PcvrSpec spec_;
    Vit<B> encoder_;
    Head head_;
};

#if defined(DNAVIT_COMPILED) && !defined(__CUDACC__)
extern template class Pcvr<Cpu>;  // in compiled.cpp
#endif

}  // namespace dnavit
