// Calls as other tools read them: Kraken 2's output and report, Krona's text, CAMI's binning, and a taxdump.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <dnavit/analysis/composition.hpp>
#include <dnavit/bio/synthetic_taxids.hpp>

namespace dnavit::report {

/// These formats know a tree of named taxa with taxids. So a class without a name is left out, its children moving up
/// to the nearest named ancestor, and a class without a taxid gets a synthetic one. See docs/outputs.md.
class PipelineFormats {
public:
    explicit PipelineFormats(const Taxonomy& taxonomy) : taxonomy_(with_synthetic_taxids(taxonomy)) {
        synthetic_ = count_synthetic_taxids(taxonomy_);
        add_children(0, 0, Taxonomy::no_class);
        tell_namesakes_apart();
    }

    /// How many taxa have a synthetic taxid.
    [[nodiscard]] Index synthetic_count() const { return synthetic_; }

    /// `no_taxid` if the call is Unassigned.
    [[nodiscard]] Taxid taxid(const Call& call) const {
        return call.depth == 0 ? no_taxid : taxonomy_.taxid(call.depth - 1, call.decoding.path[call.depth - 1].id);
    }

    /// Where Kraken lists the taxids of k-mers, this lists those of `windows`; without any, the record is one window.
    [[nodiscard]] std::string kraken_line(std::string_view id, Index length, const Call& call,
                                          std::span<const Taxid> windows = {}) const {
        const Taxid own = taxid(call);
        if (windows.empty()) windows = {&own, 1};
        std::string line = fmt::format("{}\t{}\t{}\t{}\t", own == no_taxid ? 'U' : 'C', id, own, length);
        for (auto run = windows.begin(); run != windows.end();) {
            const auto end = std::find_if(run, windows.end(), [run](Taxid next) { return next != *run; });
            fmt::format_to(std::back_inserter(line), "{}:{}{}", *run, end - run, end == windows.end() ? '\n' : ' ');
            run = end;
        }
        return line;
    }

    /// Its readers need the rows `unclassified` and `root`, so those are there even if they count nothing.
    [[nodiscard]] std::string kraken_report(const Composition& counts) const {
        const double percent = 100 / static_cast<double>(std::max<Index>(counts.total(), 1));
        std::string text;
        const auto add_row = [&](Index clade, Index direct, char code, Taxid number, std::string_view name,
                                 Index depth) {
            fmt::format_to(std::back_inserter(text), "{:6.2f}\t{}\t{}\t{}\t{}\t{}{}\n",
                           percent * static_cast<double>(clade), clade, direct, code, number,
                           std::string(2 * depth, ' '), name);
        };
        const Index unclassified = counts.total() - below(nodes_.front(), counts);
        add_row(unclassified, unclassified, 'U', no_taxid, "unclassified", 0);
        add_row(counts.total() - unclassified, 0, 'R', root_taxid, "root", 0);
        walk(nodes_.front(), counts, 1, [&](const Node& node, Index depth) {
            const Index clade = counts.under(node.rank, node.id);
            const auto code = static_cast<char>(taxonomy_.prefixes()[node.rank].front() - 'a' + 'A');
            add_row(clade, clade - below(node, counts), code, node.taxid, node.name, depth);
        });
        return text;
    }

    /// For ktImportText, which sums the direct counts upward.
    [[nodiscard]] std::string krona_text(const Composition& counts) const {
        std::string text = fmt::format("{}\tUnclassified\n", counts.total() - below(nodes_.front(), counts));
        std::vector<std::string_view> path;
        walk(nodes_.front(), counts, 0, [&](const Node& node, Index depth) {
            path.resize(depth);
            path.emplace_back(node.name);
            const Index direct = counts.under(node.rank, node.id) - below(node, counts);
            if (direct > 0) text += fmt::format("{}\t{}\n", direct, fmt::join(path, "\t"));
        });
        return text;
    }

    /// `sample` may hold only letters, digits, '.' and '_'.
    [[nodiscard]] std::string cami_header(std::string_view sample) const {
        const std::string remark = fmt::format("# Taxids from {} are synthetic, not NCBI's.\n", first_synthetic_taxid);
        return fmt::format("{}@Version:0.10.0\n@SampleID:{}\n@@SEQUENCEID\tTAXID\n", synthetic_ > 0 ? remark : "",
                           sample);
    }

    /// Empty for a call that is Unassigned.
    [[nodiscard]] std::string cami_line(std::string_view id, const Call& call) const {
        return call.depth == 0 ? "" : fmt::format("{}\t{}\n", id, taxid(call));
    }

    /// The name and the text of each file of a taxdump that resolves these taxids.
    [[nodiscard]] std::map<std::string, std::string> taxdump() const {
        std::string nodes;
        std::string names;
        for (const Node& node : nodes_) {
            // Readers of NCBI's files from before 2025 know no rank "domain", and later ones take both.
            std::string_view rank = node.taxid == root_taxid ? "no rank" : taxonomy_.rank_name(node.rank);
            if (rank == "domain") rank = "superkingdom";
            nodes += fmt::format("{}\t|\t{}\t|\t{}\t|\t\t|\t0\t|\t0\t|\t11\t|\t0\t|\t0\t|\t0\t|\t0\t|\t0\t|\t{}\t|\n",
                                 node.taxid, nodes_[node.parent].taxid, rank,
                                 node.taxid >= first_synthetic_taxid ? "synthetic taxid" : "");
            names += fmt::format("{}\t|\t{}\t|\t\t|\tscientific name\t|\n", node.taxid,
                                 node.taxid == root_taxid ? node.name : plain_name(node.rank, node.id));
        }
        return {{"nodes.dmp", nodes}, {"names.dmp", names}, {"merged.dmp", ""}, {"delnodes.dmp", ""}};
    }

private:
    struct Node {
        Index rank;
        Index id;
        Taxid taxid;
        std::string name;
        std::size_t parent;
        std::vector<std::size_t> children = {};
    };

    /// '#' starts a comment for Krona and Pavian, and '|' separates fields in a taxdump.
    [[nodiscard]] std::string plain_name(Index rank, Index id) const {
        std::string name = taxonomy_.name(rank, id);
        std::ranges::replace_if(name, [](char letter) { return letter == '#' || letter == '|'; }, '_');
        return name;
    }

    /// Puts the classes of `rank` under class `parent` of the rank above into the tree, under `node`.
    void add_children(std::size_t node, Index rank, Index parent) {
        if (rank == taxonomy_.ranks()) return;
        const auto [first, last] = taxonomy_.children(rank, parent);
        for (Index id = first; id < last; ++id) {
            const bool is_named = !taxonomy_.name(rank, id).empty();
            if (is_named) {
                nodes_[node].children.push_back(nodes_.size());
                nodes_.push_back({rank, id, taxonomy_.taxid(rank, id), plain_name(rank, id), node});
            }
            add_children(is_named ? nodes_.size() - 1 : node, rank + 1, id);
        }
    }

    /// MultiQC keys on rank and name, and would let one namesake replace the other.
    void tell_namesakes_apart() {
        std::map<std::pair<Index, std::string>, Index> uses;
        for (const Node& node : nodes_) ++uses[{node.rank, node.name}];
        for (Node& node : nodes_) {
            if (uses[{node.rank, node.name}] > 1) node.name += fmt::format(" ({})", nodes_[node.parent].name);
        }
    }

    [[nodiscard]] Index below(const Node& node, const Composition& counts) const {
        Index sum = 0;
        for (const std::size_t child : node.children) sum += counts.under(nodes_[child].rank, nodes_[child].id);
        return sum;
    }

    /// Calls `visit(node, depth)` for each descendant that has a count: depth first, and the larger clades first.
    template <class Visit>
    void walk(const Node& node, const Composition& counts, Index depth, const Visit& visit) const {
        std::vector<std::pair<Index, std::size_t>> order;
        for (const std::size_t child : node.children) {
            const Index clade = counts.under(nodes_[child].rank, nodes_[child].id);
            if (clade > 0) order.emplace_back(-clade, child);
        }
        std::ranges::sort(order);
        for (const auto& [key, child] : order) {
            visit(nodes_[child], depth);
            walk(nodes_[child], counts, depth + 1, visit);
        }
    }

    Taxonomy taxonomy_;
    Index synthetic_ = 0;
    std::vector<Node> nodes_{{-1, 0, root_taxid, "root", 0}};  // each after its parent
};

}  // namespace dnavit::report
