#include <dnavit/bio/kmers.hpp>
#include <dnavit/bio/sample.hpp>

#include "bio/letters.hpp"
#include "support/catch.hpp"

using namespace dnavit;
using namespace dnavit::test;

TEST_CASE("a sample holds each sequence once, whatever the order of its reads", "[bio]") {
    Random random(GENERATE(range(0, 5)));
    std::vector<std::string> reads;
    while (reads.size() < 300) reads.push_back(random_letters(random, random.below(5), 0.05));
    const Sample sample = sample_of(reads);

    CHECK(std::ranges::adjacent_find(sample.sequences, std::greater_equal()) == sample.sequences.end());
    CHECK(sample.total() == 300);
    for (std::size_t i = 0; i < reads.size(); ++i) {
        const SampleRead& read = sample.reads[i];
        const auto sequence = static_cast<std::size_t>(read.sequence);
        REQUIRE(sample.read_id(i) == "r" + std::to_string(i));
        REQUIRE(sample.sequences[sequence] == reads[i]);
        REQUIRE(sample.counts[sequence] == std::ranges::count(reads, reads[i]));
        REQUIRE(std::cmp_equal(read.position, i));
    }
    random.shuffle(reads);
    CHECK(sample_of(reads).sequences == sample.sequences);
    CHECK(sample_of(reads).counts == sample.counts);
}

TEST_CASE("editing joins sequences that become equal and sets faulty reads aside", "[bio]") {
    Sample sample = sample_of({"TTAC", "G", "CCAC", "AAGT", "G"});
    const auto drop_two = [](std::string& letters) {
        letters.erase(0, 2);
        return letters.empty() ? ReadFault::too_short : ReadFault::none;
    };
    edit_sequences(sample, drop_two);
    CHECK(sample.sequences == std::vector<std::string>{"AC", "GT"});
    CHECK(sample.counts == std::vector<Index>{2, 1});
    CHECK(sample.reads[2].sequence == 0);
    CHECK(sample.reads[2].length == 4);
    CHECK(sample.reads[4].sequence == SampleRead::no_sequence);
    CHECK(describe(sample.reads[4].fault) == "too short");

    edit_sequences(sample, drop_two);
    CHECK(sample.total() == 0);
    CHECK(sample.reads.size() == 5);
    CHECK_THROWS_AS(SampleBuilder("s").add("r", "ACGT", 0), Error);
}

TEST_CASE("k-mers come with their reverse complements and span no ambiguous letter", "[bio]") {
    std::string seen;
    for_each_kmer<3>("ACTGNTTT", [&](std::size_t start, std::uint32_t code, std::uint32_t opposite) {
        seen += fmt::format("{}:{}/{} ", start, code, opposite);
    });
    CHECK(seen == "0:7/11 1:30/18 5:63/0 ");
}
