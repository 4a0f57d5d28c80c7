// Training a classifier of reads, and what a sample does to its calls.
#include <dnavit/models/setbert/taxa_training.hpp>

#include "support/amplicons.hpp"
#include "support/catch.hpp"
#include "support/threads.hpp"

namespace dnavit::test {
namespace {

using World = AmpliconWorld;

struct TaxaLesson {
    World world;
    AmpliconReference reference =
        make_reference(read_labelled_sequences(std::array{world.reference}, read_lineage_table(world.taxonomy)),
                       parse_primers("515F/806R"));
    CountTable table = read_count_table(world.table, {});

    [[nodiscard]] SetBertClassifier<Cpu> trained(Index steps, ContextUse use = ContextUse::prior,
                                                 const RunOptions& run = {}) const {
        const BlockConfig block{.width = 32, .heads = 1, .hidden = 32};
        const SetBertConfig config{{.k = 5, .block = block, .depth = 1}, {.depth = 1, .block = block}, 32};
        auto model = make_classifier(SetBert<Cpu>({config}), TaxaSpec::of(reference, HeadKind::top_down, use));
        train_classifier(
            model, reference, table,
            {.steps = steps, .batch_size = 4, .group_size = 8, .set_size = 15, .rate = 0.02, .error_rate = 0.01}, run);
        return model;
    }
};

const SetBertClassifier<Cpu>& usual_classifier() {
    static const auto model = [] {
        const ThreadScope threads(1);
        return TaxaLesson().trained(600);
    }();
    return model;
}

/// Variants that the reference lacks, of the genera `first`, `first + step` and so on.
std::vector<std::string> unseen_reads(Index first, Index step, Index each = 1) {
    std::vector<std::string> reads;
    for (Index genus = first; genus < World::genera; genus += step) {
        for (Index copy = 1; copy <= each; ++copy) reads.push_back(World::amplicon(genus, World::variants + copy));
    }
    return reads;
}

std::vector<std::pair<std::string, double>> calls_of(const SetBertClassifier<Cpu>& model,
                                                     const std::vector<std::string>& reads,
                                                     const ReadCallOptions& options = {}) {
    const SampleCalls calls = model.classify(sample_of(reads), options);
    std::vector<std::pair<std::string, double>> all;
    all.reserve(calls.size());
    for (std::size_t read = 0; read < calls.size(); ++read)
        all.emplace_back(calls[read].lineage, calls[read].confidence);
    return all;
}

TEST_CASE("a reference is cut to its primers, and a taxon without the region is no class") {
    const TaxaLesson lesson;
    CHECK(lesson.reference.amplicons.front() == World::shared());
    CHECK(lesson.reference.counts.cut == World::genera * World::variants);
    CHECK(lesson.reference.counts.dropped == 1);
    CHECK(lesson.reference.taxonomy.size(3) == World::genera);
}

TEST_CASE("a classifier names unseen reads of every genus, also of those that calibration held out") {
    const auto& model = usual_classifier();
    CHECK(model.backbone().spec().training.at("held-out novel") > 0);
    CHECK_FALSE(model.spec().classes.calibration.fits.empty());
    for (const bool context : {false, true}) {
        const auto calls = calls_of(model, unseen_reads(0, 1), {.confidence = 0, .context = context});
        for (Index genus = 0; genus < World::genera; ++genus) CHECK(calls[genus].first == World::lineage(genus));
    }
    CHECK(calls_of(model, {World::amplicon(100, 0)}).front().first.find("g__") == std::string::npos);
}

TEST_CASE("a sample sways a read that two genera share") {
    // The odds of genus 0 against its twin.
    const auto odds_among = [](std::vector<std::string> reads) {
        reads.push_back(World::shared());
        const Sample sample = sample_of(reads);
        double odds = 0;
        usual_classifier().decode(sample, {}, [&](Index sequence, const Decoding& decoding) {
            if (sample.sequences[sequence] == World::shared()) odds = decoding.masses[3][0] / decoding.masses[3][1];
        });
        return odds;
    };
    const auto among_own_genus = [&](Index genus) { return odds_among(unseen_reads(genus, World::genera, 30)); };
    CHECK(among_own_genus(0) > 20 * among_own_genus(1));
    CHECK(odds_among(unseen_reads(2, 2)) > 3 * odds_among(unseen_reads(3, 2)));  // only its usual company
}

TEST_CASE("calls depend on no order, strand, primer, foreign read or thread count, within the context and past it") {
    const std::vector<std::string> reads = unseen_reads(0, 2, GENERATE(1, 8));
    const auto plain = calls_of(usual_classifier(), reads);

    Random random(5);
    std::vector<std::string> raw(reads.rbegin(), reads.rend());
    for (std::string& read : raw) {
        if (random.below(2) == 0) read.insert(0, World::forward_primer);
        if (random.below(2) == 0) read = reverse_complement(read);
    }
    raw.insert(raw.end(), {random_letters(random, 120), "ACGT"});
    const ThreadScope threads(GENERATE(1, 3));
    const auto calls = calls_of(usual_classifier(), raw);
    CHECK(std::vector(calls.rbegin() + 2, calls.rend()) == plain);
    CHECK(calls[reads.size()].first == "Unassigned");
    CHECK(calls.back().first == "Unassigned");
    CHECK(usual_classifier().classify(Sample()).size() == 0);
}

TEST_CASE("a saved classifier calls as before, and names the same taxa from bf16 weights") {
    const ScratchFolder folder;
    SetBertClassifier<Cpu> model = usual_classifier();
    model.save(folder.path() / "full");
    model.save(folder.path() / "half", true);
    const auto reads = unseen_reads(0, 1);
    const auto calls = calls_of(model, reads, {.confidence = 0});
    CHECK(calls_of(SetBertClassifier<Cpu>::load(folder.path() / "full"), reads, {.confidence = 0}) == calls);
    CHECK(std::ranges::equal(calls_of(SetBertClassifier<Cpu>::load(folder.path() / "half"), reads, {.confidence = 0}),
                             calls, [](const auto& a, const auto& b) { return a.first == b.first; }));

    model.backbone().save(folder.path() / "backbone");
    CHECK_THROWS_WITH(SetBertClassifier<Cpu>::load(folder.path() / "backbone"), ContainsSubstring("names no taxa"));
}

TEST_CASE("a head on the reads in context learns too") {
    const ThreadScope threads(1);
    const auto calls =
        calls_of(TaxaLesson().trained(400, ContextUse::embedding), unseen_reads(0, 1), {.confidence = 0});
    Index right = 0;
    for (Index genus = 0; genus < World::genera; ++genus) right += calls[genus].first == World::lineage(genus) ? 1 : 0;
    CHECK(right >= World::genera - 2);
}

TEST_CASE("a run that stops at the end of each stage ends as an unbroken one") {
    const ThreadScope threads(1);
    const TaxaLesson lesson;
    std::atomic<bool> stop = false;
    RunOptions run{.checkpoint = lesson.world.folder.path() / "checkpoint", .resume = true, .interrupt = &stop};
    for (const Index step : {26, 105, 110}) {
        run.report = [&stop, step](const TrainProgress& progress) { stop = progress.step == step; };
        CHECK_THROWS_AS(lesson.trained(140, ContextUse::prior, run), Interrupted);
    }
    CHECK(calls_of(lesson.trained(140, ContextUse::prior, run), unseen_reads(0, 2)) ==
          calls_of(lesson.trained(140), unseen_reads(0, 2)));
}

}  // namespace
}  // namespace dnavit::test
