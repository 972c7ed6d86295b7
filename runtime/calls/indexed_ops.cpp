// Brook's streamGatherOp and streamScatterOp, which are serial by definition.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/calls/adapt.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/ir/interpret.hpp"
#include "runtime/ir/recipes/number_formats.hpp"

namespace runnel {
namespace {

using detail::Access;

struct HostCopy {
  explicit HostCopy(const AnyStream& source) : stream(source), bytes(source.size() * source.type().size) {
    stream.download_bytes(bytes.data());
  }
  [[nodiscard]] std::byte* at(std::size_t index) { return bytes.data() + index * stream.type().size; }
  void write_back() const { stream.upload_bytes(bytes.data()); }

  const AnyStream& stream;
  std::vector<std::byte> bytes;
};

/// Applies a reduction kernel to single elements in host memory.
class HostOperator {
 public:
  HostOperator(const Kernel& kernel, const AnyStream& operands, const AnyStream& accumulators) {
    const detail::KernelState& state = Access::state(kernel);
    const std::vector<Parameter>& parameters = state.code.parameters();
    if (!state.code.signature.reduction || parameters.size() != 2) {
      throw ArgumentError(
          fmt::format("an indexed operation needs a reduction with no other parameters, not {}",
                      to_string(state.code.signature)));
    }
    Operands single{.domain = {1, 1, 1, 1}};
    for (const Parameter& parameter : parameters) {
      const AnyStream& stream = parameter.kind == ParameterKind::kReduce ? accumulators : operands;
      if (!can_bind(stream.type(), parameter.type, Access::options(kernel).brook_rules)) {
        throw ArgumentError(fmt::format("kernel '{}' takes {}, but the stream holds {}", kernel.name(),
                                        to_string(parameter.type), to_string(stream.type())));
      }
      single.views.push_back({Access::state(stream).contents, {}});
    }
    operand_slot_ = parameters[0].kind == ParameterKind::kReduce ? 1 : 0;
    PassKernels kernels;
    kernel_ = adapt(kernels, state.identity, state.code, std::move(single)).kernel;
  }

  /// The two may be the same element.
  void apply(const std::byte* operand, std::byte* accumulator) const {
    ir::interpret(kernel_->code, [&](const ir::Instruction& access, std::span<const std::uint64_t> values) {
      const Component& component = kernel_->code.parameters()[access.slot].type.components[access.component];
      if (access.op == ir::Op::kOutput) {
        pending_.emplace_back(component, values[0]);
        return std::uint64_t{0};
      }
      return ir::load_raw(component,
                          kernel_->draft_slots[access.slot] == operand_slot_ ? operand : accumulator);
    });
    for (const auto& [component, raw] : std::exchange(pending_, {})) {
      ir::store_raw(component, raw, accumulator);
    }
  }

 private:
  PassKernelRef kernel_;
  std::int32_t operand_slot_ = 0;
  mutable std::vector<std::pair<Component, std::uint64_t>> pending_;
};

/// The row-major index into `table` that each element of `indices` names.
std::vector<std::size_t> flat_indices(const AnyStream& indices, const AnyStream& target,
                                      const AnyStream& table) {
  const auto width = static_cast<int>(indices.type().components.size());
  const Coordinates extents = x_first(table.shape(), 1);
  if (indices.type() != ElementType::vector(Scalar::kFloat, width) || width < used_rank(extents)) {
    throw ArgumentError(
        fmt::format("indices into a stream of shape {} need a float per axis, but they are {}",
                    to_string(table.shape()), to_string(indices.type())));
  }
  if (x_first(indices.shape(), 1) != x_first(target.shape(), 1)) {
    throw ShapeError(fmt::format("the indices have shape {}, but their destination has {}",
                                 to_string(indices.shape()), to_string(target.shape())));
  }
  std::vector<float> coordinates(indices.size() * width);
  indices.download_bytes(coordinates.data());
  std::vector<std::size_t> flat(indices.size());
  for (std::size_t i = 0; i < flat.size(); ++i) {
    for (int axis = table.shape().rank() - 1; axis >= 0; --axis) {
      const double index = axis < width ? std::trunc(coordinates[i * width + axis] + 0.5) : 0;
      if (!(index >= 0 && index < extents[axis])) {
        throw ShapeError(fmt::format("index {} has {} = {}, which is out of range for a stream of shape {}",
                                     i, "xyzw"[axis], index, to_string(table.shape())));
      }
      flat[i] = flat[i] * extents[axis] + static_cast<std::size_t>(index);
    }
  }
  return flat;
}

}  // namespace

void gather_op(const AnyStream& result, const AnyStream& indices, const AnyStream& table,
               const Kernel& update) {
  if (result.type() != table.type()) {
    throw ArgumentError(fmt::format("cannot gather {} into a stream of {}", to_string(table.type()),
                                    to_string(result.type())));
  }
  Access::require(result, AccessMode::kWrite);
  const HostOperator op(update, table, table);
  const std::vector<std::size_t> flat = flat_indices(indices, result, table);
  const std::size_t size = table.type().size;
  HostCopy entries(table);
  std::vector<std::byte> fetched(flat.size() * size);
  for (std::size_t i = 0; i < flat.size(); ++i) {
    std::memcpy(&fetched[i * size], entries.at(flat[i]), size);
    op.apply(entries.at(flat[i]), entries.at(flat[i]));
  }
  entries.write_back();
  result.upload_bytes(fetched.data());
}

void scatter_op(const AnyStream& target, const AnyStream& indices, const AnyStream& source,
                const Kernel& combine) {
  const HostOperator op(combine, source, target);
  const std::vector<std::size_t> flat = flat_indices(indices, target, source);
  HostCopy operands(source);
  HostCopy accumulators(target);
  for (std::size_t i = 0; i < flat.size(); ++i) {
    op.apply(operands.at(flat[i]), accumulators.at(i));
  }
  accumulators.write_back();
}

}  // namespace runnel
