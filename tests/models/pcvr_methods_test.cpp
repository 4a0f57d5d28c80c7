// Pre-training, distillation and retrieval.
#include <dnavit/models/pcvr/pretraining.hpp>
#include <dnavit/models/pcvr/retrieval.hpp>
#include <dnavit/models/pcvr/training.hpp>

#include "support/catch.hpp"
#include "support/numbers.hpp"
#include "support/small_pcvr.hpp"

namespace dnavit::test {
namespace {

TEST_CASE("a taxonomy too large for the chained head gets the top-down one") {
    const auto with_genera = [](std::size_t genera) {
        std::vector<Lineage> lineages(genera);
        for (std::size_t id = 0; id < genera; ++id) lineages[id] = {std::to_string(id / 10), std::to_string(id)};
        return Taxonomy({"f", "g"}, lineages);
    };
    CHECK(suitable_head(HeadKind::chained, with_genera(10'000)) == HeadKind::chained);
    CHECK(suitable_head(HeadKind::chained, with_genera(10'010)) == HeadKind::top_down);
    CHECK(suitable_head(HeadKind::flat, with_genera(10'010)) == HeadKind::flat);
}

TEST_CASE("the autoencoders of the paper have the published sizes") {
    const auto [preset, count] = GENERATE(std::pair{"base", 110'775'568}, std::pair{"large", 328'183'312});
    PcvrMae<Cpu> model(pcvr_preset(preset), Masking::of(pcvr_preset(preset)));
    CHECK(count_parameters(model) == count);
}

TEST_CASE("an autoencoder is scored on hidden pixels, which it never sees") {
    const PcvrConfig config = small_pcvr(GENERATE("frames", "tiny"));
    PcvrMae<Cpu> model(config, Masking::of(config));
    initialise(model, 0);
    const Mae<Cpu>& mae = model.autoencoder();
    std::vector randoms{Random(1), Random(2), Random(3)};
    const auto [hidden, keep, restore] = model.draw_masks(randoms);
    const MaeMask<Cpu> mask{Array<Cpu>::from(hidden.values, hidden.shape), Indices<Cpu>::from(keep.values, keep.shape),
                            Indices<Cpu>::from(restore.values, restore.shape)};
    const Tensor<Cpu> images = random_tensor<Cpu>(config.image_batch(3), 1);
    const Tensor<Cpu> holes = mae.encoder.images(expand(mae.hidden_pixels(mask), mae.encoder.pixels(images).shape()));
    CHECK(mean(holes).item() == Approx(model.spec().masking->ratio).margin(0.03));

    const Tensor<Cpu> restored = mae.reconstruct(images, mask);
    const Tensor<Cpu> scrambled = images + (holes * random_tensor<Cpu>(images.shape(), 2));
    CHECK(relative_error(mae.reconstruct(scrambled, mask).to_vector(), restored.to_vector()) < 1e-6);
    const Tensor<Cpu> error = restored - images;
    CHECK(mae(images, mask).item() == Approx((sum(error * error) / sum(holes)).item()).epsilon(0.01));
}

TEST_CASE("a hidden k-mer's reverse complement is hidden too") {
    const PcvrConfig config = small_pcvr("frames");
    PcvrMae<Cpu> model(config, Masking::of(config));
    initialise(model, 0);
    const std::string bases = genus_bases(0, 1500, 1);
    const Reconstruction seen = model.reconstruct(bases, Random(4));
    const auto shown_total = [&](Index first_channel) {
        double total = 0;
        for (Index cell = first_channel * 256; cell < (first_channel + 3) * 256; ++cell)
            total += seen.original[cell] * (1 - seen.hidden[cell]);
        return total;
    };
    CHECK(shown_total(0) == Approx(shown_total(3)));
}

TEST_CASE("pre-training lowers the loss, and its encoder goes on to fine-tuning") {
    const PcvrConfig config = small_pcvr(GENERATE("frames", "tiny"));
    Masking masking = Masking::of(config);
    masking.decoder.normalise = GENERATE(false, true);
    PcvrMae<Cpu> model(config, masking);
    const LabelledSequences data = labelled(genus_records(0, 4, 1, 30'000, 1));
    std::vector<double> losses;
    pretrain_pcvr(model, data.records, {.steps = 150, .batch_size = 8, .rate = 1e-2, .substitutions = 0, .recoded = 0},
                  {.report = [&](const TrainProgress& progress) { losses.push_back(progress.loss); }});
    CHECK(std::reduce(losses.end() - 10, losses.end()) / 10 < 0.75 * losses.front());

    const ScratchFolder folder;
    OutputFile file(folder.path() / "mae");
    model.save(file);
    const std::string bases = genus_bases(1, 1200, 2);
    CHECK(PcvrMae<Cpu>::load(folder.path() / "mae").reconstruct(bases, Random(0)).restored ==
          model.reconstruct(bases, Random(0)).restored);
    const auto encoder = Pcvr<Cpu>::load(folder.path() / "mae");
    auto tuned = make_pcvr(encoder, data.taxonomy);
    initialise(tuned, 0);
    CHECK(tuned.embed(bases) == encoder.embed(bases));
}

TEST_CASE("distillation is the softened KL divergence times the temperature squared") {
    const auto student = Tensor<Cpu>::from({0, 0, 1, 900}, {2, 2});
    const auto teacher = Tensor<Cpu>::from({2 * std::log(3.0F), 0, 1, 900}, {2, 2});
    const auto losses = distillation_losses(student, teacher, 2).to_vector();
    CHECK(losses[0] == Approx(4 * ((0.75 * std::log(1.5)) + (0.25 * std::log(0.5)))).epsilon(1e-4));
    CHECK(losses[1] == 0);
}

TEST_CASE("the neighbour head gives each class its nearest reference, across blocks") {
    const std::vector<NeighbourGroup> groups{{{0, -1}, 3}, {{0, 0}, 5000}, {{0, 2}, 1}, {{1, 3}, 4000}};
    constexpr Index width = 20;
    const auto references = random_tensor<Cpu>({9004, width}, 1).to_vector();
    NeighbourHead<Cpu> head(width, std::vector<Index>{2, 4}, groups);
    head.set_references([&](Index row) { return std::span(references).subspan(row * width, width); });
    const auto queries = random_tensor<Cpu>({5, width}, 2).to_vector();
    const auto logits = head(Tensor<Cpu>::from(queries, {5, width}));

    const auto dot_of = [](const float* a, const float* b) { return std::inner_product(a, a + width, b, 0.0); };
    std::array<std::vector<double>, 2> want;
    for (const float* query = queries.data(); query < &queries.back(); query += width) {
        std::vector<double> best;
        const float* reference = references.data();
        for (const NeighbourGroup& group : groups) {
            best.push_back(-50);
            for (Index row = 0; row < group.count; ++row, reference += width) {
                best.back() = std::max(best.back(), 50 * dot_of(query, reference) /
                                                        std::sqrt(dot_of(query, query) * dot_of(reference, reference)));
            }
        }
        const double typical = std::reduce(best.begin(), best.end()) / 4;
        for (double& value : best) value = std::max(value, typical);
        want[0].insert(want[0].end(), {std::max({best[0], best[1], best[2]}), best[3]});
        want[1].insert(want[1].end(), {best[1], typical, best[2], best[3]});
    }
    CHECK(relative_error(logits[0].to_vector(), want[0]) < 1e-5);
    CHECK(relative_error(logits[1].to_vector(), want[1]) < 1e-5);
}

TEST_CASE("retrieval adds taxa without training, and holds back on others") {
    const LabelledSequences others = labelled(genus_records(100, 164, 1, 100'000, 1));
    auto encoder = make_pcvr<Cpu>(PcvrVariant{.width = 64, .depth = 1}.of(pcvr_preset("frames")), others.taxonomy);
    train_pcvr(encoder, others,
               {.steps = 1500, .batch_size = 64, .rate = 8e-3, .decoys = 0.1, .recoded = 0, .calibrate = false});
    const auto retriever = make_retriever(encoder, labelled(genus_records(0, 80, 100, 1500, 1)));
    REQUIRE_FALSE(retriever.spec().classes.calibration.fits.empty());
    int known_right = 0;
    int novel_named = 0;
    int noise_named = 0;
    for (int i = 0; i < 48; ++i) {
        known_right += retriever.classify(genus_bases(i, 1500, 7 + i)).lineage == genus_lineage(i) ? 1 : 0;
        novel_named += retriever.classify(genus_bases(200 + i, 1500, i)).depth == 3 ? 1 : 0;
    }
    for (int i = 0; i < 480; ++i) noise_named += retriever.classify(random_bases(1500, 5000 + i)).depth > 0 ? 1 : 0;
    CHECK(known_right >= 36);
    CHECK(novel_named < known_right / 2);
    CHECK(noise_named <= 40);
}

}  // namespace
}  // namespace dnavit::test
