// The frame of a program: its commands, its exit codes and its signals.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <string>

#include <fcntl.h>
#include <unistd.h>

#include <dnavit/train/mpi.hpp>

#include "common/options.hpp"

namespace cli {

/// Under mpirun, a command whose `run` takes the session runs on every rank; any other, on rank 0 alone.
template <class Command>
void run_command(const std::string& program, Command& command) {
    dnavit::MpiSession ranks;
    try {
        ranks.run(program, [&] {
            ranks.share_cores();
            if constexpr (requires { command.run(ranks); }) {
                command.run(ranks);
            } else if (ranks.rank() == 0) {
                command.run();
            }
        });
    } catch (const dnavit::Interrupted&) {
        if (ranks.rank() == 0) throw;
    }
}

/// A command is a struct with `add_options(CLI::App&)` and `run`.
template <class Command>
void add_command(CLI::App& program, const std::string& name, const std::string& summary, const std::string& example) {
    CLI::App& parser = *program.add_subcommand(name, summary);
    parser.footer("Example:\n  " + example);
    const auto command = std::make_shared<Command>();
    command->add_options(parser);
    // An unset shell variable must not pass for an option that was left out, and so choose the built-in model.
    for (CLI::Option* option : parser.get_options()) {
        if (option->get_type_name() != "FILE" && option->get_type_name() != "DIR") continue;
        option->check(
            [](const std::string& file) { return std::string(file.empty() ? "the file name is empty" : ""); });
    }
    parser.callback([command, &program] { run_command(program.get_name(), *command); });
}

/// "cpu, 2 threads, bf16", or "cpu, 4 ranks of 2 threads, bf16"
inline std::string describe_hardware(const Compute& compute, dnavit::Precision in_use, int ranks = 1) {
    const int threads = dnavit::available_threads();
    return fmt::format("{}, {}{} thread{}, {}", compute.device, ranks > 1 ? fmt::format("{} ranks of ", ranks) : "",
                       threads, threads == 1 ? "" : "s", name(in_use));
}

inline void require_one_rank(const dnavit::MpiSession& ranks, std::string_view feature) {
    if (ranks.size() > 1) throw dnavit::Error("{} works on one rank only", feature);
}

/// For inputs that every rank reads whole.
inline void require_files_for_ranks(const dnavit::MpiSession& ranks, const Paths& inputs) {
    const auto is_pipe = [](const Path& input) {
        return !input.empty() && (input == "-" || !std::filesystem::is_regular_file(input));
    };
    if (ranks.size() > 1 && std::ranges::any_of(inputs, is_pipe)) {
        throw dnavit::Error("every rank reads the input, so it must be in files, not in a pipe");
    }
}

/// Becomes true at the first Ctrl-C, SIGTERM or hang-up after this call. A second Ctrl-C or SIGTERM ends the program at
/// once; a closing terminal sends several hang-ups, and under nohup none counts.
inline const std::atomic<bool>& catch_interrupt() {
    static std::atomic<bool> interrupted = false;
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { interrupted = true; };
    sigset_t caught{};
    sigemptyset(&caught);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction inherited{};
        sigaction(signal, nullptr, &inherited);
        if (signal == SIGHUP && inherited.sa_handler == SIG_IGN) continue;
        action.sa_flags = static_cast<int>(signal == SIGHUP ? SA_RESTART : SA_RESTART | SA_RESETHAND);
        sigaction(signal, &action, nullptr);
        sigaddset(&caught, signal);
    }
    pthread_sigmask(SIG_UNBLOCK, &caught, nullptr);  // a launcher's mask is inherited
    return interrupted;
}

/// Makes every failed write an error that the program sees, so that it can clean up, or go on without its messages.
inline void guard_streams() {
    for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
    // The next file to be opened would take the number of a closed stream, and so get its text. The stand-in is open
    // in the wrong direction, so that using it still fails.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

/// Returns 0, or 1 after a fault, 2 after wrong usage, 130 after an interrupt. If the reader of an output leaves, as
/// `head` does, the program ends silently by SIGPIPE.
inline int run_program(const char* name, const char* summary, void (*add_commands)(CLI::App&), int argc, char** argv) {
    const auto fail = [&](const char* message, int status) {
        std::fprintf(stderr, "%s: %s\n", name, message);  // NOLINT(modernize-use-std-print): this must not throw
        return status;
    };
    guard_streams();
    try {
        CLI::App program(summary, name);
        program.set_version_flag("--version", fmt::format("{} {}", name, DNAVIT_VERSION));
        program.require_subcommand(0, 1);
        add_commands(program);
        try {
            program.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            return program.exit(error) == 0 ? 0 : 2;
        }
        if (!program.get_subcommands().empty()) return 0;
        dnavit::print_message(program.help());
        return 2;
    } catch (const dnavit::Interrupted& error) {
        return fail(error.what(), 130);
    } catch (const dnavit::ClosedPipe&) {
        std::signal(SIGPIPE, SIG_DFL);
        std::raise(SIGPIPE);
        return 128 + SIGPIPE;
    } catch (const std::bad_alloc&) {
        return fail("out of memory", 1);
    } catch (const std::exception& error) {
        return fail(error.what(), 1);
    }
}

}  // namespace cli
