#pragma once

#include <optional>

#include "backends/cpu/codegen/function.hpp"

namespace runnel::cpu {

/// Stores or updates at scattered places, which go one lane after another.
struct LaneStores {
  Term base;
  Term offsets;  ///< In bytes.
  Term mask;
  Term values;  ///< A scalar if all lanes have the same.
  int stored_bits = 32;

  // For an update.
  std::optional<ir::Atomic> atomic{};
  ir::Type type = ir::Type::kVoid;
  Term expected{};
  bool is_shared_by_threads = false;
  bool gives_old_values = false;
};

/// The old values, if they are asked for, are 0 in the lanes that did nothing.
Term write_lanes(Function& f, const LaneStores& stores);

}  // namespace runnel::cpu
