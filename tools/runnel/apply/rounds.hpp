#pragma once

// --steps, --feed and --every.

#include <cstdint>
#include <string>

#include "tools/runnel/apply/chain.hpp"

namespace runnel::tool {

/// Joins and checks the feeds, finds the frames, and decides in which rounds each step runs. The steps have
/// their shapes. Throws ArgumentError.
void plan_rounds(Chain& chain, const ApplyRequest& request);

/// The file that a result goes to when `done` rounds are: "f###.png" gives "f007.png".
[[nodiscard]] std::string file_after(const Chain& chain, Port result, std::int64_t done);

}  // namespace runnel::tool
