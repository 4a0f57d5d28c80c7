// Reading a zip file with libzip.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <zip.h>

#include <dnavit/core/error.hpp>
#include <dnavit/io/archive.hpp>

namespace dnavit {

/// Must be owned by a std::shared_ptr. Each member's checksum is compared when its end is read.
class ZipArchive final : public Archive, public std::enable_shared_from_this<ZipArchive> {
public:
    /// Refuses an archive whose members together pass its ExpansionLimit, before any is unpacked.
    explicit ZipArchive(const std::filesystem::path& path)
        : name_(path.string()), limit_{std::filesystem::file_size(path)} {
        int code = 0;
        zip_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
        if (!zip_) throw InputError(name_, fmt::format("the zip archive is cut short or damaged ({})", describe(code)));
        std::uint64_t room = limit_.bytes();
        for (zip_int64_t index = 0, count = zip_get_num_entries(zip_.get(), 0); index < count; ++index) {
            zip_stat_t entry{};
            if (zip_stat_index(zip_.get(), static_cast<zip_uint64_t>(index), 0, &entry) != 0) refuse(name_);
            if (entry.size > room) throw InputError(name_, "the archive " + limit_.complaint());
            room -= entry.size;
            members_.emplace_back(entry.name);
        }
        std::ranges::sort(members_);
    }

    [[nodiscard]] const std::string& name() const override { return name_; }
    [[nodiscard]] const std::vector<std::string>& members() const override { return members_; }
    [[nodiscard]] ExpansionLimit limit() const override { return limit_; }

    [[nodiscard]] Stream open(const std::string& member) const override {
        const auto opened = std::make_shared<Member>(shared_from_this(), member);
        return [opened](std::span<char> bytes) { return opened->read(bytes); };
    }

private:
    class Member {
    public:
        Member(std::shared_ptr<const ZipArchive> archive, const std::string& path)
            : archive_(std::move(archive)), name_(archive_->name_of(path)) {
            const std::scoped_lock lock(archive_->mutex_);
            zip_stat_t entry{};
            if (zip_stat(archive_->zip_.get(), path.c_str(), 0, &entry) != 0) archive_->refuse(name_);
            unread_ = entry.size;
            file_ = zip_fopen_index(archive_->zip_.get(), entry.index, 0);
            if (file_ == nullptr) archive_->refuse(name_);
        }
        Member(const Member&) = delete;
        Member& operator=(const Member&) = delete;
        ~Member() {
            const std::scoped_lock lock(archive_->mutex_);
            zip_fclose(file_);
        }

        std::size_t read(std::span<char> bytes) {
            const std::scoped_lock lock(archive_->mutex_);
            std::size_t filled = 0;
            while (filled < bytes.size()) {
                const zip_int64_t count = zip_fread(file_, &bytes[filled], bytes.size() - filled);
                if (count < 0) damaged(zip_file_strerror(file_));
                if (count == 0) break;
                filled += static_cast<std::size_t>(count);
            }
            // The limit was applied to the stated sizes, which libzip compares only at a member's end.
            if (filled > unread_) damaged("it holds more than its stated size");
            unread_ -= filled;
            return filled;
        }

    private:
        [[noreturn]] void damaged(std::string_view how) const {
            throw ReadError(name_, fmt::format("the zip archive is damaged ({})", how));
        }

        std::shared_ptr<const ZipArchive> archive_;
        std::string name_;
        zip_file_t* file_ = nullptr;
        std::uint64_t unread_ = 0;
    };

    static std::string describe(int code) {
        zip_error_t error{};
        zip_error_init_with_code(&error, code);
        std::string text = zip_error_strerror(&error);
        zip_error_fini(&error);
        return text;
    }

    [[noreturn]] void refuse(std::string_view file) const {
        throw InputError(file, fmt::format("cannot read from the zip archive ({})", zip_strerror(zip_.get())));
    }

    std::string name_;
    ExpansionLimit limit_;
    std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
    std::vector<std::string> members_;
    mutable std::mutex mutex_;  // libzip's handles serve one thread at a time
};

}  // namespace dnavit
