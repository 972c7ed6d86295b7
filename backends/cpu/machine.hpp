#pragma once

#include <cstdint>
#include <string>

namespace runnel::cpu {

/// What code is generated for.
struct Machine {
  int lanes = 4;  ///< The floats in a vector.
  bool has_fma = false;
  int permuted_lanes = 0;        ///< Of the vectors that one instruction rearranges as a run-time index says.
  std::string model{};           ///< In LLVM's words. If empty, the host with all its features.
  std::int64_t cache_bytes = 0;  ///< Of the last level.
  /// AVX-512 keeps a bool in one bit a lane, and any store can take such a mask.
  bool has_mask_registers = false;
};

[[nodiscard]] Machine host_machine();
/// As people know it.
[[nodiscard]] std::string processor_name();

}  // namespace runnel::cpu
