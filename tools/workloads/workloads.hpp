#pragma once

// The workloads of `runnel bench` and of bench/.

#include <span>
#include <string_view>

#include "tools/workloads/problem.hpp"

namespace runnel::workloads {

struct Workload {
  std::string_view name;
  /// The size at which it is quoted. Any power of two from 8 up works.
  int side;
  Problem (*make)(int side);
  int aspect = 1;  ///< Columns per row: its shape is {side / aspect, side}.
};

/// Those that are kernels, and so have baselines.
[[nodiscard]] std::span<const Workload> kernel_workloads();
[[nodiscard]] std::span<const Workload> transform_workloads();
/// Both kinds.
[[nodiscard]] std::vector<const Workload*> all_workloads();

/// Throws ArgumentError, listing the names.
[[nodiscard]] const Workload& find_workload(std::string_view name);

}  // namespace runnel::workloads
