// Checking and mapping a safetensors file.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <dnavit/io/mapped_file.hpp>
#include <dnavit/io/safetensors/tensor.hpp>

namespace dnavit {
namespace detail {

/// Why a file whose ninth byte does not open a JSON object cannot be read.
inline std::string_view why_not_safetensors(std::string_view text) {
    const bool pickle = text.size() > 1 && text[0] == '\x80' && text[1] >= 2 && text[1] <= 5;
    if (pickle || text.starts_with("PK\x03\x04")) {
        return "not a safetensors file, but a pickle or zip archive such as PyTorch's .pth; convert it with "
               "safetensors.torch.save_file";
    }
    if (text.starts_with("\x1f\x8b\x08")) return "not a safetensors file, but gzip data; decompress it first";
    if (text.starts_with("version https://git-lfs")) {
        return "not a safetensors file, but a Git LFS pointer; fetch the file with 'git lfs pull'";
    }
    return text.size() > 8 ? "not a safetensors file" : "the file is truncated, or not a safetensors file";
}

}  // namespace detail

/// A safetensors file, checked in full and mapped rather than read. The constructor throws InputError.
/// While tensors of it live, the file may be replaced or removed, but not rewritten in place.
class SafetensorsFile {
public:
    explicit SafetensorsFile(std::filesystem::path path) : path_(std::move(path)), mapped_(path_.string()) {
        parse(find_header());
        check_coverage();
    }

    const std::filesystem::path& path() const { return path_; }
    const std::map<std::string, std::string>& metadata() const { return metadata_; }
    const std::map<std::string, StoredTensor>& tensors() const { return tensors_; }

    const StoredTensor& at(const std::string& name) const {
        const auto found = tensors_.find(name);
        if (found == tensors_.end()) refuse_entry(name, "missing from the file");
        return found->second;
    }

    /// Throws if any tensor holds NaN or infinity.
    void require_finite() const {
        for (const auto& [name, tensor] : tensors_) {
            if (!detail::all_finite(tensor.type, tensor.bytes())) refuse_entry(name, "it holds NaN or infinity");
        }
    }

private:
    static constexpr Index prefix_bytes = sizeof(std::uint64_t);

    [[noreturn]] void refuse(std::string_view place, std::string_view cause) const {
        throw InputError(path_.string(), place, cause);
    }

    [[noreturn]] void refuse_entry(const std::string& name, std::string_view cause) const {
        refuse(name == detail::metadata_key ? "metadata" : fmt::format("tensor '{}'", name), cause);
    }

    std::string_view find_header() {
        const std::string_view text = mapped_.text();
        if (mapped_.size <= prefix_bytes || text[prefix_bytes] != '{') {
            throw InputError(path_.string(), detail::why_not_safetensors(text));
        }
        std::uint64_t length = 0;
        std::memcpy(&length, text.data(), sizeof length);
        if (std::cmp_greater(length, safetensors_header_limit)) {
            refuse("header", fmt::format("it claims {} bytes, over the limit of {}", length, safetensors_header_limit));
        }
        data_start_ = prefix_bytes + static_cast<Index>(length);
        if (data_start_ > mapped_.size) refuse("header", truncation(data_start_));
        return text.substr(prefix_bytes, length);
    }

    std::string truncation(std::uint64_t needed) const {
        return fmt::format("the file is truncated: it has {} bytes, and at least {} are needed", mapped_.size, needed);
    }

    /// Takes each entry as the parser completes it. A finished document would hide repeated keys, and could take
    /// many times the header's memory before any of it had been checked.
    void parse(std::string_view header) {
        using Event = nlohmann::json::parse_event_t;
        std::string name;
        std::set<std::string> names;
        std::set<std::string> fields;
        Index list_length = 0;
        const auto take = [&](int depth, Event event, const nlohmann::json& value) {
            if (depth == 1 && event == Event::key) {
                name = value.get<std::string>();
                if (!names.insert(name).second) refuse_entry(name, "listed twice");
                fields.clear();
            } else if (depth == 1 && event == Event::object_end) {
                add_entry(name, value);
                return false;
            } else if (depth == 1 && event != Event::object_start) {
                if (name != detail::metadata_key || !value.is_null()) refuse_entry(name, "not a JSON object");
            } else if (depth == 2 && event == Event::key) {
                const auto field = value.get<std::string>();
                if (!fields.insert(field).second) refuse_entry(name, fmt::format("'{}' is given twice", field));
                list_length = 0;
            } else if (depth > 2 && (event != Event::value || ++list_length > safetensors_rank_limit)) {
                refuse_entry(name, fmt::format("a value is nested, or lists over {} items", safetensors_rank_limit));
            }
            return true;
        };
        try {
            std::ignore = nlohmann::json::parse(header, take);
        } catch (const nlohmann::json::parse_error& error) {
            refuse(fmt::format("header, byte {}", prefix_bytes + error.byte), "not valid JSON");
        } catch (const nlohmann::json::out_of_range&) {
            refuse_entry(name, "a number is out of range");
        }
    }

    void add_entry(const std::string& name, const nlohmann::json& entry) {
        if (name != detail::metadata_key) {
            add_tensor(name, entry);
            return;
        }
        for (const auto& [key, value] : entry.get_ref<const nlohmann::json::object_t&>()) {
            if (!value.is_string()) refuse("metadata", fmt::format("the value of '{}' is not a string", key));
            metadata_.emplace(key, value.get<std::string>());
        }
    }

    std::vector<Index> sizes_of(const std::string& name, const nlohmann::json& entry, const char* field) const {
        const auto is_size = [](const nlohmann::json& item) {
            return item.is_number_unsigned() && std::in_range<Index>(item.get<std::uint64_t>());
        };
        const auto list = entry.find(field);
        if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size)) {
            refuse_entry(name, fmt::format("'{}' must be a list of whole numbers from 0 to 2^63 - 1", field));
        }
        return list->get<std::vector<Index>>();
    }

    StoredType type_of(const std::string& name, const nlohmann::json& entry) const {
        const auto dtype = entry.find("dtype");
        if (dtype == entry.end() || !dtype->is_string()) refuse_entry(name, "'dtype' must be the name of a type");
        const auto text = dtype->get<std::string>();
        for (std::size_t i = 0; i < detail::stored_types.size(); ++i) {
            if (detail::stored_types[i].first == text) return static_cast<StoredType>(i);
        }
        refuse_entry(name, fmt::format("the type '{}' is not supported", text));
    }

    void add_tensor(const std::string& name, const nlohmann::json& entry) {
        const StoredType type = type_of(name, entry);
        const std::vector<Index> shape = sizes_of(name, entry, "shape");
        const std::vector<Index> range = sizes_of(name, entry, "data_offsets");
        if (range.size() != 2 || range[0] > range[1]) refuse_entry(name, "'data_offsets' must be [begin, end]");
        if (detail::tensor_bytes(type, shape) != range[1] - range[0]) {
            refuse_entry(name, fmt::format("{} of shape [{}] does not match its {} bytes of data", stored_name(type),
                                           fmt::join(shape, ", "), range[1] - range[0]));
        }
        if (range[1] > mapped_.size - data_start_) {
            refuse_entry(name, truncation(static_cast<std::uint64_t>(range[1]) + data_start_));
        }
        const std::shared_ptr<std::byte> data(mapped_.bytes, mapped_.bytes.get() + data_start_ + range[0]);
        tensors_.emplace(name, StoredTensor{type, shape, data, path_.string(), name});
    }

    /// Every byte after the header must belong to exactly one tensor.
    void check_coverage() const {
        std::multimap<std::pair<Index, Index>, const StoredTensor*> by_range;
        for (const auto& [name, tensor] : tensors_) {
            const Index begin = tensor.data.get() - mapped_.bytes.get();
            by_range.emplace(std::pair(begin, begin + std::ssize(tensor.bytes())), &tensor);
        }
        Index covered = data_start_;
        const auto require_next = [&](Index begin) {
            if (begin > covered) refuse(fmt::format("bytes {} to {}", covered + 1, begin), "they belong to no tensor");
        };
        for (const auto& [range, tensor] : by_range) {
            if (range.first < covered) refuse_entry(tensor->name, "its data overlaps another tensor's");
            require_next(range.first);
            covered = range.second;
        }
        require_next(mapped_.size);
    }

    std::filesystem::path path_;
    detail::MappedFile mapped_;
    Index data_start_ = 0;
    std::map<std::string, std::string> metadata_;
    std::map<std::string, StoredTensor> tensors_;
};

}  // namespace dnavit
