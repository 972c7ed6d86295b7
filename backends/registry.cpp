// A backend is one folder and one line here.

#include "backends/compute/compute_runner.hpp"
#include "backends/cpu/driver.hpp"
#include "backends/fragment/fragment_runner.hpp"
#include "backends/gl/candidates.hpp"
#include "runtime/launch/driver.hpp"

namespace runnel {

Candidates find_candidates([[maybe_unused]] const Settings& settings) {
  Candidates candidates;
  gl::add_candidates(candidates);
  cpu::add_candidates(candidates);
  return candidates;
}

const gl::StageRunner& gl::runner_of(Backend backend) {
  return backend == Backend::kFragment ? fragment_runner() : compute_runner();
}

}  // namespace runnel
