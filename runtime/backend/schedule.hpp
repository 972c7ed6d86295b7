#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <runnel/options.hpp>

namespace runnel {

namespace ir {
struct Kernel;
}  // namespace ir

struct Tunable;

/// The named constants that specialise a pass without changing its result.
/// Zero or kAuto leaves a choice to the backend's defaults for its kind of device.
struct Schedule {
  Backend backend = Backend::kAuto;  ///< Counts only where neither the call nor the device names one.
  Storage storage = Storage::kAuto;  ///< Of the outputs. Counts only where the device names none.
  std::int32_t lanes = 0;            ///< The most elements per texel, and so per invocation.
  std::int32_t group_size = 0;       ///< Invocations per compute group.
  std::int32_t walk = 0;             ///< The most texels that one compute invocation goes through.
  std::int32_t unroll = 0;           ///< Runs of a loop's body per exit test, where elements differ.
  std::int32_t fan_in = 0;           ///< Values combined per element in a pass of a reduction.
  std::optional<int> value{};        ///< The answer to a query about a Tunable.

  friend bool operator==(const Schedule&, const Schedule&) = default;
};

/// For stages of a reduction in which each element goes through a run in a loop.
struct ReductionWalks {
  std::int32_t longest = 0;  ///< A power of two, or 0 for no such stages.
  std::int32_t enough = 1;   ///< So many keep the device busy.
};

/// What a choice of schedule may depend on.
struct ScheduleQuery {
  const ir::Kernel* code = nullptr;
  std::uint64_t fingerprint = 0;     ///< Of the kernel's IR; the same in every process.
  std::int64_t elements = 0;         ///< Of the outputs, or of a reduction's input.
  const Tunable* tunable = nullptr;  ///< Set instead of `code`; the fingerprint is then of its name.
};

/// Asked once per kernel call and use of a Tunable. A fused pass takes the schedule of its last call.
using ScheduleChooser = std::function<Schedule(const ScheduleQuery&)>;

}  // namespace runnel
