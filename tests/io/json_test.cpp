// The checks on JSON from a file.
#include <dnavit/io/json.hpp>

#include "support/catch.hpp"

namespace dnavit::test {
namespace {

TEST_CASE("json: nesting has a limit, towards which brackets in strings do not count") {
    const auto nested = [](Index depth, const std::string& core) {
        return std::string(depth, '[') + core + std::string(depth, ']');
    };
    CHECK(json_text(parse_json(nested(json_depth_limit, R"("[\"[{")"))) == nested(json_depth_limit, R"("[\"[{")"));
    CHECK_THROWS_WITH(parse_json(nested(json_depth_limit, R"("]\\",{})")), ContainsSubstring("limit of 100"));
    CHECK_THROWS_AS(parse_json("[1,"), Json::parse_error);
}

TEST_CASE("json: a whole number is neither rounded nor wrapped") {
    using Rows = std::vector<std::vector<std::int32_t>>;
    CHECK(whole<Rows>(parse_json("[[-2147483648], [], [0, 2147483647]]"), "rows") ==
          Rows{{INT32_MIN}, {}, {0, INT32_MAX}});
    const std::string text = GENERATE("1.5", "1e+300", "2147483648", "-2147483649", "18446744073709551615", "true");
    CHECK_THROWS_WITH(whole_at<Rows>(parse_json(R"({"rows": [[)" + text + "]]}"), "rows"),
                      StartsWith("'rows' holds " + text + ", which is not a whole number"));
}

}  // namespace
}  // namespace dnavit::test
