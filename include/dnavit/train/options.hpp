// The settings of the training loop. Plain data, with no backend.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include <dnavit/core/precision.hpp>
#include <dnavit/train/progress.hpp>

namespace dnavit {

/// How a run is carried out, whatever it trains.
struct RunOptions {
    std::uint64_t seed = 0;
    Precision precision = Precision::bf16;
    Index max_tile = 0;  ///< the most examples in one pass, whose gradients then accumulate; 0 lets the backend choose
    std::filesystem::path checkpoint = {};  ///< empty for none
    double checkpoint_seconds = 60;
    bool resume = false;                                         ///< from the checkpoint, if there is one
    const std::atomic<bool>* interrupt = nullptr;                ///< once true on any rank, all save and throw
    std::function<void(const TrainProgress&)> report = nullptr;  ///< after every step, on rank 0
    /// What only the caller knows about this run, such as the model that it starts from. A resume refuses a checkpoint
    /// that has another value under any of these names.
    std::map<std::string, std::string> identity = {};
};

}  // namespace dnavit
