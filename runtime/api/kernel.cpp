#include <runnel/error.hpp>
#include <runnel/kernel.hpp>

#include "runtime/calls/boxes.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/calls/image_call.hpp"
#include "runtime/calls/known_calls.hpp"
#include "runtime/calls/stand_ins.hpp"

namespace runnel {
namespace {

void record_call(Call& call) {
  if (call.kernel.code.signature.reduction) {
    record_reduction(call);
  } else if (call.find(ParameterKind::kReduce) >= 0) {
    record_accumulation(call);
  } else if (call.find(ParameterKind::kVout) >= 0) {
    record_vout(call);
  } else {
    record_map(call);
  }
}

/// The same call, of a kernel that was derived for it, if there is one.
Call with_kernel(Call&& call, const std::shared_ptr<const detail::KernelState>& derived) {
  return {derived ? *derived : call.kernel,
          call.options,
          call.arguments,
          call.device,
          std::move(call.views),
          std::move(call.constants),
          std::move(call.temporaries),
          call.is_derived || derived};
}

}  // namespace

void Kernel::call(std::span<const Argument> arguments) const {
  if (!state_->launchable) {
    throw ArgumentError("kernel '" + name() +
                        "' cannot be launched, only called by other kernels: a launch needs a void kernel "
                        "with an output, and with a GroupSize if it uses a work group");
  }
  const KernelCallScope scope(name());
  if (record_known_call(*this, arguments)) {
    return;
  }
  if (arguments.size() == signature().parameters.size() && needs_boxes(options_, arguments)) {
    return call_on_boxes(*this, arguments);
  }
  if (const std::optional<std::vector<Argument>> streams = with_values_as_streams(*this, arguments)) {
    return call(*streams);
  }
  Call checked = check_call(*this, arguments);
  const auto lock = checked.state().lock();
  const std::shared_ptr<const detail::KernelState> for_constants = bind_streamed_constants(checked);
  Call streamed = with_kernel(std::move(checked), for_constants);
  const std::shared_ptr<const detail::KernelState> for_images = bind_images(streamed);
  Call stored = with_kernel(std::move(streamed), for_images);
  record_call(stored);
}

Kernel Kernel::on(Backend backend) const {
  Kernel kernel = *this;
  kernel.options_.backend = backend;
  return kernel;
}

Kernel Kernel::over(const Index& begin, const Index& end) const {
  Kernel kernel = *this;
  kernel.options_.region = {begin, end};
  return kernel;
}

Kernel Kernel::with(const LaunchOptions& options) const {
  Kernel kernel = *this;
  kernel.options_ = {.backend = options.backend != Backend::kAuto ? options.backend : options_.backend,
                     .brook_rules = options.brook_rules || options_.brook_rules,
                     .region = options.region ? options.region : options_.region,
                     .mask = options.mask ? options.mask : options_.mask,
                     .written = options.written ? options.written : options_.written,
                     .overwrites = options.overwrites || options_.overwrites,
                     .resize = options.resize || options_.resize};
  return kernel;
}

const Signature& Kernel::signature() const& { return state_->code.signature; }

}  // namespace runnel
