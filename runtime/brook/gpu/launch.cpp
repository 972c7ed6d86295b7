#include <fmt/format.h>

#include "runtime/brook/gpu/failure.hpp"
#include "runtime/brook/gpu/masks.hpp"
#include "runtime/brook/gpu/stream.hpp"

namespace runnel::bridge {
namespace {

brook::StreamInterface* handle_at(const Parameter& parameter, const void* address) {
  if (parameter.kind == ParameterKind::kIterator) {
    return *static_cast<const brook::iter*>(address);
  }
  return *static_cast<const brook::stream*>(address);
}

/// Calls a kernel that has `vout` parameters, and points the caller's handles to the new streams.
void call_rebinding(const runnel::Kernel& kernel, CallArguments& arguments, Arguments addresses) {
  const std::vector<Parameter>& parameters = kernel.signature().parameters;
  std::vector<AnyStream> results(parameters.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind == ParameterKind::kVout) {
      if (arguments[i].stream != nullptr) {
        results[i] = *arguments[i].stream;
      }
      arguments[i] = Argument::of(results[i]);
    }
  }
  kernel.call(arguments.all());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind == ParameterKind::kVout) {
      auto& handle = *static_cast<brook::stream*>(const_cast<void*>(addresses[i]));
      const auto* old = static_cast<const GpuStream*>(static_cast<brook::Stream*>(handle));
      const bool same_type = old != nullptr && old->element.type == results[i].type();
      handle = new GpuStream(results[i], same_type ? old->element : gpu_element(results[i].type()));
    }
  }
}

void launch(const runnel::Kernel& kernel, Arguments addresses, Target target) {
  const Signature& signature = kernel.signature();
  CallArguments arguments(signature, addresses, target);
  bool rebinds = false;
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (!takes_stream(parameter, target)) {
      continue;
    }
    rebinds = rebinds || parameter.kind == ParameterKind::kVout;
    if (brook::StreamInterface* handle = handle_at(parameter, addresses[i])) {
      arguments[i].stream = &state_of(handle).for_kernels;
    } else if (parameter.kind != ParameterKind::kVout) {
      throw ArgumentError(fmt::format("kernel '{}': the stream for '{}' was never given extents",
                                      signature.name, parameter.name));
    }
  }
  if (rebinds) {
    call_rebinding(kernel, arguments, addresses);
  } else {
    call_masked(kernel, arguments.all());
  }
}

}  // namespace
}  // namespace runnel::bridge

namespace brook {
inline namespace gpu {

using namespace runnel::bridge;

void launchKernel(Kernel& kernel, Arguments arguments, Target target) {
  guarded([&] { launch(compiled(kernel), arguments, target); });
}

void gatherOp(StreamInterface* result, StreamInterface* indices, StreamInterface* table, Kernel& update) {
  guarded([&] {
    runnel::gather_op(state_of(result).stream, state_of(indices).stream, state_of(table).stream,
                      compiled(update));
  });
}

void scatterOp(StreamInterface* target, StreamInterface* indices, StreamInterface* source, Kernel& combine) {
  guarded([&] {
    runnel::scatter_op(state_of(target).stream, state_of(indices).stream, state_of(source).stream,
                       compiled(combine));
  });
}

}  // namespace gpu
}  // namespace brook
