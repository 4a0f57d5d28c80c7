#include <dnavit/io/labelled_sequences.hpp>

#include "support/catch.hpp"
#include "support/scratch.hpp"
#include "support/taxdump.hpp"

namespace dnavit::test {
namespace {

std::string lineage_in_header(std::string_view header) {
    const std::optional<HeaderLineage> found = parse_header_lineage(header);
    return found ? found->id + '=' + format_lineage(found->lineage, standard_prefixes()) : "none";
}

/// "lineage:taxid|" for each record that has a label.
std::string labels_from(const std::filesystem::path& sequences, const LabelSource& source) {
    const LabelledSequences data = read_labelled_sequences(std::array{sequences}, source);
    std::string text;
    for (const LabelledSequence& record : data.records) {
        const auto rank = std::ranges::find(record.classes, Taxonomy::no_class) - record.classes.begin() - 1;
        text += fmt::format("{}:{}|", data.taxonomy.format(rank, record.classes[rank]),
                            data.taxonomy.taxid(rank, record.classes[rank]));
    }
    return fmt::format("{}{} without", text, data.unlabelled);
}

TEST_CASE("each database's header gives the same lineage", "[io]") {
    const std::string header = GENERATE(
        "s1 Bacteria;Pa;Ca;Oales;Faceae;Gena sensu lato;Zea mays",
        "s1 d__Bacteria;p__Pa;c__Ca;o__Oales;f__Faceae;g__Gena sensu lato;s__ [location=1..9] [ssu_len=9]",
        "s1\tRoot;Bacteria;\"Pa\";Ca;Caidae;Oales;Oineae;Faceae;Gena sensu lato",
        "s1 a; b\tLineage=Root;rootrank;Bacteria;domain;Pa;phylum;Ca;class;Oales;order;Oineae;suborder;Faceae;family;"
        "Gena sensu lato;genus",
        "s1|k__Bacteria;p__Pa;c__Ca;o__Oales;f__Faceae;g__Gena sensu lato|reps",
        "s1;tax=d:Bacteria,p:Pa,c:Ca,o:Oales,f:Faceae,g:Gena sensu lato;");
    CHECK(lineage_in_header(header) == "s1=d__Bacteria; p__Pa; c__Ca; o__Oales; f__Faceae; g__Gena sensu lato");
}

TEST_CASE("a header's ranks do not shift, and a description is no lineage", "[io]") {
    CHECK(lineage_in_header("Bacteria;Pa;") == "=d__Bacteria; p__Pa");
    CHECK(lineage_in_header("s;tax=d:Bacteria,g:Gena, the lesser;") ==
          "s=d__Bacteria; p__; c__; o__; f__; g__Gena, the lesser");
    CHECK(lineage_in_header("A1.1.99 Bacteria;Pa;uncultured;Oales;soil") ==
          "A1.1.99=d__Bacteria; p__Pa; c__; o__Oales");
    CHECK(lineage_in_header("A1.1.99 Eukaryota;Amorphea;Obazoa;Homo sapiens") == "A1.1.99=d__Eukaryota");
    CHECK_THAT(lineage_in_header("s Bacteria;P;C;O;F;Gena sensu lato"), EndsWith("f__F; g__Gena sensu lato"));
    CHECK_THAT(lineage_in_header("s Eukaryota;P;C;O;F;Gena;Gena una"), EndsWith("g__Gena; s__Gena una"));
    CHECK(lineage_in_header("A1.1.99 Bacteria;Bacillati;Pa;soil") == "A1.1.99=d__Bacteria; p__Pa");
    CHECK(lineage_in_header("s cellular organisms;Archaea;Thermoproteati;Pa") == "s=d__Archaea; p__Pa");
    CHECK(lineage_in_header("s x\tdomain__Bacteria; phylum__Pa") == "s=d__Bacteria; p__Pa");
    CHECK(parse_lineage("Bacteria(100);Bacillati(99);Pa (2)(97.5);") == Lineage{"Bacteria", "Pa (2)"});
    CHECK(lineage_in_header("s Escherichia coli; partial; 16S") == "none");
    CHECK(lineage_in_header("contig_old__1") == "none");
}

TEST_CASE("headers label records, and those without a lineage are counted", "[io]") {
    const ScratchFolder folder;
    const auto mixed = folder.write("a.fa", ">Bacteria;Pa;\nA\n>Bacteria;Pa;\nC\n>plain\nG\n>Archaea;\nT\n");
    CHECK(labels_from(mixed, {}) == "d__Bacteria; p__Pa:0|d__Bacteria; p__Pa:0|d__Archaea:0|1 without");
    CHECK(labels_from(mixed, {.ranks = {"p"}}) == "p__Pa:0|p__Pa:0|2 without");
    CHECK_THROWS_WITH(labels_from(folder.write("b.fa", ">s d__A\nA\n>s d__B\nC\n"), {}),
                      ContainsSubstring("b.fa: record 2, line 3: the id 's' was first seen on line 1"));
    CHECK_THROWS_WITH(labels_from(folder.write("c.fa", ">s\nA\n"), {}),
                      ContainsSubstring("c.fa: none of the 1 headers holds a lineage"));
}

TEST_CASE("taxids give the same lineages before and after NCBI renamed its ranks", "[io]") {
    const ScratchFolder folder;
    const auto dump = write_taxdump(folder, GENERATE(false, true));
    const std::string expected =
        "d__Bacteria; p__Pa; g__Gena:30|d__Bacteria; p__Pa; g__Gena:30|d__Viruses:10239|1 without";
    const auto tagged = folder.write("a.fa", ">a|kraken:taxid|40\nA\n>b [taxid=99]\nC\n>c TaxID:10239\nG\n>d\nT\n");
    CHECK(labels_from(tagged, {.taxdump = dump}) == expected);
    CHECK_THAT(labels_from(tagged, {.taxdump = dump, .ranks = {"g", "s"}}), StartsWith("g__Gena; s__Gena una:40|"));

    const auto plain = folder.write("plain.fa", ">a.1\nA\n>b.1\nC\n>c.1\nG\n>d.1\nT\n");
    const std::string map = GENERATE(
        "a.1\t40\nb.1\t99\nc.1\t10239\n", "My taxids\r\n\r\nTax ID,Seq ID\r\n40.0,a.1\r\n99,b.1\r\n10239,c.1\r\nNA,d.1",
        "accession\taccession.version\ttaxid\tgi\na\ta.1\t40\t1\nb\tb.1\t99\t2\nc\tc.1\t10239\t3\nz\tz.1\t7\t4\n");
    CHECK(labels_from(plain, {folder.write("map", map), dump}) == expected);
}

TEST_CASE("namesakes that the chosen ranks merge get neither's taxid", "[io]") {
    const ScratchFolder folder;
    const auto dump = write_taxdump(folder, true);
    folder.write("dump/nodes.dmp", read_file(dump / "nodes.dmp") + "31\t|\t10239\t|\tgenus\t|\n");
    folder.write("dump/names.dmp", read_file(dump / "names.dmp") + "31\t|\tGena\t|\t\t|\tscientific name\t|\n");
    const auto fasta = folder.write("a.fa", ">a ncbi_taxid=30\nA\n>b host_taxid=30,taxid=31\nA\n");
    CHECK(labels_from(fasta, {.taxdump = dump, .ranks = {"g"}}) == "g__Gena:0|g__Gena:0|0 without");
    CHECK(labels_from(fasta, {.taxdump = dump, .ranks = {"d", "g"}}) ==
          "d__Bacteria; g__Gena:30|d__Viruses; g__Gena:31|0 without");
    const auto summary =
        folder.write("summary", "## A remark\n#assembly_accession\tbioproject\ttaxid\nGCF_1.1\tP1\t30\n");
    CHECK(labels_from(folder.write("GCF_1.1_A_genomic.fna", ">c\nA\n"), {summary, dump, {"g"}}) ==
          "g__Gena:30|0 without");
}

TEST_CASE("faults of a taxid map or a taxdump name their place", "[io]") {
    const ScratchFolder folder;
    const auto dump = write_taxdump(folder, true);
    const auto fasta = folder.write("a.fa", ">a taxid=7\nA\n>b\nA\n");
    const auto with_map = [&](std::string_view map) { return labels_from(fasta, {folder.write("map", map), dump}); };
    CHECK_THROWS_WITH(with_map("a\t40\nb\t7\n"), ContainsSubstring("map: line 2: unknown taxid 7"));
    CHECK_THROWS_WITH(with_map("a\t40\na\t30\n"), ContainsSubstring("map: line 2: the taxid of 'a' conflicts"));
    CHECK_THROWS_WITH(with_map("a\td__A\n"), ContainsSubstring("'d__A' is not a taxid"));
    CHECK_THROWS_WITH(with_map("x\t40\n"), ContainsSubstring("whose first id is 'x': 0 of 2 ids match"));
    CHECK_THROWS_WITH(labels_from(fasta, {folder.write("map", "a\t40\n")}), ContainsSubstring("taxids need a taxdump"));
    CHECK_THROWS_WITH(labels_from(fasta, {.taxdump = dump}),
                      ContainsSubstring("a.fa: record 1, line 1: unknown taxid 7"));
    CHECK_THROWS_WITH(labels_from(fasta, {.taxdump = folder.path()}), ContainsSubstring("nodes.dmp and names.dmp"));
    folder.write("dump/nodes.dmp", "7\t|\t8\t|\tclade\t|\n8\t|\t7\t|\tclade\t|\n");
    CHECK_THROWS_WITH(labels_from(fasta, {.taxdump = dump}), ContainsSubstring("form a loop"));
    folder.write("dump/nodes.dmp", "1\t|\t1\t|\tno rank\t|\n7\t|\t1");
    CHECK_THROWS_WITH(labels_from(fasta, {.taxdump = dump}), ContainsSubstring("nodes.dmp: line 2"));
}

}  // namespace
}  // namespace dnavit::test
