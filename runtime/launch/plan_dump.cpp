#include "runtime/launch/plan_dump.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <runnel/error.hpp>

namespace runnel {
namespace {

class PlanDump : public Observer {
 public:
  void observe(const Activity& activity) override {
    if (activity.kind == Activity::Kind::kPass) {
      fmt::print(stderr, "pass {}: {} ({}, {} elements)\n  ends here: {}\n", ++passes_, activity.name,
                 to_string(activity.backend), activity.elements, activity.note);
    }
  }

 private:
  std::int64_t passes_ = 0;
};

}  // namespace

std::shared_ptr<Observer> plan_dump_from_environment() {
  const char* variable = std::getenv("RUNNEL_PLAN");
  const std::string_view value = variable == nullptr ? "" : variable;
  if (value.empty() || value == "0") {
    return nullptr;
  }
  if (value != "1") {
    throw ArgumentError(fmt::format("RUNNEL_PLAN: unknown value '{}'; the known ones are 0, 1", value));
  }
  return std::make_shared<PlanDump>();
}

}  // namespace runnel
