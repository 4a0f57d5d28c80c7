// The lines of a text file, in bounded memory however long they are.
#pragma once

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <dnavit/core/error.hpp>
#include <dnavit/core/scalar.hpp>
#include <dnavit/io/input_file.hpp>

namespace dnavit {
namespace detail {

/// Spreadsheets and web pages put these where a space would be.
inline constexpr std::string_view no_break_space = "\xc2\xa0";

/// Without the white space at either end.
constexpr std::string_view trim(std::string_view text) {
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
        while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
        if (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
        if (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
    }
    return text;
}

}  // namespace detail

/// Lines end with LF, CRLF or CR, and a UTF-8 byte order mark is skipped. Damaged gzip throws a ReadError.
class LineReader {
public:
    static constexpr int end_of_file = -1;
    static constexpr std::size_t buffer_size = std::size_t{1} << 16U;

    explicit LineReader(const std::filesystem::path& path) : LineReader(Input{path}) {}

    explicit LineReader(const Input& input) : file_(input) {
        refill();
        if (unread_.starts_with("\xef\xbb\xbf")) unread_.remove_prefix(3);
        if (unread_.starts_with("\xff\xfe") || unread_.starts_with("\xfe\xff")) {
            throw InputError(name(), "line 1", "this is UTF-16, not UTF-8 text: save it as UTF-8");
        }
        if (unread_.substr(0, 16).find('\0') != std::string_view::npos) {
            throw InputError(name(), "line 1", "this is binary data, not UTF-8 text");
        }
    }

    const std::string& name() const { return file_.name(); }

    /// The line that the next character is on, from 1.
    Index line() const { return line_; }

    /// Skips white space, blank lines included, and returns the next character without taking it, or `end_of_file`.
    int peek_past_blanks() {
        for (; has_more(); unread_.remove_prefix(1)) {
            const char next = unread_.front();
            if (next != ' ' && next != '\t' && next != '\n') return static_cast<unsigned char>(next);
            line_ += next == '\n' ? 1 : 0;
        }
        return end_of_file;
    }

    /// Takes the rest of the line, and hands it to `consume` as std::string_views of at most `buffer_size` bytes.
    void stream_line(auto consume) {
        while (has_more()) {
            const std::size_t end = unread_.find('\n');
            consume(unread_.substr(0, end));
            if (end != std::string_view::npos) {
                unread_.remove_prefix(end + 1);
                ++line_;
                return;
            }
            unread_ = {};
        }
    }

    /// Puts the rest of the line in `text`, or returns false at the end of the file. Refuses more than `limit` bytes.
    bool read_line(std::string& text, std::size_t limit) {
        text.clear();
        if (!has_more()) return false;
        stream_line([&](std::string_view piece) {
            if (text.size() + piece.size() > limit) {
                throw ReadError(name(), fmt::format("the line is longer than the limit of {} bytes", limit));
            }
            text += piece;
        });
        return true;
    }

private:
    bool has_more() { return !unread_.empty() || refill(); }

    bool refill() {
        while (const std::size_t count = file_.read(buffer_)) {
            unread_ = {buffer_.data(), unify_line_ends({buffer_.data(), count})};
            if (!unread_.empty()) return true;
        }
        return false;
    }

    /// Turns each CRLF and CR of the buffer into LF, in place, and returns the new size.
    std::size_t unify_line_ends(std::string_view text) {
        std::size_t size = 0;
        while (!text.empty()) {
            if (after_return_ && text.front() == '\n') text.remove_prefix(1);
            const std::string_view part = text.substr(0, text.find('\r'));
            if (part.data() != buffer_.data() + size) std::memmove(buffer_.data() + size, part.data(), part.size());
            size += part.size();
            after_return_ = part.size() < text.size();
            if (!after_return_) break;
            buffer_[size++] = '\n';
            text.remove_prefix(part.size() + 1);
        }
        return size;
    }

    InputFile file_;
    std::vector<char> buffer_ = std::vector<char>(buffer_size);
    std::string_view unread_;  // within buffer_
    Index line_ = 1;
    bool after_return_ = false;
};

}  // namespace dnavit
