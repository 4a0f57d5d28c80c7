// The options that commands share, and the messages that they print.
#pragma once

#include <cstdio>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dnavit/core/error.hpp>
#include <dnavit/core/parallel.hpp>
#include <dnavit/core/precision.hpp>
#include <dnavit/io/message.hpp>
#include <dnavit/io/result_file.hpp>

namespace cli {

using dnavit::Index;
using Path = std::filesystem::path;
using Paths = std::vector<Path>;

/// Adds an option whose value is one of a few words.
template <class T>
CLI::Option* add_choice(CLI::App& command, const std::string& name, T& value,
                        const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
    std::vector<std::string> words;
    std::string current;
    for (const auto& [word, meaning] : choices) {
        words.push_back(word);
        if (meaning == value) current = word;
    }
    const auto take = [&value, choices](const std::string& word) {
        value = std::ranges::find(choices, word, &std::pair<std::string, T>::first)->second;
    };
    return command.add_option_function<std::string>(name, take, help)
        ->check(CLI::IsMember(words).description(""))
        ->type_name(fmt::format("{{{}}}", fmt::join(words, ",")))
        ->default_str(current);
}

/// Accepts numbers in [low, high], and no NaN.
inline CLI::Validator between(double low, double high) {
    const auto check = [=](const std::string& text) -> std::string {
        double value = 0;
        if (CLI::detail::lexical_cast(text, value) && value >= low && value <= high) return "";
        return fmt::format("'{}' is not a number from {} to {}", text, low, high);
    };
    return {check, ""};
}

/// Where and how a command computes, and how much it says.
struct Compute {
    int threads = 0;
    std::string device = "cpu";
    dnavit::Precision precision = dnavit::Precision::bf16;
    std::uint64_t seed = 0;
    bool quiet = false;
    const CLI::Option* precision_option = nullptr;

    void add_to(CLI::App& command, bool training = false) {
        using dnavit::Precision;
        std::vector<std::pair<std::string, Precision>> precisions{{"f32", Precision::f32}, {"bf16", Precision::bf16}};
        if (!training) precisions.emplace_back("int8", Precision::int8);
        command.add_option("--threads", threads, "How many threads to use (default: one a core)")
            ->check(between(1, 4096));
        add_choice<std::string>(command, "--device", device, {{"cpu", "cpu"}, {"cuda", "cuda"}}, "Where to compute");
        precision_option = add_choice(command, "--precision", precision, precisions,
                                      "Of matrix products (default: the fastest that keeps the accuracy)")
                               ->default_str("");
        command.add_option("--seed", seed,
                           training ? "Of every random choice" : "Has no effect: this command draws nothing");
        add_quiet_to(command);
    }

    void add_quiet_to(CLI::App& command) { command.add_flag("-q,--quiet", quiet, "Print only warnings and errors"); }

    /// Takes `preferred` unless the user has chosen.
    void prefer(dnavit::Precision preferred) {
        if (precision_option->count() == 0) precision = preferred;
    }

    void apply() const {
        if (threads > 0) dnavit::set_threads(threads);
    }

    template <class... Args>
    void say(fmt::format_string<Args...> message, Args&&... args) const {
        if (!quiet) dnavit::print_message(fmt::format(message, std::forward<Args>(args)...) + '\n');
    }
};

template <class... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
    dnavit::print_message("warning: " + fmt::format(message, std::forward<Args>(args)...) + '\n');
}

/// "1 record", "2 records"
inline std::string count_of(Index count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

inline void add_sequences(CLI::App& command, Paths& files) {
    command.add_option("sequences", files, "FASTA or FASTQ, plain, gzip or .qza; - is standard input")
        ->required()
        ->type_name("FILE");
}

inline CLI::Option* add_output(CLI::App& command, Path& output,
                               const std::string& help = "Where to write (default: standard output)") {
    return command.add_option("-o,--output", output, help)->type_name("FILE");
}

/// Makes sure that every input exists, and that the output would replace none.
inline void check_output(const Path& output, Paths inputs, const Paths& more_inputs = {}) {
    if (output.extension() == ".gz")
        throw dnavit::InputError(output.string(), "outputs are not compressed: write to - and pipe it through gzip");
    inputs.insert(inputs.end(), more_inputs.begin(), more_inputs.end());
    if (std::ranges::count(inputs, Path("-")) > 1) throw dnavit::Error("standard input can be read only once");
    for (const Path& input : inputs) {
        if (input.empty()) continue;
        const Path file = input == "-" ? "/dev/stdin" : input;
        std::error_code error;
        const auto status = std::filesystem::status(file, error);
        if (error && input != "-") throw dnavit::InputError(input.string(), error.message());
        if (std::filesystem::is_regular_file(status) &&
            std::filesystem::equivalent(file, output == "-" ? "/dev/stdout" : output, error)) {
            throw dnavit::InputError(output == "-" ? "standard output" : output.string(),
                                     "it is an input too; choose another output");
        }
    }
}

inline void refuse_artifact(const Path& output) {
    if (dnavit::names_artifact(output))
        throw dnavit::InputError(output.string(), "only taxonomies, distances and ordinations are written as .qza");
}

inline dnavit::OutputFile open_output(const Path& output, const Paths& inputs, const Paths& more_inputs = {}) {
    check_output(output, inputs, more_inputs);
    refuse_artifact(output);
    return dnavit::OutputFile(output);
}

/// For an output that may be a .qza of this type.
inline dnavit::ResultFile open_result(const Path& output, dnavit::ArtifactType type, const Paths& inputs) {
    check_output(output, inputs);
    return {output, type};
}

inline void require_distinct(const Path& output, const Path& other_output) {
    // Standard output may be a file, and a link may name a file that does not exist yet.
    const auto place = [](const Path& path) {
        Path file = std::filesystem::absolute(path == "-" ? "/dev/stdout" : path);
        for (int links = 0; links < 40 && is_symlink(file); ++links) file = file.parent_path() / read_symlink(file);
        return weakly_canonical(file);
    };
    if (!other_output.empty() && place(output) == place(other_output)) {
        throw dnavit::InputError(output.string(), "two outputs have this name");
    }
}

/// An output folder takes its place whole, so no other output may be in it.
inline void require_outside(const Path& folder, const Path& output) {
    if (folder.empty() || output.empty() || output == "-") return;
    const Path place = weakly_canonical(absolute(output));
    const Path inside = weakly_canonical(absolute(folder)) / "";
    if (place / "" == inside) throw dnavit::InputError(output.string(), "two outputs have this name");
    if (place.string().starts_with(inside.string()))
        throw dnavit::InputError(output.string(), fmt::format("{} is another output's own folder", folder.string()));
}

/// Commits none of a command's outputs unless all could be written. Each may be in a std::optional.
void commit_together(auto&... outputs) {
    const auto if_open = [](auto& output, const auto& act) {
        if constexpr (requires { output.has_value(); }) {
            if (output) act(*output);
        } else {
            act(output);
        }
    };
    (if_open(outputs, [](auto& open) { open.settle(); }), ...);
    (if_open(outputs, [](auto& open) { open.commit(); }), ...);
}

/// Opens the optional outputs of a command, none of which may replace an input or another output.
struct FurtherOutputs {
    Paths inputs;
    Paths outputs;

    /// Nothing for an empty path.
    [[nodiscard]] std::optional<dnavit::OutputFile> open(const Path& path) {
        if (path.empty()) return std::nullopt;
        claim(path);
        return open_output(path, inputs);
    }

    [[nodiscard]] std::optional<dnavit::ResultFile> open(const Path& path, dnavit::ArtifactType type) {
        if (path.empty()) return std::nullopt;
        claim(path);
        return open_result(path, type, inputs);
    }

    void claim(const Path& path) {
        for (const Path& earlier : outputs) require_distinct(path, earlier);
        outputs.push_back(path);
    }
};

/// `model` if one was given, else the one that was installed with the program.
inline Path model_or_built_in(const Path& model, std::string_view program) {
    if (!model.empty()) return model;
    const Path prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    const Path built_in = prefix / "share" / "dnavit" / fmt::format("{}.safetensors", program);
    if (!std::filesystem::exists(built_in)) {
        throw dnavit::InputError(built_in.string(),
                                 "the built-in model is missing; install it there, or name one with --model");
    }
    return built_in;
}

}  // namespace cli
