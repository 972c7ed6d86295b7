#include "tools/runnel/devices.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <runnel/device.hpp>

#include "tools/runnel/commands.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

void print_row(std::string_view label, std::string_view text) {
  if (!text.empty()) {
    fmt::print("  {:<10} {}\n", label, text);
  }
}

void print_lines(std::string_view label, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    print_row(std::exchange(label, ""), line);
  }
}

void print_device(const DeviceInfo& info) {
  fmt::print("{}: {}\n", info.index, info.name);
  if (!info.unavailable.empty()) {
    fmt::print("  unavailable: {}\n", info.unavailable);
    return;
  }
  std::vector<std::string> present;
  std::vector<std::string> missing;
  for (const Feature& feature : info.features) {
    if (feature.missing.empty()) {
      present.push_back(feature.name);
    } else {
      missing.push_back(feature.name + ": " + feature.missing);
    }
  }
  std::vector<std::string> limits;
  limits.reserve(info.limits.size());
  for (const auto& [name, value] : info.limits) {
    limits.push_back(fmt::format("{}: {}", name, value));
  }
  print_row("api", info.api + (info.software ? " (a software driver: it runs on the processor)" : ""));
  print_row("driver", info.driver);
  print_row("backends", join(names_of(info.backends), ", "));
  print_row("storage", join(names_of(info.storages), ", "));
  print_row("features", join(present, ", "));
  print_lines("missing", missing);
  print_row("formats", join(info.formats, ", "));
  print_lines("limits", limits);
  print_lines("quirks", info.quirks);
}

}  // namespace

nlohmann::ordered_json device_json(const DeviceInfo& info) {
  auto features = nlohmann::ordered_json::object();
  for (const Feature& feature : info.features) {
    features[feature.name] = {{"available", feature.missing.empty()}, {"reason", feature.missing}};
  }
  auto limits = nlohmann::ordered_json::object();
  for (const auto& [name, value] : info.limits) {
    limits[name] = value;
  }
  return {{"index", info.index},
          {"name", info.name},
          {"available", info.unavailable.empty()},
          {"reason", info.unavailable},
          {"api", info.api},
          {"driver", info.driver},
          {"software", info.software},
          {"backends", names_of(info.backends)},
          {"storages", names_of(info.storages)},
          {"features", features},
          {"limits", limits},
          {"formats", info.formats},
          {"quirks", info.quirks}};
}

int devices(bool as_json) {
  const std::vector<DeviceInfo> infos = Device::list();
  if (as_json) {
    nlohmann::ordered_json report = {
        {"format", "runnel-devices"}, {"version", 1}, {"devices", nlohmann::ordered_json::array()}};
    for (const DeviceInfo& info : infos) {
      report["devices"].push_back(device_json(info));
    }
    fmt::print("{}\n", report.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
    return 0;
  }
  for (const DeviceInfo& info : infos) {
    fmt::print("{}", &info == infos.data() ? "" : "\n");
    print_device(info);
  }
  return 0;
}

}  // namespace runnel::tool
