#include "tools/runnel/selftest/checks.hpp"

#include <exception>

namespace runnel::tool {
namespace {

/// Empty if the device has it.
std::string lack_of(Check::Needs needs, const Device& device) {
  const bool is_fragment = device.backend() == Backend::kFragment;
  switch (needs) {
    case Check::Needs::kScatter:
      return is_fragment && !device.info().limit("fragment storage blocks")
                 ? "its fragment shaders cannot scatter"
                 : "";
    case Check::Needs::kGroups:
      return is_fragment ? "fragment shaders have no work groups" : "";
    case Check::Needs::kDouble:
      return device.info().has("double") ? "" : "the driver has no doubles";
    case Check::Needs::kNothing:
      break;
  }
  return "";
}

}  // namespace

Outcome outcome_of(const Check& check, const Device& device) {
  if (std::string lack = lack_of(check.needs, device); !lack.empty()) {
    return {Outcome::Status::kSkipped, std::move(lack)};
  }
  try {
    check.run(device);
    return {};
  } catch (const std::exception& error) {
    return {Outcome::Status::kFailed, error.what()};
  }
}

}  // namespace runnel::tool
