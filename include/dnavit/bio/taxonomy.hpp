// Lineages, and the tree of classes that they span.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>

namespace dnavit {

/// Names by rank, from the top. An empty name is an unnamed rank; a lineage may stop before the last rank.
using Lineage = std::vector<std::string>;

/// The ranks that lineages are indexed by, from the top, as prefixes without their underscores: {"d", "p", "g"}.
using RankPrefixes = std::vector<std::string>;

/// A taxon's number in NCBI's taxonomy, or in another of its form. 1 is the root.
using Taxid = std::int64_t;
inline constexpr Taxid no_taxid = 0;
inline constexpr Taxid root_taxid = 1;

struct StandardRank {
    std::string_view prefix;
    std::string_view name;
};

inline constexpr std::array<StandardRank, 7> standard_ranks = {{{"d", "domain"},
                                                                {"p", "phylum"},
                                                                {"c", "class"},
                                                                {"o", "order"},
                                                                {"f", "family"},
                                                                {"g", "genus"},
                                                                {"s", "species"}}};

/// The number of ranks down to the last named one.
inline std::size_t named_depth(const Lineage& lineage) {
    std::size_t depth = lineage.size();
    while (depth > 0 && lineage[depth - 1].empty()) --depth;
    return depth;
}

/// "d__A; p__; g__C", ending at the last named rank.
inline std::string format_lineage(const Lineage& lineage, const RankPrefixes& prefixes) {
    std::string text;
    for (std::size_t rank = 0, depth = named_depth(lineage); rank < depth; ++rank) {
        text.append(rank == 0 ? "" : "; ").append(prefixes.at(rank)).append("__").append(lineage[rank]);
    }
    return text;
}

/// A lineage indexed by the ranks `from`, indexed by the ranks `to` instead.
inline Lineage select_ranks(const Lineage& lineage, const RankPrefixes& from, const RankPrefixes& to) {
    Lineage selected;
    for (const std::string& prefix : to) {
        const auto rank = static_cast<std::size_t>(std::ranges::find(from, prefix) - from.begin());
        selected.push_back(rank < std::min(from.size(), lineage.size()) ? lineage[rank] : std::string());
    }
    selected.resize(named_depth(selected));
    return selected;
}

/// Removes from both arguments the ranks that no lineage names.
inline void drop_unused_ranks(RankPrefixes& prefixes, std::vector<Lineage>& lineages) {
    RankPrefixes used;
    for (std::size_t rank = 0; rank < prefixes.size(); ++rank) {
        const auto names_rank = [rank](const Lineage& lineage) {
            return rank < lineage.size() && !lineage[rank].empty();
        };
        if (std::ranges::any_of(lineages, names_rank)) used.push_back(prefixes[rank]);
    }
    for (Lineage& lineage : lineages) lineage = select_ranks(lineage, prefixes, used);
    prefixes = std::move(used);
}

/// The classes of each rank. A class is a whole path, so namesakes under different parents stay apart. Classes are
/// numbered in the order of their paths, which makes the descendants of each one consecutive.
///
/// An unnamed rank above a named one is a class with an empty name. A class has no children if every lineage through
/// it stops there. `Taxonomy(t.prefixes(), t.deepest_lineages()) == t`, which is how a model file stores one.
///
/// Any class may also have a taxid. Taxids only label the classes, so comparisons ignore them.
class Taxonomy {
public:
    static constexpr std::int32_t no_class = -1;

    Taxonomy() = default;

    /// Lineages may repeat and come in any order. Throws unless each rank is named by some lineage, and every prefix
    /// and name can be printed in a lineage and read back.
    Taxonomy(RankPrefixes prefixes, std::vector<Lineage> lineages)
        : prefixes_(std::move(prefixes)), levels_(prefixes_.size()) {
        check_prefixes();
        for (Lineage& lineage : lineages) lineage.resize(named_depth(lineage));
        std::ranges::sort(lineages);
        const Lineage none;
        const Lineage* previous = &none;
        for (const Lineage& lineage : lineages) {
            const auto fork = std::ranges::mismatch(lineage, *previous).in1;
            add_classes(lineage, fork - lineage.begin());
            previous = &lineage;
        }
        for (Index rank = 0; rank < ranks(); ++rank) {
            const std::vector<std::string>& names = level(rank).names;
            if (std::ranges::all_of(names, [](const std::string& text) { return text.empty(); })) {
                throw Error("taxonomy: no lineage names a {}", rank_name(rank));
            }
        }
    }

    Index ranks() const { return std::ssize(prefixes_); }
    const RankPrefixes& prefixes() const { return prefixes_; }

    /// "domain", "phylum", ...; the prefix itself for a rank that is not standard.
    std::string_view rank_name(Index rank) const {
        const std::string& prefix = prefixes_[checked(rank)];
        for (const StandardRank& standard : standard_ranks) {
            if (standard.prefix == prefix) return standard.name;
        }
        return prefix;
    }

    /// The inverse of `rank_name`.
    Index rank_of(std::string_view wanted) const {
        std::string known;
        for (Index rank = 0; rank < ranks(); ++rank) {
            if (rank_name(rank) == wanted) return rank;
            known.append(rank == 0 ? "" : ", ").append(rank_name(rank));
        }
        throw Error("there is no rank '{}', only {}", wanted, known);
    }

    /// The number of classes of a rank.
    Index size(Index rank) const { return std::ssize(level(rank).names); }

    /// For each class, its class one rank up, in ascending order; `no_class` at the top rank.
    std::span<const std::int32_t> parents(Index rank) const { return level(rank).parents; }

    /// The classes of `rank` under class `parent` of the rank above (`no_class` for the top rank), as [first, last).
    std::pair<std::int32_t, std::int32_t> children(Index rank, Index parent) const {
        const std::span<const std::int32_t> all = parents(rank);
        const auto [first, last] = std::ranges::equal_range(all, parent);
        return {static_cast<std::int32_t>(first - all.begin()), static_cast<std::int32_t>(last - all.begin())};
    }

    const std::string& name(Index rank, Index id) const { return level(rank).names[checked(rank, id)]; }

    /// `no_taxid` unless the class was given one.
    Taxid taxid(Index rank, Index id) const { return level(rank).taxids[checked(rank, id)]; }

    void set_taxid(Index rank, Index id, Taxid value) {
        if (value != no_taxid && value <= root_taxid) {
            throw Error("taxonomy: {} cannot be the taxid of '{}'", value, format(rank, id));
        }
        levels_[checked(rank)].taxids[checked(rank, id)] = value;
    }

    /// Takes the taxid of each class that `other` has too.
    void copy_taxids(const Taxonomy& other) {
        for (Index rank = 0; rank < ranks(); ++rank) {
            const auto theirs = std::ranges::find(other.prefixes_, prefixes_[checked(rank)]) - other.prefixes_.begin();
            for (Index id = 0; theirs < other.ranks() && id < size(rank); ++id) {
                const std::int32_t found = other.find(lineage(rank, id), prefixes_)[other.checked(theirs)];
                if (found != no_class) set_taxid(rank, id, other.taxid(theirs, found));
            }
        }
    }

    /// How many classes have a taxid.
    Index taxid_count() const {
        Index count = 0;
        for (const Level& classes : levels_)
            count += std::ssize(classes.taxids) - std::ranges::count(classes.taxids, no_taxid);
        return count;
    }

    /// The names from the top rank down to a class.
    Lineage lineage(Index rank, Index id) const {
        Lineage names(checked(rank) + 1);
        for (; rank >= 0; --rank) {
            names[checked(rank)] = name(rank, id);
            id = parents(rank)[static_cast<std::size_t>(id)];
        }
        return names;
    }

    /// "d__A; p__B". A class without a name prints as its nearest named ancestor, or as "" if it has none.
    std::string format(Index rank, Index id) const { return format_lineage(lineage(rank, id), prefixes_); }

    /// One class for each rank: `no_class` from where the lineage stops or leaves the taxonomy.
    std::vector<std::int32_t> find(const Lineage& names) const {
        std::vector<std::int32_t> classes(prefixes_.size(), no_class);
        std::int32_t parent = no_class;
        for (std::size_t rank = 0, depth = std::min(named_depth(names), classes.size()); rank < depth; ++rank) {
            const auto [first, last] = children(static_cast<Index>(rank), parent);
            const auto all = levels_[rank].names.begin();
            const auto found = std::lower_bound(all + first, all + last, names[rank]);
            if (found == all + last || *found != names[rank]) break;
            parent = classes[rank] = static_cast<std::int32_t>(found - all);
        }
        return classes;
    }

    /// The same for a lineage indexed by other ranks, such as those of a table.
    std::vector<std::int32_t> find(const Lineage& names, const RankPrefixes& their_prefixes) const {
        return find(select_ranks(names, their_prefixes, prefixes_));
    }

    /// The lineage of every class without children, sorted.
    std::vector<Lineage> deepest_lineages() const {
        std::vector<Lineage> deepest;
        for (Index rank = 0; rank < ranks(); ++rank) {
            const auto below = rank + 1 < ranks() ? parents(rank + 1) : std::span<const std::int32_t>();
            for (Index id = 0; id < size(rank); ++id) {
                if (!std::ranges::binary_search(below, id)) deepest.push_back(lineage(rank, id));
            }
        }
        std::ranges::sort(deepest);
        return deepest;
    }

    bool operator==(const Taxonomy&) const = default;

private:
    struct Level {
        std::vector<std::string> names;
        std::vector<std::int32_t> parents;
        std::vector<Taxid> taxids;

        bool operator==(const Level& other) const { return names == other.names && parents == other.parents; }
    };

    static bool is_printable(std::string_view text) {
        return std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == ';'; });
    }

    void check_prefixes() const {
        if (prefixes_.empty()) throw Error("taxonomy: there are no ranks");
        RankPrefixes sorted = prefixes_;
        std::ranges::sort(sorted);
        const auto twice = std::ranges::adjacent_find(sorted);
        if (twice != sorted.end()) throw Error("taxonomy: two ranks have the prefix '{}'", *twice);
        for (const std::string& prefix : prefixes_) {
            if (prefix.empty() || !is_printable(prefix) || prefix.find_first_of("_ ") != std::string::npos) {
                throw Error("taxonomy: '{}' is not a rank prefix, such as 'd' or 'g'", prefix);
            }
        }
    }

    /// Adds the classes of `names` from rank `first` down, under the latest class of the rank above.
    void add_classes(const Lineage& names, Index first) {
        if (std::ssize(names) > ranks()) {
            throw Error("taxonomy: the lineage of '{}' has {} names for {} ranks", names.back(), names.size(), ranks());
        }
        for (Index rank = first; rank < std::ssize(names); ++rank) {
            const std::string& text = names[checked(rank)];
            if (!is_printable(text)) throw Error("taxonomy: the name '{}' holds ';' or a control character", text);
            Level& classes = levels_[checked(rank)];
            classes.names.push_back(text);
            classes.taxids.push_back(no_taxid);
            classes.parents.push_back(rank == 0 ? no_class : static_cast<std::int32_t>(size(rank - 1) - 1));
        }
    }

    std::size_t checked(Index rank) const {
        if (rank < 0 || rank >= ranks()) throw Error("taxonomy: no rank {} among {}", rank, ranks());
        return static_cast<std::size_t>(rank);
    }

    std::size_t checked(Index rank, Index id) const {
        if (id < 0 || id >= size(rank)) throw Error("taxonomy: no {} {} among {}", rank_name(rank), id, size(rank));
        return static_cast<std::size_t>(id);
    }

    const Level& level(Index rank) const { return levels_[checked(rank)]; }

    RankPrefixes prefixes_;
    std::vector<Level> levels_;
};

}  // namespace dnavit
