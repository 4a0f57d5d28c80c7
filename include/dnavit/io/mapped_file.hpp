// A model's file, mapped into memory.
#pragma once

#include <cerrno>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>

namespace dnavit::detail {

/// A whole file, mapped copy-on-write.
struct MappedFile {
    std::shared_ptr<std::byte> bytes;
    Index size = 0;

    explicit MappedFile(const std::string& path) {
        const auto fail = [&](int code) { return InputError(path, std::generic_category().message(code)); };
        struct stat status{};
        if (::stat(path.c_str(), &status) != 0) throw fail(errno);
        if (!S_ISREG(status.st_mode)) throw InputError(path, "a model must be a regular file, not a folder or a pipe");
        if (status.st_size == 0) throw InputError(path, "the file is empty");

        const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
        if (descriptor < 0) throw fail(errno);
        size = ::lseek(descriptor, 0, SEEK_END);  // of the file that is open, should the path have been replaced
        void* address = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
        const int code = errno;
        ::close(descriptor);
        if (address == MAP_FAILED) throw fail(code);
        bytes.reset(static_cast<std::byte*>(address), [length = size](std::byte* start) { ::munmap(start, length); });
    }

    std::string_view text() const {
        return {reinterpret_cast<const char*>(bytes.get()), static_cast<std::size_t>(size)};
    }
};

}  // namespace dnavit::detail
