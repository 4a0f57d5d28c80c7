#include <dnavit/io/samples.hpp>

#include "io/gzip.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace dnavit;
using namespace dnavit::test;

namespace {

/// "id: SEQUENCE*count ...|" for each sample.
std::string samples_in(const SampleSource& source) {
    SampleReader reader(source);
    std::string text;
    for (Sample sample; reader.next(sample); text += "|") {
        text += sample.id + ":";
        for (std::size_t i = 0; i < sample.counts.size(); ++i)
            text += fmt::format(" {}*{}", sample.sequences[i], sample.counts[i]);
    }
    return text;
}

std::string samples_in_table(std::string_view table, std::string_view fasta = ">f1\nAA\n>f2;size=9\ncc\n>f3\nGG\n") {
    const ScratchFolder folder;
    return samples_in(
        {.table = folder.write("table", table), .sequences = fasta.empty() ? "" : folder.write("fasta", fasta)});
}

std::string grouped_read_files(const std::vector<std::filesystem::path>& paths) {
    std::string text;
    for (const ReadFiles& files : group_read_files(paths)) text += files.sample + (files.reverse.empty() ? " " : "+ ");
    return text;
}

}  // namespace

TEST_CASE("file names give sample ids and pairs", "[io]") {
    CHECK(grouped_read_files({"run/a.1.fq.gz", "-", "b_1.fa", "b_2.fa", "c_R10.fq", "dR1.fq"}) ==
          "a.1 stdin b_1 b_2 c_R10 dR1 ");
    CHECK(grouped_read_files({"a_b_S1_L001_R2_001.fastq.gz", "c_S2_R1_001.fq", "a_b_S1_L001_R1_001.fastq.gz",
                              "d_ACGT_L002_R1_001.fq", "e_f_R1_001.fq"}) == "a_b+ c d e_f ");
    CHECK(grouped_read_files({"a_R1.fq", "a_R2.fq", "b.R1.cut.fq", "b.R2.cut.fq", "SRR12_1.fq", "SRR12_2.fq",
                              "c_R2_R1.fq", "c_R2_R2.fq"}) == "a+ b+ SRR12+ c_R2+ ");
    CHECK(group_read_files(std::vector<std::filesystem::path>{"a_R2.fq", "a_R1.fq"})[0].forward == "a_R1.fq");
    CHECK_THROWS_WITH(grouped_read_files({"x/a.fq", "y/a.fa"}),
                      ContainsSubstring("y/a.fa: its name gives the sample id 'a', as does x/a.fq"));
    CHECK_THROWS_AS(grouped_read_files({"a_S1_L001_R1_001.fq", "a_S1_L002_R2_001.fq"}), InputError);
}

TEST_CASE("read files give samples with their sizes, and an empty one is kept", "[io]") {
    const ScratchFolder folder;
    CHECK(samples_in({.reads = {folder.write("a.fa.gz", gzipped(">x;size=5;\ncu\n>y\nCT\n>y\nAN\n")),
                                folder.write("b.fq", "")}}) == "a: AN*1 CT*6|b:|");
    CHECK_THROWS_WITH(samples_in({.reads = {folder.write("c.fa", ">x\nA\n>y;size=-1\nA\n")}}),
                      ContainsSubstring("c.fa: record 2, line 3: the size '-1'"));
    CHECK_THROWS_AS(samples_in({}), Error);
}

TEST_CASE("pairs merge by their qualities, or stand as their forward reads", "[io]") {
    const ScratchFolder folder;
    const std::string first = "@x/1\nGGACTTGCATAGCCTAAGTCGC\n+\nIIIIIIIIIIIIIIIIIIIIII\n";
    const std::string mate = "@x/2\nTTTGCGACTTAGGCTATGCTAGT\n+\nIIIIIIIIII \nIIIIIIIIIJIII\n";
    const auto pair = [&](const std::string& forward, const std::string& reverse) {
        return samples_in({.reads = {folder.write("s_R1.fq", forward), folder.write("s_R2.fq", reverse)}});
    };
    const std::string apart = "@y\nACC\n+\nIII\n";
    CHECK(pair(first + apart, mate + apart) == "s: ACC*1 GGACTAGCATAGCCTAAGTCGCAAA*1|");
    CHECK_THROWS_WITH(pair(first + apart, mate), ContainsSubstring("s_R1.fq: record 2, line 5: this read has no mate"));
    CHECK_THROWS_WITH(pair(first, mate + apart), ContainsSubstring("s_R2.fq: record 2, line 6: this read has no mate"));
    CHECK_THROWS_WITH(pair(first, apart), ContainsSubstring("s_R2.fq: record 1, line 1: 'y' is not the mate of 'x/1'"));
}

TEST_CASE("manifests of either version name the same files", "[io]") {
    const ScratchFolder folder;
    const std::vector<ReadFiles> expected = {{"01", folder.write("r/a", ""), folder.write("r/b", "")},
                                             {"1", folder.write("r/$c", ""), {}}};
    const auto manifest = [&](const std::string& text) { return read_manifest(folder.write("manifest", text)); };
    CHECK(manifest(
              "sample-id\tforward-absolute-filepath\treverse-absolute-filepath\n#q2:types\n01\tr/a\tr/b\n1\tr/$c\n") ==
          expected);
    CHECK(manifest(
              "# run "
              "7\r\nsample-id,absolute-filepath,direction\r\n01,r/b,reverse\r\n1,r/$c,forward\r\n01,r/a,Forward\r\n") ==
          expected);

    const std::string header = "sample-id\tabsolute-filepath\n";
    const std::string from_here = std::filesystem::relative(expected[0].forward).string();
    for (const char* variable : {"$PWD/", "${PWD}/"}) {
        CHECK(std::filesystem::equivalent(manifest(fmt::format("{}s\t{}{}", header, variable, from_here))[0].forward,
                                          expected[0].forward));
    }
    const std::filesystem::path file = folder.write("manifest", header + "s\tr/a\n");
    CHECK(SampleReader({.manifest = file}).files() == std::vector{file, expected[0].forward});

    CHECK_THROWS_WITH(manifest(header + "s\tr/a\ns\tr/b\n"),
                      ContainsSubstring("manifest: line 3: the sample 's' was first seen on line 2"));
    CHECK_THROWS_WITH(manifest(header + "s\tr/a\nt\tr/./a\n"), ContainsSubstring("was first named on line 2"));
    CHECK_THROWS_WITH(manifest(header + "s\tr/z\n"), ContainsSubstring("line 2: there is no file"));
    CHECK_THROWS_WITH(manifest(header + "s\n"), ContainsSubstring("line 2: the sample 's' has no file"));
    CHECK_THROWS_WITH(manifest("s\tr/a\n"), ContainsSubstring("needs a header"));
    CHECK_THROWS_WITH(manifest(header), ContainsSubstring("names no samples"));
}

TEST_CASE("a count table reads alike however it was written", "[io]") {
    const std::string table =
        GENERATE("#OTU ID\t01\t1\tblank\nf2\t3\t0\t0\nf1\t1000\t2\t0\nf3\t0\t0\t0\n",
                 "# Constructed from biom file\n#OTU ID\t01\t1\tblank\ttaxonomy\nf2\t3.0\t0.0\t0.0\td__A; "
                 "p__B\nf1\t1e+03\t2.0\t0.0\t\n",
                 "01\t1\tblank\nf2;size=3\t3\t0\t0\nf1\t1000\t2\t0\n",
                 "\"\",\"01\",\"1\",\"blank\"\n\"f2\",3,,\n\"f1\",1000,2,0\n",
                 "Ponds;;;\n;;;\nASV;01;1;blank\r\nf2;3,0;0;0\r\nf1;1000;2;0\r\n",
                 "01,1,blank,Feature ID\n3,0,0,f2\n1000,2,0.000,f1\n",
                 "sample\tf1\tf2\n01\t1000\t3\n1\t2\t0\nblank\t0\t0\n", "f1,f2\n01,1000,3\n1,2,0\nblank,0,0\n");
    CAPTURE(table);
    CHECK(samples_in_table(table) == "01: AA*1000 CC*3|1: AA*2|blank:|");
}

TEST_CASE("a table's features may be sequences, and lead back to their rows", "[io]") {
    const std::string as(20, 'A');
    const std::string cs(20, 'C');
    const std::string expected = fmt::format("s: {}*2 {}*1|", as, cs);
    CHECK(samples_in_table(fmt::format("{}\t{}\ns\t1\t2\n", cs, as), "") == expected);
    CHECK(samples_in_table(fmt::format("id\ts\n{}\t1\n{}\t2\n", cs, as), "") == expected);

    const ScratchFolder folder;
    const CountTable table =
        read_count_table(folder.write("t", "id\t1\n1\t0\n2\t4\n3\t5\n"), folder.write("f", ">3\nAC\n>2\nAC\n>1\nT\n"));
    CHECK(table.sequences == std::vector<std::string>{"T", "AC", "AC"});
    const Sample sample = table.sample(0);
    CHECK(sample.counts == std::vector<Index>{9});
    CHECK(sample.read_id(1) == "3");
    CHECK(sample.reads[1].position == 2);
    CHECK(sample.reads[1].count == 5);
}

TEST_CASE("a faulty count table is refused with its line and cause", "[io]") {
    const auto [table, message] = GENERATE(Catch::Generators::table<std::string, std::string>({
        {"id\ta\ta\nf1\t1\t2\n", "line 1: the sample 'a' heads two columns"},
        {"id\tf1\na\t1\na\t2\n", "line 3: the sample 'a' was first seen on line 2"},
        {"id\ta\nf1\t1\nf1\t2\n", "line 3: the feature 'f1' was first seen on line 2"},
        {"id\ta\nf1\t1\nf9\t2\n", "line 3: the feature 'f9' is not in "},
        {"id\ta\nf1\t-1\n", "line 2: the count '-1' of 'a' is negative"},
        {"id\ta\nf1\tnan\n", "line 2: the count 'nan' of 'a' is not a number"},
        {"id\ta\nf1\t0.25\n", "line 2: the count '0.25' of 'a' is not a whole number"},
        {"id\ta\nf1\t2,000\n", "line 2: the count '2,000' of 'a' is ambiguous"},
        {"id\ta\nf1\t1e30\n", "line 2: the count '1e30' of 'a' is above the limit"},
        {"id\ta\tb\nf1\t1\t2\nf2\t1", "line 3: the row ends before the count of 'b'"},
        {"id\ta\nf1\t1\t2\n", "line 2: the row has 3 cells"},
        {"f1\t1\t2\nf2\t3\t4\n", "line 1: the table has no header"},
        {"", "the table is empty"},
    }));
    CHECK_THROWS_WITH(samples_in_table(table), ContainsSubstring("table: " + message));
}

TEST_CASE("a table's sequences must be there, once", "[io]") {
    CHECK_THROWS_WITH(samples_in_table("id\ta\nf1\t1\n", ""), ContainsSubstring("no file of sequences was given"));
    CHECK_THROWS_WITH(samples_in_table("id\ta\nf1\t1\n", ">f1\nA\n>f1\nC\n"),
                      ContainsSubstring("fasta: record 2, line 3: the id 'f1' was first seen on line 1"));
}

TEST_CASE("a table's totals are no sample, unless they are not its sums", "[io]") {
    CHECK(samples_in_table("id\tlength\ta\tb\tTotal\nf1\t2\t1\t2\t3\n") == "a: AA*1|b: AA*2|");
    CHECK(samples_in_table("sample-id\tf1\na\t1\nb\t2\nSum\t3\n") == "a: AA*1|b: AA*2|");
    CHECK(samples_in_table("id\ta\tTotal\nf1\t1\t3\n") == "a: AA*1|Total: AA*3|");
}
