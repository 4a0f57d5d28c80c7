// What a predictor of samples reads, what it predicts and how it is fitted. No backend is involved.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include <dnavit/analysis/target.hpp>
#include <dnavit/bio/kmer_profile.hpp>
#include <dnavit/models/setbert/context.hpp>
#include <dnavit/models/setbert/region.hpp>

namespace dnavit {

/// The length of the middle read, counting copies; 0 without reads.
inline Index median_read_length(const Sample& sample) {
    std::map<Index, Index> counts;
    for (std::size_t read = 0; read < sample.counts.size(); ++read) {
        counts[std::ssize(sample.sequences[read])] += sample.counts[read];
    }
    Index left = sample.total();
    for (const auto& [length, count] : counts) {
        left -= 2 * count;
        if (left <= 0) return length;
    }
    return 0;
}

/// All that a predictor needs of a sample, in a size that does not grow with its reads.
struct SampleDigest {
    std::string id;
    Index reads = 0;  ///< with their copies
    Index read_length = 0;
    std::vector<float> profile = {};          ///< the KmerProfile of all reads
    std::vector<Index> chosen = {};           ///< the sample's most abundant sequences, for the set encoder
    std::vector<std::string> sequences = {};  ///< of those
    std::vector<Index> counts = {};

    /// Equally abundant sequences are chosen by a hash, which favours no taxon.
    static SampleDigest of(const Sample& sample, Index set_size) {
        check_sample(sample);
        SampleDigest digest{sample.id, sample.total(), median_read_length(sample), KmerProfile::of(sample)};
        std::vector<std::tuple<Index, double, Index>> order;
        order.reserve(sample.counts.size());
        for (Index read = 0; read < std::ssize(sample.counts); ++read) {
            order.emplace_back(-sample.counts[read], Random(hash_letters(sample.sequences[read])).uniform(), read);
        }
        std::ranges::sort(order);
        order.resize(std::min(std::ssize(order), set_size));
        for (const auto& [rank, hash, read] : order) {
            digest.chosen.push_back(read);
            digest.sequences.push_back(sample.sequences[read]);
            digest.counts.push_back(sample.counts[read]);
        }
        return digest;
    }
};

/// The parts of the backbone that keep their weights.
enum class Frozen : std::uint8_t { none, reads, backbone };

struct FitRecipe {
    std::optional<Index> steps = {};    ///< exactly so many; else those of `epochs`
    std::optional<double> epochs = {};  ///< if neither is given 12, but at least 150 steps
    Index batch_size = 16;
    double rate = 2e-3;  ///< of the head on the set; the backbone and the profile learn more slowly
    double weight_decay = 0.05;
    Frozen frozen = Frozen::backbone;  ///< a few hundred samples are too few to improve it

    [[nodiscard]] Index steps_for(Index samples) const {
        const double passes = epochs.value_or(12) * static_cast<double>(samples) / static_cast<double>(batch_size);
        return steps.value_or(std::max<Index>(std::llround(std::ceil(passes)), epochs ? 0 : 150));
    }
};

/// The section "predictor" of a model file, and its "region".
struct PredictorSpec {
    static constexpr const char* section = "predictor";
    static constexpr Index most_set_size = 10'000;

    Target target = {};
    Index set_size = 127;        ///< the most distinct reads that the set encoder sees
    double profile_share = 0.8;  ///< of the prediction; the rest is the set encoder's
    std::optional<AmpliconRegion> region = {};

    // From the samples that the model was fitted to.
    Index shortest_reads = 0;  ///< the least of their median lengths
    Index longest_reads = 0;
    double number_mean = 0;
    double number_deviation = 1;

    /// Turns and trims raw reads. In a sample of clearly longer reads than the model was fitted to, they are cut too:
    /// the extra bases would pass for other organisms.
    void prepare(Sample& sample) const {
        if (region) region->prepare(sample);
        if (!is_too_long(median_read_length(sample))) return;
        edit_sequences(sample, [this](std::string& letters) {
            letters.resize(std::min(std::ssize(letters), longest_reads));
            return ReadFault::none;
        });
    }

    [[nodiscard]] bool is_too_long(Index read_length) const {
        return longest_reads > 0 && 20 * read_length > 21 * longest_reads;
    }

    /// Whether a prepared sample lacks so many bases that its prediction is in doubt.
    [[nodiscard]] bool is_too_short(Index read_length) const { return 10 * read_length < 9 * shortest_reads; }

    void check() const {
        if (target.size() < 1 || target.size() > Target::most_outputs ||
            (target.kind == TargetKind::number && target.size() > 1)) {
            throw Error("{} outputs do not suit the target", target.size());
        }
        if (set_size < 1 || set_size > most_set_size) throw Error("a set cannot have {} reads", set_size);
        if (!(profile_share >= 0 && profile_share <= 1)) throw Error("{} is not a share", profile_share);
    }

    [[nodiscard]] Json sections() const {
        Json all{{section,
                  {{"kind", name(target.kind)},
                   {"column", target.column},
                   {"outputs", target.outputs},
                   {"set_size", set_size},
                   {"profile_share", profile_share},
                   {"shortest_reads", shortest_reads},
                   {"longest_reads", longest_reads},
                   {"number_mean", number_mean},
                   {"number_deviation", number_deviation}}}};
        if (region) all.update(region_section(*region));
        return all;
    }

    static PredictorSpec read(const ModelFile& file) {
        if (!file.metadata().contains(section)) {
            throw InputError(file.path().string(),
                             "this model predicts nothing about samples: `fit` makes one that does");
        }
        PredictorSpec spec = file.read(section, from_json);
        spec.region = read_region(file);
        return spec;
    }

private:
    static PredictorSpec from_json(const Json& json) {
        const auto kind = json.at("kind").get<std::string>();
        const auto number = std::ranges::find(target_kind_names, kind) - target_kind_names.begin();
        if (number == std::ssize(target_kind_names)) throw Error("'{}' is not a kind of target", kind);
        PredictorSpec spec{.target = {static_cast<TargetKind>(number), json.at("column"), json.at("outputs")},
                           .set_size = whole_at(json, "set_size"),
                           .profile_share = json.at("profile_share"),
                           .shortest_reads = whole_at<std::int32_t>(json, "shortest_reads"),
                           .longest_reads = whole_at<std::int32_t>(json, "longest_reads"),
                           .number_mean = json.at("number_mean"),
                           .number_deviation = json.at("number_deviation")};
        spec.check();
        return spec;
    }
};

}  // namespace dnavit
