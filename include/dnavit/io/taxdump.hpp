// NCBI's taxonomy, from the files of its taxdump.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <dnavit/bio/taxonomy.hpp>
#include <dnavit/core/error.hpp>
#include <dnavit/io/artifact.hpp>
#include <dnavit/io/lineages.hpp>

namespace dnavit {

/// Nothing unless the text is a whole number below 2^32.
inline std::optional<std::uint32_t> parse_taxid(std::string_view text) {
    std::uint32_t taxid = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), taxid);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(taxid) : std::nullopt;
}

/// Holds 16 bytes for each node, and the names of the chosen ranks alone.
class Taxdump {
public:
    /// Both are indexed by the chosen ranks and have one length. An unnamed rank has the taxid 0.
    struct Path {
        Lineage names;
        std::vector<Taxid> taxids;
    };

    /// `place` is a folder with nodes.dmp and names.dmp, a Kraken database that has one, or NCBI's taxdmp.zip.
    /// `ranks` are among the standard ones, from the top.
    Taxdump(const std::filesystem::path& place, RankPrefixes ranks)
        : name_(place.string()), ranks_(std::move(ranks)), archive_(open_archive(place)), folder_(folder_of(place)) {
        if (!has("nodes.dmp") || !has("names.dmp")) {
            throw InputError(name_,
                             "a taxdump is a folder or zip file with nodes.dmp and names.dmp; "
                             "unpack taxdump.tar.gz with 'tar -xzf'");
        }
        read_nodes();
        read_names();
        if (has("merged.dmp")) read_rows("merged.dmp", 2, [this](Row row) { merged_[id(row[0])] = id(row[1]); });
        if (has("delnodes.dmp")) read_rows("delnodes.dmp", 1, [this](Row row) { deleted_.push_back(id(row[0])); });
        std::ranges::sort(deleted_);
    }

    /// The files that would be read from `place`, or `place` itself if it has none.
    static std::vector<std::filesystem::path> files(const std::filesystem::path& place) {
        std::vector<std::filesystem::path> found;
        for (const char* file : {"nodes.dmp", "names.dmp", "merged.dmp", "delnodes.dmp"}) {
            if (exists(folder_of(place) / file)) found.push_back(folder_of(place) / file);
        }
        return found.empty() ? std::vector{place} : found;
    }

    const std::string& name() const { return name_; }

    /// Follows a merged taxid. The path is empty for 0, for a deleted taxid and for a taxon above or outside the chosen
    /// ranks; there is none for a taxid that the dump has never had.
    std::optional<Path> find(std::uint32_t taxid) const {
        const Node* node = find_node(taxid);
        if (const auto merged = merged_.find(taxid); node == nullptr && merged != merged_.end())
            node = find_node(merged->second);
        if (node == nullptr) {
            return taxid == 0 || std::ranges::binary_search(deleted_, taxid) ? std::optional(Path()) : std::nullopt;
        }
        Path path{Lineage(ranks_.size()), std::vector<Taxid>(ranks_.size())};
        for (int steps = 0; node != nullptr; node = parent_of(*node)) {
            if (++steps > depth_limit) throw InputError(name_, fmt::format("the parents of {} form a loop", taxid));
            if (node->rank == no_rank) continue;
            if (node->name == 0) throw InputError(name_, fmt::format("{} has no scientific name", node->taxid));
            const std::string_view text(&names_[node->name]);
            if (detail::is_placeholder(text)) continue;
            path.names[node->rank] = text;
            path.taxids[node->rank] = node->taxid;
        }
        path.names.resize(named_depth(path.names));
        path.taxids.resize(path.names.size());
        return path;
    }

private:
    static constexpr std::uint8_t no_rank = 255;
    static constexpr int depth_limit = 1000;

    using Row = const std::array<std::string_view, 4>&;

    struct Node {
        std::uint32_t taxid;
        std::uint32_t parent;
        std::uint32_t name;  ///< where it starts in `names_`; 0 if it has none
        std::uint8_t rank;   ///< within `ranks_`
    };

    static std::filesystem::path folder_of(const std::filesystem::path& place) {
        std::error_code error;
        return std::filesystem::exists(place / "taxonomy" / "nodes.dmp", error) ? place / "taxonomy" : place;
    }

    static std::uint32_t id(std::string_view field) {
        const std::optional<std::uint32_t> taxid = parse_taxid(field);
        if (!taxid) throw Error("'{}' is not a taxid", field.substr(0, 40));
        return *taxid;
    }

    bool has(const char* file) const { return archive_ ? archive_->contains(file) : exists(folder_ / file); }

    /// Hands `take` the first `width` fields of each line.
    void read_rows(const char* file, std::size_t width, auto take) const {
        LineReader lines(Input{archive_ ? file : folder_ / file, archive_});
        std::array<std::string_view, 4> fields;
        Index line = 1;
        try {
            for (std::string text; lines.read_line(text, LineReader::buffer_size); line = lines.line()) {
                std::string_view rest = text;
                if (detail::trim(rest).empty()) continue;
                for (std::size_t field = 0; field < width; ++field) {
                    const std::size_t end = rest.find("\t|");
                    if (end == std::string_view::npos) throw Error("expected {} fields that end in '\\t|'", width);
                    fields[field] = detail::trim(rest.substr(0, end));
                    rest.remove_prefix(end + 2);
                }
                take(fields);
            }
        } catch (const ReadError&) {
            throw;
        } catch (const Error& error) {
            throw InputError(lines.name(), fmt::format("line {}", line), error.what());
        }
    }

    /// Since 2025, NCBI calls the superkingdoms domains, and that of the viruses the acellular root.
    std::uint8_t chosen_rank(std::string_view rank) const {
        if (rank == "superkingdom" || rank == "acellular root") rank = "domain";
        for (const auto& [prefix, rank_name] : standard_ranks) {
            if (rank_name != rank) continue;
            const auto chosen = std::ranges::find(ranks_, prefix);
            if (chosen != ranks_.end()) return static_cast<std::uint8_t>(chosen - ranks_.begin());
        }
        return no_rank;
    }

    void read_nodes() {
        read_rows("nodes.dmp", 3,
                  [this](Row row) { nodes_.push_back({id(row[0]), id(row[1]), 0, chosen_rank(row[2])}); });
        if (!std::ranges::is_sorted(nodes_, {}, &Node::taxid)) std::ranges::sort(nodes_, {}, &Node::taxid);
        const auto twice = std::ranges::adjacent_find(nodes_, {}, &Node::taxid);
        if (twice != nodes_.end()) throw InputError(name_, fmt::format("nodes.dmp has {} twice", twice->taxid));
    }

    void read_names() {
        read_rows("names.dmp", 4, [this](Row row) {
            if (row[3] != "scientific name") return;
            const Node* node = find_node(id(row[0]));
            if (node == nullptr || node->rank == no_rank) return;
            if (!detail::is_utf8(row[1])) throw Error("the name is not UTF-8 text");
            if (names_.size() > UINT32_MAX) throw Error("the names pass the limit of 4 GiB");
            nodes_[static_cast<std::size_t>(node - nodes_.data())].name = static_cast<std::uint32_t>(names_.size());
            for (const char letter : row[1]) names_ += letter == ';' ? ',' : letter;  // ';' separates ranks
            names_ += '\0';
        });
    }

    const Node* find_node(std::uint32_t taxid) const {
        const auto found = std::ranges::lower_bound(nodes_, taxid, {}, &Node::taxid);
        return found != nodes_.end() && found->taxid == taxid ? &*found : nullptr;
    }

    /// Null for the root, which is its own parent.
    const Node* parent_of(const Node& node) const {
        if (node.parent == node.taxid || node.parent == 0) return nullptr;
        const Node* parent = find_node(node.parent);
        if (parent == nullptr && node.parent != 1) {
            throw InputError(name_, fmt::format("nodes.dmp lacks {}, the parent of {}", node.parent, node.taxid));
        }
        return parent;
    }

    std::string name_;
    RankPrefixes ranks_;
    std::shared_ptr<const Archive> archive_;  // null for a folder
    std::filesystem::path folder_;
    std::vector<Node> nodes_;                   // by taxid
    std::string names_ = std::string(1, '\0');  // each ends with a zero
    std::unordered_map<std::uint32_t, std::uint32_t> merged_;
    std::vector<std::uint32_t> deleted_;
};

}  // namespace dnavit
