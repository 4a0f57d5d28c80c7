// Both programs among a pipeline's files.
#include <dnavit/io/count_table.hpp>
#include <dnavit/io/taxdump.hpp>

#include "programs/mishaps.hpp"
#include "programs/tiny_study.hpp"
#include "support/packed_files.hpp"
#include "support/taxdump.hpp"

namespace dnavit::test {
namespace {

constexpr const char* classify_tiny_table =
    "setbert classify -m classifier.safetensors --table counts.tsv --sequences sequences.fasta -c 0 ";

TEST_CASE_METHOD(TinyStudy, "taxids of a taxdump reach the model, its reports and its own taxdump", "[pipeline]") {
    write_taxdump(*this, true);
    write("map", "g0.0\t40\ng0.1\t99\n");
    const std::string program = GENERATE("pcvr", "setbert");
    expect(0, "left out 6 records with no lineage in map",
           program + " train sequences.fasta -t map --taxdump dump --steps 0 -o model");
    expect(
        0, "",
        program + " classify sequences.fasta -m model -c 0 --kraken-output lines --kraken-report report --cami bins");
    CHECK_THAT(read("lines"), StartsWith("C\tg0.0\t30\t160\t30:1\n"));
    CHECK_THAT(read("report"), ContainsSubstring("\t0\tD\t2\t  Bacteria\n") && EndsWith("\tG\t30\t      Gena\n"));
    CHECK_THAT(read("bins"), StartsWith("@Version:0.10.0\n@SampleID:sequences\n@@SEQUENCEID\tTAXID\ng0.0\t30\n"));

    expect(0, "", program + " info model --taxdump own");
    CHECK(Taxdump(path() / "own", {"d", "p", "g"}).find(30).value().names == Lineage{"Bacteria", "Pa", "Gena"});
    expect(1, "it is an input too", program + " train sequences.fasta -t map --taxdump dump -o dump/names.dmp");
}

TEST_CASE_METHOD(TinyStudy, "each sample of a table gets its own reports, which count reads", "[pipeline]") {
    const std::string classify = classify_tiny_table;
    expect(2, "several samples need a new folder", classify + "--kraken-report report");
    create_directory(path() / "out");
    expect(1, "another output's own folder", classify + "--krona out/ -o out/../out/calls.tsv");
    expect(1, "another output's own folder", classify + "--kraken-report out/ --krona out/krona/");
    expect(0, "are synthetic", classify + "--kraken-report out/ --krona out/ --cami bins");
    const CountTable table = read_count_table(path() / "counts.tsv", path() / "sequences.fasta");
    for (std::size_t sample = 0; sample < table.samples.size(); ++sample) {
        const std::string stem = "out/" + table.samples[sample];
        CHECK_THAT(read(stem + ".kreport"),
                   ContainsSubstring(fmt::format("100.00\t{}\t0\tR\t1\troot\n", table.sample(sample).total())));
        CHECK_THAT(read(stem + ".krona.txt"), StartsWith("0\tUnclassified\n"));
        CHECK_THAT(read("bins"), ContainsSubstring(fmt::format("@SampleID:{}\n", table.samples[sample])));
    }
}

TEST_CASE_METHOD(TinyStudy, "an empty input gives every output, and a bad one none", "[pipeline]") {
    const std::string outputs =
        " reads.fq -o calls --kraken-output lines --kraken-report report --krona out/ --cami bins";
    const std::string command = GENERATE("pcvr classify", "setbert classify") + outputs;
    write("reads.fq", "@r\nACGT\n+\nII\n");
    const auto before = snapshot();
    expect(1, "reads.fq: record 1", command);
    CHECK(snapshot() == before);

    write("reads.fq", "");
    expect(1, "No space left", command.substr(0, command.rfind(' ')) + " /dev/full");
    CHECK(snapshot().size() == before.size());
    expect(1, "not compressed", command + ".gz");
    expect(0, "warning", command);
    CHECK(read("lines").empty());
    CHECK_THAT(read("report"), EndsWith("\troot\n"));
    CHECK(read("out/reads.krona.txt") == "0\tUnclassified\n");
    CHECK_THAT(read("bins"), EndsWith("TAXID\n"));
}

#ifdef DNAVIT_ZIP
TEST_CASE_METHOD(TinyStudy, "results named .qza are artifacts of their type", "[pipeline]") {
    expect(0, "", "pcvr classify sequences.fasta -m pcvr.safetensors -o contigs.qza");
    expect(0, "", classify_tiny_table + std::string("-o features.qza"));
    const std::string embed = "setbert embed -m classifier.safetensors --table counts.tsv --sequences sequences.fasta ";
    expect(0, "", embed + "--distances distances.qza --mds map.qza");
    const auto type_of = [this](const char* name) { return Artifact::open(path() / name).value().type(); };
    CHECK(read_lineage_table(path() / "features.qza").rows.size() == 8);
    CHECK(type_of("contigs.qza") == "FeatureData[Taxonomy]");
    CHECK(type_of("distances.qza") == "DistanceMatrix");
    CHECK(type_of("map.qza") == "PCoAResults");
    expect(1, "only taxonomies", embed + "-o vectors.qza");
    expect(1, "only taxonomies", "pcvr embed sequences.fasta -o vectors.qza");
}

TEST_CASE_METHOD(TinyStudy, "an archive that expands past its limit is refused under a cap on memory", "[faults]") {
    const std::string huge = ">s\n" + std::string(ExpansionLimit::least, 'A');
    write("huge.qza", artifact_bytes("FeatureData[Sequence]", {{"dna-sequences.fasta", huge}}));
    expect(1, "huge.qza: the archive expands past the limit", "pcvr classify huge.qza --threads 1",
           mishap::little_memory());
}
#endif

#ifdef DNAVIT_HDF5
TEST_CASE_METHOD(TinyStudy, "a BIOM table that claims too much is refused under a cap on memory", "[faults]") {
    write("huge.biom", Biom2{.claimed_counts = hsize_t{1} << 36U}.bytes());
    expect(1, "expands past the limit", "setbert classify --table huge.biom --threads 1", mishap::little_memory());
}
#endif

}  // namespace
}  // namespace dnavit::test
