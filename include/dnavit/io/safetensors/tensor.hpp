// The element types and limits of the safetensors format, and a tensor as a file holds it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>

namespace dnavit {

static_assert(std::endian::native == std::endian::little, "safetensors files are used in place, so little-endian");

/// The longest header that is read or written, in bytes: the limit of the format's reference implementation.
inline constexpr Index safetensors_header_limit = 100'000'000;
/// The most dimensions that a stored tensor may have.
inline constexpr Index safetensors_rank_limit = 32;

enum class StoredType { f64, f32, f16, bf16, i64, i32, i16, i8, u64, u32, u16, u8, boolean };

namespace detail {

/// The name and the element's bytes of each StoredType, in the order of the enumeration.
inline constexpr auto stored_types = std::to_array<std::pair<std::string_view, Index>>({
    {"F64", 8},
    {"F32", 4},
    {"F16", 2},
    {"BF16", 2},
    {"I64", 8},
    {"I32", 4},
    {"I16", 2},
    {"I8", 1},
    {"U64", 8},
    {"U32", 4},
    {"U16", 2},
    {"U8", 1},
    {"BOOL", 1},
});
inline constexpr std::string_view metadata_key = "__metadata__";

/// IEEE binary16: a sign, 5 bits of exponent (bias 15) and 10 of fraction.
inline float half_to_float(std::uint16_t bits) {
    const int exponent = (bits >> 10) & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) magnitude = std::bit_cast<float>(0x7f800000U | ((bits & 1023U) << 13U));
    return (bits >> 15) == 0 ? magnitude : -magnitude;
}

inline float bfloat_to_float(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

}  // namespace detail

/// The type's name in a header, such as "BF16".
constexpr std::string_view stored_name(StoredType type) {
    return detail::stored_types[static_cast<std::size_t>(type)].first;
}

constexpr Index element_bytes(StoredType type) { return detail::stored_types[static_cast<std::size_t>(type)].second; }

/// A tensor inside a mapped file.
struct StoredTensor {
    StoredType type = StoredType::f32;
    std::vector<Index> shape;
    /// Keeps the mapping alive. Writes are private to this process. Files from write_safetensors align it to the
    /// element type; other files need not.
    std::shared_ptr<std::byte> data;
    std::string file;  ///< for messages
    std::string name;

    Index size() const { return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies{}); }

    std::span<const std::byte> bytes() const {
        return {data.get(), static_cast<std::size_t>(size() * element_bytes(type))};
    }

    /// Converts the elements, which must be of a floating type and as many as `out` holds.
    template <std::floating_point T>
    void copy_to(std::span<T> out) const {
        if (std::ssize(out) != size()) {
            refuse(fmt::format("its shape is [{}], but {} elements are expected", fmt::join(shape, ", "), out.size()));
        }
        switch (type) {
            case StoredType::f64:
                convert<double>(out, std::identity{});
                break;
            case StoredType::f32:
                convert<float>(out, std::identity{});
                break;
            case StoredType::f16:
                convert<std::uint16_t>(out, detail::half_to_float);
                break;
            case StoredType::bf16:
                convert<std::uint16_t>(out, detail::bfloat_to_float);
                break;
            default:
                refuse(fmt::format("its type is {}, but a floating type is expected", stored_name(type)));
        }
    }

private:
    [[noreturn]] void refuse(std::string_view cause) const {
        throw InputError(file, fmt::format("tensor '{}'", name), cause);
    }

    template <class Stored, class T>
    void convert(std::span<T> out, auto decode) const {
        const std::byte* source = data.get();
        for (T& element : out) {
            Stored value;
            std::memcpy(&value, source, sizeof value);
            element = static_cast<T>(decode(value));
            source += sizeof value;
        }
    }
};

namespace detail {

/// The bytes that a tensor takes; nothing if an extent is negative or the non-zero extents overflow.
inline std::optional<Index> tensor_bytes(StoredType type, std::span<const Index> shape) {
    Index bytes = element_bytes(type);
    for (const Index extent : shape) {
        if (extent < 0 || __builtin_mul_overflow(bytes, std::max<Index>(extent, 1), &bytes)) return std::nullopt;
    }
    return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

/// Whether no element has every bit of `exponent` set.
template <class Bits>
bool none_saturated(std::span<const std::byte> bytes, Bits exponent) {
    unsigned found = 0;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
        Bits bits = 0;
        std::memcpy(&bits, bytes.data() + at, sizeof bits);
        found |= (bits & exponent) == exponent ? 1U : 0U;
    }
    return found == 0;
}

/// Whether no element is NaN or infinite.
inline bool all_finite(StoredType type, std::span<const std::byte> bytes) {
    if (type == StoredType::f64) return none_saturated<std::uint64_t>(bytes, 0x7ffULL << 52U);
    if (type == StoredType::f32) return none_saturated<std::uint32_t>(bytes, 0xffU << 23U);
    if (type == StoredType::f16) return none_saturated<std::uint16_t>(bytes, 0x1fU << 10U);
    return type != StoredType::bf16 || none_saturated<std::uint16_t>(bytes, 0xffU << 7U);
}

}  // namespace detail
}  // namespace dnavit
