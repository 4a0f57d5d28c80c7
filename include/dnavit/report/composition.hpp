// What classified sequences are made of: as a whole, and sample by sample.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <dnavit/analysis/composition.hpp>
#include <dnavit/report/bars.hpp>
#include <dnavit/report/classes.hpp>
#include <dnavit/report/page.hpp>
#include <dnavit/report/plot.hpp>

namespace dnavit::report {

namespace detail {

/// The classes of a rank with the greatest mean share in some compositions, then the others, then the unassigned.
struct MainClasses {
    std::vector<Index> ids;
    std::vector<std::string> names;

    MainClasses(const Taxonomy& taxonomy, Index rank, std::span<const Composition> parts, std::size_t most) {
        std::vector<double> sums(taxonomy.size(rank));
        for (const Composition& part : parts) {
            const std::vector<double> shares = part.percentages(rank);
            for (std::size_t id = 0; id < sums.size(); ++id) sums[id] += shares[id];
        }
        ids = heaviest(sums, most);
        const std::vector<std::string> labels = class_labels(taxonomy, rank);
        for (const Index id : ids) names.push_back(labels[id]);
        const Index others = std::ssize(sums) - std::ranges::count(sums, 0.0) - std::ssize(ids);
        if (others > 0) names.push_back(counted(others, "other"));
        names.emplace_back("unassigned");
    }

    /// A value for each name, from Composition::percentages.
    std::vector<double> group(std::vector<double> shares) const {
        std::vector<double> grouped;
        grouped.reserve(names.size());
        for (const Index id : ids) grouped.push_back(std::exchange(shares[id], 0));
        if (names.size() > ids.size() + 1) grouped.push_back(std::accumulate(shares.begin(), shares.end() - 1, 0.0));
        grouped.push_back(shares.back());
        return grouped;
    }
};

}  // namespace detail

/// A figure for each rank, with a panel for each measure of the same sequences. `units` names them: "records", "bases".
inline void draw_composition(Page& page, const Taxonomy& taxonomy, std::span<const Composition> measures,
                             const std::vector<std::string>& units) {
    for (Index rank = 0; rank < taxonomy.ranks(); ++rank) {
        const detail::MainClasses classes(taxonomy, rank, measures, 15);
        Bars bars{{classes.names.begin(), classes.names.end() - 1}};
        std::string caption = "Unassigned at this rank:";
        for (std::size_t measure = 0; measure < measures.size(); ++measure) {
            std::vector<double> shares = classes.group(measures[measure].percentages(rank));
            caption +=
                fmt::format("{} {}% of the {}", measure == 0 ? "" : " and", fixed(shares.back(), 1), units.at(measure));
            shares.pop_back();
            std::vector<double> others(shares.size());
            if (shares.size() > classes.ids.size()) std::swap(others.back(), shares.back());
            bars.panels.push_back(
                {{"% of " + units[measure]}, {{"", shares, palette.at(measure)}, {"", others, others_colour}}, true});
        }
        page.figure(fmt::format("Composition by {}", taxonomy.rank_name(rank)), caption + '.', bars.draw());
    }
}

/// The reads of many samples. It keeps Bars::most_rows of them, evenly spaced, and ranks the taxa among those.
class SampleCompositions {
public:
    /// `samples` is how many will be added. The taxonomy must outlive this.
    SampleCompositions(const Taxonomy& taxonomy, std::size_t samples)
        : taxonomy_(&taxonomy), wanted_(spread(samples, Bars::most_rows)), all_(taxonomy) {}

    void add(const std::string& id, Composition reads) {
        std::ranges::transform(all_.amounts(), reads.amounts(), all_.amounts().begin(), std::plus());
        if (!std::ranges::binary_search(wanted_, added_++)) return;
        ids_.push_back(id);
        kept_.push_back(std::move(reads));
    }

    void draw(Page& page) const {
        page.paragraph(fmt::format("{} in {}.", counted(all_.total(), "read"), counted(added_, "sample")));
        if (added_ > 1) {
            page.heading("Each sample");
            if (ids_.size() < added_) page.paragraph(fmt::format("{} samples, evenly spaced, are shown.", ids_.size()));
            for (Index rank = taxonomy_->ranks(); rank-- > 0;) draw_rank(page, rank);
            page.heading("All reads");
        }
        draw_composition(page, *taxonomy_, {&all_, 1}, {"reads"});
    }

private:
    void draw_rank(Page& page, Index rank) const {
        const detail::MainClasses classes(*taxonomy_, rank, kept_, palette.size());
        const std::string name(taxonomy_->rank_name(rank));
        BarPanel panel{{"% of reads", 0, 100}};
        for (std::size_t at = 0; at < classes.names.size(); ++at) {
            panel.series.push_back({classes.names[at], {}, at < classes.ids.size() ? palette[at] : others_colour});
        }
        panel.series.back().colour = missing_colour;
        for (const Composition& sample : kept_) {
            const std::vector<double> shares = classes.group(sample.percentages(rank));
            for (std::size_t at = 0; at < shares.size(); ++at) panel.series[at].values.push_back(shares[at]);
        }
        page.figure("Samples by " + name, "A row for each sample, in the order of the input.",
                    Bars{ids_, {panel}, name, 620}.draw());
    }

    const Taxonomy* taxonomy_;
    std::vector<std::size_t> wanted_;
    std::size_t added_ = 0;
    Composition all_;
    std::vector<std::string> ids_;
    std::vector<Composition> kept_;
};

}  // namespace dnavit::report
