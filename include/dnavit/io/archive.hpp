// A file that holds other files, and how far packed data may expand.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <dnavit/core/error.hpp>

namespace dnavit {

/// A failure in the middle of a file. A reader that knows its place in the file reports `cause` with that place.
class ReadError : public InputError {
public:
    ReadError(std::string_view file, std::string_view what_failed)
        : InputError(file, what_failed), cause(what_failed) {}

    std::string cause;
};

/// The most that an archive or an HDF5 file may unpack to. Sequences and tables pack to a thirtieth at best.
struct ExpansionLimit {
    static constexpr std::uint64_t ratio = 200;
    static constexpr std::uint64_t least = std::uint64_t{64} << 20U;

    std::uint64_t packed_bytes = 0;

    [[nodiscard]] std::uint64_t bytes() const { return std::max(least, ratio * packed_bytes); }

    /// The end of a message that starts with what is too large.
    [[nodiscard]] std::string complaint() const {
        return fmt::format("expands past the limit of {} bytes ({} times the file's size, and at least {} MiB)",
                           bytes(), ratio, least >> 20U);
    }
};

/// Members are streamed, never written to the disk. Several threads may read members at once.
class Archive {
public:
    /// Fills its argument, short only at the end, and returns the number of bytes. Throws a ReadError.
    using Stream = std::function<std::size_t(std::span<char>)>;

    Archive() = default;
    Archive(const Archive&) = delete;
    Archive& operator=(const Archive&) = delete;
    virtual ~Archive() = default;

    /// The file as messages call it.
    [[nodiscard]] virtual const std::string& name() const = 0;

    /// The whole path of each member, sorted.
    [[nodiscard]] virtual const std::vector<std::string>& members() const = 0;

    [[nodiscard]] virtual ExpansionLimit limit() const = 0;

    /// The stream keeps the archive open.
    [[nodiscard]] virtual Stream open(const std::string& member) const = 0;

    [[nodiscard]] bool contains(const std::string& member) const {
        return std::ranges::binary_search(members(), member);
    }

    /// "table.qza/feature-table.biom": a member as messages call it.
    [[nodiscard]] std::string name_of(std::string_view member) const {
        return fmt::format("{}/{}", name(), member.substr(member.rfind('/') + 1));
    }
};

}  // namespace dnavit
