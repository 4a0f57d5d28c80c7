// A result as plain text, or as a QIIME 2 artifact (.qza).
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_set>

#include <dnavit/io/output_file.hpp>

#ifdef DNAVIT_ZIP
#include <dnavit/io/zip_writer.hpp>
#endif

namespace dnavit {

struct ArtifactType {
    std::string_view type;
    std::string_view format;
    std::string_view file;
    bool has_distinct_rows = false;  ///< no two lines may have the same first cell
};

inline constexpr ArtifactType taxonomy_artifact{"FeatureData[Taxonomy]", "TSVTaxonomyDirectoryFormat", "taxonomy.tsv",
                                                true};
inline constexpr ArtifactType distances_artifact{"DistanceMatrix", "DistanceMatrixDirectoryFormat",
                                                 "distance-matrix.tsv"};
inline constexpr ArtifactType ordination_artifact{"PCoAResults", "OrdinationDirectoryFormat", "ordination.txt"};

inline bool names_artifact(const std::filesystem::path& path) { return path.extension() == ".qza"; }

/// An OutputFile whose text is wrapped as an artifact if its name ends in ".qza". The artifact has archive version 0,
/// which every QIIME 2 release reads and which claims no provenance. Until commit(), its text is in a temporary file.
class ResultFile {
public:
    ResultFile(const std::filesystem::path& path, ArtifactType type) : file_(path), type_(type) {
        if (!names_artifact(path)) return;
#ifndef DNAVIT_ZIP
        throw Error("{}: this build cannot write .qza, since it was made without libzip (DNAVIT_ZIP)", file_.name());
#endif
        text_.reset(std::tmpfile());
        check(text_ != nullptr);
    }

    [[nodiscard]] bool is_artifact() const { return text_ != nullptr; }

    /// For a type with distinct rows, `text` is one line.
    void write(std::string_view text) {
        if (!is_artifact()) {
            file_.write(text);
            return;
        }
        const std::string_view id = text.substr(0, text.find('\t'));
        if (type_.has_distinct_rows && !ids_.emplace(id).second) {
            throw Error("{}: QIIME 2 needs distinct ids, but '{}' repeats: write a .tsv instead", file_.name(), id);
        }
        check(std::fwrite(text.data(), 1, text.size(), text_.get()) == text.size());
    }

    /// As for an OutputFile, but nothing can be written afterwards.
    void settle() {
#ifdef DNAVIT_ZIP
        if (is_artifact()) {
            check(std::fflush(text_.get()) == 0 && std::fseek(text_.get(), 0, SEEK_SET) == 0);
            const std::string uuid = random_uuid();
            const std::string metadata =
                fmt::format("uuid: {}\ntype: {}\nformat: {}\n", uuid, type_.type, type_.format);
            ZipWriter zip;
            zip.add(uuid + "/VERSION", "QIIME 2\narchive: 0\nframework: 2.0.5\n");
            zip.add(uuid + "/metadata.yaml", metadata);
            zip.add(fmt::format("{}/data/{}", uuid, type_.file), text_.release());
            std::move(zip).write_to(file_);
        }
#endif
        file_.settle();
    }

    void commit() {
        settle();
        file_.commit();
    }

private:
    struct Close {
        void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
    };

    /// Version 4, the only one that QIIME 2 takes.
    static std::string random_uuid() {
        std::random_device source;
        const auto bits = [&source](unsigned count) { return source() >> (32 - count); };
        return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", bits(32), bits(16), bits(12),
                           0x8000U | bits(14), bits(16), bits(32));
    }

    void check(bool succeeded) const {
        if (succeeded) return;
        throw Error("{}: cannot write its temporary file: {}", file_.name(), std::generic_category().message(errno));
    }

    OutputFile file_;
    ArtifactType type_;
    std::unique_ptr<std::FILE, Close> text_;
    std::unordered_set<std::string> ids_;
};

}  // namespace dnavit
