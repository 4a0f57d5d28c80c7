// BIOM tables and QIIME 2 artifacts.
#include <dnavit/io/lineages.hpp>
#include <dnavit/io/result_file.hpp>
#include <dnavit/io/samples.hpp>

#include "io/gzip.hpp"
#include "support/catch.hpp"
#include "support/packed_files.hpp"

namespace dnavit::test {
namespace {

struct PackedFiles : ScratchFolder {
    [[nodiscard]] CountTable counts_in(std::string_view bytes) const {
        return read_count_table(write("table", bytes), write("fasta", ">f1\nAA\n>f2\nCC\n"));
    }

    [[nodiscard]] CountTable plain_counts() const {
        return counts_in("#OTU ID\ts1\ts2\tblank\nf1\t5\t0\t0\nf2\t2\t7\t0\n");
    }

    static std::string biom1(std::string_view type, std::string_view data) {
        return fmt::format(R"({{"data": {}, "matrix_type": "{}", "shape": [2, 3],
            "rows": [{{"metadata": {{"id": "other", "taxonomy": ["k__A"]}}, "id": "f1"}}, {{"id": "f2", "metadata": null}}],
            "columns": [{{"id": "s1"}}, {{"id": "s2"}}, {{"id": "blank"}}]}})",
                           data, type);
    }
};

TEST_CASE_METHOD(PackedFiles, "BIOM's JSON gives the counts of the text table", "[io]") {
    const std::string sparse = biom1("sparse", "[[1, 1, 7.0], [0, 0, 5], [1, 0, 2]]");
    CHECK(counts_in(sparse) == plain_counts());
    CHECK(counts_in(gzipped("\xef\xbb\xbf\n" + sparse)) == plain_counts());
    CHECK(counts_in(biom1("dense", "[[5, 0, 0], [2, 7, 0]]")) == plain_counts());

    CHECK_THROWS_WITH(counts_in(sparse.substr(0, 99)),
                      ContainsSubstring("table: not a BIOM table: its JSON is cut short"));
    CHECK_THROWS_WITH(counts_in(biom1("sparse", "[[2, 0, 1]]")), ContainsSubstring("outside the 2 by 3 table"));
    CHECK_THROWS_WITH(counts_in(biom1("sparse", "[[0, 1, 0.25]]")), ContainsSubstring("'f1' in 's2' is not a whole"));
    CHECK_THROWS_WITH(counts_in(biom1("sparse", "[[0, 1, 1], [0, 1, 2]]")), ContainsSubstring("is its second"));
    CHECK_THROWS_WITH(counts_in(biom1("dense", "[[5, 0, 0]]")), ContainsSubstring("does not have its 'shape'"));
}

#ifdef DNAVIT_HDF5
TEST_CASE_METHOD(PackedFiles, "BIOM's HDF5 gives the counts of the text table", "[io]") {
    const std::string sound = Biom2().bytes();
    CHECK(counts_in(sound) == plain_counts());
    const Biom2 transposed{{"s1", "s2", "blank"}, {"f1", "f2"}, {0, 2, 3, 3}, {0, 1, 1}};
    CHECK(counts_in(transposed.bytes()) == plain_counts());

    CHECK_THROWS_WITH(counts_in(sound.substr(0, sound.size() / 2)), ContainsSubstring("cut short or damaged"));
    CHECK_THROWS_WITH(counts_in(Biom2{.features = {"f1", "f3"}}.bytes()), ContainsSubstring("'f3' is not in"));
    CHECK_THROWS_WITH(counts_in(Biom2{.samples = {"s", "s"}}.bytes()), ContainsSubstring("sample 's' is there twice"));
    CHECK_THROWS_WITH(counts_in(Biom2{.starts = {0, 1, 9}}.bytes()), ContainsSubstring("does not fit"));
}
#endif

#ifdef DNAVIT_ZIP
TEST_CASE_METHOD(PackedFiles, "an artifact stands for its content, whatever its name", "[io]") {
    const auto sequences =
        write("a", artifact_bytes("FeatureData[Sequence]", {{"dna-sequences.fasta", ">f1\nAA\n>f2\nCC\n"}}));
    const std::string table = biom1("dense", "[[5, 0, 0], [2, 7, 0]]");
    const auto counts =
        write("b", artifact_bytes("FeatureTable[Frequency % Properties('x')]", {{"feature-table.biom", table}}));
    CHECK(read_count_table(counts, sequences) == plain_counts());
    CHECK_THROWS_WITH(
        read_lineage_table(counts),
        EndsWith("b: this artifact has the type FeatureTable[Frequency], but FeatureData[Taxonomy] is needed here"));
}

TEST_CASE_METHOD(PackedFiles, "a demultiplexed artifact gives the samples of its manifest", "[io]") {
    const auto demux = write(
        "demux.qza", artifact_bytes("SampleData[PairedEndSequencesWithQuality]",
                                    {{"MANIFEST",
                                      "sample-id,filename,direction\n# a "
                                      "remark\n01,a.fastq.gz,forward\n01,b.fastq.gz,reverse\nx_y,c.fastq.gz,forward\n"},
                                     {"a.fastq.gz", gzipped("@r\nAACCGGTTACGATC\n+\nIIIIIIIIIIIIII\n")},
                                     {"b.fastq.gz", gzipped("@r\nTTGATCGTAACCGG\n+\nIIIIIIIIIIIIII\n")},
                                     {"c.fastq.gz", gzipped("")}}));
    const SampleReader reader({.reads = {demux, write("more.fa", "")}});
    CHECK(reader.ids() == std::vector<std::string>{"more", "01", "x_y"});
    CHECK(reader.read(1).sequences == std::vector<std::string>{"AACCGGTTACGATCAA"});
    CHECK_THROWS_WITH(SampleReader({.reads = {demux, demux}}), ContainsSubstring("has the sample '01' too"));

    SequenceFiles files({demux});
    Index records = 0;
    for (SequenceRecord record; files(record);) ++records;
    CHECK(records == 2);
}

TEST_CASE_METHOD(PackedFiles, "a damaged artifact is refused", "[io]") {
    std::string bytes = artifact_bytes("FeatureData[Taxonomy]", {{"taxonomy.tsv", "a\td__Alpha\n"}});
    CHECK_THROWS_WITH(read_lineage_table(write("cut.qza", bytes.substr(0, bytes.size() - 30))),
                      ContainsSubstring("cut.qza: the zip archive is cut short or damaged"));
    bytes[bytes.find("taxonomy.tsv") + 14] ^= 1;
    CHECK_THROWS_WITH(read_lineage_table(write("bad.qza", bytes)),
                      ContainsSubstring("bad.qza/taxonomy.tsv") && ContainsSubstring("damaged"));
}

TEST_CASE_METHOD(PackedFiles, "a result is an artifact if its name says so", "[io]") {
    for (const char* name : {"calls.qza", "calls.tsv"}) {
        ResultFile file(path() / name, taxonomy_artifact);
        file.write("Feature ID\tTaxon\n");
        file.write("a\td__Alpha\n");
        if (file.is_artifact()) CHECK_THROWS_WITH(file.write("a\td__Beta\n"), ContainsSubstring("'a' repeats"));
        CHECK_FALSE(exists(path() / name));
        file.commit();
        CHECK(Artifact::open(path() / name).has_value() == names_artifact(name));
        CHECK(*read_lineage_table(path() / name).find("a") == Lineage{"Alpha"});
    }
}
#endif

}  // namespace
}  // namespace dnavit::test
