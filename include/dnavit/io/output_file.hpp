// A file that appears whole or not at all.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <dnavit/core/error.hpp>

namespace dnavit {

/// The reader of a pipe has left. A process sees this only if it ignores SIGPIPE.
class ClosedPipe : public Error {
public:
    using Error::Error;
};

/// Buffered output that takes the place of `path` on commit(), in one step. Until then, and after any error, signal or
/// crash, the path holds what it held before. A symbolic link is followed, and a replaced file's permissions are kept.
/// Standard output ("-"), devices and pipes cannot be replaced, so they are written directly.
class OutputFile {
public:
    /// Throws at once if the path cannot be written, so open the output before the long work that fills it.
    explicit OutputFile(const std::filesystem::path& path) : name_(path == "-" ? "standard output" : path.string()) {
        if (path.empty()) throw Error("the name of the output file is empty");
        if (path == "-" || path == "/dev/stdout") {
            descriptor_ = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        } else if (is_stream(path)) {
            descriptor_ = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
        } else {
            open_replacement(path);
        }
        check(descriptor_ >= 0);
    }

    OutputFile(OutputFile&& other) noexcept
        : name_(std::move(other.name_)),
          target_(std::move(other.target_)),
          temporary_(std::exchange(other.temporary_, {})),
          buffer_(std::move(other.buffer_)),
          descriptor_(std::exchange(other.descriptor_, -1)),
          failed_(other.failed_) {}
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    /// Discards whatever was not committed.
    ~OutputFile() {
        if (descriptor_ >= 0) ::close(descriptor_);
        if (!temporary_.empty()) ::unlink(temporary_.c_str());
    }

    /// The file as messages call it.
    [[nodiscard]] const std::string& name() const { return name_; }

    void write(std::string_view text) {
        check_open();
        if (buffer_.size() + text.size() > buffer_size) flush();
        if (text.size() > buffer_size) {
            write_through(text);
        } else {
            buffer_ += text;
        }
    }

    void write(std::span<const std::byte> bytes) {
        write(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
    }

    /// Replaces the first bytes that were written. A pipe cannot do that.
    void overwrite_start(std::string_view bytes) {
        check_open();
        flush();
        errno = ESPIPE;
        check(!target_.empty() && ::pwrite(descriptor_, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
    }

    /// The part of commit() that a full disk or a closed pipe can stop. Settle several files before committing any.
    void settle() {
        check_open();
        flush();
        if (!target_.empty()) check(::fsync(descriptor_) == 0);
    }

    /// Puts the contents on the disk and under their name. Nothing can be written afterwards.
    void commit() {
        settle();
        if (!target_.empty() && temporary_.empty())
            check(name_temporary([this](const char* hidden) { return link_unnamed(hidden); }));
        check(::close(std::exchange(descriptor_, -1)) == 0);
        if (!target_.empty()) check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
        temporary_.clear();
    }

private:
    static constexpr std::size_t buffer_size = std::size_t{1} << 16U;
    static constexpr mode_t new_file_mode = 0666;  // less the umask

    static bool is_stream(const std::filesystem::path& path) {
        struct stat status{};
        return path == "/dev/stderr" || path.parent_path() == "/dev/fd" || path.parent_path() == "/proc/self/fd" ||
               (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
    }

    void open_replacement(const std::filesystem::path& path) {
        struct stat existing{};
        const bool replaces = ::stat(path.c_str(), &existing) == 0;
        check(replaces ? ::access(path.c_str(), W_OK) == 0 : errno == ENOENT);

        // Links are followed by hand because the last one may name a file that does not exist yet.
        target_ = std::filesystem::absolute(path);
        while (is_symlink(target_)) target_ = target_.parent_path() / read_symlink(target_);
        if (!is_directory(target_.parent_path())) {
            throw Error("{}: cannot write: the folder {} does not exist", name_, target_.parent_path().string());
        }
#ifdef O_TMPFILE
        // A file without a name vanishes with the process, even after kill -9. Naming it later needs /proc.
        if (::access("/proc/self/fd", X_OK) == 0) {
            descriptor_ = ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode);
        }
#endif
        if (descriptor_ < 0) {
            check(name_temporary([this](const char* hidden) {
                descriptor_ = ::open(hidden, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode);
                return descriptor_ >= 0;
            }));
        }
        if (replaces) ::fchmod(descriptor_, existing.st_mode & 0777U);  // some file systems have no permissions
    }

    bool link_unnamed(const char* hidden) const {
        const std::string unnamed = fmt::format("/proc/self/fd/{}", descriptor_);
        return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) == 0;
    }

    /// Calls `create` on hidden names beside the target until one is free.
    bool name_temporary(auto create) {
        for (int attempt = 0;; ++attempt) {
            auto hidden = target_.parent_path() / fmt::format(".dnavit-{}-{}.part", ::getpid(), attempt);
            if (create(hidden.c_str())) {
                temporary_ = std::move(hidden);
                return true;
            }
            if (errno != EEXIST) return false;
        }
    }

    void flush() {
        write_through(buffer_);
        buffer_.clear();
    }

    void write_through(std::string_view bytes) {
        while (!bytes.empty()) {
            const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
            if (written < 0 && errno == EINTR) continue;
            check(written >= 0);
            bytes.remove_prefix(static_cast<std::size_t>(written));
        }
    }

    void check_open() const {
        if (failed_) throw Error("{}: cannot write: an earlier write failed", name_);
        if (descriptor_ < 0) throw Error("{}: cannot write: the file is already committed", name_);
    }

    /// Throws with errno's cause. A failure is final, so that a file with a hole in it cannot be committed.
    void check(bool succeeded) {
        if (succeeded) return;
        failed_ = true;
        if (errno == EPIPE) throw ClosedPipe("{}: cannot write: its reader has closed the pipe", name_);
        throw Error("{}: cannot write: {}", name_, std::generic_category().message(errno));
    }

    std::string name_;
    std::filesystem::path target_;     // empty when writing directly
    std::filesystem::path temporary_;  // empty while the contents have no name
    std::string buffer_;
    int descriptor_ = -1;
    bool failed_ = false;
};

}  // namespace dnavit
