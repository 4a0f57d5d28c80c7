// FASTA, FASTQ and gzip; lineages, taxids and sizes in their headers; and read pairs.
#include <dnavit/io/header_lineages.hpp>
#include <dnavit/io/read_files.hpp>
#include <dnavit/io/taxid_map.hpp>

#include "fuzz/fuzzed_file.hpp"

namespace {

using namespace dnavit;
using namespace dnavit::test;

void check_record(const SequenceRecord& record) {
    require_property(!record.id.empty() && PackedSequence(record.bases.text()) == record.bases);
    const std::string header = record.id + ' ' + record.description;
    find_header_taxid(header);
    is_accepted([&] { parse_header_lineage(header); });
}

void fuzz_sequences(std::string_view bytes) {
    const auto file = fuzzed_file("reads", bytes);
    is_accepted([&] {
        for (const SequenceRecord& record : read_sequences(file)) check_record(record);
        read_sample({"single", file, ""});
        read_sample({"paired", file, file});
    });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    fuzz_sequences({data, size});
    return 0;
}
