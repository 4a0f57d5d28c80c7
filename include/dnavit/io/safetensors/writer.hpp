// Writing a safetensors file.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include <dnavit/io/output_file.hpp>
#include <dnavit/io/safetensors/tensor.hpp>

namespace dnavit {

struct TensorToWrite {
    std::string name;
    StoredType type = StoredType::f32;
    std::vector<Index> shape;
    /// Called once, with room for exactly the tensor's bytes, aligned for any element type.
    std::function<void(std::span<std::byte>)> fill;
};

/// Writes a whole file, holding one tensor at a time; the caller commits it. Equal arguments give equal bytes.
/// The format forbids padding between tensors, so their order in the file aligns them instead: each to its element
/// type, and to 64 bytes if its size is a multiple of that.
inline void write_safetensors(OutputFile& file, const std::map<std::string, std::string>& metadata,
                              std::span<const TensorToWrite> tensors) {
    constexpr Index alignment = 64;
    struct Sized {
        const TensorToWrite* tensor;
        Index bytes;
    };
    std::multimap<Index, Sized, std::greater<>> by_alignment;
    for (const TensorToWrite& tensor : tensors) {
        const auto bytes = detail::tensor_bytes(tensor.type, tensor.shape);
        if (!bytes || std::ssize(tensor.shape) > safetensors_rank_limit) {
            throw ShapeError("write_safetensors: tensor '{}' has the shape [{}]", tensor.name,
                             fmt::join(tensor.shape, ", "));
        }
        by_alignment.emplace(std::gcd(*bytes, alignment), Sized{&tensor, *bytes});
    }

    nlohmann::json entries{{detail::metadata_key, metadata}};
    Index offset = 0;
    for (const auto& [aligned_to, sized] : by_alignment) {
        const TensorToWrite& tensor = *sized.tensor;
        if (entries.contains(tensor.name)) throw Error("write_safetensors: the name '{}' is taken", tensor.name);
        entries[tensor.name] = {{"dtype", stored_name(tensor.type)},
                                {"shape", tensor.shape},
                                {"data_offsets", {offset, offset + sized.bytes}}};
        offset += sized.bytes;
    }

    std::string header;
    try {
        header = entries.dump();
    } catch (const nlohmann::json::type_error&) {
        throw Error("write_safetensors: a tensor's name or the metadata is not UTF-8");
    }
    constexpr Index prefix_bytes = sizeof(Index);
    const Index length = round_up(prefix_bytes + std::ssize(header), alignment) - prefix_bytes;
    if (length > safetensors_header_limit) {
        throw Error("write_safetensors: the header takes {} bytes, over the limit of {}", length,
                    safetensors_header_limit);
    }
    header.resize(length, ' ');
    file.write(std::as_bytes(std::span(&length, 1)));
    file.write(std::string_view(header));

    std::vector<std::byte> buffer;
    for (const auto& [aligned_to, sized] : by_alignment) {
        buffer.assign(sized.bytes, std::byte{});
        sized.tensor->fill(buffer);
        file.write(std::span<const std::byte>(buffer));
    }
}

}  // namespace dnavit
