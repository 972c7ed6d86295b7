#pragma once

#include <functional>
#include <runnel/ranks.hpp>

namespace runnel::test {

/// Runs `work` on as many threads as there are ranks, each with its handle of one device over all of them.
/// Returns the message of what each threw, or "".
[[nodiscard]] std::vector<std::string> run_on_ranks(int count, const DeviceOptions& options,
                                                    const std::function<void(const Device&)>& work);

}  // namespace runnel::test
