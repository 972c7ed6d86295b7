#pragma once

#include <runnel/device.hpp>
#include <string>
#include <vector>

#include "tools/runnel/bench/report.hpp"
#include "tools/runnel/commands.hpp"

namespace runnel::tool {

/// How to open a device that is held to one backend and one kind of storage.
struct Setup {
  DeviceOptions options;
  Entry blank;
  DeviceInfo info;
};

/// Those that the request asks for and that open. Notes their devices in the report, and why others do not
/// open.
[[nodiscard]] std::vector<Setup> open_setups(const BenchRequest& request, Report& report);
void measure_copy_bandwidth(const std::vector<Setup>& setups, Report& report);
void note_unsupported(Report& report, const std::string& what, const std::string& reason);

}  // namespace runnel::tool
