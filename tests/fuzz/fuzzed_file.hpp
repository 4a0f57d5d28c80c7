// What the fuzz targets share. A parser may refuse its input with an Error; anything else is a finding.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include <dnavit/core/error.hpp>

#include "support/scratch.hpp"

namespace dnavit::test {

/// One folder for the whole run.
inline std::filesystem::path fuzzed_file(const char* name, std::string_view bytes) {
    static const ScratchFolder folder;
    return folder.write(name, bytes);
}

/// Says whether `parse` took its input.
inline bool is_accepted(const auto& parse) {
    try {
        parse();
        return true;
    } catch (const Error&) {
        return false;
    }
}

inline void require_property(bool holds) {
    if (!holds) std::abort();
}

}  // namespace dnavit::test
