#include <fmt/format.h>

#include <runnel/signature.hpp>

namespace runnel {
namespace {

std::string declaration(const Parameter& parameter) {
  if (parameter.image) {
    const Scalar scalar = parameter.type.components.at(0).scalar;
    return fmt::format("{}{}image{}d {}", parameter.kind == ParameterKind::kScatter ? "out " : "",
                       scalar == Scalar::kFloat ? "" : (scalar == Scalar::kInt32 ? "i" : "u"), parameter.rank,
                       parameter.name);
  }
  std::string text =
      (parameter.type_name.empty() ? to_string(parameter.type) : parameter.type_name) + " " + parameter.name;
  std::string brackets;
  for (int axis = 0; axis < parameter.rank; ++axis) {
    brackets += axis < parameter.extents.rank() ? fmt::format("[{}]", parameter.extents[axis]) : "[]";
  }
  switch (parameter.kind) {
    case ParameterKind::kConstant:
      return text;
    case ParameterKind::kConstantArray:
      return "const " + text + brackets;
    case ParameterKind::kInput:
      return text + "<>";
    case ParameterKind::kIterator:
      return "iter " + text + "<>";
    case ParameterKind::kGather:
      return text + brackets;
    case ParameterKind::kOutput:
      return "out " + text + "<>";
    case ParameterKind::kScatter:
      return "out " + text + brackets;
    case ParameterKind::kReduce:
      return (parameter.combiner.empty() ? "reduce " : "reduce(" + parameter.combiner + ") ") + text + "<>";
    case ParameterKind::kVout:
      return "vout[] " + text + "<>";
  }
  return text;
}

}  // namespace

std::string to_string(const Signature& signature) {
  std::string list;
  for (const Parameter& parameter : signature.parameters) {
    list += (list.empty() ? "" : ", ") + declaration(parameter);
  }
  return fmt::format("{} void {}({})", signature.reduction ? "reduce" : "kernel", signature.name, list);
}

}  // namespace runnel
