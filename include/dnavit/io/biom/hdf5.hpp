// BIOM 2: a sparse table in HDF5, read with libhdf5.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <hdf5.h>

#include <dnavit/core/error.hpp>
#include <dnavit/io/archive.hpp>
#include <dnavit/io/biom/matrix.hpp>

namespace dnavit {
namespace detail {

/// Owns an identifier of any kind. A failed call gives a negative one, with which later calls fail too.
class Hdf5Handle {
public:
    explicit Hdf5Handle(hid_t id) : id_(id) {}
    Hdf5Handle(const Hdf5Handle&) = delete;
    Hdf5Handle& operator=(const Hdf5Handle&) = delete;
    ~Hdf5Handle() {
        if (id_ >= 0) H5Idec_ref(id_);
    }

    hid_t operator*() const { return id_; }

private:
    hid_t id_;
};

/// While it lives, libhdf5 does not print its errors.
class Hdf5Silence {
public:
    Hdf5Silence() {
        H5Eget_auto2(H5E_DEFAULT, &printer_, &argument_);
        H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    }
    Hdf5Silence(const Hdf5Silence&) = delete;
    Hdf5Silence& operator=(const Hdf5Silence&) = delete;
    ~Hdf5Silence() { H5Eset_auto2(H5E_DEFAULT, printer_, argument_); }

private:
    H5E_auto2_t printer_ = nullptr;
    void* argument_ = nullptr;
};

/// The lists in an HDF5 file that is in memory. Each is held to the file's ExpansionLimit before it is allocated.
class Hdf5Lists {
public:
    Hdf5Lists(std::string name, std::span<char> image)
        : name_(std::move(name)), limit_{image.size()}, file_(open_image(image)) {
        if (*file_ < 0) throw InputError(name_, "the HDF5 file is cut short or damaged");
    }

    template <class Number>
    std::vector<Number> numbers(const char* path, hid_t type) const {
        const Hdf5Handle list(open_list(path));
        std::vector<Number> values(checked_size(path, *list, sizeof(Number)));
        if (!values.empty()) read(path, *list, type, H5P_DEFAULT, values.data());
        return values;
    }

    /// Python writes strings of variable length, and R of one length. An empty list may have any type.
    std::vector<std::string> strings(const char* path) const {
        const Hdf5Handle list(open_list(path));
        const Hdf5Handle type(H5Dget_type(*list));
        const std::size_t width = H5Tget_size(*type);
        std::vector<std::string> texts(checked_size(path, *list, sizeof(std::string) + width));
        if (texts.empty()) return texts;
        if (H5Tget_class(*type) != H5T_STRING) refuse(path, "does not hold text");
        if (H5Tis_variable_str(*type) > 0) {
            read_variable_strings(path, *list, *type, texts);
            return texts;
        }
        std::string all(texts.size() * width, '\0');
        read(path, *list, *type, H5P_DEFAULT, all.data());
        for (std::size_t i = 0; i < texts.size(); ++i) {
            const std::string_view padded = std::string_view(all).substr(i * width, width);
            texts[i] = padded.substr(0, padded.find('\0'));
        }
        return texts;
    }

    [[noreturn]] void refuse(std::string_view path, std::string_view cause) const {
        throw InputError(name_, fmt::format("the dataset '{}' {}", path, cause));
    }

private:
    /// Many strings can be stored as one, so their total is known only as they are read.
    struct StringPool {
        std::uint64_t room;
        std::deque<std::string> strings{};
        bool is_full = false;

        static void* allocate(std::size_t size, void* self) noexcept {
            auto& pool = *static_cast<StringPool*>(self);
            pool.is_full = size > pool.room;
            if (pool.is_full) return nullptr;
            pool.room -= size;
            try {
                return pool.strings.emplace_back(size, '\0').data();
            } catch (const std::bad_alloc&) {
                return nullptr;
            }
        }
    };

    /// The callbacks lend libhdf5 the image, of which it would otherwise make several copies.
    static hid_t open_image(std::span<char> image) {
        H5FD_file_image_callbacks_t lend{};
        lend.image_malloc = [](std::size_t, H5FD_file_image_op_t, void* bytes) { return bytes; };
        lend.image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t, void*) { return to; };
        lend.image_realloc = [](void*, std::size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; };
        lend.image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; };
        lend.udata_copy = [](void* bytes) { return bytes; };
        lend.udata_free = [](void*) -> herr_t { return 0; };
        lend.udata = image.data();
        const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
        if (H5Pset_fapl_core(*access, image.size(), false) < 0 || H5Pset_file_image_callbacks(*access, &lend) < 0 ||
            H5Pset_file_image(*access, image.data(), image.size()) < 0) {
            return -1;
        }
        // The name must be that of no file, and of no other open image.
        return H5Fopen(fmt::format("/dev/null/{}", fmt::ptr(image.data())).c_str(), H5F_ACC_RDONLY, *access);
    }

    /// Follows no link into another file.
    hid_t open_list(const char* path) const {
        const Hdf5Handle access(H5Pcreate(H5P_DATASET_ACCESS));
        const H5L_elink_traverse_t forbid = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                                               void*) -> herr_t { return -1; };
        H5Pset_elink_cb(*access, forbid, nullptr);
        const hid_t list = H5Dopen2(*file_, path, *access);
        if (list < 0) refuse(path, "is missing or damaged: this is not a BIOM 2 table");
        return list;
    }

    std::size_t checked_size(const char* path, hid_t list, std::size_t element_bytes) const {
        const Hdf5Handle layout(H5Dget_create_plist(list));
        if (H5Pget_layout(*layout) == H5D_VIRTUAL || H5Pget_external_count(*layout) != 0)
            refuse(path, "is stored in another file");
        const Hdf5Handle space(H5Dget_space(list));
        if (H5Sget_simple_extent_ndims(*space) != 1) refuse(path, "is not a list");
        hsize_t size = 0;
        hsize_t chunk = 0;
        H5Sget_simple_extent_dims(*space, &size, nullptr);
        if (H5Pget_layout(*layout) == H5D_CHUNKED) H5Pget_chunk(*layout, 1, &chunk);
        if (std::max(size, chunk) > limit_.bytes() / element_bytes) refuse(path, limit_.complaint());
        return size;
    }

    void read(const char* path, hid_t list, hid_t type, hid_t transfer, void* values) const {
        if (H5Dread(list, type, H5S_ALL, H5S_ALL, transfer, values) < 0) refuse(path, "is damaged");
    }

    void read_variable_strings(const char* path, hid_t list, hid_t type, std::vector<std::string>& texts) const {
        StringPool pool{limit_.bytes()};
        const Hdf5Handle transfer(H5Pcreate(H5P_DATASET_XFER));
        H5Pset_vlen_mem_manager(*transfer, StringPool::allocate, &pool, [](void*, void*) {}, nullptr);
        std::vector<const char*> pointers(texts.size());
        try {
            read(path, list, type, *transfer, static_cast<void*>(pointers.data()));
        } catch (const InputError&) {
            if (pool.is_full) refuse(path, limit_.complaint());
            throw;
        }
        for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = pointers[i] == nullptr ? "" : pointers[i];
    }

    Hdf5Silence silence_;
    std::string name_;
    ExpansionLimit limit_;
    Hdf5Handle file_;
};

}  // namespace detail

/// `image` is the whole file, and `name` the file as messages call it. Unless libhdf5 was built to be thread-safe,
/// only one thread may be in this function at a time.
inline BiomMatrix parse_biom_hdf5(const std::string& name, std::span<char> image) {
    const detail::Hdf5Lists file(name, image);
    BiomMatrix matrix{name, file.strings("observation/ids"), file.strings("sample/ids"), {}};
    const auto starts = file.numbers<std::int64_t>("observation/matrix/indptr", H5T_NATIVE_INT64);
    const auto columns = file.numbers<std::int32_t>("observation/matrix/indices", H5T_NATIVE_INT32);
    const auto values = file.numbers<double>("observation/matrix/data", H5T_NATIVE_DOUBLE);
    if (starts.size() != matrix.rows.size() + 1 || starts.front() != 0 || !std::ranges::is_sorted(starts) ||
        starts.back() != std::ssize(values) || columns.size() != values.size()) {
        file.refuse("observation/matrix/indptr", "does not fit the ids and the counts");
    }
    matrix.entries.reserve(values.size());
    for (std::size_t row = 0; row < matrix.rows.size(); ++row) {
        for (std::int64_t at = starts[row]; at < starts[row + 1]; ++at)
            matrix.add(static_cast<double>(row), columns[at], values[at]);
    }
    return matrix;
}

}  // namespace dnavit
