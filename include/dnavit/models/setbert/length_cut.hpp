// Giving the samples of a study one read length. Longer reads hold k-mers that the others lack, so a model would
// otherwise tell sequencing runs apart, not communities.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <dnavit/core/parallel.hpp>
#include <dnavit/models/setbert/predictor_spec.hpp>

namespace dnavit {

struct LengthCut {
    Index samples = 0;  ///< that were cut
    Index length = 0;
    std::string shortest = {};  ///< the sample whose median read has that length
};

/// Makes the digests of clearly longer reads again. Several threads call `read(index)` for those raw samples.
inline LengthCut cut_to_one_length(std::span<SampleDigest> digests, PredictorSpec spec,
                                   const std::function<Sample(Index)>& read) {
    if (digests.empty()) return {};
    const SampleDigest& shortest = *std::ranges::min_element(
        digests, {}, [](const SampleDigest& digest) { return std::pair(digest.reads == 0, digest.read_length); });
    spec.longest_reads = shortest.read_length;
    std::vector<Index> longer;
    for (Index index = 0; index < std::ssize(digests); ++index) {
        if (spec.is_too_long(digests[index].read_length)) longer.push_back(index);
    }
    run_tasks(available_threads(), std::ssize(longer), [&](Index place) {
        SampleDigest& digest = digests[longer[place]];
        Sample sample = read(longer[place]);
        spec.prepare(sample);
        if (sample.total() != digest.reads)
            throw Error("the reads of '{}' must be read again to be cut, so they cannot come from a pipe", digest.id);
        digest = SampleDigest::of(sample, spec.set_size);
    });
    return {std::ssize(longer), shortest.read_length, shortest.id};
}

}  // namespace dnavit
