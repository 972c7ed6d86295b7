#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <runnel/error.hpp>
#include <runnel/expressions.hpp>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>
#include <string>

#include "kernels/common.hpp"

namespace runnel {
namespace {

using namespace algorithms;

int width_of(const ElementType& type) {
  return is_vector(type) ? static_cast<int>(type.components.size()) : wide_integers_in(type);
}

/// One number of the type, or `width` of them, as a kernel spells that.
std::string spelling(const ElementType& type, int width) {
  const UpperWord upper = type.components.back().upper;
  if (upper == UpperWord::kNone) {
    return to_string(ElementType::vector(type.components[0].scalar, width));
  }
  return fmt::format("{}long{}", upper == UpperWord::kOfUint64 ? "u" : "",
                     width > 1 ? std::to_string(width) : "");
}

std::string spelling(const ElementType& type) { return spelling(type, width_of(type)); }

std::string source_of(const detail::Formula& formula, const ElementType& computed, const ElementType& result,
                      std::span<const Argument> operands) {
  std::string parameters;
  std::string conversions;
  for (int i = 0; const Argument& operand : operands) {
    parameters += operand.stream != nullptr
                      ? fmt::format("{} given{}<>, ", spelling(operand.stream->type()), i)
                      : fmt::format("{} given{}, ", spelling(computed, width_of(*operand.type)), i);
    conversions += fmt::format("{} {} = given{}; ", spelling(computed), "abc"[i], i);
    ++i;
  }
  return fmt::format("kernel void {}_of({}out {} result<>) {{ {}result = {}; }}", formula.name, parameters,
                     spelling(result), conversions, formula.code);
}

/// Tells apart all numbers and vectors.
std::uint64_t type_code(const ElementType& type) {
  return static_cast<std::uint64_t>(type.components[0].scalar) << 6 | type.components.size() << 2 |
         static_cast<std::uint64_t>(type.components.back().upper);
}

/// All that `source_of` depends on, apart from the formula.
std::uint64_t form_code(const ElementType& computed, const ElementType& result,
                        std::span<const Argument> operands) {
  constexpr int kTypeBits = 10;
  std::uint64_t code = type_code(computed) << kTypeBits | type_code(result);
  for (const Argument& operand : operands) {
    const bool is_stream = operand.stream != nullptr;
    code = code << kTypeBits | type_code(is_stream ? operand.stream->type() : *operand.type);
    code = code << 1 | static_cast<std::uint64_t>(is_stream);
  }
  return code;
}

/// There are only so many operations and types, so each stays compiled.
const Kernel& kernel_of(const detail::Formula& formula, const ElementType& computed,
                        const ElementType& result, std::span<const Argument> operands) {
  using ByName = std::map<std::string, Kernel, std::less<>>;
  static auto* const mutex = new std::mutex;  // Never freed, so that static destructors may use them.
  static auto* const forms = new std::map<std::uint64_t, ByName>;
  const std::uint64_t form = form_code(computed, result, operands);
  const std::lock_guard lock(*mutex);
  ByName& kernels = (*forms)[form];
  if (const auto known = kernels.find(formula.name); known != kernels.end()) {
    return known->second;
  }
  const Module module = compile(source_of(formula, computed, result, operands),
                                {.name = "an array expression", .checked = false});
  return kernels.emplace(formula.name, module.kernels().front()).first->second;
}

/// The shape that `first` and the operands broadcast to. Requires them all on one device.
Shape common_shape(std::string_view name, const AnyStream& first, std::span<const Argument> operands) {
  Shape shape = first.shape();
  for (const Argument& operand : operands) {
    if (operand.stream == nullptr || operand.stream == &first) {
      continue;
    }
    require_same_device(name, first, *operand.stream);
    const std::optional<Shape> both = broadcast_shape(shape, operand.stream->shape());
    if (!both) {
      throw ShapeError(
          fmt::format("{}: the shapes {} and {} do not broadcast; axes are matched from the last, so give a "
                      "reduction kKeepAxis",
                      name, to_string(shape), to_string(operand.stream->shape())));
    }
    shape = *both;
  }
  return shape;
}

void record_formula(const detail::Formula& formula, const ElementType& computed, const AnyStream& target,
                    std::span<const Argument> operands) {
  constexpr std::size_t kMostOperands = 3;
  std::array<Argument, kMostOperands + 1> arguments;
  arguments.at(operands.size()) = Argument::of(target);
  std::ranges::copy(operands, arguments.begin());
  kernel_of(formula, computed, target.type(), operands).call(std::span(arguments).first(operands.size() + 1));
}

}  // namespace

AnyStream detail::evaluate(const Formula& formula, const ElementType& computed, const ElementType& result,
                           std::initializer_list<Argument> operands) {
  const NamedCall named_call(formula.name);
  const AnyStream& first = *std::ranges::find_if(operands, &Argument::stream)->stream;
  const Device device = first.device();
  AnyStream out = device.stream(result, common_shape(formula.name, first, operands));
  record_formula(formula, computed, out, operands);
  return out;
}

void detail::evaluate_into(const Formula& formula, const ElementType& computed, const AnyStream& target,
                           std::initializer_list<Argument> operands) {
  const NamedCall named_call(formula.name);
  if (const Shape shape = common_shape(formula.name, target, operands); shape != target.shape()) {
    throw ShapeError(fmt::format("{}: the result has shape {}, but its target has {}", formula.name,
                                 to_string(shape), to_string(target.shape())));
  }
  record_formula(formula, computed, target, operands);
}

}  // namespace runnel
