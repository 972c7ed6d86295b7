// A backend is one folder and one line here.

#include "runtime/launch/driver.hpp"

namespace runnel {

Candidates find_candidates([[maybe_unused]] const Settings& settings) {
  Candidates candidates;
  return candidates;
}

}  // namespace runnel
