// Everything that a SetBERT classifier adds to its backbone but weights, and how a file stores it. No backend is
// involved.
#pragma once

#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <dnavit/analysis/sample_prior.hpp>
#include <dnavit/core/precision.hpp>
#include <dnavit/models/classifier_spec.hpp>
#include <dnavit/models/setbert/config.hpp>
#include <dnavit/models/setbert/reference.hpp>
#include <dnavit/models/setbert/region.hpp>

namespace dnavit {

/// How a sample bears on the call of one of its reads.
enum class ContextUse : std::uint8_t {
    prior,      ///< the head hears the read alone; the sample's embedding and its other reads make a SamplePrior
    embedding,  ///< the head hears the read's embedding in context, as published
};

struct ReadCallOptions {
    double confidence = default_confidence;  ///< lineages stop at the last rank that is this sure
    bool context = true;                     ///< without it, each read is named as if it were alone
    Precision precision = Precision::bf16;
};

struct TaxaSpec {
    ClassifierSpec classes;
    AmpliconRegion region;
    HeadKind head = HeadKind::top_down;
    ContextUse context = ContextUse::prior;
    std::vector<Taxon> tips = tips_of(classes.taxonomy);
    std::vector<Index> references = {};  ///< how many sequences each tip was learnt from
    Taxonomy seen = {};                  ///< the taxa of the model that training starts from; not stored

    static TaxaSpec of(const AmpliconReference& reference, HeadKind head = HeadKind::top_down,
                       ContextUse context = ContextUse::prior) {
        TaxaSpec spec{{reference.taxonomy, OutputLayout::of(reference.taxonomy)}, reference.region, head, context};
        spec.classes.layout.last_rank_decides = true;
        spec.references.resize(spec.tips.size());
        for (const auto& path : reference.classes) {
            if (const auto tip = spec.tip_of(path)) ++spec.references[*tip];
        }
        return spec;
    }

    /// Nothing for a lineage that stops above a tip.
    [[nodiscard]] std::optional<Index> tip_of(std::span<const std::int32_t> path) const {
        const std::optional<Taxon> taxon = deepest_taxon(path);
        return taxon ? tip_of(*taxon) : std::nullopt;
    }
    [[nodiscard]] std::optional<Index> tip_of(Taxon taxon) const {
        const auto found = std::ranges::lower_bound(tips, taxon);
        if (found == tips.end() || *found != taxon) return std::nullopt;
        return found - tips.begin();
    }

    /// How often training draws a taxon with so many references: large ones are damped a little.
    static double training_weight(Index count) { return std::pow(static_cast<double>(count), 0.75); }

    /// The share of each tip among training reads.
    [[nodiscard]] std::vector<double> usual_shares() const {
        std::vector<double> shares(references.size());
        std::ranges::transform(references, shares.begin(), training_weight);
        const double total = std::reduce(shares.begin(), shares.end());
        for (double& share : shares) share /= total;
        return shares;
    }

    /// Turns raw reads into what the model takes: one strand, no primers, and nothing from outside the region.
    void prepare(Sample& sample) const {
        edit_sequences(sample, [this](std::string& read) {
            const ReadFault fault = region.prepare(read);
            return std::ssize(read) > SetBertConfig::max_read_bases ? ReadFault::off_target : fault;
        });
    }

    static TaxaSpec read(const ModelFile& file) {
        std::optional<AmpliconRegion> region = read_region(file);
        if (!region || !file.metadata().contains("classifier")) {
            throw InputError(file.path().string(), "this model names no taxa; `setbert train --init` teaches it some");
        }
        TaxaSpec spec{ClassifierSpec::read(file), std::move(*region)};
        spec.classes.layout.last_rank_decides = true;
        file.read("classifier", [&](const Json& json) {
            spec.head = parse_head_kind(json.at("head").get<std::string>());
            const auto use = json.at("context").get<std::string>();
            if (use != "prior" && use != "embedding") throw Error("'{}' is not a use of context", use);
            spec.context = use == "prior" ? ContextUse::prior : ContextUse::embedding;
            spec.references = whole_at<std::vector<Index>>(json, "references");
            if (spec.tips.empty() || spec.references.size() != spec.tips.size() ||
                std::ranges::min(spec.references) < 1) {
                throw Error("its counts of references do not match the taxonomy");
            }
        });
        return spec;
    }

    [[nodiscard]] Json sections() const {
        Json all = classes.sections();
        all.update(region_section(region));
        all["classifier"] = {{"head", name(head)},
                             {"context", context == ContextUse::prior ? "prior" : "embedding"},
                             {"references", references}};
        return all;
    }
};

}  // namespace dnavit
