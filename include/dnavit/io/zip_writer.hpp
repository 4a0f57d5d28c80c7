// Writing a zip file with libzip.
#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <zip.h>

#include <dnavit/io/output_file.hpp>

namespace dnavit {

/// Builds the packed archive in memory, since libzip must seek in it and the output may be a pipe.
class ZipWriter {
public:
    ZipWriter() {
        check(image_ != nullptr);
        zip_.reset(zip_open_from_source(image_.get(), ZIP_TRUNCATE, nullptr));
        check(zip_ != nullptr);
        zip_source_keep(image_.get());  // the archive has taken one reference
    }

    /// `text` must live until write_to().
    void add(const std::string& name, std::string_view text) {
        add(name, zip_source_buffer(zip_.get(), text.data(), text.size(), 0));
    }

    /// Takes over an open file, and packs all of it.
    void add(const std::string& name, std::FILE* file) { add(name, zip_source_filep(zip_.get(), file, 0, -1)); }

    void write_to(OutputFile& output) && {
        check(zip_close(zip_.get()) == 0);
        std::ignore = zip_.release();  // closing has freed it
        check(zip_source_open(image_.get()) == 0);
        std::vector<char> block(std::size_t{1} << 16U);
        while (const zip_int64_t count = zip_source_read(image_.get(), block.data(), block.size())) {
            check(count > 0);
            output.write(std::string_view(block.data(), static_cast<std::size_t>(count)));
        }
    }

private:
    static constexpr zip_uint32_t level = 3;  // libzip's own, 9, takes several times as long

    void add(const std::string& name, zip_source_t* source) {
        check(source != nullptr);
        const zip_int64_t index = zip_file_add(zip_.get(), name.c_str(), source, 0);
        if (index < 0) zip_source_free(source);
        check(index >= 0);
        check(zip_set_file_compression(zip_.get(), static_cast<zip_uint64_t>(index), ZIP_CM_DEFLATE, level) == 0);
    }

    void check(bool succeeded) const {
        if (!succeeded) throw Error("cannot make a zip archive: {}", zip_ ? zip_strerror(zip_.get()) : "out of memory");
    }

    std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> image_{zip_source_buffer_create(nullptr, 0, 0, nullptr),
                                                                  zip_source_free};
    std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
};

}  // namespace dnavit
