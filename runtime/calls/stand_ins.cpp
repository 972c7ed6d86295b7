#include "runtime/calls/stand_ins.hpp"

#include <algorithm>

#include "runtime/calls/constants.hpp"
#include "runtime/calls/derived_kernel.hpp"
#include "runtime/ir/passes/replace.hpp"
#include "runtime/ir/recipes/number_formats.hpp"

namespace runnel {
namespace {

bool is_streamed_constant(const Call& call, const ir::Kernel& written, std::size_t slot) {
  return slot < call.arguments.size() && call.arguments[slot].stream != nullptr &&
         written.parameters()[slot].kind == ParameterKind::kConstant;
}

bool has_streamed_constants(const Call& call, const ir::Kernel& written) {
  for (std::size_t slot = 0; slot < call.arguments.size(); ++slot) {
    if (is_streamed_constant(call, written, slot)) {
      return true;
    }
  }
  return false;
}

AnyStream stream_of_value(const Device& device, const Signature& signature,
                          std::span<const Argument> arguments, std::size_t slot) {
  std::vector<std::uint64_t> values;
  take_constant(signature, arguments, slot, values);
  const ElementType& type = signature.parameters[slot].type;
  std::vector<std::byte> element(type.size);
  ir::Kernel scratch;
  ir::Builder b(scratch);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Scalar scalar = type.components[i].scalar;
    const ir::Value raw = ir::encode(b, scalar, b.constant(ir::value_type(scalar), values[i]));
    ir::store_raw(type.components[i], scratch[raw].bits, element.data());
  }
  AnyStream stream = device.stream(type, {1});
  stream.upload_bytes(element.data());
  return stream;
}

}  // namespace

std::optional<std::vector<Argument>> with_values_as_streams(const Kernel& kernel,
                                                            std::span<const Argument> arguments) {
  const Signature& signature = kernel.signature();
  const auto first = std::ranges::find_if(
      arguments, [](const Argument& given) { return given.stream != nullptr && *given.stream; });
  std::optional<std::vector<Argument>> replaced;
  if (signature.reduction || arguments.size() != signature.parameters.size() || first == arguments.end()) {
    return replaced;
  }
  for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
    const Argument& given = arguments[slot];
    if (signature.parameters[slot].kind == ParameterKind::kInput && given.stream == nullptr &&
        given.count == 1 && given.type != nullptr) {
      if (!replaced) {
        replaced.emplace(arguments.begin(), arguments.end());
      }
      (*replaced)[slot] = Argument::of(stream_of_value(first->stream->device(), signature, arguments, slot));
    }
  }
  return replaced;
}

std::shared_ptr<const detail::KernelState> bind_streamed_constants(const Call& call) {
  const ir::Kernel& written = call.kernel.code;
  if (!has_streamed_constants(call, written)) {
    return nullptr;
  }
  Key key("streamed constants", call.kernel.serial);
  add_streamed_constants(key, call, written);
  return derived_kernel(
      key, [&] { return with_streamed_constants(call, written); }, call.kernel.definition);
}

ir::Kernel with_streamed_constants(const Call& call, const ir::Kernel& written) {
  if (!has_streamed_constants(call, written)) {
    return written;
  }
  ir::Kernel kernel = written;
  for (std::size_t slot = 0; slot < kernel.parameters().size(); ++slot) {
    if (is_streamed_constant(call, written, slot)) {
      kernel.signature.parameters[slot].kind = ParameterKind::kGather;
      kernel.signature.parameters[slot].rank = 1;
    }
  }
  return ir::with_replacements(
      kernel, [&](ir::Builder& b, const ir::Instruction& read, ir::Value) -> std::optional<ir::Value> {
        if (read.op != ir::Op::kUniform || !is_streamed_constant(call, written, read.slot)) {
          return std::nullopt;
        }
        return b.emit(ir::Op::kGather, read.type, read.slot, read.component, {b.integer(0)});
      });
}

void add_streamed_constants(Key& key, const Call& call, const ir::Kernel& written) {
  for (std::size_t slot = 0; slot < call.arguments.size(); ++slot) {
    key.add(is_streamed_constant(call, written, slot));
  }
}

}  // namespace runnel
