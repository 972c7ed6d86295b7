#pragma once

// How a program tells `runnel bench` what it did.
#include <cstdint>
#include <nlohmann/json.hpp>
#include <runnel/device.hpp>
#include <string>
#include <vector>

#include "runtime/measure/profile.hpp"

namespace runnel {

/// Names the folder. Each process takes the first free number N, and writes N.json when it exits.
inline constexpr const char* kWatchFolderVariable = "RUNNEL_WATCH";
/// "readbacks" or "calls" has it write those values to N.values too: for each a line with a WatchedValue, and
/// then its bytes.
inline constexpr const char* kWatchValuesVariable = "RUNNEL_WATCH_VALUES";
inline constexpr int kWatchVersion = 1;
/// It leaves out all values after the one that passes this.
inline constexpr std::int64_t kMostWatchedBytes = std::int64_t{1} << 31;

/// A kernel at one size, as a tuning file knows it.
struct WatchedKernel {
  std::uint64_t fingerprint = 0;
  std::uint64_t elements_up_to = 0;
  std::string name;
  std::string call;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WatchedKernel, fingerprint, elements_up_to, name, call)

struct WatchRecord {
  int version = kWatchVersion;
  double opening = 0;  ///< These two are the ProcessTimes.
  double translating = 0;
  std::vector<ProfileRow> rows{};
  std::vector<WatchedKernel> kernels{};
  bool has_all_values = true;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WatchRecord, version, opening, translating, rows, kernels, has_all_values)

/// See Witness::Sight.
struct WatchedValue {
  std::string call;
  std::int64_t number = 0;
  std::vector<std::int64_t> shape{};
  std::uint32_t element_bytes = 0;
  std::vector<std::pair<Scalar, std::uint32_t>> components{};  ///< Each with its offset.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WatchedValue, call, number, shape, element_bytes, components)

/// Throws ArgumentError if the folder cannot be written.
void watch(const Device& device, const std::string& folder);

}  // namespace runnel
