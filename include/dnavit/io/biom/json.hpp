// BIOM 1.0: a sparse or dense table as JSON.
#pragma once

#include <array>
#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <dnavit/core/error.hpp>
#include <dnavit/io/biom/matrix.hpp>

namespace dnavit {
namespace detail {

/// Takes the events of nlohmann's SAX parser, since a tree of JSON values would need 100 bytes for each count.
class BiomJsonEvents {
public:
    explicit BiomJsonEvents(std::string name) { matrix_.name = std::move(name); }

    bool null() { return other_value(); }
    bool boolean(bool /*value*/) { return other_value(); }
    bool binary(const nlohmann::json::binary_t& /*value*/) { return other_value(); }
    bool number_integer(std::int64_t value) { return number(static_cast<double>(value), std::to_string(value)); }
    bool number_float(double value, const std::string& text) { return number(value, text); }
    bool number_unsigned(std::uint64_t value) { return number(static_cast<double>(value), std::to_string(value)); }

    bool string(const std::string& text) {
        if (depth_ == 1 && section_ == "matrix_type") matrix_type_ = text;
        if (std::vector<std::string>* names = ids(); names != nullptr && depth_ == 3 && field_ == "id") {
            if (names->empty()) refuse("'rows' and 'columns' must be lists of objects");
            names->back() = text;
        }
        return other_value();
    }

    bool key(const std::string& text) {
        if (depth_ == 1) section_ = text;
        if (depth_ == 3) field_ = text;
        return true;
    }

    bool start_object(std::size_t /*size*/) {
        if (std::vector<std::string>* names = ids(); names != nullptr && depth_ == 2) names->emplace_back();
        other_value();
        return descend();
    }

    bool end_object() {
        --depth_;
        field_.clear();
        return true;
    }

    bool start_array(std::size_t /*size*/) {
        if (depth_ > 2) other_value();
        has_data_ = has_data_ || section_ == "data";
        return descend();
    }

    bool end_array() {
        if (--depth_ != 2 || section_ != "data") return true;
        if (++lists_ == 1) width_ = numbers_.size();
        if (numbers_.size() != lists_ * width_) refuse(fmt::format("list {} of 'data' differs in length", lists_));
        return true;
    }

    bool parse_error(std::size_t /*byte*/, const std::string& /*token*/, const std::exception& error) const {
        const std::string_view message = error.what();
        refuse(fmt::format("its JSON is cut short or damaged: {}", message.substr(message.find(' ') + 1, 200)));
    }

    BiomMatrix finish() && {
        if (!has_data_) refuse("it has no 'data'");
        if (shape_ !=
            std::vector{static_cast<double>(matrix_.rows.size()), static_cast<double>(matrix_.columns.size())})
            refuse("its 'shape' is not the number of its 'rows' and 'columns'");
        if (matrix_type_ == "sparse") {
            if (lists_ > 0 && width_ != 3) refuse("each list of sparse 'data' must hold a row, a column and a count");
            for (std::size_t at = 0; at < numbers_.size(); at += 3)
                matrix_.add(numbers_[at], numbers_[at + 1], numbers_[at + 2]);
        } else if (matrix_type_ == "dense") {
            if (lists_ != matrix_.rows.size() || numbers_.size() != lists_ * matrix_.columns.size())
                refuse("its dense 'data' does not have its 'shape'");
            for (std::size_t at = 0; at < numbers_.size(); ++at) {
                const std::size_t row = at / width_;
                matrix_.add(static_cast<double>(row), static_cast<double>(at % width_), numbers_[at]);
            }
        } else {
            refuse("its 'matrix_type' is not 'sparse' or 'dense'");
        }
        return std::move(matrix_);
    }

private:
    std::vector<std::string>* ids() {
        if (section_ == "rows") return &matrix_.rows;
        return section_ == "columns" ? &matrix_.columns : nullptr;
    }

    bool descend() {
        if (++depth_ > 64) refuse("its JSON is nested more than 64 deep");
        return true;
    }

    /// The order of the keys is free, so numbers wait for the ids and the 'matrix_type' that give them meaning.
    bool number(double value, const std::string& text) {
        if (depth_ == 3 && section_ == "data") {
            numbers_.push_back(value);
            return true;
        }
        if (depth_ == 2 && section_ == "shape") shape_.push_back(value);
        return string(text);
    }

    bool other_value() const {
        if (section_ == "data") refuse("'data' must be a list of lists of numbers");
        return true;
    }

    [[noreturn]] void refuse(std::string_view cause) const {
        throw InputError(matrix_.name, "not a BIOM table", cause);
    }

    BiomMatrix matrix_;
    std::size_t depth_ = 0;
    std::string section_;  // the latest key of the top object
    std::string field_;    // the latest key of a row or column
    std::string matrix_type_;
    std::vector<double> shape_;
    std::vector<double> numbers_;  // of 'data', whose `lists_` have `width_` each
    std::size_t lists_ = 0;
    std::size_t width_ = 0;
    bool has_data_ = false;
};

}  // namespace detail

/// `name` is the file as messages call it.
inline BiomMatrix parse_biom_json(const std::string& name, std::string_view text) {
    detail::BiomJsonEvents events(name);
    nlohmann::json::sax_parse(text, &events);
    return std::move(events).finish();
}

}  // namespace dnavit
