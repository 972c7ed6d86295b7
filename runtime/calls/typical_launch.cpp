#include "runtime/calls/typical_launch.hpp"

#include "runtime/calls/adapt.hpp"
#include "runtime/ir/analysis/scatter_plan.hpp"

namespace runnel {
namespace {

constexpr std::int32_t kSide = 1024;

}  // namespace

Launch typical_launch(const ir::Kernel& source) {
  const ir::Kernel kernel = source.signature.reduction ? typical_reduction_stage(source) : source;
  const Coordinates group = kernel.group_extents();
  Coordinates domain{kSide / group[0] * group[0], kSide / group[1] * group[1], group[2], 1};
  if (kernel.contains(ir::Op::kScatterRead) && !ir::evident_axes(kernel)[1]) {
    domain[1] = group[1];  // Further rows would update the same elements.
  }
  Operands operands{.domain = domain, .region = {.extents = domain}};
  for (const Parameter& parameter : kernel.parameters()) {
    const Coordinates extents = parameter.rank == 1 ? Coordinates{kSide * kSide, 1, 1, 1} : domain;
    operands.views.push_back(parameter.kind == ParameterKind::kConstant ? View{}
                                                                        : new_view(parameter.type, extents));
  }
  PassKernels kernels;
  Launch launch = adapt(kernels, 0, kernel, std::move(operands));
  if (launch.kernel->code.contains(ir::Op::kPush)) {
    const ir::Kernel counter = typical_push_counter(launch.kernel->code);
    std::vector<View> views = launch.views;
    views.resize(counter.parameters().size());
    launch.domain = {static_cast<std::int32_t>(volume(domain)), 1, 1, 1};
    views.back() = new_view(counter.parameters().back().type, launch.domain);
    launch.kernel = std::make_shared<const PassKernel>(counter);
    launch.bind(views);
  }
  return launch;
}

}  // namespace runnel
