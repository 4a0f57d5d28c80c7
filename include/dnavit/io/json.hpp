// JSON to and from text, with the checks that text from a file needs.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>

namespace dnavit {

using Json = nlohmann::json;

/// The most lists and objects around a value. Copying or printing a document takes a stack frame for each.
inline constexpr Index json_depth_limit = 100;

/// One line of JSON. Bytes that are not UTF-8, as in some file names, become U+FFFD.
inline std::string json_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Throws Error past the limit on nesting, before anything is built, and Json::exception if the text is not JSON.
inline Json parse_json(std::string_view text) {
    Index depth = 0;
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char next = text[at];
        if (next == '\\') ++at;
        if (next == '"') quoted = !quoted;
        if (quoted) continue;
        if (next == ']' || next == '}') --depth;
        if ((next == '[' || next == '{') && ++depth > json_depth_limit) {
            throw Error("its values are nested deeper than the limit of {}", json_depth_limit);
        }
    }
    return Json::parse(text);
}

/// A whole number, or vectors of them to any depth. Unlike `Json::get`, this refuses a fraction and a number that the
/// type cannot hold. `what` names the value in that message.
template <class T = Index>
T whole(const Json& value, std::string_view what) {
    if constexpr (std::integral<T>) {
        const bool fits = value.is_number_unsigned()
                              ? std::in_range<T>(value.get<std::uint64_t>())
                              : value.is_number_integer() && std::in_range<T>(value.get<std::int64_t>());
        if (!fits) throw Error("'{}' holds {:.40}, which is not a whole number in its range", what, json_text(value));
        return value.get<T>();
    } else {
        T items;
        items.reserve(value.size());
        for (const Json& item : value.get_ref<const Json::array_t&>()) {
            items.push_back(whole<typename T::value_type>(item, what));
        }
        return items;
    }
}

/// The same for a member of an object.
template <class T = Index>
T whole_at(const Json& object, const char* key) {
    return whole<T>(object.at(key), key);
}

}  // namespace dnavit
