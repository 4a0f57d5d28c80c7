// Messages for whoever watches a run.
#pragma once

#include <cstdio>
#include <string_view>
#include <tuple>

namespace dnavit {

/// Text that cannot be written is dropped: a full log or a lost terminal is no reason to give up the work.
inline void print_message(std::string_view text, std::FILE* stream = stderr) {
    std::ignore = std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
}

}  // namespace dnavit
