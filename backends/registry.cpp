// A backend is one folder and one line here.

#include "backends/cpu/driver.hpp"
#include "backends/gl/candidates.hpp"
#include "runtime/launch/driver.hpp"

namespace runnel {

Candidates find_candidates([[maybe_unused]] const Settings& settings) {
  Candidates candidates;
  gl::add_candidates(candidates);
  cpu::add_candidates(candidates);
  return candidates;
}

}  // namespace runnel
