// The `info` command of both programs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <dnavit/io/output_folder.hpp>
#include <dnavit/models/classifier_spec.hpp>
#include <dnavit/report/pipeline_formats.hpp>

#include "common/options.hpp"

namespace cli {

/// Lines of a name and a value.
struct ModelSummary {
    std::string text;

    void add(std::string_view name, std::string_view value) { text += fmt::format("{:19} {}\n", name, value); }

    void add_parameters(const dnavit::ModelFile& file) {
        Index parameters = 0;
        for (const auto& [name, tensor] : file.tensors()) parameters += tensor.size();
        add("parameters", std::to_string(parameters));
    }

    void add_classes(const dnavit::ClassifierSpec& classes) {
        const dnavit::Taxonomy& taxonomy = classes.taxonomy;
        if (taxonomy.ranks() == 0)
            add("outputs", fmt::format("{}, without names", fmt::join(classes.layout.sizes, " + ")));
        for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
            add(taxonomy.rank_name(rank), fmt::format("{} classes", taxonomy.size(rank)));
        }
        if (taxonomy.ranks() > 0) {
            const dnavit::Taxonomy numbered = dnavit::with_synthetic_taxids(taxonomy);
            const Index synthetic = count_synthetic_taxids(numbered);
            add("taxids", fmt::format("{} real, {} synthetic", numbered.taxid_count() - synthetic, synthetic));
        }
        std::vector<Index> lengths;
        lengths.reserve(classes.calibration.fits.size());
        for (const auto& fit : classes.calibration.fits) lengths.push_back(fit.length);
        add("calibrated", lengths.empty() ? "no" : fmt::format("at {} bases", fmt::join(lengths, ", ")));
    }

    void add_facts(const dnavit::Json& facts) {
        for (const auto& fact : facts.items()) {
            add(fact.key(), fact.value().is_string() ? fact.value().get<std::string>() : fact.value().dump());
        }
    }
};

/// The program is named after `Spec::kind`.
template <class Spec, void (*Summarise)(ModelSummary&, const dnavit::ModelFile&)>
struct Info {
    Path model;
    Path output = "-";
    bool taxa = false;
    Path taxdump;

    void add_options(CLI::App& command) {
        command.add_option("model,-m,--model", model, "The model (default: the built-in one)")->type_name("FILE");
        command.add_flag("--taxa", taxa, "List every deepest lineage instead");
        command.add_option("--taxdump", taxdump, "Also write its taxa and their taxids as an NCBI taxdump")
            ->type_name("DIR");
        add_output(command, output);
    }

    void run() const {
        const Path path = model_or_built_in(model, Spec::kind);
        dnavit::OutputFile out = open_output(output, {path});
        const dnavit::ModelFile file(path, Spec::kind);
        require_outside(taxdump, output);
        if (!taxdump.empty()) write_taxdump(taxonomy_of(file));
        if (taxa) {
            const dnavit::Taxonomy taxonomy = taxonomy_of(file);
            for (const auto& lineage : taxonomy.deepest_lineages())
                out.write(dnavit::format_lineage(lineage, taxonomy.prefixes()) + '\n');
        } else {
            ModelSummary summary;
            summary.add("file", path.string());
            Summarise(summary, file);
            out.write(summary.text);
        }
        out.commit();
    }

    static dnavit::Taxonomy taxonomy_of(const dnavit::ModelFile& file) {
        if (!file.metadata().contains("taxonomy"))
            throw dnavit::InputError(file.path().string(), "this model has no taxa");
        const auto classes = dnavit::ClassifierSpec::read(file);
        classes.require_names();
        return classes.taxonomy;
    }

    void write_taxdump(const dnavit::Taxonomy& taxonomy) const {
        dnavit::OutputFolder folder(taxdump);
        for (const auto& [name, text] : dnavit::report::PipelineFormats(taxonomy).taxdump()) {
            dnavit::OutputFile file(folder / name);
            file.write(text);
            file.commit();
        }
        folder.commit();
    }
};

}  // namespace cli
