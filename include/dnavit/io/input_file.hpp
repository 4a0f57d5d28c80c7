// The bytes of a plain or gzip file, of a member of an archive, or of standard input.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <zlib.h>

#include <dnavit/core/error.hpp>
#include <dnavit/io/archive.hpp>

namespace dnavit {

/// Where bytes come from: a file, "-" for standard input, or a member of `archive`.
struct Input {
    std::filesystem::path path;
    std::shared_ptr<const Archive> archive = nullptr;

    /// As messages call it.
    [[nodiscard]] std::string name() const {
        if (archive) return archive->name_of(path.string());
        return path == "-" ? "standard input" : path.string();
    }
};

/// Gzip is recognised by content, and every member is read and checked. This calls inflate rather than gzread, which
/// takes anything after a member that does not start another, such as a damaged one, for the end of the file.
class InputFile {
public:
    /// "-" is standard input.
    explicit InputFile(const std::filesystem::path& path) : InputFile(Input{path}) {}

    explicit InputFile(const Input& input) : name_(input.name()) {
        if (input.archive) {
            member_ = input.archive->open(input.path.string());
        } else {
            file_.reset(input.path == "-" ? stdin : std::fopen(input.path.c_str(), "rb"));
            if (!file_) throw InputError(name_, "cannot open: " + std::generic_category().message(errno));
        }
        refill();
        const std::string_view start(unread_.data(), unread_.size());
        refuse_other_compression(start);
        if (start.starts_with("\x1f\x8b")) {
            gzip_.reset(new z_stream{});
            if (inflateInit2(gzip_.get(), MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
        }
    }

    /// The file as messages call it.
    const std::string& name() const { return name_; }

    /// Returns the number of bytes put in `bytes`: 0 only at the end. Fewer than fit come only at the end or before a
    /// fault, which the next call throws as a ReadError.
    std::size_t read(std::span<char> bytes) {
        if (gzip_)
            return inflate_into(bytes.first(std::min<std::size_t>(bytes.size(), std::numeric_limits<uInt>::max())));
        const std::size_t kept = std::min(bytes.size(), unread_.size());
        std::copy_n(unread_.begin(), kept, bytes.begin());
        unread_ = unread_.subspan(kept);
        return kept + read_stored(bytes.subspan(kept));
    }

private:
    static constexpr int gzip_only = 16;

    struct Release {
        void operator()(std::FILE* file) const {
            if (file != stdin) static_cast<void>(std::fclose(file));
        }
        void operator()(z_stream* stream) const {
            inflateEnd(stream);
            delete stream;
        }
    };

    void refuse_other_compression(std::string_view start) const {
        using Signature = std::pair<std::string_view, std::string_view>;
        for (const auto& [signature, format] : {Signature{"BZh", "bzip2"}, Signature{"\3757zXZ", "xz"},
                                                Signature{"\x28\xb5\x2f\xfd", "zstd"}, Signature{"PK\3\4", "zip"}}) {
            // "BZh" could begin a table, so its block's own signature must follow.
            if (!start.starts_with(signature) || (format == "bzip2" && start.find("1AY&SY") != 4)) continue;
            throw InputError(name_, fmt::format("only plain text and gzip are read, not {}: unpack the file first{}",
                                                format, format == "zip" ? ", or give a .qza by its path" : ""));
        }
    }

    std::size_t read_stored(std::span<char> bytes) {
        if (member_) return member_(bytes);
        if (bytes.empty() || std::feof(file_.get()) != 0) return 0;
        const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), file_.get());
        if (std::ferror(file_.get()) != 0)
            throw ReadError(name_, "cannot read: " + std::generic_category().message(errno));
        return count;
    }

    void refill() { unread_ = std::span(stored_).first(read_stored(stored_)); }

    std::size_t inflate_into(std::span<char> bytes) {
        gzip_->next_out = reinterpret_cast<Bytef*>(bytes.data());
        gzip_->avail_out = static_cast<uInt>(bytes.size());
        while (gzip_->avail_out > 0 && fault_.empty()) {
            if (unread_.empty()) refill();
            if (unread_.empty() && gzip_->total_in == 0) break;  // the file ends between members
            gzip_->next_in = reinterpret_cast<Bytef*>(unread_.data());
            gzip_->avail_in = static_cast<uInt>(unread_.size());
            const int status = inflate(gzip_.get(), Z_NO_FLUSH);
            unread_ = unread_.last(gzip_->avail_in);
            if (status == Z_STREAM_END) {
                inflateReset(gzip_.get());
            } else if (status != Z_OK) {
                fault_ = describe(status);
            }
        }
        const std::size_t count = bytes.size() - gzip_->avail_out;
        if (count == 0 && !fault_.empty()) throw ReadError(name_, fault_);
        return count;
    }

    std::string describe(int status) const {
        if (status == Z_BUF_ERROR) return "the gzip data ends early: the file is cut short";
        const std::string_view detail = gzip_->msg != nullptr ? gzip_->msg : zError(status);
        if (detail == "incorrect data check") return "the gzip checksum does not match: the file is damaged";
        if (detail == "incorrect header check") return "the gzip data is followed by something that is not gzip";
        return fmt::format("the gzip data is damaged ({})", detail);
    }

    std::string name_;
    std::vector<char> stored_ = std::vector<char>(std::size_t{1} << 16U);  // bytes as they are in the file
    std::span<char> unread_;                                               // within stored_
    std::unique_ptr<std::FILE, Release> file_;
    Archive::Stream member_;                   // in place of file_
    std::unique_ptr<z_stream, Release> gzip_;  // null for a plain file
    std::string fault_;
};

}  // namespace dnavit
