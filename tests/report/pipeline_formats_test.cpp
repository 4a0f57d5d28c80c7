#include <set>

#include <dnavit/report/pipeline_formats.hpp>

#include "support/catch.hpp"

namespace dnavit::test {
namespace {

/// Namesakes, an unnamed phylum, and a character that other tools take for a comment.
Taxonomy awkward_taxa() {
    Taxonomy taxa({"d", "p", "g"}, {{"A", "P#1", "Same"}, {"A", "", "Lone"}, {"B", "Q", "Same"}});
    Taxid next = 2;
    for (Index rank = 0; rank < taxa.ranks(); ++rank) {
        for (Index id = 0; id < taxa.size(rank); ++id)
            taxa.set_taxid(rank, id, taxa.name(rank, id).empty() ? 0 : next++);
    }
    return taxa;
}

Call call_down_to(const Taxonomy& taxa, const Lineage& lineage) {
    Call call{.depth = std::ssize(lineage)};
    for (const std::int32_t id : taxa.find(lineage)) call.decoding.path.push_back({id, 1, 0, 1});
    return call;
}

TEST_CASE("reports count each clade, and indent by the depth of the named tree", "[report]") {
    const Taxonomy taxa = awkward_taxa();
    const report::PipelineFormats formats(taxa);
    Composition counts(taxa);
    CHECK(formats.kraken_report(counts) == "  0.00\t0\t0\tU\t0\tunclassified\n  0.00\t0\t0\tR\t1\troot\n");

    counts.add({}, 1);
    counts.add(call_down_to(taxa, {"A"}), 1);
    counts.add(call_down_to(taxa, {"A", "", "Lone"}), 2);
    counts.add(call_down_to(taxa, {"A", "P#1", "Same"}), 4);
    CHECK(formats.kraken_report(counts) ==
          " 12.50\t1\t1\tU\t0\tunclassified\n"
          " 87.50\t7\t0\tR\t1\troot\n"
          " 87.50\t7\t1\tD\t2\t  A\n"
          " 50.00\t4\t0\tP\t4\t    P_1\n"
          " 50.00\t4\t4\tG\t7\t      Same (P_1)\n"
          " 25.00\t2\t2\tG\t6\t    Lone\n");
    CHECK(formats.krona_text(counts) == "1\tUnclassified\n1\tA\n4\tA\tP_1\tSame (P_1)\n2\tA\tLone\n");
}

TEST_CASE("a record's lines give the taxid of its last named rank", "[report]") {
    const Taxonomy taxa = awkward_taxa();
    const report::PipelineFormats formats(taxa);
    const Call call = call_down_to(taxa, {"B", "Q"});
    CHECK(formats.kraken_line("r", 6000, call, std::vector<Taxid>{5, 5, 0, 8}) == "C\tr\t5\t6000\t5:2 0:1 8:1\n");
    CHECK(formats.kraken_line("r", 9, {}) == "U\tr\t0\t9\t0:1\n");
    CHECK(formats.cami_header("s") + formats.cami_line("r", call) + formats.cami_line("u", {}) ==
          "@Version:0.10.0\n@SampleID:s\n@@SEQUENCEID\tTAXID\nr\t5\n");
}

TEST_CASE("synthetic taxids are distinct, marked, and the same in another taxonomy", "[report]") {
    std::vector<Lineage> lineages(100'000);  // enough for some hashes to collide
    for (std::size_t genus = 0; genus < lineages.size(); ++genus) lineages[genus] = {"A", std::to_string(genus)};
    const Taxonomy many = with_synthetic_taxids(Taxonomy({"d", "g"}, lineages));
    std::set<Taxid> taxids;
    for (Index id = 0; id < many.size(1); ++id) taxids.insert(many.taxid(1, id));
    CHECK(taxids.size() == lineages.size());
    CHECK(*taxids.begin() >= first_synthetic_taxid);
    CHECK(*taxids.rbegin() <= INT32_MAX);

    const Taxonomy few({"d", "g"}, {{"A", "0"}});
    const report::PipelineFormats formats(few);
    CHECK(formats.taxid(call_down_to(few, {"A", "0"})) == many.taxid(1, 0));
    CHECK_THAT(formats.cami_header("s"), ContainsSubstring("synthetic"));
    CHECK_THAT(formats.taxdump().at("nodes.dmp"), ContainsSubstring("synthetic"));
}

}  // namespace
}  // namespace dnavit::test
