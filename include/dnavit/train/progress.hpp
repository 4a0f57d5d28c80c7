// What a training run reports, and a bar that shows it.
#pragma once

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <unistd.h>

#include <dnavit/core/scalar.hpp>
#include <dnavit/io/message.hpp>

namespace dnavit {

/// Named figures from a validation.
using Scores = std::vector<std::pair<std::string, double>>;

struct TrainProgress {
    Index step = 0;  ///< how many are done
    Index steps = 0;
    double loss = 0;
    double rate = 0;  ///< the learning rate
    double examples_per_second = 0;
    double seconds = 0;  ///< since this process started training
    double seconds_left = 0;
    Scores validation = {};  ///< empty unless this step was validated
};

/// "4:05", or "1:04:05"
inline std::string format_duration(double seconds) {
    const auto whole = static_cast<Index>(std::max(seconds, 0.0));
    if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// Redraws one line on a terminal; writes a line every half minute to a log. Validations stay on the screen.
class ProgressBar {
public:
    explicit ProgressBar(std::FILE* stream = stderr) : stream_(stream), terminal_(isatty(fileno(stream)) != 0) {}
    ProgressBar(const ProgressBar&) = default;
    ProgressBar& operator=(const ProgressBar&) = default;

    /// Ends an unfinished line, so that an error starts on its own.
    ~ProgressBar() {
        if (line_open_) std::fputc('\n', stream_);
    }

    void operator()(const TrainProgress& progress) {
        loss_sum_ += progress.loss;
        ++losses_;
        const bool keep = progress.step == progress.steps || !progress.validation.empty();
        if (!keep && progress.seconds < shown_at_ + (terminal_ ? 0.25 : 30)) return;

        constexpr Index width = 16;
        const Index filled = width * progress.step / progress.steps;
        std::string line =
            fmt::format("[{}{}] {}/{}  loss {:.3f}  {:.0f}/s  {} left", std::string(filled, '#'),
                        std::string(width - filled, '.'), progress.step, progress.steps, loss_sum_ / losses_,
                        progress.examples_per_second, format_duration(progress.seconds_left));
        for (const auto& [name, value] : progress.validation) line += fmt::format("  {} {:.3g}", name, value);
        line_open_ = terminal_ && !keep;
        print_message(fmt::format("{}{}{}", terminal_ ? "\r\x1b[K" : "", line, line_open_ ? "" : "\n"), stream_);
        shown_at_ = progress.seconds;
        loss_sum_ = losses_ = 0;
    }

private:
    std::FILE* stream_;
    bool terminal_;
    bool line_open_ = false;
    double shown_at_ = 0;
    double loss_sum_ = 0;
    double losses_ = 0;
};

}  // namespace dnavit
