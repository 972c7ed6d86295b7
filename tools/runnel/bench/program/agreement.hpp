#pragma once

#include <cstdint>
#include <string>

#include "tools/runnel/bench/program/runs.hpp"

namespace runnel::tool {

struct Agreement {
  std::int64_t compared = 0;
  std::string parting{};  ///< Where and how two runs first differ by more than rounding, or "".
};

// `share` of the numbers of each value may differ.

/// For runs with Watching::kReadbacks.
[[nodiscard]] Agreement compare_readbacks(const ProgramRun& a, const ProgramRun& b, double share);
/// For runs with Watching::kCalls. Of what a call wrote, it compares the streams that both runs have.
[[nodiscard]] Agreement compare_calls(const ProgramRun& a, const ProgramRun& b, double share);

}  // namespace runnel::tool
