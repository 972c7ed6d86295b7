#pragma once

#include <memory>

#include "runtime/backend/observer.hpp"

namespace runnel {

/// With RUNNEL_PLAN=1, an observer that lists each pass on standard error, and why it was not fused
/// with the next. Null for 0 or nothing; throws ArgumentError for any other value.
[[nodiscard]] std::shared_ptr<Observer> plan_dump_from_environment();

}  // namespace runnel
