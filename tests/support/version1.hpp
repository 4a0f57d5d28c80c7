// A copy of the tiny inputs and models in tests/version1.
#pragma once

#include <string>

#include <dnavit/io/input_file.hpp>

#include "support/scratch.hpp"

namespace dnavit::test {

/// The predictor is unpacked.
struct Version1Files : ScratchFolder {
    Version1Files() {
        std::filesystem::copy(DNAVIT_SOURCE_DIR "/tests/version1", path());
        std::string predictor(std::size_t{1} << 20U, '\0');
        predictor.resize(InputFile(path() / "predictor.safetensors.gz").read(predictor));
        write("predictor.safetensors", predictor);
    }
};

}  // namespace dnavit::test
