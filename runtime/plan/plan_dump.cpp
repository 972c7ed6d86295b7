#include "runtime/plan/plan_dump.hpp"

#include <fmt/format.h>

#include "runtime/backend/settings.hpp"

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
  return switched_on("RUNNEL_PLAN") ? std::make_shared<PlanDump>() : nullptr;
}

}  // namespace runnel
