#include "tools/runnel/kernel_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "runtime/language/host/host_text.hpp"
#include "runtime/support/cache.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

/// Words that a kernel may use as names and C++ may not, and macros of its compilers and library.
constexpr std::string_view kCppOnlyWords =
    " alignas alignof and and_eq asm auto bitand bitor bool catch char8_t char16_t char32_t class co_await"
    " co_return co_yield compl concept const_cast consteval constexpr constinit decltype delete dynamic_cast"
    " enum explicit export false friend inline mutable namespace new noexcept not not_eq nullptr operator or"
    " or_eq private protected public register reinterpret_cast requires static_assert static_cast template"
    " this thread_local throw true try typeid typename typeof union using virtual volatile wchar_t xor xor_eq"
    " assert errno linux offsetof unix EOF NULL runnel_module runnel_kernel ";

/// Adds underscores until the name is free in C++ and is none of its neighbours'.
std::string cpp_name(const std::string& name, const std::vector<std::string>& neighbours, bool may_be_macro) {
  if (!may_be_macro && kCppOnlyWords.find(' ' + name + ' ') == std::string_view::npos) {
    return name;
  }
  std::string free = name + '_';
  while (std::ranges::find(neighbours, free) != neighbours.end()) {
    free += '_';
  }
  return free;
}

/// No caller spells a parameter's name, so any in capitals keeps clear of the program's macros.
std::string cpp_name(const Parameter& parameter, const Signature& signature) {
  std::vector<std::string> neighbours;
  neighbours.reserve(signature.parameters.size());
  for (const Parameter& other : signature.parameters) {
    neighbours.push_back(other.name);
  }
  const bool capitals = std::ranges::none_of(parameter.name, [](char c) { return c >= 'a' && c <= 'z'; });
  return cpp_name(parameter.name, neighbours, capitals && !parameter.name.ends_with('_'));
}

std::string cpp_name(const Signature& signature, const language::Unit& unit) {
  std::vector<std::string> neighbours;
  neighbours.reserve(unit.kernels.size());
  for (const ir::Kernel& other : unit.kernels) {
    neighbours.push_back(other.signature.name);
  }
  return cpp_name(signature.name, neighbours, false);
}

std::string namespace_for(const std::string& path) {
  std::string name = std::filesystem::path(path).stem();
  for (char& c : name) {
    c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  }
  return (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "_" : "") + name +
         "_kernels";
}

/// One literal per line, which the C++ compiler joins.
std::string string_literals(std::string_view text) {
  std::vector<std::string> literals;
  do {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
    literals.push_back("      " + language::string_literal(line));
    text.remove_prefix(line.size());
  } while (!text.empty());
  return join(literals, "\n");
}

/// The host type of a number or vector, or "" for anything else.
std::string host_type(const ElementType& type) {
  constexpr std::pair<Scalar, std::string_view> kNames[] = {{Scalar::kFloat, "float"},
                                                            {Scalar::kDouble, "double"},
                                                            {Scalar::kHalf, "runnel::half"},
                                                            {Scalar::kInt8, "std::int8_t"},
                                                            {Scalar::kUint8, "std::uint8_t"},
                                                            {Scalar::kInt16, "std::int16_t"},
                                                            {Scalar::kUint16, "std::uint16_t"},
                                                            {Scalar::kInt32, "std::int32_t"},
                                                            {Scalar::kUint32, "std::uint32_t"},
                                                            {Scalar::kUnorm8, "runnel::unorm8"},
                                                            {Scalar::kSnorm8, "runnel::snorm8"},
                                                            {Scalar::kUnorm16, "runnel::unorm16"},
                                                            {Scalar::kSnorm16, "runnel::snorm16"},
                                                            {Scalar::kInt64, "std::int64_t"},
                                                            {Scalar::kUint64, "std::uint64_t"},
                                                            {Scalar::kBool, "bool"}};
  for (const auto& [scalar, name] : kNames) {
    const auto width = static_cast<int>(type.size / size_of(scalar));
    if (width <= 4 && type == ElementType::vector(scalar, width)) {
      return width == 1 ? std::string(name) : fmt::format("runnel::Vector<{}, {}>", name, width);
    }
  }
  return "";
}

bool is_struct(const language::Unit& unit, const std::string& type_name) {
  return std::any_of(unit.types.begin(), unit.types.end(), [&](const language::TypeDeclaration& type) {
    return type.name == type_name && !type.fields.empty() && !type.fields.front().first.empty();
  });
}

std::string declared_type(ParameterKind kind, const std::string& element, bool reduce_to_variable) {
  if (kind == ParameterKind::kConstant) {
    return fmt::format("const {}&", element);
  }
  if (kind == ParameterKind::kConstantArray) {
    return fmt::format("std::span<const {}>", element);
  }
  if (kind == ParameterKind::kReduce && reduce_to_variable) {
    return element + '&';
  }
  return fmt::format("{}runnel::Stream<{}>&", kind == ParameterKind::kVout ? "" : "const ", element);
}

std::string function_for(const language::Unit& unit, const Signature& signature, bool reduce_to_variable) {
  std::vector<std::string> structs;
  std::vector<std::string> declarations;
  std::vector<std::string> names;
  for (const Parameter& parameter : signature.parameters) {
    std::string element = unit.matrix_types.contains(parameter.type_name) ? "runnel::" + parameter.type_name
                                                                          : host_type(parameter.type);
    const bool is_hosts = element.empty() || is_struct(unit, parameter.type_name);
    names.push_back(cpp_name(parameter, signature));
    if (!parameter.combiner.empty()) {
      declarations.push_back((is_hosts ? "" : "runnel::ResultOf<" + element + "> ") + "auto&& " +
                             names.back());
      continue;
    }
    if (is_hosts) {
      // The host brings its own struct, whose layout the call checks.
      element = "Runnel" + parameter.type_name.substr(parameter.type_name.rfind(' ') + 1);
      if (std::find(structs.begin(), structs.end(), element) == structs.end()) {
        structs.push_back(element);
      }
    }
    declarations.push_back(declared_type(parameter.kind, element, reduce_to_variable) + ' ' + names.back());
  }
  return fmt::format(R"(
/// {}
{} void {}({}) {{
  static const runnel::Kernel& runnel_kernel = runnel_module()["{}"];
  runnel_kernel({});
}}
)",
                     to_string(signature),
                     structs.empty() ? "inline" : "template <typename " + join(structs, ", typename ") + '>',
                     cpp_name(signature, unit), join(declarations, ", "), signature.name, join(names, ", "));
}

}  // namespace

std::string kernel_header(const language::Unit& unit, const std::string& path, Dialect dialect) {
  std::string functions;
  for (const ir::Kernel& kernel : unit.kernels) {
    functions += function_for(unit, kernel.signature, false);
    if (kernel.signature.reduction) {
      functions += function_for(unit, kernel.signature, true);
    }
  }
  return fmt::format(R"(// Generated by `runnel compile --emit header`. Edit the Brook file instead.
#pragma once

#include <runnel/matrix.hpp>
#include <runnel/module.hpp>

namespace {0} {{
// Keeps apart, in one program, the kernels of files with like names.
inline namespace text_{4:.16} {{

/// The kernels of this header, for `on`, `over` and streams of narrower types.
inline const runnel::Module& runnel_module() {{
  // Never freed, so static destructors may call kernels.
  static const auto* const kernels = new runnel::Module(runnel::compile(
{1},
      {{.dialect = runnel::Dialect::{2}, .warn = [](const std::string&) {{}}}}));  // The build showed them.
  return *kernels;
}}
{3}
}}  // namespace text_{4:.16}
}}  // namespace {0}
)",
                     namespace_for(path), string_literals(unit.kernel_text),
                     dialect == Dialect::kBrook ? "kBrook" : "kBrookPlus", functions,
                     content_key({unit.kernel_text, to_string(dialect)}));
}

}  // namespace runnel::tool
