// The options and messages of the commands that name taxa or learn them.
#pragma once

#include <span>
#include <string>

#include <dnavit/models/classifier_spec.hpp>

#include "common/options.hpp"

namespace cli {

inline void add_confidence(CLI::App& command, double& confidence) {
    command.add_option("-c,--confidence", confidence, "Stop lineages at the last rank this sure; 0 never stops them")
        ->check(between(0, 1))
        ->capture_default_str();
}

/// `training` is the model's record of its training.
inline void warn_of_weak_calibration(const dnavit::Calibration& calibration, const dnavit::Json& training) {
    if (calibration.fits.empty()) {
        warn("this model is not calibrated (that takes enough sequences and steps), so its confidence runs high");
    } else if (training.value("held-out novel", dnavit::Json()) == 0) {
        warn("this model had too few new genera to hold any out, so its confidence runs high for unknown ones");
    }
}

/// "; named: domain 12, phylum 9", from the count of each rank.
inline std::string describe_named(std::span<const Index> named, const dnavit::Taxonomy& taxonomy) {
    std::string text;
    for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
        text += fmt::format("{} {} {}", rank == 0 ? "; named:" : ",", taxonomy.rank_name(rank), named[rank]);
    }
    return text;
}

}  // namespace cli
