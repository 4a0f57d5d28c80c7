// What a BIOM file holds, in either of its encodings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <dnavit/core/error.hpp>

namespace dnavit {

/// Ids and values are as the file gives them; read_counts checks that they are distinct, and counts.
struct BiomMatrix {
    struct Entry {
        std::uint32_t row;
        std::uint32_t column;
        double value;
    };

    std::string name;                  ///< the file as messages call it
    std::vector<std::string> rows;     ///< BIOM's observations
    std::vector<std::string> columns;  ///< BIOM's samples
    std::vector<Entry> entries;        ///< other than zeros, in any order

    /// Call it once the ids are known. Throws unless `row` and `column` are whole numbers within the matrix.
    void add(double row, double column, double value) {
        if (!is_index(row, rows.size()) || !is_index(column, columns.size())) {
            throw InputError(name, fmt::format("an entry at row {}, column {} lies outside the {} by {} table", row,
                                               column, rows.size(), columns.size()));
        }
        if (value != 0) entries.push_back({static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(column), value});
    }

private:
    static bool is_index(double index, std::size_t size) {
        return index >= 0 && index < static_cast<double>(size) && index == static_cast<std::uint32_t>(index);
    }
};

}  // namespace dnavit
