// Runs a program and collects what it prints.
#pragma once

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scratch.hpp"

namespace dnavit::test {

inline constexpr const char* pcvr_program = DNAVIT_BIN_DIR "/pcvr";

struct ProcessResult {
    int status = 0;  ///< the exit code, or 128 plus the number of the signal that ended the program
    std::string out;
    std::string err;
};

/// Runs `program` to its end, without a shell. `input` reaches it through a pipe, as it would in a pipeline.
/// `prepare` is called in the new process just before the program starts, where only system calls are safe.
inline ProcessResult run_process(const std::filesystem::path& program, std::vector<std::string> arguments,
                                 std::string_view input = {}, const std::function<void()>& prepare = nullptr) {
    arguments.insert(arguments.begin(), program.string());
    std::vector<char*> argv;
    argv.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);

    // The output goes to files, so the program never waits for us while we wait for it.
    const ScratchFolder folder;
    const auto out = folder.write("out", "");
    const auto err = folder.write("err", "");
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");

    const pid_t child = ::fork();
    if (child == 0) {
        ::dup2(ends[0], STDIN_FILENO);
        ::dup2(::open(out.c_str(), O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        ::dup2(::open(err.c_str(), O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        if (prepare) prepare();
        ::execv(program.c_str(), argv.data());
        ::_exit(127);  // as a shell reports a program that it cannot start
    }
    const int failure = child < 0 ? errno : 0;
    ::close(ends[0]);

    const auto handler = std::signal(SIGPIPE, SIG_IGN);  // a program may stop reading early
    while (!input.empty()) {
        const ssize_t written = ::write(ends[1], input.data(), input.size());
        if (written < 0) break;
        input.remove_prefix(written);
    }
    std::signal(SIGPIPE, handler);
    ::close(ends[1]);
    if (failure != 0) throw std::system_error(failure, std::generic_category(), program.string());

    int status = 0;
    if (::waitpid(child, &status, 0) < 0) throw std::system_error(errno, std::generic_category(), "waitpid");
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(out), read_file(err)};
}

}  // namespace dnavit::test
