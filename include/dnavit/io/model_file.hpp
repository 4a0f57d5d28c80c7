// The envelope of every model and checkpoint: a safetensors file whose metadata holds a format version, the kind of
// model, two checksums, and sections of JSON.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <zlib.h>

#include <dnavit/io/json.hpp>
#include <dnavit/io/output_file.hpp>
#include <dnavit/io/safetensors.hpp>

namespace dnavit {

inline constexpr int model_format_version = 1;

namespace detail {

std::uint32_t crc(const auto& bytes) { return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()); }

/// The two entries of the metadata that show damage. Each is a sum of CRC-32s, so the order of its parts is free.
class Checksums {
public:
    using Metadata = std::map<std::string, std::string>;

    static constexpr const char* contents_key = "checksum";
    static constexpr const char* layout_key = "layout_checksum";

    void add(std::string_view name, StoredType type, std::span<const Index> shape, std::span<const std::byte> bytes) {
        const std::uint32_t of_bytes = crc(bytes);
        contents_ += of_bytes;
        layout_ += crc(fmt::format("{} {} [{}] {:08x}", name, stored_name(type), fmt::join(shape, ","), of_bytes));
    }

    /// Of the bytes of every tensor, and of every metadata value but this one.
    [[nodiscard]] std::string of_contents(const Metadata& metadata) const {
        std::uint32_t sum = contents_;
        for (const auto& [key, value] : metadata) sum += key == contents_key ? 0 : crc(value);
        return fmt::format("{:08x}", sum);
    }

    /// Of every metadata key, and of the name, type and shape that go with each tensor's bytes.
    [[nodiscard]] std::string of_layout(const Metadata& metadata) const {
        std::uint32_t sum = layout_;
        for (const auto& [key, value] : metadata) sum += crc(key);
        return fmt::format("{:08x}", sum);
    }

private:
    std::uint32_t contents_ = 0;
    std::uint32_t layout_ = 0;
};

}  // namespace detail

/// Writes the file and commits it. Each member of the object `sections` becomes one entry of the metadata.
/// Refuses tensors that hold NaN or infinity, so that they never take the place of a sound file.
inline void write_model_file(OutputFile& file, std::string_view kind, const Json& sections,
                             std::span<const TensorToWrite> tensors) {
    using detail::Checksums;
    Checksums::Metadata metadata{{"format", "dnavit"},
                                 {"format_version", std::to_string(model_format_version)},
                                 {"kind", std::string(kind)},
                                 {Checksums::contents_key, ""},
                                 {Checksums::layout_key, ""}};
    for (const auto& section : sections.items()) {
        if (!metadata.emplace(section.key(), json_text(section.value())).second) {
            throw Error("write_model_file: the name '{}' is taken", section.key());
        }
    }
    Checksums sums;
    std::vector<std::byte> bytes;
    for (const TensorToWrite& tensor : tensors) {
        bytes.resize(detail::tensor_bytes(tensor.type, tensor.shape).value_or(0));
        tensor.fill(bytes);
        if (!detail::all_finite(tensor.type, bytes)) {
            throw Error("{}: not written: tensor '{}' holds NaN or infinity", file.name(), tensor.name);
        }
        sums.add(tensor.name, tensor.type, tensor.shape, bytes);
    }
    metadata[Checksums::layout_key] = sums.of_layout(metadata);
    metadata[Checksums::contents_key] = sums.of_contents(metadata);
    write_safetensors(file, metadata, tensors);
    file.commit();
}

/// A mapped model file whose version, kind and checksums have been checked.
class ModelFile : public SafetensorsFile {
public:
    ModelFile(const std::filesystem::path& file, std::string_view kind) : SafetensorsFile(file) {
        if (entry("format") != "dnavit") {
            refuse("format", "these weights were not saved by dnavit; published weights need `import` first");
        }
        if (entry("format_version") != std::to_string(model_format_version)) {
            refuse("format_version", fmt::format("version '{}' needs a later dnavit; this one reads version {}",
                                                 entry("format_version"), model_format_version));
        }
        if (entry("kind") != kind) refuse("kind", fmt::format("this is a '{}' file, not a '{}'", entry("kind"), kind));
        verify_checksums();
    }

    /// Eight hexadecimal digits that tell a model file from another. Only its header is read.
    static std::string checksum_of(const std::filesystem::path& file) {
        return entry_of(SafetensorsFile(file), detail::Checksums::contents_key);
    }

    /// `convert(section)`. Whatever is wrong with the section is reported as a fault of this file.
    template <class Convert>
    auto read(const std::string& section, const Convert& convert) const {
        if (!metadata().contains(section)) refuse(section, "it is missing");
        try {
            return convert(parse_json(metadata().at(section)));
        } catch (const Json::exception& error) {
            refuse(section, error.what());
        } catch (const Error& error) {
            refuse(section, error.what());
        }
    }

private:
    /// The format does not require the checksum of the layout.
    void verify_checksums() const {
        using detail::Checksums;
        Checksums sums;
        for (const auto& [name, tensor] : tensors()) sums.add(name, tensor.type, tensor.shape, tensor.bytes());
        const auto verify = [this](const char* key, const std::string& sum) {
            if (entry(key) != sum) refuse(key, "it does not match the contents: the file is damaged");
        };
        verify(Checksums::contents_key, sums.of_contents(metadata()));
        if (metadata().contains(Checksums::layout_key)) verify(Checksums::layout_key, sums.of_layout(metadata()));
    }

    static std::string entry_of(const SafetensorsFile& file, const std::string& key) {
        const auto found = file.metadata().find(key);
        return found == file.metadata().end() ? "" : found->second;
    }

    [[nodiscard]] std::string entry(const std::string& key) const { return entry_of(*this, key); }

    [[noreturn]] void refuse(std::string_view key, std::string_view cause) const {
        throw InputError(path().string(), fmt::format("metadata '{}'", key), cause);
    }
};

}  // namespace dnavit
