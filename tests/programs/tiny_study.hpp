// Runs commands among the tiny inputs and models of tests/version1.
#pragma once

#include <functional>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/version1.hpp"

namespace dnavit::test {

struct TinyStudy : Version1Files {
    static std::vector<std::string> words_of(const std::string& line) {
        std::istringstream words(line);
        return {std::istream_iterator<std::string>(words), {}};
    }

    /// `line` starts with the name of a program. `prepare` is that of `run_process`.
    ProcessResult run(const std::string& line, const std::function<void()>& prepare = nullptr) const {
        const std::vector<std::string> words = words_of(line);
        return run_process(DNAVIT_BIN_DIR "/" + words.front(), {words.begin() + 1, words.end()}, {}, [&] {
            if (::chdir(path().c_str()) != 0) ::_exit(127);
            if (prepare) prepare();
        });
    }

    /// The command must end with `status`, and its messages must hold `message`.
    void expect(int status, const std::string& message, const std::string& line,
                const std::function<void()>& prepare = nullptr) const {
        const ProcessResult result = run(line, prepare);
        CAPTURE(line, result.err);
        CHECK(result.status == status);
        CHECK_THAT(result.err, ContainsSubstring(message));
    }

    [[nodiscard]] std::string read(const std::string& name) const { return read_file(path() / name); }
    [[nodiscard]] bool has(const std::string& name) const { return exists(path() / name); }

    /// A hash of each file, hidden ones included, by name.
    [[nodiscard]] std::map<std::string, std::size_t> snapshot() const {
        std::map<std::string, std::size_t> files;
        for (const auto& entry : std::filesystem::directory_iterator(path())) {
            files[entry.path().filename()] = entry.is_regular_file() ? std::hash<std::string>()(read_file(entry)) : 0;
        }
        return files;
    }
};

}  // namespace dnavit::test
