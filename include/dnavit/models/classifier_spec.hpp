// What a classifier's logits mean: its taxa, their outputs and its calibration.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <dnavit/analysis/call.hpp>
#include <dnavit/io/model_file.hpp>
#include <dnavit/nn/config.hpp>

namespace dnavit {

struct ClassifierSpec {
    Taxonomy taxonomy = {};  ///< without ranks if the outputs have no names, as after an import without classes
    OutputLayout layout = {};
    Calibration calibration = {};

    [[nodiscard]] bool same_outputs(const ClassifierSpec& other) const {
        return taxonomy == other.taxonomy && layout == other.layout;
    }

    void require_names() const {
        if (taxonomy.ranks() == 0) throw Error("this model's outputs have no names: import it again with its classes");
    }

    /// What a TaxonomyHead is built from. An output that stands for no class has no parent.
    [[nodiscard]] OutputTree output_tree() const {
        OutputTree tree;
        for (const Index size : layout.sizes) tree.emplace_back(size, -1);
        for (Index rank = 1; rank < taxonomy.ranks(); ++rank) {
            for (Index id = 0; id < taxonomy.size(rank); ++id) {
                tree[rank][layout.outputs[rank][id]] = layout.outputs[rank - 1][taxonomy.parents(rank)[id]];
            }
        }
        return tree;
    }

    /// `length` is the number of bases behind the logits.
    [[nodiscard]] Call call(std::span<const float> logits, Index length, double min_confidence) const {
        require_names();
        return make_call(decode_lineage(logits, taxonomy, layout, calibration.sharpness), length, taxonomy, calibration,
                         min_confidence);
    }

    static ClassifierSpec read(const ModelFile& file) {
        ClassifierSpec spec;
        file.read("taxonomy", [&](const Json& json) {
            const auto prefixes = json.at("ranks").get<RankPrefixes>();
            if (!prefixes.empty()) spec.taxonomy = Taxonomy(prefixes, json.at("lineages").get<std::vector<Lineage>>());
            if (json.contains("taxids")) spec.read_taxids(json.at("taxids"));
            spec.layout.sizes = whole_at<std::vector<Index>>(json, "output_counts");
            spec.layout.outputs = whole_at<decltype(spec.layout.outputs)>(json, "outputs");
            spec.layout.check(spec.taxonomy);
        });
        file.read("calibration", [&](const Json& json) {
            spec.calibration = calibration_from_json(json);
            spec.calibration.check(spec.taxonomy.ranks());
        });
        return spec;
    }

    [[nodiscard]] Json sections() const {
        Json taxa = {{"ranks", taxonomy.prefixes()},
                     {"lineages", taxonomy.deepest_lineages()},
                     {"output_counts", layout.sizes},
                     {"outputs", layout.outputs}};
        if (taxonomy.taxid_count() > 0) taxa["taxids"] = taxids();
        return {{"taxonomy", taxa}, {"calibration", calibration_to_json(calibration)}};
    }

    static Json calibration_to_json(const Calibration& calibration) {
        Json fits = Json::array();
        for (const auto& [length, ranks] : calibration.fits) fits.push_back({{"length", length}, {"weights", ranks}});
        return {{"sharpness", calibration.sharpness}, {"fits", fits}};
    }

    static Calibration calibration_from_json(const Json& json) {
        Calibration calibration{json.at("sharpness").get<std::vector<double>>()};
        for (const Json& fit : json.at("fits")) {
            calibration.fits.push_back(
                {whole_at(fit, "length"), fit.at("weights").get<std::vector<Calibration::Weights>>()});
        }
        return calibration;
    }

private:
    using Taxids = std::vector<std::vector<Taxid>>;  ///< by rank and class

    [[nodiscard]] Taxids taxids() const {
        Taxids all(taxonomy.ranks());
        for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
            all[rank].resize(taxonomy.size(rank));
            for (Index id = 0; id < taxonomy.size(rank); ++id) all[rank][id] = taxonomy.taxid(rank, id);
        }
        return all;
    }

    void read_taxids(const Json& json) {
        const auto all = whole<Taxids>(json, "taxids");
        const auto size = [](const std::vector<Taxid>& of_rank) { return of_rank.size(); };
        if (!std::ranges::equal(all, taxids(), {}, size, size)) throw Error("the taxids do not match the taxa");
        for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
            for (Index id = 0; id < taxonomy.size(rank); ++id) taxonomy.set_taxid(rank, id, all[rank][id]);
        }
    }
};

}  // namespace dnavit
