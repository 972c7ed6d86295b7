// A backend is one folder and one line here.

#include "backends/registry/registry.hpp"

#include "backends/compute/gl_runner.hpp"
#include "backends/fragment/gl_runner.hpp"
#include "backends/gl/interop/borrowed_context.hpp"
#include "backends/gl/run/candidates.hpp"
#ifdef RUNNEL_CPU_BACKEND
#include "backends/cpu/driver.hpp"
#endif

namespace runnel {
namespace {

gl::StageRunners gl_stages() {
  static const gl::StageRunner stages[] = {compute::gl_runner(), fragment::gl_runner()};
  return stages;
}

}  // namespace

std::vector<FindDevices> registered_backends() {
  return {
      [](Candidates& candidates) { gl::add_candidates(candidates, gl_stages()); },
#ifdef RUNNEL_CPU_BACKEND
      cpu::add_candidates,
#endif
  };
}

const shader::StageTraits& stage_traits(Backend backend) {
  return gl_stages()[backend == Backend::kFragment ? 1 : 0].traits;
}

Device gl::borrow_context(const FunctionLoader& loader, const DeviceOptions& options) {
  return open_borrowed(loader, options, gl_stages());
}

}  // namespace runnel
