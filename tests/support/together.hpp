// One call from several threads at once.
#pragma once

#include <array>
#include <future>
#include <latch>

#include "support/catch.hpp"

namespace dnavit::test {

/// Calls `call()` from four threads that start together, and then alone. All must get the same result.
void check_callable_together(const auto& call) {
    std::array<std::future<decltype(call())>, 4> results;
    std::latch ready(results.size());
    for (auto& result : results) {
        result = std::async(std::launch::async, [&] {
            ready.arrive_and_wait();
            return call();
        });
    }
    for (const auto& result : results) result.wait();
    const auto alone = call();
    for (auto& result : results) CHECK(bool(result.get() == alone));
}

}  // namespace dnavit::test
