#pragma once

// Finds the places of a scatter array to which several elements store different values. The kernel runs with
// each store turned into atomics on a tally, which keeps the least and greatest writer and value of each
// place.

#include <string>
#include <vector>

#include "runtime/calls/call.hpp"

namespace runnel {

struct Collision {
  ir::Site site;
  std::string description;
};

/// The first of each array. Waits for the device, and changes none of the launch's streams.
[[nodiscard]] std::vector<Collision> find_collisions(const Call& call, const Launch& launch);

}  // namespace runnel
