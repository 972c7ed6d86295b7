#include "tools/runnel/selftest/checks.hpp"

#include <exception>
#include <runnel/capabilities.hpp>

namespace runnel::tool {
namespace {

/// Empty if the device has it.
std::string lack_of(Check::Needs needs, const Device& device) {
  const Capabilities backend = capabilities(device);
  switch (needs) {
    case Check::Needs::kScatter:
      return backend.scatter ? "" : "its fragment shaders cannot scatter";
    case Check::Needs::kGroups:
      return backend.group_size > 0 ? "" : "fragment shaders have no work groups";
    case Check::Needs::kDouble:
      return backend.doubles ? "" : "the driver has no doubles";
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
