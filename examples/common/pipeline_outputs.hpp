// The options that write calls for other tools: --kraken-output, --kraken-report, --krona and --cami.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <dnavit/io/file_names.hpp>
#include <dnavit/io/output_folder.hpp>
#include <dnavit/report/pipeline_formats.hpp>

#include "common/options.hpp"

namespace cli {

/// A path that ends in '/' is a new folder with a file for each sample, which several formats may share.
///
///     open(files, samples); start(taxonomy, compute);
///     for each sample: begin(id); add(...) for each record; end(counts);
///     commit();
class PipelineOutputs {
public:
    void add_to(CLI::App& command) {
        for (Target* target : targets()) {
            command.add_option(target->option, target->path, target->help)
                ->type_name("FILE")
                ->group("For other tools (DIR/ gets a file for each sample)");
        }
    }

    /// Whether a format with a line for each record is wanted.
    [[nodiscard]] bool lists_records() const { return lists_windows() || !cami_.path.empty(); }
    [[nodiscard]] bool lists_windows() const { return !kraken_.path.empty(); }

    /// Comes after the command's other outputs are in `files`.
    void open(FurtherOutputs& files, std::size_t samples) {
        for (Target* target : targets()) {
            if (target->path.empty() || !target->path.has_filename()) continue;
            if (is_directory(target->path)) throw CLI::ValidationError(target->option, "end a folder's name with /");
            if (samples > 1 && !target->joins_samples) {
                throw CLI::ValidationError(target->option, "several samples need a new folder: end its name with /");
            }
            target->file.emplace(files.open(target->path).value());
        }
        for (Target* target : targets()) {
            if (target->path.empty() || target->file) continue;
            for (const Path& other : files.outputs) require_outside(target->path, other);
            const Path place = weakly_canonical(absolute(target->path)) / "";
            for (const auto& [other, folder] : folders_) {
                if (other == place) continue;
                require_outside(other, target->path);
                require_outside(target->path, other);
            }
            target->folder = &folders_.try_emplace(place, target->path).first->second;
        }
    }

    void start(const dnavit::Taxonomy& taxonomy, const Compute& compute) {
        if (std::ranges::none_of(targets(), &Target::is_open)) return;
        const Index synthetic = formats_.emplace(taxonomy).synthetic_count();
        if (synthetic == 0 || (!lists_records() && !report_.is_open())) return;
        compute.say(
            "The taxids from {} are synthetic, not NCBI's ({} of this model's taxa); `info --taxdump` lists them",
            dnavit::first_synthetic_taxid, synthetic);
    }

    void begin(const std::string& sample) {
        if (!formats_) return;
        const std::string name = file_names_.next(sample);
        for (Target* target : targets()) {
            if (target->folder != nullptr) target->file.emplace(*target->folder / (name + target->suffix));
        }
        if (!cami_.file) return;
        std::string id = name;
        std::ranges::replace(id, '-', '_');
        id = cami_ids_.next(id);
        std::ranges::replace(id, '~', '.');
        cami_.file->write((samples_++ > 0 && cami_.folder == nullptr ? "\n" : "") + formats_->cami_header(id));
    }

    [[nodiscard]] dnavit::Taxid taxid(const dnavit::Call& call) const { return formats_.value().taxid(call); }

    void add(std::string_view id, Index length, const dnavit::Call& call, std::span<const dnavit::Taxid> windows = {}) {
        if (!formats_) return;
        if (kraken_.file) kraken_.file->write(formats_->kraken_line(id, length, call, windows));
        if (cami_.file) cami_.file->write(formats_->cami_line(id, call));
    }

    void end(const dnavit::Composition& counts) {
        if (!formats_) return;
        if (report_.file) report_.file->write(formats_->kraken_report(counts));
        if (krona_.file) krona_.file->write(formats_->krona_text(counts));
        for (Target* target : targets()) {
            if (target->folder != nullptr) target->commit();
        }
    }

    void settle() {
        for (Target* target : targets()) {
            if (target->file) target->file->settle();
        }
    }

    void commit() {
        for (Target* target : targets()) target->commit();
        for (auto& [path, folder] : folders_) folder.commit();
    }

private:
    struct Target {
        const char* option;
        const char* help;
        const char* suffix;
        bool joins_samples;
        Path path{};
        dnavit::OutputFolder* folder = nullptr;
        std::optional<dnavit::OutputFile> file{};

        [[nodiscard]] bool is_open() const { return file || folder != nullptr; }

        void commit() {
            if (file) file->commit();
            file.reset();
        }
    };

    std::array<Target*, 4> targets() { return {&kraken_, &report_, &krona_, &cami_}; }

    std::map<Path, dnavit::OutputFolder> folders_;
    Target kraken_{"--kraken-output", "Kraken 2's line for each record", ".kraken", true};
    Target report_{"--kraken-report", "Kraken 2's report, for MultiQC, Pavian and taxpasta", ".kreport", false};
    Target krona_{"--krona", "Text for Krona's ktImportText", ".krona.txt", false};
    Target cami_{"--cami", "CAMI's binning format", ".binning", true};
    std::optional<dnavit::report::PipelineFormats> formats_;
    dnavit::FileNames file_names_;
    dnavit::FileNames cami_ids_;
    Index samples_ = 0;
};

}  // namespace cli
