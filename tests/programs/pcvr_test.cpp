// The pcvr program, end to end.
#include <cstring>
#include <filesystem>
#include <map>
#include <sstream>

#include <nlohmann/json.hpp>

#include <dnavit/bio/packed_sequence.hpp>

#include "support/catch.hpp"
#include "support/genomes.hpp"
#include "support/process.hpp"

namespace dnavit::test {
namespace {

ProcessResult pcvr(std::vector<std::string> arguments, std::string_view input = {}) {
    return run_process(pcvr_program, std::move(arguments), input);
}

std::string pcvr_output(std::vector<std::string> arguments, std::string_view input = {}) {
    const ProcessResult result = pcvr(std::move(arguments), input);
    INFO(result.err);
    REQUIRE(result.status == 0);
    return result.out;
}

std::vector<std::vector<std::string>> pcvr_cells(const std::string& table) {
    std::vector<std::vector<std::string>> rows;
    std::istringstream lines(table);
    for (std::string line; std::getline(lines, line);) {
        std::istringstream cells(line + '\t');
        rows.emplace_back();
        for (std::string cell; std::getline(cells, cell, '\t');) rows.back().push_back(cell);
    }
    return rows;
}

constexpr const char* sample_contigs = DNAVIT_SOURCE_DIR "/examples/data/contigs.fasta.gz";
constexpr const char* sample_lineages = DNAVIT_SOURCE_DIR "/examples/data/taxonomy.tsv";

TEST_CASE("the built-in model names the sample contigs, in every precision") {
    const auto report = nlohmann::json::parse(pcvr_output({"evaluate", sample_contigs, "--taxonomy", sample_lineages,
                                                           "--json", "--precision", GENERATE("f32", "bf16", "int8")}));
    CHECK(report["ranks"]["phylum"]["records"] == 14);
    CHECK(report["ranks"]["phylum"]["classified_right"] > 75);
    CHECK(report["ranks"]["genus"]["classified_right"] > 35);
    CHECK(report["ranks"]["genus"]["classified_wrong"] < 15);
    CHECK(report["ranks"]["genus"]["not_in_model"] > 0);
}

TEST_CASE("pcvr classify gives every record a row, in order") {
    const std::string input = ">noise\n" + random_bases(1500, 1) + "\n>blank\n>short\nACGT\n>gap\n" +
                              std::string(900, 'N') + "\n>repeat\n" + std::string(1500, 'A');
    const auto rows = pcvr_cells(pcvr_output({"classify", "-", sample_contigs}, input));
    REQUIRE(rows.size() == 1 + 5 + 14);
    const auto summary = [&](int row) {
        return fmt::format("{} {} {} {}", rows[row][0], rows[row][1], rows[row][6], rows[row][7]);
    };
    CHECK(summary(0) == "Feature ID Taxon Length Note");
    CHECK(summary(1) == "noise Unassigned 1500 resembles no known domain");
    CHECK(summary(2) == "blank Unassigned 0 no bases");
    CHECK(summary(3) == "short Unassigned 4 shorter than 100 bases");
    CHECK(summary(4) == "gap Unassigned 900 too many ambiguous bases");
    CHECK(summary(5) == "repeat Unassigned 1500 resembles no known domain");
    CHECK_THAT(rows[6][1], StartsWith("d__Bacteria; p__Pseudomonadota"));

    const ProcessResult empty = pcvr({"classify", "-"});
    CHECK(empty.status == 0);
    CHECK(pcvr_cells(empty.out).size() == 1);
    CHECK_THAT(empty.err, ContainsSubstring("no records"));
}

TEST_CASE("pcvr embed prints the same digits for either strand and any thread count") {
    std::string forward;
    std::string reverse;
    for (int i = 0; i < 300; ++i) {
        const std::string bases = genus_bases(i, 90 + (17 * i), 1);
        forward += fmt::format(">r{}\n{}\n", i, bases);
        reverse += fmt::format(">r{}\n{}\n", i, PackedSequence(bases).text(Strand::reverse));
    }
    const std::string table = pcvr_output({"embed", "-", "--threads", "1"}, forward);
    CHECK(bool(pcvr_output({"embed", "-", "--threads", "3"}, reverse) == table));
    const auto rows = pcvr_cells(table);
    CHECK(rows[1].back() == "NaN");
    CHECK(rows[2].size() == rows[0].size());
    CHECK(pcvr_cells(pcvr_output({"embed", "-", "--layer", "logits"}, ">a\nAC"))[0][1] == "d__Archaea");
}

TEST_CASE("pcvr trains a model that its other commands use") {
    const ScratchFolder folder;
    const LabelledText data = genus_records(0, 4, 3, 20'000, 1);
    const std::string fasta = folder.write("train.fa", data.fasta + ">stray\nACGT\n");
    const std::string table = folder.write("train.tsv", data.table);
    const std::string model = folder.path() / "model";
    const ProcessResult trained = pcvr({"train", fasta, "--taxonomy", table, "-o", model, "--steps", "40",
                                        "--batch-size", "16", "--learning-rate", "1e-3"});
    REQUIRE(trained.status == 0);
    CHECK_THAT(trained.err, ContainsSubstring("left out 1 record with no lineage") && ContainsSubstring("40/40") &&
                                ContainsSubstring("not calibrated"));
    CHECK_FALSE(std::filesystem::exists(model + ".checkpoint"));

    CHECK(pcvr_output({"info", model, "--taxa"}) ==
          genus_lineage(0) + '\n' + genus_lineage(2) + '\n' + genus_lineage(1) + '\n' + genus_lineage(3) + '\n');
    CHECK_THAT(pcvr_output({"info", model}), ContainsSubstring("4 classes"));
    const std::string fresh = genus_records(0, 4, 3, 3000, 2).fasta;
    CHECK(pcvr_cells(pcvr_output({"classify", "-", "-m", model}, fresh))[12][1] == genus_lineage(3));
    CHECK_THAT(pcvr_output({"evaluate", "-", "-t", table, "-m", model}, fresh),
               Matches(R"([^]*accuracy +100.00 +100.00 +100.00[^]*)"));

    // No steps from an earlier model leave it as it was.
    pcvr_output({"train", fasta, "-t", table, "-o", model + "2", "--init", model, "--steps", "0"});
    CHECK(pcvr_output({"embed", "-", "-m", model + "2", "--layer", "logits"}, fresh) ==
          pcvr_output({"embed", "-", "-m", model, "--layer", "logits"}, fresh));
}

TEST_CASE("pcvr classify lists windows and splits by taxon") {
    const ScratchFolder folder;
    const std::string windows = folder.path() / "windows.tsv";
    const auto rows = pcvr_cells(
        pcvr_output({"classify", sample_contigs, "-", "--windows", windows, "--split", folder.path() / "bins"},
                    ">tiny with words\nacgRn\n"));
    std::map<std::string, Index> covered;
    for (const auto& window : pcvr_cells(read_file(windows))) {
        if (window[0] == "Feature ID") continue;
        CHECK(std::stoll(window[8]) == covered[window[0]] + 1);
        covered[window[0]] = std::stoll(window[9]);
    }
    for (const auto& row : std::span(rows).subspan(1)) {
        CHECK(covered[row[0]] == std::stoll(row[6]));
        const std::string bin = read_file(folder.path() / "bins" / (row[1].substr(0, row[1].find(';')) + ".fasta"));
        CHECK(bin.find('>' + row[0]) != std::string::npos);
    }
    CHECK_THAT(read_file(folder.path() / "bins" / "Unassigned.fasta"), EndsWith(">tiny with words\nACGRN\n"));
    CHECK(pcvr_output({"embed", folder.path() / "bins" / "d__Eukaryota.fasta"})
              .ends_with(pcvr_cells(pcvr_output({"embed", sample_contigs})).back().back() + '\n'));

    CHECK_THAT(pcvr({"classify", sample_contigs, "--windows", windows, "-o", windows}).err,
               ContainsSubstring("two outputs"));
    CHECK_THAT(pcvr({"classify", sample_contigs, "--split", folder.path() / "new", "--split-rank", "order"}).err,
               ContainsSubstring("only domain, phylum, genus"));
    CHECK_FALSE(std::filesystem::exists(folder.path() / "new"));
    std::filesystem::create_directory(folder.path() / "new");
    CHECK_THAT(pcvr({"classify", sample_contigs, "--split", folder.path() / "new", "-o",
                     folder.path() / "new" / "d__Bacteria.fasta"})
                   .err,
               ContainsSubstring("another output's own folder"));
    CHECK_THAT(pcvr({"retrieve", sample_contigs, "-r", sample_contigs, "-t", sample_lineages, "--save", windows,
                     "--html", windows})
                   .err,
               ContainsSubstring("two outputs"));
}

TEST_CASE("pcvr embed writes the table's numbers to a .npy file") {
    const ScratchFolder folder;
    pcvr_output({"embed", sample_contigs, "-o", folder.path() / "vectors.npy"});
    const std::string bytes = read_file(folder.path() / "vectors.npy");
    REQUIRE(bytes.size() == 128 + (14 * 256 * 4));
    CHECK_THAT(bytes.substr(10, 118),
               StartsWith("{'descr': '<f4', 'fortran_order': False, 'shape': (14, 256), }") && EndsWith(" \n"));
    float last = 0;
    std::memcpy(&last, &bytes[bytes.size() - 4], 4);
    CHECK(last == std::stof(pcvr_cells(pcvr_output({"embed", sample_contigs})).back().back()));
}

TEST_CASE("pcvr pre-trains, fine-tunes, distils and retrieves") {
    const ScratchFolder folder;
    const LabelledText data = genus_records(0, 4, 3, 20'000, 1);
    const std::string fasta = folder.write("train.fa", data.fasta);
    const std::string table = folder.write("train.tsv", data.table);
    const std::string fresh = genus_records(0, 4, 3, 3000, 2).fasta;
    const auto path = [&](const char* name) { return (folder.path() / name).string(); };
    const auto genus_accuracy = [&](const char* model) {
        return nlohmann::json::parse(pcvr_output({"evaluate", "-", "-t", table, "-m", path(model), "--json"},
                                                 fresh))["ranks"]["genus"]["accuracy"];
    };

    pcvr_output({"pretrain", fasta, "-o", path("mae"), "--width", "64", "--steps", "30", "--batch-size", "16",
                 "--mask-ratio", "0.6"});
    CHECK_THAT(pcvr_output({"info", path("mae")}), ContainsSubstring("hidden share of 0.6"));
    CHECK_THAT(pcvr({"classify", fasta, "-m", path("mae")}).err, ContainsSubstring("only pre-trained"));
    const std::string retrieved =
        pcvr_output({"retrieve", "-", "-m", path("mae"), "-r", fasta, "-t", table, "--save", path("index")}, fresh);
    CHECK(genus_accuracy("index") == 100);
    CHECK(pcvr_output({"classify", "-", "-m", path("index")}, fresh) == retrieved);

    pcvr_output({"train", fasta, "-t", table, "--init", path("mae"), "--head", "flat", "--balance", "domain,genus",
                 "--label-smoothing", "0.1", "--steps", "60", "--batch-size", "16", "-o", path("tuned")});
    CHECK(genus_accuracy("tuned") == 100);

    // With no weight on the labels, the student has only its teacher.
    pcvr_output({"train",          fasta,   "-t",      table, "--preset",     "tiny", "-k",        "4",
                 "--width",        "32",    "--depth", "1",   "--pooling",    "cls",  "--teacher", path("tuned"),
                 "--rank-weights", "0,0,0", "--steps", "250", "--batch-size", "16",   "-o",        path("student")});
    CHECK(genus_accuracy("student") == 100);
    CHECK_THAT(pcvr({"train", fasta, "-t", table, "--rank-weights", "1,2", "-o", path("x")}).err,
               ContainsSubstring("2 rank weights for 3 ranks"));
    CHECK_THAT(pcvr({"train", sample_contigs, "-t", sample_lineages, "--teacher", path("tuned"), "-o", path("x")}).err,
               ContainsSubstring("same taxa"));
}

TEST_CASE("a killed pcvr train resumes to the model of an unbroken run") {
    const ScratchFolder folder;
    const LabelledText data = genus_records(0, 16, 130, 400, 1);
    const std::string model = folder.path() / "model";
    const std::vector<std::string> train{"train",        folder.write("train.fa", data.fasta),
                                         "-t",           folder.write("train.tsv", data.table),
                                         "--steps",      "160",
                                         "--batch-size", "32",
                                         "--threads",    "1",
                                         "-o",           model};
    pcvr_output(train);
    REQUIRE_THAT(pcvr_output({"info", model}), ContainsSubstring("at 100, 300"));
    const std::string unbroken = read_file(model);

    // The signal comes as soon as there is a checkpoint.
    const std::string signal = GENERATE("KILL", "TERM");
    std::vector<std::string> script{"-c",
                                    R"(signal=$1 file=$2; shift 2; "$@" &
        until [ -e "$file" ] || ! kill -0 $!; do sleep 0.01; done; kill -s "$signal" $!; wait $!)",
                                    "sh",
                                    signal,
                                    model + ".checkpoint",
                                    pcvr_program};
    script.insert(script.end(), train.begin(), train.end());
    script.insert(script.end(), {"--checkpoint-every", "0"});
    CHECK(run_process("/bin/sh", script).status == (signal == "KILL" ? 137 : 130));
    CHECK(bool(read_file(model) == unbroken));
    std::filesystem::remove(model);

    CHECK_THAT(pcvr(train).err, ContainsSubstring("add --resume"));
    auto resume = train;
    resume.insert(resume.end(), {"--resume", "--seed", "1"});
    CHECK_THAT(pcvr(resume).err, ContainsSubstring("another run"));
    resume.back() = "0";
    pcvr_output(resume);
    CHECK(bool(read_file(model) == unbroken));
}

TEST_CASE("pcvr refuses bad input with file, place and cause, and writes nothing") {
    const ScratchFolder folder;
    const std::string out = folder.path() / "out";
    const std::string good = folder.write("good.fa", genus_records(0, 2, 300, 1500, 1).fasta);
    const std::string built_in = read_file(DNAVIT_BIN_DIR "/../share/dnavit/pcvr.safetensors");
    std::string flipped = built_in;
    flipped[flipped.size() / 2] ^= 1;
    const auto refuses = [&](std::vector<std::string> arguments, int status, const std::string& message) {
        arguments.insert(arguments.end(), {"-o", out});
        const ProcessResult result = pcvr(arguments);
        CHECK(result.status == status);
        CHECK_THAT(result.err, ContainsSubstring(message));
        CHECK_FALSE(std::filesystem::exists(out));
    };
    refuses({"classify", good, folder.write("late.fa", ">a\nACGT\n>b\nACEGT\n")}, 1, "late.fa: record 2, line 4: 'E'");
    refuses({"embed", folder.write("cut.gz", read_file(sample_contigs).substr(0, 20'000))}, 1, "cut.gz: record");
    refuses({"classify", good, "absent.fa"}, 1, "absent.fa: No such file");
    refuses({"classify", good, "-m", folder.write("cut.model", built_in.substr(0, 500'000))}, 1, "truncated");
    refuses({"classify", good, "-m", folder.write("flipped.model", flipped)}, 1, "flipped.model: metadata 'checksum'");
    refuses({"classify", good, "-m", good}, 1, "good.fa: not a safetensors file");
    refuses({"evaluate", good, "-t", sample_lineages}, 1, "0 of 600 ids match");
    refuses({"train", good, "-t", sample_lineages}, 1, "0 of 600 ids match");
    refuses({"import", folder.write("frames.model", built_in), "--heads", "4"}, 1, "tensor 'pos_embed'");
    refuses({"classify", good, "--confidence", "nan"}, 2, "not a number from 0 to 1");
    refuses({"classify", good, "--precision", "f16"}, 2, "f16");
    refuses({"classify", good, "-m", ""}, 2, "--model: the file name is empty");
    refuses({"evaluate", good, "-t", folder.write("low.tsv", "g0_0\tp__P0; g__G0\n")}, 1,
            "low.tsv: no lineage names a domain");
    refuses({"classify"}, 2, "sequences");

    const std::string before = read_file(good);
    CHECK_THAT(pcvr({"classify", good, "-o", good}).err, ContainsSubstring("an input too"));
    const auto appended = run_process("/bin/sh", {"-c", R"("$0" classify "$1" >> "$1")", DNAVIT_BIN_DIR "/pcvr", good});
    CHECK_THAT(appended.err, ContainsSubstring("standard output: it is an input too"));
    CHECK(bool(read_file(good) == before));
    CHECK_THAT(pcvr({"classify", good, "-o", "/dev/full"}).err, ContainsSubstring("No space left"));
}

TEST_CASE("pcvr says what it leaves out") {
    const ScratchFolder folder;
    const std::string fasta = folder.write("s.fa", ">long\n" + genus_bases(0, 900, 1) + "\n>stub\nACGT\n");
    const std::string table = folder.write("t.tsv", "long\tA;B;C\nstub\tA;B;D\n");
    CHECK_THAT(pcvr({"train", fasta, "-t", table, "--steps", "0", "-o", "/dev/null"}).err,
               ContainsSubstring("left out 1 record with fewer than 100") && ContainsSubstring("'stub'"));
    const ProcessResult scored = pcvr({"evaluate", fasta, "-t", table});
    CHECK(scored.status == 0);
    CHECK_THAT(scored.err, ContainsSubstring("no lineage names a genus"));
}

TEST_CASE("pcvr explains itself") {
    CHECK_THAT(pcvr_output({"train", "--help"}), ContainsSubstring("--precision {f32,bf16}"));
    CHECK(pcvr_output({"--version"}) == "pcvr " DNAVIT_VERSION "\n");
    CHECK(pcvr({}).status == 2);
    const std::string command =
        GENERATE("classify", "retrieve", "pretrain", "train", "evaluate", "embed", "import", "info");
    CHECK_THAT(pcvr_output({command, "--help"}), ContainsSubstring("Example:\n  pcvr " + command));
}

TEST_CASE("without a GPU, --device cuda says so and writes nothing") {
    const ScratchFolder folder;
    const std::string program = pcvr_program;
    const auto output = folder.path() / "calls.tsv";
    const ProcessResult result = run_process("/usr/bin/env", {"CUDA_VISIBLE_DEVICES=", program, "classify",
                                                              sample_contigs, "--device", "cuda", "-o", output});
    CHECK(result.status == 1);
    CHECK_THAT(result.err, ContainsSubstring("no GPU") || ContainsSubstring("built without CUDA"));
    CHECK(!std::filesystem::exists(output));
}

}  // namespace
}  // namespace dnavit::test
