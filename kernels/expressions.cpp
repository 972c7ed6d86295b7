#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <runnel/error.hpp>
#include <runnel/expressions.hpp>
#include <runnel/module.hpp>
#include <string>
#include <utility>
#include <vector>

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

/// There are only so many operations and types, so each stays compiled.
const Module& module_of(const std::string& source) {
  static auto* const mutex = new std::mutex;  // Never freed, so that static destructors may use them.
  static auto* const modules = new std::map<std::string, Module>;
  const std::lock_guard lock(*mutex);
  auto known = modules->find(source);
  if (known == modules->end()) {
    known =
        modules->emplace(source, compile(source, {.name = "an array expression", .checked = false})).first;
  }
  return known->second;
}

Shape broadcast(std::string_view name, const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    std::int64_t& extent = result[result.rank() - shorter.rank() + axis];
    if (extent != shorter[axis] && extent != 1 && shorter[axis] != 1) {
      throw ShapeError(
          fmt::format("{}: the shapes {} and {} do not broadcast; axes are matched from the last, so give a "
                      "reduction kKeepAxis",
                      name, to_string(a), to_string(b)));
    }
    extent = extent == 1 ? shorter[axis] : extent;
  }
  return result;
}

}  // namespace

AnyStream detail::evaluate(const Formula& formula, const ElementType& computed, const ElementType& result,
                           std::initializer_list<Argument> operands) {
  const AnyStream& first = *std::ranges::find_if(operands, &Argument::stream)->stream;
  Shape shape = first.shape();
  for (const Argument& operand : operands) {
    if (operand.stream != nullptr) {
      require_same_device(formula.name, first, *operand.stream);
      shape = broadcast(formula.name, shape, operand.stream->shape());
    }
  }
  AnyStream out = first.device().stream(result, shape);
  std::vector<Argument> arguments(operands);
  arguments.push_back(Argument::of(std::as_const(out)));
  module_of(source_of(formula, computed, result, operands))[fmt::format("{}_of", formula.name)].call(
      arguments);
  return out;
}

}  // namespace runnel
