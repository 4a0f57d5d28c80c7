// A made-up taxdump.
#pragma once

#include <string>

#include <fmt/format.h>

#include "support/scratch.hpp"

namespace dnavit::test {

/// Bacteria 2 > (a clade or kingdom) > phylum Pa 20 > genus Gena 30 > species 40, into which 99 was merged; and
/// Viruses 10239. Returns the subfolder "dump".
inline std::filesystem::path write_taxdump(const ScratchFolder& folder, bool ranks_of_2025) {
    std::string nodes;
    std::string names;
    const auto add = [&](int taxid, int parent, std::string_view rank, std::string_view name) {
        nodes += fmt::format("{}\t|\t{}\t|\t{}\t|\n", taxid, parent, rank);
        names += fmt::format("{0}\t|\told\t|\t\t|\tsynonym\t|\n{0}\t|\t{1}\t|\t\t|\tscientific name\t|\n", taxid, name);
    };
    add(1, 1, "no rank", "root");
    add(10239, 1, ranks_of_2025 ? "acellular root" : "superkingdom", "Viruses");
    add(2, 1, ranks_of_2025 ? "domain" : "superkingdom", "Bacteria");
    add(10, 2, ranks_of_2025 ? "kingdom" : "clade", "Kati");
    add(20, 10, "phylum", "Pa");
    add(30, 20, "genus", "Gena");
    add(40, 30, "species", "Gena una");
    folder.write("dump/names.dmp", names);
    folder.write("dump/merged.dmp", "99\t|\t40\t|\n");
    return folder.write("dump/nodes.dmp", nodes).parent_path();
}

}  // namespace dnavit::test
