// A sample as a prior, and the summaries of calls.
#include <dnavit/analysis/sample_calls.hpp>
#include <dnavit/analysis/sample_prior.hpp>

#include "support/catch.hpp"

namespace dnavit::test {
namespace {

/// The phylum R has no genus, so the tips are R, A, B and C.
Taxonomy ragged_taxa() { return {{"p", "g"}, {{"P", "A"}, {"P", "B"}, {"Q", "C"}, {"R"}}}; }

LineageMasses masses_of(double a, double b, double c) { return {{a + b, c, 1 - a - b - c}, {a, b, c}}; }

Call sure_call(const Taxonomy& taxa, std::int32_t genus, double of_phylum, double of_genus) {
    return make_call({{{taxa.parents(1)[genus], of_phylum, 0, 1}, {genus, of_genus, 0, 1}}, {}}, 100, taxa, {}, 0.7);
}

TEST_CASE("when the last rank decides, a lineage that ends early keeps its own probability") {
    const Taxonomy taxa = ragged_taxa();
    OutputLayout layout = OutputLayout::of(taxa);
    layout.last_rank_decides = true;
    std::vector<float> logits{0.1F, 0.7F, 0.2F, 0.5F, 0.25F, 0.25F};
    for (float& value : logits) value = std::log(value);
    const Decoding decoding = decode_lineage(logits, taxa, layout);
    CHECK_THAT(decoding.masses[0], Catch::Matchers::Approx(std::vector{0.6, 0.2, 0.2}));
    CHECK_THAT(decoding.masses[1], Catch::Matchers::Approx(std::vector{0.4, 0.2, 0.2}));
    CHECK(decoding.path.back().id == 0);
}

TEST_CASE("a sample's prior follows Bayes's rule, and no read hears its own vote") {
    const Taxonomy taxa = ragged_taxa();
    const std::vector<Taxon> tips = tips_of(taxa);
    REQUIRE(tips == std::vector<Taxon>{{0, 2}, {1, 0}, {1, 1}, {1, 2}});
    const std::vector<double> flat(4, 0.25);
    SamplePrior prior(taxa, tips, flat, flat);
    const auto vote = [&](const LineageMasses& masses, double weight) {
        SamplePrior::Votes votes;
        prior.cast(masses, weight, votes);
        prior.count(votes);
    };
    const auto posterior = [&](LineageMasses masses, double own_weight) {
        prior.apply(masses, own_weight);
        return masses;
    };

    const LineageMasses torn = masses_of(0.5, 0.3, 0.1);
    vote(torn, 1000);
    CHECK_THAT(posterior(torn, 1000)[1], Catch::Matchers::Approx(torn[1]));

    vote(masses_of(0, 1, 0), SamplePrior::concentration / 2);  // triples the prior of B
    const LineageMasses swayed = posterior(torn, 1000);
    CHECK_THAT(swayed[1], Catch::Matchers::Approx(std::vector{0.5 / 1.6, 0.9 / 1.6, 0.1 / 1.6}));
    CHECK_THAT(swayed[0], Catch::Matchers::Approx(std::vector{0.0, 0.0, 0.1 / 1.6}));
}

TEST_CASE("clear evidence wins against a sample that was expected to lack its taxon") {
    const Taxonomy taxa = ragged_taxa();
    const std::vector<Taxon> tips = tips_of(taxa);
    LineageMasses masses = masses_of(0.005, 0.005, 0.99);
    SamplePrior(taxa, tips, std::vector(4, 0.25), std::vector{0.0, 1.0, 0.0, 0.0}).apply(masses, 0);
    CHECK(masses[1][2] > 0.9);
}

TEST_CASE("a consensus weighs samples by their reads, and stops where they disagree") {
    const Taxonomy taxa = ragged_taxa();
    Consensus feature;
    CHECK(feature.empty());
    feature.add(sure_call(taxa, 0, 1, 0.9), 10);
    feature.add(sure_call(taxa, 1, 1, 1), 10);
    CHECK(feature.call(taxa, 0.7).lineage == "p__P");
    feature.add(sure_call(taxa, 0, 1, 0.9), 80);
    CHECK(feature.call(taxa, 0.7).lineage == "p__P; g__A");
    CHECK_THAT(feature.call(taxa, 0.7).confidence, WithinAbs(0.81, 1e-12));

    Consensus foreign;
    foreign.add(call_of_fault(ReadFault::too_short), 3);
    CHECK(foreign.call(taxa, 0).lineage == "Unassigned");
    CHECK(foreign.call(taxa, 0).note == "too short");
}

TEST_CASE("taxon counts keep every read and every sample") {
    TaxonCounts counts({"a", "empty", "b"});
    counts.add(0, sure_call(ragged_taxa(), 2, 1, 1), 5);
    counts.add(0, sure_call(ragged_taxa(), 2, 1, 0.8), 1);
    counts.add(2, Call(), 2);
    std::string text;
    counts.print([&](const std::string& line) { text += line; });
    CHECK(text == "Taxon\ta\tempty\tb\nUnassigned\t0\t0\t2\np__Q; g__C\t6\t0\t0\n");
}

}  // namespace
}  // namespace dnavit::test
