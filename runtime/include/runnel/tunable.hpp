#pragma once

#include <cstdint>
#include <runnel/export.hpp>
#include <string>
#include <vector>

namespace runnel {

class Device;

/// A number that an algorithm leaves to the schedule, such as a tile size. Any default and any of
/// the trials must give a right result on every device.
struct Tunable {
  std::string name;  ///< Its key in tuning files, such as "sort.digit_bits".
  int hardware = 0;  ///< The default on a GPU.
  int software = 0;  ///< The default on a GL driver that runs on the processor.
  int cpu = 0;       ///< The default on the CPU backend.
  std::vector<int> trials{};
};

/// The trial that `tune` chose for about this many elements, or else the device's default.
/// `tune` searches the tunables that its work asks for, so ask on each use.
[[nodiscard]] RUNNEL_EXPORT int scheduled(const Device& device, const Tunable& tunable,
                                          std::int64_t elements);

}  // namespace runnel
