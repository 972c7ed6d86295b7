// The command line of the programs that time algorithms.

#include <fmt/format.h>

#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "bench/support/table.hpp"

namespace runnel::bench {
namespace {

constexpr const char* kUsage =
    R"( [FILTER] [--only=COLUMNS] [--rounds=N] [--small]
  FILTER    only the rows whose name contains this
  --only    only these columns, such as Compute,CPU,std::sort
  --rounds  the best of so many is shown (5)
  --small   tiny sizes, to check that everything works)";

Bench parse(const std::string& program, std::span<char*> arguments) {
  Bench bench;
  for (const std::string_view argument : arguments) {
    const std::string value(argument.substr(argument.find('=') + 1));
    if (argument == "--small") {
      bench.small = true;
    } else if (argument.starts_with("--only=")) {
      bench.only = value;
    } else if (argument.starts_with("--rounds=") && std::atoi(value.c_str()) > 0) {
      bench.rounds = std::atoi(value.c_str());
    } else if (!argument.starts_with("-") && bench.filter.empty()) {
      bench.filter = argument;
    } else {
      throw std::invalid_argument("usage: " + program + kUsage);
    }
  }
  return bench;
}

void open_devices(Bench& bench) {
  for (const Backend backend : {Backend::kFragment, Backend::kCompute, Backend::kCpu}) {
    try {
      const Device& device = bench.devices.emplace_back(Device::open({.backend = backend}));
      fmt::print("{}: {}{}\n", column_of(device), device.name(),
                 device.info().software ? ", a software driver" : "");
    } catch (const DeviceError& error) {
      fmt::print(stderr, "not timing {}: {}\n", to_string(backend), error.what());
    }
  }
  fmt::print("\n");
  std::erase_if(bench.devices, [&](const Device& device) { return !bench.wants_column(column_of(device)); });
}

}  // namespace

Bench start(const std::string& program, std::span<char*> arguments) {
  Bench bench = parse(program, arguments);
  open_devices(bench);
  return bench;
}

}  // namespace runnel::bench
