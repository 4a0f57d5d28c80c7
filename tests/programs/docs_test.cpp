// The tutorials run, and the code that the manual quotes is that of compiled examples.
#include <sstream>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace dnavit::test {
namespace {

/// The fenced blocks of one language in a page of the manual.
std::vector<std::string> code_blocks(const std::string& page, const std::string& language) {
    std::istringstream lines(read_file(DNAVIT_SOURCE_DIR "/" + page));
    std::vector<std::string> blocks;
    bool inside = false;
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("```")) {
            inside = line == "```" + language;
            if (inside) blocks.emplace_back();
        } else if (inside) {
            blocks.back() += line + '\n';
        }
    }
    return blocks;
}

std::string without_white_space(std::string code) {
    std::erase_if(code, [](char letter) { return letter == ' ' || letter == '\n'; });
    return code;
}

TEST_CASE("the manual quotes the library's examples", "[docs]") {
    std::string examples;
    for (const auto& file : std::filesystem::directory_iterator(DNAVIT_SOURCE_DIR "/examples/library"))
        examples += without_white_space(read_file(file));
    for (const char* page : {"docs/tutorial-library.md", "docs/library.md", "docs/setbert.md", "docs/clusters.md"}) {
        const std::vector<std::string> blocks = code_blocks(page, "cpp");
        CHECK_FALSE(blocks.empty());
        for (const std::string& block : blocks) {
            CAPTURE(page, block);
            CHECK(examples.find(without_white_space(block)) != std::string::npos);
        }
    }
}

TEST_CASE("a program's tutorial runs as it is written", "[docs]") {
    const auto [program, result] =
        GENERATE(std::pair("pcvr", "g__Helicobacter"), std::pair("setbert", "sam2F\tcontrol"));
    const ScratchFolder checkout;
    std::filesystem::create_directory_symlink(DNAVIT_BIN_DIR "/..", checkout.path() / "build");
    std::filesystem::create_directory_symlink(DNAVIT_SOURCE_DIR "/examples", checkout.path() / "examples");
    std::string script = "cd \"$0\"; export TMPDIR=$0\n";
    for (const std::string& block : code_blocks(std::string("docs/tutorial-") + program + ".md", "sh")) script += block;
    const ProcessResult run = run_process("/bin/bash", {"-e", "-o", "pipefail", "-c", script, checkout.path()});
    CAPTURE(run.err);
    CHECK(run.status == 0);
    CHECK_THAT(run.out, ContainsSubstring(result));
}

}  // namespace
}  // namespace dnavit::test
