#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/calls/access.hpp"

namespace runnel {

/// A kernel with arguments whose number, kinds and types fit it. Shapes are not compared yet.
struct Call {
  const detail::KernelState& kernel;
  const LaunchOptions& options;
  std::span<const Argument> arguments;
  Device device;
  /// One per parameter; null where there is no stream. A constant array has been uploaded.
  std::vector<View> views{};
  /// One per component of each constant, in order, as the value that the kernel computes with.
  std::vector<std::uint64_t> constants{};
  std::vector<AnyStream> temporaries{};
  bool is_derived = false;  ///< Its kernel was made from the caller's, to suit images or streamed constants.

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return kernel.code.parameters(); }
  [[nodiscard]] const Shape& shape(std::size_t slot) const { return arguments[slot].stream->shape(); }
  [[nodiscard]] detail::DeviceState& state() const { return detail::Access::state(device); }
  [[nodiscard]] std::int32_t find(ParameterKind kind) const { return find_parameter(kernel.code, kind); }

  /// See about_argument.
  [[nodiscard]] std::string about(std::size_t slot, std::string_view problem) const;
};

/// Throws ArgumentError, naming the argument and the cause.
[[nodiscard]] Call check_call(const Kernel& kernel, std::span<const Argument> arguments);

/// Whether a stream's elements may be bound to a parameter of type `declared`.
[[nodiscard]] bool can_bind(const ElementType& stream, const ElementType& declared, bool brook_rules);

/// Throws CompileError if samples show that a reduction is not associative with these constants.
void check_associative(const detail::KernelState& reduction, std::span<const std::uint64_t> constants);

// Each of these compares the shapes, throws ShapeError if they do not fit, and records the call.
// The device must be locked.
void record_map(Call& call);
void record_reduction(Call& call);
void record_accumulation(Call& call);
void record_vout(Call& call);

}  // namespace runnel
