#pragma once

#include <cstdint>
#include <optional>
#include <runnel/options.hpp>
#include <string>

namespace runnel {

/// Ceilings that make a device mimic a smaller one.
struct MimicLimits {
  std::optional<std::int32_t> texture_side;
  std::optional<std::int64_t> buffer_bytes;
  std::optional<std::int64_t> texture_buffer_texels;
  std::optional<std::int32_t> group_invocations;
  std::optional<std::int32_t> shared_bytes;
  std::optional<std::int64_t> submission_work;  ///< In place of the schedules' own bound.
  std::optional<std::int64_t> split_elements;   ///< The fewest of a stream that ranks share out.
  bool es31_minimum = false;                    ///< Every GLES 3.1 minimum, and no optional extension.
  bool no_subgroups = false;                    ///< Shared memory stands in for the driver's.
  bool hardware_schedules = false;              ///< Lets tests run those on a software driver.
  std::uint32_t quirks = 0;                     ///< Lets tests force quirks on a GL driver, one for each bit.
};

/// DeviceOptions with the environment and the defaults filled in.
struct Settings {
  Backend backend = Backend::kAuto;
  std::string device;
  Api api = Api::kAuto;
  Storage storage = Storage::kAuto;
  Shaders shaders = Shaders::kGlsl;
  bool packing = true;
  bool fusion = true;
  bool check = false;
  MimicLimits limits;
  std::string cache_dir;  ///< Empty if there is no home to put it in.
};

/// Throws ArgumentError, naming the variable, for a value that is not known.
[[nodiscard]] Settings resolve_settings(const DeviceOptions& options);

/// Whether the variable is 1. Throws ArgumentError unless it is that, 0, empty or unset.
[[nodiscard]] bool switched_on(const char* variable);

}  // namespace runnel
