#pragma once

// Decides how a kernel's reads of its own scatter arrays get their values, and which stores are updates.
//
//   total[instance().x] += a;          no other element writes there: plain loads and stores
//   grid[cell] += mass;                others may: one atomic update
//   grid[cell] = 1; r = grid[other];   the value from before the launch, or 1 if the two places are one
//
// Anything that none of these can do is an objection.

#include <bitset>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Those along which a launch has more than one element.
using AxisSet = std::bitset<kMaxRank>;

struct ScatterObjection {
  Value at = kNone;
  std::string message;
  std::string help;
};

/// Instructions are named by their index. A kScatterRead that it does not name sees the data from before the
/// launch.
struct ScatterPlan {
  /// Reads of places that only this element writes.
  std::set<Value> live_reads;
  /// For a read, the stores whose values it may have to take, in order.
  std::map<Value, std::vector<Value>> forwarded;
  /// For a store that must be atomic: the reads of its place and all that is computed from them, in order.
  std::map<Value, std::vector<Value>> updates;
  /// Those that put back what was just read.
  std::set<Value> idle_stores;
  /// The first one. With Checks::kWaived there is none, and with kAdvisory its array's reads see old data.
  std::optional<ScatterObjection> objection;
};

/// `kernel` has been simplified.
[[nodiscard]] ScatterPlan plan_scatters(const Kernel& kernel, AxisSet axes);

/// The axes of any launch that the kernel can be meant for.
[[nodiscard]] AxisSet evident_axes(const Kernel& kernel);

/// The operands of a kScatterRead, kScatter or kScatterAtomic that are its position.
[[nodiscard]] std::span<const Value> position_of(const Kernel& kernel, const Instruction& access);

}  // namespace runnel::ir
