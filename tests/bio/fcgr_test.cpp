#include <map>

#include <dnavit/bio/fcgr.hpp>

#include "bio/letters.hpp"
#include "support/catch.hpp"

using namespace dnavit;
using namespace dnavit::test;

namespace {

std::vector<float> fcgr_of(Fcgr fcgr, std::string_view letters) {
    std::vector<float> image(static_cast<std::size_t>(fcgr.size()), NAN);
    fcgr.draw(bases_of_letters(letters), image);
    return image;
}

/// Adds the k-mers that start at first, first + step, ...
void count_kmers_naively(std::string_view letters, std::size_t k, std::size_t first, std::size_t step,
                         std::vector<double>& counts) {
    for (std::size_t start = first; start + k <= letters.size(); start += step) {
        const std::string_view kmer = letters.substr(start, k);
        if (kmer.find_first_not_of("ACGT") != std::string_view::npos) continue;
        std::size_t row = 0;
        std::size_t column = 0;
        for (const char letter : kmer) {
            row = (2 * row) + (letter == 'C' || letter == 'G' ? 1 : 0);
            column = (2 * column) + (letter == 'T' || letter == 'G' ? 1 : 0);
        }
        ++counts[(row << k) + column];
    }
}

std::vector<double> naive_fcgr(Fcgr fcgr, const std::string& letters) {
    const auto k = static_cast<std::size_t>(fcgr.k);
    const std::array strands = {letters, reverse_complement_letters(letters)};
    std::vector<double> image;
    for (std::size_t channel = 0; std::cmp_less(channel, fcgr.channels()); ++channel) {
        std::vector<double> counts(std::size_t{1} << (2 * k));
        count_kmers_naively(strands[channel / 3], k, channel % 3, fcgr.form == FcgrForm::frames ? 3 : 1, counts);
        if (fcgr.form == FcgrForm::standardised) count_kmers_naively(strands[1], k, 0, 1, counts);
        const double mean = std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size());
        for (const double count : counts) {
            if (fcgr.form == FcgrForm::published) {
                image.push_back(count == 0 ? 0 : count / static_cast<double>(letters.size() - k + 1));
            } else {
                image.push_back((fcgr.form == FcgrForm::frames ? 1 : 2) *
                                (std::sqrt(count == 0 ? 0 : count / mean) - 1));
            }
        }
    }
    return image;
}

}  // namespace

TEST_CASE("the published FCGR gives the values of the PCVR authors' routine", "[bio]") {
    const auto check = [](std::string_view letters, int k,
                          const std::map<std::pair<std::size_t, std::size_t>, double>& pixels) {
        std::vector<float> expected(std::size_t{1} << (2 * k));
        for (const auto& [at, value] : pixels) {
            expected[(at.first << k) + at.second] = static_cast<float>(value);
        }
        CHECK(fcgr_of({FcgrForm::published, k}, letters) == expected);
    };
    check("ACGTACGT", 2, {{{1, 0}, 2. / 7}, {{3, 1}, 2. / 7}, {{2, 3}, 2. / 7}, {{0, 2}, 1. / 7}});
    check("acgNtac", 2, {{{1, 0}, 2. / 6}, {{3, 1}, 1. / 6}, {{0, 2}, 1. / 6}});
    check("ACGTA", 5, {{{12, 6}, 1}});
    check("AAAAC", 5, {{{1, 0}, 1}});
    check("CAAAA", 5, {{{16, 0}, 1}});
    check("TTTTT", 5, {{{0, 31}, 1}});
    check("CCCCC", 5, {{{31, 0}, 1}});
    check("GATTACA", 5, {{{16, 22}, 1. / 3}, {{1, 12}, 1. / 3}, {{2, 24}, 1. / 3}});
    check("ACGT", 5, {});
    check("NNNNNNN", 5, {});

    // Their routine draws R and U as A. Here R counts as N, and U as T.
    check("AAAARA", 2, {{{0, 0}, 3. / 5}});
    check("ACGU", 2, {{{1, 0}, 1. / 3}, {{3, 1}, 1. / 3}, {{2, 3}, 1. / 3}});
}

TEST_CASE("each FCGR form agrees with its definition", "[bio]") {
    const Fcgr fcgr{GENERATE(FcgrForm::published, FcgrForm::standardised, FcgrForm::frames), GENERATE(range(1, 9))};
    Random random = Random(3).fork(fcgr.k);
    for (const Index length : {0, fcgr.k, 100, 1535 + fcgr.k, 1536 + fcgr.k, 5000}) {  // a pass takes 1,536 k-mers
        if (fcgr.k > 6 && length != 5000) continue;
        CAPTURE(fcgr_form_name(fcgr.form), fcgr.k, length);
        const std::string letters = random_letters(random, length, 0.01);
        const std::vector<float> image = fcgr_of(fcgr, letters);
        const std::vector<double> expected = naive_fcgr(fcgr, letters);
        const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-6 * (1 + std::abs(b)); };
        REQUIRE(std::ranges::equal(image, expected, is_close));
    }
}

TEST_CASE("the other strand gives the same standardised image and swaps the frames", "[bio]") {
    Random random(4);
    const std::string letters = random_letters(random, GENERATE(300, 301, 302), 0.01);
    const std::string opposite = reverse_complement_letters(letters);
    CHECK(fcgr_of({FcgrForm::standardised, 5}, letters) == fcgr_of({FcgrForm::standardised, 5}, opposite));
    std::vector<float> frames = fcgr_of({FcgrForm::frames, 4}, letters);
    std::ranges::rotate(frames, frames.begin() + (std::ssize(frames) / 2));
    CHECK(frames == fcgr_of({FcgrForm::frames, 4}, opposite));
}

TEST_CASE("a window of a packed sequence draws as its bases do", "[bio]") {
    Random random(5);
    const PackedSequence sequence = random_letters(random, 4000, 0.01);
    const Strand strand = GENERATE(Strand::forward, Strand::reverse);
    const Fcgr fcgr;
    std::vector<float> image(static_cast<std::size_t>(fcgr.size()));
    fcgr.draw(sequence, {7, 3500}, strand, image);
    CHECK(image == fcgr_of(fcgr, sequence.text(strand).substr(7, 3500)));
}

TEST_CASE("an FCGR checks its form, k and image size", "[bio]") {
    CHECK(parse_fcgr_form(fcgr_form_name(FcgrForm::standardised)) == FcgrForm::standardised);
    CHECK_THROWS_WITH(parse_fcgr_form("raw"), ContainsSubstring("'raw' is not an FCGR form"));
    CHECK_THROWS_WITH(fcgr_of({FcgrForm::frames, 9}, "ACGT"), ContainsSubstring("k is 9"));
    std::vector<float> image(256);
    CHECK_THROWS_AS(Fcgr().draw({}, image), ShapeError);
}
