// Lineages in the FASTA headers of reference databases.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <dnavit/bio/taxonomy.hpp>
#include <dnavit/core/error.hpp>
#include <dnavit/io/lineages.hpp>

namespace dnavit {

struct HeaderLineage {
    std::string id;   ///< empty if the header is a lineage alone, as DADA2's are
    Lineage lineage;  ///< indexed by `standard_ranks`
};

namespace detail {

using Fields = std::vector<std::string_view>;

inline std::string_view unquoted(std::string_view name) {
    return name.size() > 1 && name.starts_with('"') && name.ends_with('"') ? name.substr(1, name.size() - 2) : name;
}

/// Trimmed and without quotes. A final separator starts no field.
inline Fields split_fields(std::string_view text, char separator) {
    Fields fields;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
        end = std::min(text.find(separator, at), text.size());
        fields.push_back(unquoted(trim(text.substr(at, end - at))));
    }
    return fields;
}

inline Lineage lineage_of_fields(const Fields& fields) {
    std::string text;
    for (const std::string_view field : fields) text.append(field).append(";");
    return parse_lineage(text);
}

/// Where the first of `keys` starts a word or a field of the header.
inline std::size_t find_field(std::string_view header, std::initializer_list<std::string_view> keys) {
    std::size_t first = std::string_view::npos;
    for (const std::string_view key : keys) {
        std::size_t at = header.find(key);
        while (at != std::string_view::npos && at > 0 && std::string_view(" \t|;=").find(header[at - 1]) > 4)
            at = header.find(key, at + 1);
        first = std::min(first, at);
    }
    return first;
}

/// "d:A,p:B,g:C;", where a name may hold commas.
inline Lineage parse_sintax_lineage(std::string_view text) {
    text = text.substr(0, text.find(';'));
    std::string prefixed;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool starts_rank = (at == 0 || text[at - 1] == ',') && text.substr(at + 1).starts_with(':');
        if (starts_rank && at > 0) prefixed.back() = ';';
        prefixed += text[at];
        if (!starts_rank) continue;
        prefixed += "__";
        ++at;
    }
    if (prefixed.ends_with(',')) prefixed.pop_back();
    return parse_lineage(prefixed);
}

/// "Root;rootrank;A;domain;B;phylum"
inline Lineage parse_ranked_pairs(std::string_view text) {
    const Fields fields = split_fields(text, ';');
    Fields names(standard_ranks.size());
    for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
        for (std::size_t rank = 0; rank < names.size(); ++rank) {
            if (fields[at + 1] == standard_ranks[rank].name) names[rank] = fields[at];
        }
    }
    return lineage_of_fields(names);
}

/// GTDB follows a lineage with attributes such as " [ssu_len=1500]", and UNITE with further fields after '|'.
inline Lineage parse_prefixed_lineage(std::string_view text) {
    if (!has_inner_prefix(text, "|")) text = text.substr(0, text.find('|'));
    text = text.substr(0, text.find('\t'));
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos)
        text = text.substr(0, text.find_last_of(" ;", text.substr(0, equals).find_last_not_of(' ')));
    return parse_lineage(text);
}

/// RDP's training sets give no ranks, yet some paths hold a subclass or suborder and others skip ranks on their way
/// to a genus. The endings that the codes of nomenclature prescribe tell which.
inline Lineage parse_rdp_path(const Fields& path) {
    const auto is_order = [](std::string_view name) { return name.ends_with("ales"); };
    const auto is_family = [](std::string_view name) { return name.ends_with("aceae") || name.starts_with("Family "); };
    Fields names;
    for (auto name = path.begin(); name != path.end(); ++name) {
        const bool is_subclass = name->ends_with("idae") && std::any_of(name, path.end(), is_order);
        if (!is_subclass && !name->ends_with("ineae") && !name->ends_with("mycotina")) names.push_back(*name);
    }
    constexpr std::size_t order = 3;
    constexpr std::size_t genus = 5;
    if (names.size() > genus) return lineage_of_fields(names);

    Fields ranked;
    for (std::size_t at = 0; at < names.size(); ++at) {
        const std::string_view name = names[at];
        const bool may_be_class = at == 2 && name.find_first_of("_ 0123456789") == std::string_view::npos;
        std::size_t rank = at + 1 == names.size() && at >= 2 && !may_be_class ? genus : 0;
        if (is_order(name)) rank = order;
        if (is_family(name)) rank = order + 1;
        ranked.resize(std::max(ranked.size(), rank));
        ranked.push_back(name);
    }
    return lineage_of_fields(ranked);
}

/// "AY187308.1.1450": an accession, a start and a stop.
inline bool is_silva_id(std::string_view id) {
    const Fields parts = split_fields(id, '.');
    return parts.size() == 3 && is_number(parts[1]) && is_number(parts[2]);
}

/// SILVA's last field is the organism as its submitter named it, often a host, and no rank. Paths of eukaryotes have
/// up to twenty levels, whose ranks the header does not tell.
inline Lineage parse_silva_path(Fields names) {
    const auto is_lower_case = [](char letter) { return letter >= 'a' && letter <= 'z'; };
    const bool is_metagenome = names.back() == "metagenome";
    names.pop_back();
    // Some copies have semicolons for the spaces of the organism, as in "marine;metagenome" and "Chloroplast;Zea;mays".
    if (is_metagenome && std::ranges::all_of(names.back(), is_lower_case)) names.pop_back();
    const auto organelle =
        std::ranges::find_if(names, [](auto name) { return name == "Chloroplast" || name == "Mitochondria"; });
    if (organelle != names.end()) names.erase(organelle + 1, names.end());
    names.resize(std::min<std::size_t>(names.size(), names.front() == "Eukaryota" ? 1 : 6));
    return lineage_of_fields(names);
}

/// Names without prefixes pass for a lineage only if they start at the top, since any description may hold a ';'.
inline bool starts_at_top(std::string_view text) {
    static constexpr auto tops = std::to_array<std::string_view>(
        {"root", "cellularorganisms", "bacteria", "archaea", "eukaryota", "eukarya", "viruses", "fungi", "metazoa",
         "animalia", "viridiplantae", "plantae", "protista", "chromista"});
    const std::size_t end = text.find(';');
    return end != std::string_view::npos && is_among(fold_name(text.substr(0, end)), tops);
}

inline Lineage parse_plain_lineage(std::string_view id, std::string_view text) {
    Fields names = split_fields(text, ';');
    if (fold_name(names.front()) == "root") return parse_rdp_path({names.begin() + 1, names.end()});
    if (names.size() > 1 && is_above_domains(names[0])) names.erase(names.begin());
    if (names.size() > 1 && is_prokaryote_kingdom(names[0], names[1])) names.erase(names.begin() + 1);
    const bool ends_in_species = names.size() == 7 && names[6].starts_with(std::string(names[5]) + ' ');
    const bool is_silva = is_silva_id(id) || (!id.empty() && names.size() > 6 && !ends_in_species);
    return is_silva && names.size() > 1 && !text.ends_with(';') ? parse_silva_path(names) : lineage_of_fields(names);
}

inline std::optional<HeaderLineage> find_header_lineage(std::string_view header) {
    constexpr std::size_t none = std::string_view::npos;
    const std::string word(header.substr(0, header.find_first_of(" \t")));
    if (const std::size_t at = find_field(header, {"tax=d:", "tax=k:", "tax=p:"}); at != none) {
        return HeaderLineage{word.substr(0, at > 0 ? at - 1 : 0), parse_sintax_lineage(header.substr(at + 4))};
    }
    if (const std::size_t at = find_field(header, {"Lineage=Root;rootrank;"}); at != none) {
        return HeaderLineage{word, parse_ranked_pairs(header.substr(at + 8))};
    }
    if (const std::size_t at = find_field(header, {"d__", "k__", "sk__", "D_0__", "domain__"}); at != none) {
        return HeaderLineage{word.substr(0, at > 0 ? at - 1 : 0), parse_prefixed_lineage(header.substr(at))};
    }
    if (starts_at_top(header)) return HeaderLineage{"", parse_plain_lineage("", header)};
    for (const std::string_view text : split_fields(header.substr(word.size()), '\t')) {
        if (starts_at_top(text)) return HeaderLineage{word, parse_plain_lineage(word, text)};
    }
    return std::nullopt;
}

}  // namespace detail

/// Reads a header, without its '>', as SILVA, GTDB, RDP, UNITE, SINTAX or DADA2 writes it; see docs/formats.md.
/// Nothing if it holds no lineage. Throws an Error if it holds one that cannot be read.
inline std::optional<HeaderLineage> parse_header_lineage(std::string_view header) {
    std::optional<HeaderLineage> found = detail::find_header_lineage(detail::trim(header));
    if (found && !std::ranges::all_of(found->lineage, detail::is_utf8)) throw Error("the lineage is not UTF-8 text");
    return found;
}

}  // namespace dnavit
