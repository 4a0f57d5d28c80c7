// BIOM tables, as JSON or as HDF5.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <dnavit/io/biom/json.hpp>
#include <dnavit/io/line_reader.hpp>

#ifdef DNAVIT_HDF5
#include <dnavit/io/biom/hdf5.hpp>
#endif

namespace dnavit {

/// Nothing if the input starts as neither encoding does, or is a pipe, which could not be read again as text.
inline std::optional<BiomMatrix> read_biom(const Input& input) {
    std::error_code error;
    if (!input.archive && (input.path == "-" || !is_regular_file(input.path, error))) return std::nullopt;
    InputFile file(input);
    std::string bytes(256, '\0');
    bytes.resize(file.read(bytes));
    const bool is_hdf5 = bytes.starts_with("\x89HDF");
    const std::size_t first = bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf");
    if (!is_hdf5 && (first == std::string::npos || bytes[first] != '{')) return std::nullopt;

    const ExpansionLimit limit = input.archive ? input.archive->limit() : ExpansionLimit{file_size(input.path)};
    std::string block(LineReader::buffer_size, '\0');
    while (const std::size_t count = file.read(block)) {
        if (bytes.size() + count > limit.bytes()) throw InputError(file.name(), "the table " + limit.complaint());
        bytes.append(block, 0, count);
    }
    if (!is_hdf5) return parse_biom_json(file.name(), bytes);
#ifdef DNAVIT_HDF5
    return parse_biom_hdf5(file.name(), bytes);
#else
    throw InputError(file.name(),
                     "this build cannot read BIOM 2, since it was made without HDF5 (DNAVIT_HDF5): export the table "
                     "with 'biom convert --to-tsv'");
#endif
}

}  // namespace dnavit
