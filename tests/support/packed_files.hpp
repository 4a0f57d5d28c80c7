// BIOM 2 tables and QIIME 2 artifacts, made in memory.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/scratch.hpp"

#ifdef DNAVIT_HDF5
#include <dnavit/io/biom/hdf5.hpp>
#endif
#ifdef DNAVIT_ZIP
#include <dnavit/io/zip_writer.hpp>
#endif

namespace dnavit::test {

#ifdef DNAVIT_HDF5
/// By default f1 has 5 reads in s1, and f2 has 2 in s1 and 7 in s2.
struct Biom2 {
    std::vector<const char*> features{"f1", "f2"};
    std::vector<const char*> samples{"s1", "s2", "blank"};
    std::vector<int> starts{0, 1, 3};
    std::vector<int> columns{0, 0, 1};
    std::vector<double> counts{5, 2, 7};
    hsize_t claimed_counts = 0;  ///< if not 0, the size of the list of counts, of which none is stored

    [[nodiscard]] std::string bytes() const {
        using detail::Hdf5Handle;
        const ScratchFolder folder;
        const auto path = folder.path() / "table";
        {
            const Hdf5Handle file(H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
            const Hdf5Handle links(H5Pcreate(H5P_LINK_CREATE));
            H5Pset_create_intermediate_group(*links, 1);
            const auto add = [&](const char* name, hid_t type, const auto& values, hsize_t claimed = 0) {
                const hsize_t size = claimed > 0 ? claimed : values.size();
                const Hdf5Handle space(H5Screate_simple(1, &size, nullptr));
                const Hdf5Handle list(H5Dcreate2(*file, name, type, *space, *links, H5P_DEFAULT, H5P_DEFAULT));
                if (claimed == 0)
                    H5Dwrite(*list, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<const void*>(values.data()));
            };
            const Hdf5Handle text(H5Tcopy(H5T_C_S1));
            H5Tset_size(*text, H5T_VARIABLE);
            add("observation/ids", *text, features);
            add("sample/ids", *text, samples);
            add("observation/matrix/indptr", H5T_NATIVE_INT, starts);
            add("observation/matrix/indices", H5T_NATIVE_INT, columns);
            add("observation/matrix/data", H5T_NATIVE_DOUBLE, counts, claimed_counts);
        }
        return read_file(path);
    }
};
#endif

#ifdef DNAVIT_ZIP
/// `data` is the name and the bytes of each file of the content.
inline std::string artifact_bytes(const std::string& type, const std::map<std::string, std::string>& data) {
    const std::string metadata = "uuid: u\ntype: " + type + "\nformat: F\n";
    ZipWriter zip;
    zip.add("u/provenance/artifacts/v/metadata.yaml", "type: Ancestor\n");
    zip.add("u/VERSION", "QIIME 2\narchive: 7.0\nframework: 2025.4.0\n");
    zip.add("u/metadata.yaml", metadata);
    for (const auto& [name, bytes] : data) zip.add("u/data/" + name, bytes);
    const ScratchFolder folder;
    OutputFile file(folder.path() / "zip");
    std::move(zip).write_to(file);
    file.commit();
    return read_file(folder.path() / "zip");
}
#endif

}  // namespace dnavit::test
