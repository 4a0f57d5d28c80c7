// The option --html, and the page that it writes.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include <dnavit/report/page.hpp>

#include "common/options.hpp"

namespace cli {

///     html.open(inputs, {model}, {output});
///     ...
///     html.write([&](dnavit::report::Page& page) { ... });
class HtmlReport {
public:
    /// `contents` is what the page shows.
    CLI::Option* add_to(CLI::App& command, const std::string& contents) {
        title_ = command.get_parent()->get_name() + ' ' + command.get_name();
        return option_ = command.add_option("--html", path_, "Also write a page with " + contents)->type_name("FILE");
    }

    /// The same on every rank.
    [[nodiscard]] bool wanted() const { return option_->count() > 0; }
    [[nodiscard]] const Path& path() const { return path_; }

    /// Comes before the work. Refuses a page that would replace one of the command's other files. Only rank 0 writes.
    void open(const Paths& inputs, const Paths& more_inputs, const Paths& outputs, int rank = 0) {
        if (!wanted() || rank > 0) return;
        file_.emplace(open_output(path_, inputs, more_inputs));
        for (const Path& output : outputs) require_distinct(path_, output);
        sources_ = list(inputs, more_inputs);
    }

    /// Does nothing unless a page was opened.
    void write(const std::function<void(dnavit::report::Page&)>& draw) {
        if (!file_) return;
        dnavit::report::Page page(title_);
        page.paragraph(fmt::format("dnavit {}: {}", DNAVIT_VERSION, sources_));
        draw(page);
        file_->write(page.html());
        file_->commit();
    }

private:
    /// The first and the last few, without their folders, which a shared page should not give away.
    static std::string list(Paths files, const Paths& more) {
        for (const Path& file : more) {
            if (std::ranges::count(files, file) == 0) files.push_back(file);
        }
        std::erase(files, Path());
        std::string names;
        for (std::size_t i = 0; i < files.size(); ++i) {
            if (i < 3 || i + 3 >= files.size()) {
                names += (i == 0 ? "" : ", ") + (files[i] == "-" ? "standard input" : files[i].filename().string());
            } else if (i == 3) {
                names += fmt::format(", {} more", files.size() - 6);
            }
        }
        return names;
    }

    CLI::Option* option_ = nullptr;
    Path path_;
    std::string title_;
    std::string sources_;
    std::optional<dnavit::OutputFile> file_;
};

}  // namespace cli
