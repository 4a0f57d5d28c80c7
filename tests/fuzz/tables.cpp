// Every reader of tables gets the same bytes: lineages, counts and BIOM's JSON, metadata, manifests, taxids, taxdumps.
#include <dnavit/io/count_table.hpp>
#include <dnavit/io/manifest.hpp>
#include <dnavit/io/metadata.hpp>
#include <dnavit/io/taxid_map.hpp>

#include "fuzz/fuzzed_file.hpp"

namespace {

using namespace dnavit;
using namespace dnavit::test;

/// What is read can be printed, and reads back the same.
void check_lineages(const LineageTable& table) {
    for (const Lineage& lineage : table.lineages) {
        const std::string text = format_lineage(lineage, table.prefixes);
        Lineage again;
        require_property(is_accepted([&] { again = parse_lineage(text); }));
        require_property(select_ranks(again, standard_prefixes(), table.prefixes) == lineage);
    }
}

void check_counts(const CountTable& table) {
    require_property(table.cells.size() == table.samples.size());
    for (const auto& cells : table.cells) {
        for (const auto [feature, count] : cells) require_property(feature < table.features.size() && count > 0);
    }
}

void fuzz_tables(std::string_view bytes) {
    const auto file = fuzzed_file("nodes.dmp", bytes);
    const auto is_feature = [](const std::string& id) { return id.starts_with('g'); };
    is_accepted([&] { check_lineages(read_lineage_table(file)); });
    is_accepted([&] { check_counts(read_counts(file, {is_feature, "is unknown"})); });
    is_accepted([&] { read_manifest(file); });
    is_accepted([&] { read_taxid_map(file); });
    is_accepted([&] {
        const Metadata metadata(file);
        for (const std::string& name : metadata.column_names()) is_accepted([&] { metadata.column(name); });
    });
    is_accepted([&] { Taxdump(fuzzed_file("names.dmp", bytes).parent_path(), standard_prefixes()).find(2); });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    fuzz_tables({data, size});
    return 0;
}
