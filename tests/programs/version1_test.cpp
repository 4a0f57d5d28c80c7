// The models and checkpoints of format version 1 give the results that they gave when they were written.
#include <dnavit/io/table_reader.hpp>

#include "programs/tiny_study.hpp"

namespace dnavit::test {
namespace {

struct Version1 : TinyStudy {
    static constexpr const char* exactly = " --precision f32 --threads 1";

    /// The command's table has every column of the expected one, with numbers that differ by `tolerance` at most.
    void compare(const std::string& command, const std::string& expected, double tolerance) const {
        expect(0, "", command + exactly + " -o found.tsv");
        auto found = columns_of("found.tsv");
        const auto wanted = columns_of(expected);
        REQUIRE(wanted.size() >= 5);
        for (const auto& [heading, cells] : wanted) {
            const auto agree = [=](const std::string& one, const std::string& other) {
                return one == other || std::abs(std::stod(one) - std::stod(other)) <= tolerance;
            };
            CAPTURE(heading, cells, found[heading]);
            CHECK(std::ranges::equal(cells, found[heading], agree));
        }
    }

    [[nodiscard]] std::map<std::string, std::vector<std::string>> columns_of(const std::string& name) const {
        TableReader reader(path() / name);
        TableRow header;
        REQUIRE(reader.next(header));
        std::map<std::string, std::vector<std::string>> columns;
        for (TableRow row; reader.next(row);) {
            for (std::size_t at = 0; at < header.width(); ++at) columns[header.cells[at]].emplace_back(row[at]);
        }
        return columns;
    }
};

TEST_CASE_METHOD(Version1, "models of version 1 give their results", "[faults]") {
    constexpr double rounding = 5e-4;
    compare("pcvr classify sequences.fasta --confidence 0 -m pcvr.safetensors", "pcvr.expected.tsv", rounding);
    compare("setbert classify sequences.fasta --confidence 0 -m classifier.safetensors", "classifier.expected.tsv",
            rounding);
    compare("setbert predict --table counts.tsv --sequences sequences.fasta -m predictor.safetensors",
            "predictor.expected.tsv", rounding);
}

TEST_CASE_METHOD(Version1, "checkpoints of version 1 resume", "[faults]") {
    const auto resume = [this](const std::string& command) {
        const std::string line = command + " sequences.fasta -t taxonomy.tsv -k 3 --steps 24 --resume" + exactly;
        expect(1, "belongs to another run", line + " --seed 1");
        expect(0, "", line);
    };
    constexpr double drift = 2e-3;
    resume("pcvr train --width 32 --depth 0 --batch-size 4 -o pcvr");
    compare("pcvr classify sequences.fasta --confidence 0 -m pcvr", "pcvr-resumed.expected.tsv", drift);
    resume(
        "setbert train --primers none --width 8 --heads 2 --set-depth 1 --batch-size 2 --group-size 4 --set-size 7 "
        "-o classifier");
    compare("setbert classify sequences.fasta --confidence 0 -m classifier", "classifier.expected.tsv", drift);
}

}  // namespace
}  // namespace dnavit::test
