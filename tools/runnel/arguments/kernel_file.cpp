#include "tools/runnel/arguments/kernel_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "runtime/api/module_state.hpp"
#include "runtime/language/compiled.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/runnel/source.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {
namespace {

bool could_be_launched(const language::Function& function) {
  return function.body != nullptr && function.result == language::void_type();
}

/// Without a name, any of the file's own kernels may be meant.
bool may_be_meant(const language::Function& function, const std::string& kernel) {
  return could_be_launched(function) && (kernel.empty() ? !function.is_extern : function.name == kernel);
}

bool has_parameter(const language::Tree& tree, const std::string& kernel, std::string_view name) {
  return std::ranges::any_of(tree.functions, [&](const language::Function& function) {
    return may_be_meant(function, kernel) &&
           std::ranges::count(function.parameters, name, &language::Variable::name) > 0;
  });
}

std::optional<language::ExternValue> type_or_constant(const language::Unit& unit, const std::string& text) {
  if (const std::optional<ElementType> type = number_type_named(text)) {
    return *type;
  }
  for (const language::Type& type : unit.compiled->tree.types) {
    if (type.is(language::Type::Kind::kStruct) && type.name == text) {
      return language::element_type_of(type);
    }
  }
  if (const std::optional<double> number = parse_number(text)) {
    return language::ConstantValue{
        *number, *number != std::floor(*number),
        std::abs(*number) >= 0x1p53 ? parse_long(text, *number < 0) : std::nullopt};
  }
  return std::nullopt;
}

language::Definition operator_named(const language::Unit& unit, const std::string& name,
                                    const std::string& text) {
  for (const language::Function& function : unit.compiled->tree.functions) {
    if (function.name != text || function.body == nullptr) {
      continue;
    }
    if (function.awaits != nullptr) {
      throw ArgumentError(fmt::format("the extern '{}' cannot be '{}', which needs a value for '{}' itself",
                                      name, text, function.awaits->name));
    }
    language::refuse_if_unavailable(*unit.compiled, text);
    return {unit.compiled, &function};
  }
  throw ArgumentError(fmt::format(
      "the extern '{}' cannot be '{}'; it takes a type such as float3, a number, or a kernel of the file",
      name, text));
}

language::Unit recompiled(const language::Unit& unit, const language::ExternValues& values) {
  const language::Compiled& generic = *unit.compiled;
  return language::compile_with(generic.kernel_text, generic.dialect, generic.rules, generic.checked, values);
}

/// Operators are looked up last, since they may be written in terms of the other externs.
language::Unit specialised(const language::Unit& generic, const std::map<std::string, std::string>& texts) {
  language::ExternValues values;
  for (const auto& [name, text] : texts) {
    if (const std::optional<language::ExternValue> value = type_or_constant(generic, text)) {
      values.by_name.emplace(name, *value);
    }
  }
  language::Unit typed = recompiled(generic, values);
  if (values.by_name.size() == texts.size()) {
    return typed;
  }
  for (const auto& [name, text] : texts) {
    if (!values.by_name.contains(name)) {
      values.by_name.emplace(name, operator_named(typed, name, text));
    }
  }
  return recompiled(generic, values);
}

}  // namespace

KernelFile::KernelFile(const std::string& path, const CompileOptions& options) : path_(path) {
  if (is_assignment(path)) {
    throw ArgumentError(fmt::format("the kernel's file must come before '{}'", path));
  }
  unit_ = load_unit(path, options);
  note_sources(path, unit_.included_files);
  const auto shown_already = [](const std::string&) {};
  module_ =
      runnel::compile(unit_.kernel_text, {.name = path, .dialect = options.dialect, .warn = shown_already});
}

bool KernelFile::defines(const std::string& kernel) const {
  return std::ranges::any_of(unit_.compiled->tree.functions, [&](const language::Function& function) {
    return function.name == kernel && could_be_launched(function);
  });
}

KernelFile KernelFile::with_externs(const std::string& kernel, std::vector<std::string>& words) const {
  std::vector<std::string> names = extern_names();
  std::erase_if(names,
                [&](const std::string& name) { return has_parameter(unit_.compiled->tree, kernel, name); });
  const std::map<std::string, std::string> texts = take_values(words, names);
  KernelFile file = *this;
  if (!texts.empty()) {
    file.unit_ = specialised(unit_, texts);
    file.module_ = detail::module_of(file.unit_);
  }
  return file;
}

const ir::Kernel& KernelFile::kernel(const std::string& name) const {
  for (const language::Function& function : unit_.compiled->tree.functions) {
    if (function.awaits != nullptr && may_be_meant(function, name) &&
        (!name.empty() || unit_.kernels.empty())) {
      throw ArgumentError(
          fmt::format("kernel '{0}' needs the extern '{1}', which has no value; add {1}=VALUE", function.name,
                      function.awaits->name));
    }
  }
  return find_kernel(unit_, path_, name);
}

std::vector<std::string> KernelFile::extern_names() const {
  std::vector<std::string> names;
  for (const language::Extern& declared : unit_.compiled->tree.externs) {
    names.emplace_back(declared.name);
  }
  return names;
}

std::optional<ElementType> number_type_named(const std::string& word) {
  const language::Type* const type = language::find_builtin_type(word);
  if (type == nullptr || !type->is_number()) {
    return std::nullopt;
  }
  return language::element_type_of(*type);
}

bool is_assignment(const std::string& word) {
  std::error_code unknown;
  return word.find('=') != std::string::npos && !std::filesystem::exists(word, unknown);
}

}  // namespace runnel::tool
