// QIIME 2 artifacts (.qza), wherever a file of their content is read.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <dnavit/core/error.hpp>
#include <dnavit/io/archive.hpp>
#include <dnavit/io/line_reader.hpp>

#ifdef DNAVIT_ZIP
#include <dnavit/io/zip_archive.hpp>
#endif

namespace dnavit {
namespace detail {

inline bool file_starts_with(const std::filesystem::path& path, std::string_view signature) {
    std::string start(signature.size(), '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    return start == signature;
}

}  // namespace detail

/// Null unless `path` is a regular file that starts as a zip archive does. Nothing is taken from a pipe.
inline std::shared_ptr<const Archive> open_archive(const std::filesystem::path& path) {
    std::error_code error;
    if (path == "-" || !std::filesystem::is_regular_file(path, error)) return nullptr;
    if (!detail::file_starts_with(path, "PK\3\4")) return nullptr;
#ifdef DNAVIT_ZIP
    return std::make_shared<ZipArchive>(path);
#else
    throw InputError(path.string(),
                     "this build cannot read .qza or other zip files, since it was made without libzip (DNAVIT_ZIP): "
                     "unpack the file, as with 'qiime tools export'");
#endif
}

/// What a reader wants of an artifact.
enum class Content : std::uint8_t { sequences, reads, lineages, counts, metadata };

/// Every archive version is read alike: the type is in the top metadata.yaml, and the content in data/.
class Artifact {
public:
    /// Nothing unless the file is a zip archive, whatever its name. Throws if it is one but no artifact.
    static std::optional<Artifact> open(const std::filesystem::path& path) {
        std::shared_ptr<const Archive> archive = open_archive(path);
        return archive ? std::optional(Artifact(std::move(archive))) : std::nullopt;
    }

    /// The semantic type, such as "FeatureData[Sequence]".
    [[nodiscard]] const std::string& type() const { return type_; }

    [[nodiscard]] bool holds(Content content) const { return find_kind(content) != nullptr; }

    /// The files with this content, of which there is at least one; for `reads`, the manifest. Throws at another type.
    [[nodiscard]] std::vector<Input> files(Content content) const {
        const Kind* kind = find_kind(content);
        if (kind == nullptr) {
            throw InputError(archive_->name(),
                             fmt::format("this artifact has the type {}, but {} is needed here", type_,
                                         std::ranges::find(kinds, content, &Kind::content)->type));
        }
        std::vector<Input> found;
        for (const std::string& member : archive_->members()) {
            if (!member.starts_with(data_) || member[data_.size()] == '.') continue;
            if (member.ends_with(kind->file_ending)) found.push_back({member, archive_});
        }
        if (found.empty()) {
            throw InputError(archive_->name(), fmt::format("the artifact has no data/*{}", kind->file_ending));
        }
        return found;
    }

private:
    struct Kind {
        Content content;
        std::string_view type;
        std::string_view file_ending;
    };

    /// The usual type of each content comes first.
    static constexpr auto kinds = std::to_array<Kind>({
        {Content::sequences, "FeatureData[Sequence]", ".fasta"},
        {Content::sequences, "FeatureData[RNASequence]", ".fasta"},
        {Content::sequences, "FeatureData[AlignedSequence]", ".fasta"},
        {Content::sequences, "SampleData[SequencesWithQuality]", ".fastq.gz"},
        {Content::sequences, "SampleData[PairedEndSequencesWithQuality]", ".fastq.gz"},
        {Content::sequences, "SampleData[JoinedSequencesWithQuality]", ".fastq.gz"},
        {Content::reads, "SampleData[SequencesWithQuality]", "MANIFEST"},
        {Content::reads, "SampleData[PairedEndSequencesWithQuality]", "MANIFEST"},
        {Content::reads, "SampleData[JoinedSequencesWithQuality]", "MANIFEST"},
        {Content::lineages, "FeatureData[Taxonomy]", ".tsv"},
        {Content::counts, "FeatureTable[Frequency]", ".biom"},
        {Content::metadata, "ImmutableMetadata", ".tsv"},
    });

    explicit Artifact(std::shared_ptr<const Archive> archive) : archive_(std::move(archive)) {
        const std::string root = find_root();
        data_ = root + "data/";
        LineReader lines(Input{root + "metadata.yaml", archive_});
        for (std::string line; type_.empty() && lines.read_line(line, LineReader::buffer_size);) {
            if (line.starts_with("type:")) type_ = without_properties(std::string_view(line).substr(5));
        }
        if (type_.empty()) throw InputError(lines.name(), "it names no type");
    }

    /// The top folder, with its slash.
    [[nodiscard]] std::string find_root() const {
        std::vector<std::string> roots;
        for (const std::string& member : archive_->members()) {
            const std::string root = member.substr(0, member.find('/') + 1);
            if (member == root + "metadata.yaml" && archive_->contains(root + "VERSION")) roots.push_back(root);
        }
        if (roots.size() == 1) return roots.front();
        throw InputError(archive_->name(),
                         archive_->contains("xl/workbook.xml")
                             ? "this is an Excel workbook: save the sheet as tab-separated text or CSV, in UTF-8"
                             : "only plain text, gzip and QIIME 2 artifacts are read, not other zip files: unpack it");
    }

    /// "FeatureTable[Frequency % Properties('x')]" gives "FeatureTable[Frequency]".
    static std::string without_properties(std::string_view text) {
        text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t'\"")));
        const std::string type(text.substr(0, text.find_first_of(" \t'\"%]")));
        return type.find('[') == std::string::npos ? type : type + ']';
    }

    [[nodiscard]] const Kind* find_kind(Content content) const {
        for (const Kind& kind : kinds) {
            if (kind.content == content && kind.type == type_) return &kind;
        }
        return nullptr;
    }

    std::shared_ptr<const Archive> archive_;
    std::string data_;
    std::string type_;
};

/// The file itself, or the files with this content if it is an artifact.
inline std::vector<Input> find_inputs(const std::filesystem::path& path, Content content) {
    const std::optional<Artifact> artifact = Artifact::open(path);
    return artifact ? artifact->files(content) : std::vector<Input>{{path, nullptr}};
}

/// For content that is one file.
inline Input find_input(const std::filesystem::path& path, Content content) {
    const std::vector<Input> inputs = find_inputs(path, content);
    if (inputs.size() > 1)
        throw InputError(path.string(), "the artifact holds several samples, but one file is needed here");
    return inputs.front();
}

}  // namespace dnavit
