#include "runtime/language/host/stubs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "runtime/language/host/host_types.hpp"

namespace runnel::language {
namespace {

/// One C++ signature of a kernel.
struct Overload {
  bool reduces_to_variable = false;
  bool constants_by_value = false;
};

std::vector<Overload> overloads(const Stub& stub) {
  const bool has_totals =
      std::ranges::count(stub.signature.parameters, ParameterKind::kReduce, &Parameter::kind) > 0;
  return has_totals ? std::vector<Overload>{{true}, {false}} : std::vector<Overload>{{false}};
}

bool is_host_value(const Parameter& parameter, Overload overload) {
  return parameter.kind == ParameterKind::kConstant || parameter.kind == ParameterKind::kConstantArray ||
         (parameter.kind == ParameterKind::kReduce && overload.reduces_to_variable);
}

// Parameters get names of ours, because the user's may be macros or keywords in C++.
std::string parameter_name(std::size_t index) { return fmt::format("runnel_{}", index); }

std::string declare_parameter(const Parameter& parameter, std::string_view name, Dialect dialect,
                              Overload overload) {
  const std::string type = host_type_name(parameter.type_name);
  if (parameter.kind == ParameterKind::kConstantArray) {
    std::string extents;
    for (const std::int64_t extent : parameter.extents) {
      extents += fmt::format("[{}]", extent);
    }
    return fmt::format("const {} {}{}", type, name, extents);
  }
  if (parameter.kind == ParameterKind::kConstant) {
    return fmt::format("const {}{} {}", type, overload.constants_by_value ? "" : "&", name);
  }
  if (is_host_value(parameter, overload)) {
    return fmt::format("{}& {}", type, name);
  }
  if (dialect == Dialect::kBrookPlus) {
    return fmt::format("const ::brook::Stream<{}>& {}", type, name);
  }
  if (parameter.kind == ParameterKind::kIterator) {
    return fmt::format("const ::brook::iter& {}", name);
  }
  return fmt::format("::brook::stream{} {}", parameter.kind == ParameterKind::kVout ? "&" : "", name);
}

std::string address_of(const Parameter& parameter, std::string_view name, Dialect dialect,
                       Overload overload) {
  if (!is_host_value(parameter, overload)) {
    return dialect == Dialect::kBrookPlus ? fmt::format("static_cast<const ::brook::StreamBase*>(&{})", name)
                                          : fmt::format("&{}", name);
  }
  const int rank = parameter.kind == ParameterKind::kConstantArray ? parameter.extents.rank() : 0;
  return fmt::format("::runnel::bridge::values<{}>(&{}{})", parameter.type.size, std::string(rank, '*'),
                     name);
}

/// `describe` of each parameter, with commas between.
template <typename Describe>
std::string list(const Stub& stub, Overload overload, Describe describe) {
  std::string text;
  for (std::size_t i = 0; i < stub.signature.parameters.size(); ++i) {
    text += i == 0 ? "" : ", ";
    text += describe(stub.signature.parameters[i], parameter_name(i), stub.dialect, overload);
  }
  return text;
}

std::string head(const Stub& stub, std::string_view name, Overload overload) {
  return fmt::format("void {}({})", name, list(stub, overload, declare_parameter));
}

std::string body(const Stub& stub, Overload overload) {
  return fmt::format(
      " {{ const void* const runnel_arguments[] = {{{}}}; "
      "{}launchKernel(runnel_kernel_{}, runnel_arguments, ::runnel::bridge::{}); }} ",
      list(stub, overload, address_of),
      stub.dialect == Dialect::kBrookPlus ? "" : "::brook::", stub.signature.name,
      overload.reduces_to_variable ? "kVariable" : "kStream");
}

std::string_view keyword(Linkage linkage) {
  return linkage == Linkage::kStatic   ? "static __attribute__((unused)) "
         : linkage == Linkage::kInline ? "inline "
                                       : "";
}

/// C++ files declare stubs by hand, and some releases of Brook passed constants by value. A friend
/// gives the linker that form too, while the file's own calls still see a single function.
std::string define_by_value(const Stub& stub) {
  const Signature& signature = stub.signature;
  const bool has_constants = std::ranges::any_of(signature.parameters, [](const Parameter& parameter) {
    return parameter.kind == ParameterKind::kConstant;
  });
  if (!has_constants || stub.linkage != Linkage::kExternal) {
    return "";
  }
  std::string text = fmt::format("extern \"C++\" {{ struct runnel_by_value_{} {{ ", signature.name);
  for (Overload overload : overloads(stub)) {
    overload.constants_by_value = true;
    text += "__attribute__((used)) friend " + head(stub, signature.name, overload) + body(stub, overload);
  }
  return text + "}; }";
}

}  // namespace

std::string declare_stub(const Stub& stub) {
  const std::string& name = stub.signature.name;
  const bool plus = stub.dialect == Dialect::kBrookPlus;
  std::string functions;
  for (const Overload overload : overloads(stub)) {
    functions += fmt::format("{}{}; ", plus ? "" : keyword(stub.linkage),
                             head(stub, plus ? "operator()" : name, overload));
  }
  if (!plus) {
    return functions;
  }
  return fmt::format(
      "struct runnel_call_{0} : ::brook::KernelBase {{ {1}}}; extern __thread runnel_call_{0} {0}; ", name,
      functions);
}

std::string define_stub(const Stub& stub, std::string_view module) {
  const std::string& name = stub.signature.name;
  std::string text =
      fmt::format("static ::runnel::bridge::Kernel runnel_kernel_{0} = {{&{1}, \"{0}\", 0}}; ", name, module);
  if (stub.dialect == Dialect::kBrookPlus) {
    for (const Overload overload : overloads(stub)) {
      text += head(stub, fmt::format("runnel_call_{}::operator()", name), overload) + body(stub, overload);
    }
    return text + fmt::format("__thread runnel_call_{0} {0};", name);
  }
  for (const Overload overload : overloads(stub)) {
    text.append(keyword(stub.linkage)).append(head(stub, name, overload)).append(body(stub, overload));
  }
  return text + define_by_value(stub);
}

}  // namespace runnel::language
