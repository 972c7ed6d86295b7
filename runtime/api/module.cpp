#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <runnel/error.hpp>
#include <runnel/module.hpp>

#include "runtime/api/module_state.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/language/compiled.hpp"
#include "runtime/language/source/source_budget.hpp"

namespace runnel {

using detail::Access;

namespace {

Module compile_module(std::span<const language::Source> sources, language::SourceKind kind,
                      const CompileOptions& options) {
  Module module = detail::module_of(language::compile_unit(sources, kind, options));
  detail::deliver_warnings(module.warnings(), options);
  return module;
}

}  // namespace

Module detail::module_of(language::Unit unit) {
  auto state = std::make_shared<ModuleState>();
  auto code = unit.kernels.begin();  // Both are in the order of the source.
  for (const language::Function& function : unit.compiled->tree.functions) {
    if (function.body == nullptr || function.awaits != nullptr || function.is_overloaded) {
      continue;
    }
    const bool launchable = code != unit.kernels.end() && code->signature.name == function.name;
    auto kernel =
        std::make_shared<KernelState>(launchable ? std::move(*code++) : ir::Kernel{function.signature});
    kernel->definition = {unit.compiled, &function};
    kernel->launchable = launchable;
    (launchable ? state->kernels : state->operators)
        .push_back(Access::kernel(std::move(kernel))
                       .with({.brook_rules = unit.compiled->rules == language::Rules::kBrook}));
  }
  for (const std::vector<Kernel>* list : {&state->kernels, &state->operators}) {
    for (const Kernel& kernel : *list) {
      state->by_name.emplace(kernel.name(), &kernel);
    }
  }
  state->compiled = std::move(unit.compiled);
  state->warnings = std::move(unit.warnings);
  return Access::module(std::move(state));
}

void detail::deliver_warnings(const std::string& warnings, const CompileOptions& options) {
  if (warnings.empty()) {
    return;
  }
  if (options.warn) {
    options.warn(warnings);
  } else {
    std::fputs(warnings.c_str(), stderr);
  }
}

const detail::ModuleState& Access::state(const Module& module) {
  if (module.state_) {
    return *module.state_;
  }
  static const Module* const empty = new Module(compile(""));  // Never freed, for static destructors.
  return *empty->state_;
}

Specialisation& Specialisation::add(Entry entry) {
  constexpr std::size_t kUsualEntries = 8;
  entries_.reserve(kUsualEntries);
  entries_.push_back(std::move(entry));
  return *this;
}

Specialisation& Specialisation::type(std::string_view name, const ElementType& type) {
  return add({.name = std::string(name), .type = type});
}

Specialisation& Specialisation::number(std::string_view name, Kind kind, double value, std::uint64_t bits) {
  return add({.name = std::string(name), .kind = kind, .number = value, .bits = bits});
}

Specialisation& Specialisation::kernel(std::string_view name, const Kernel& kernel) {
  if (Access::state(kernel).definition.function == nullptr) {
    throw ArgumentError(fmt::format(
        "the extern '{}' cannot be '{}': it is not written in the kernel language", name, kernel.name()));
  }
  return add({.name = std::string(name), .kind = Kind::kKernel, .kernel = Access::shared_state(kernel)});
}

const std::vector<Kernel>& Module::kernels() const& { return Access::state(*this).kernels; }

const std::string& Module::warnings() const& { return Access::state(*this).warnings; }

const Kernel& Module::operator[](std::string_view name) const& {
  const detail::ModuleState& state = Access::state(*this);
  if (const auto found = state.by_name.find(name); found != state.by_name.end()) {
    return *found->second;
  }
  language::refuse_if_unavailable(*state.compiled, name);
  std::string known;
  for (const language::Function& function : state.compiled->tree.functions) {
    if (function.body != nullptr) {
      known += fmt::format("{}{}", known.empty() ? "" : ", ", function.name);
    }
  }
  throw ArgumentError(
      fmt::format("the module has no kernel '{}'; it has {}", name, known.empty() ? "none" : known));
}

Module Module::specialise(const Specialisation& values) const {
  using Kind = Specialisation::Kind;
  const detail::ModuleState& state = Access::state(*this);
  // An operator is known by its address, which the remembered module keeps alive.
  Key key;
  for (const Specialisation::Entry& entry : values.entries_) {
    key.add_text(entry.name).add(entry.kind);
    if (entry.kind == Kind::kType) {
      key.add(entry.type);
    } else if (entry.kind == Kind::kKernel) {
      key.add(reinterpret_cast<std::uintptr_t>(entry.kernel->definition.function));
    } else {
      key.add(std::bit_cast<std::uint64_t>(entry.number), entry.bits);
    }
  }
  const std::lock_guard lock(state.mutex);
  return state.specialised.get(key, [&] {
    const language::Compiled& generic = *state.compiled;
    language::ExternValues all = generic.values;
    for (const Specialisation::Entry& entry : values.entries_) {
      language::ExternValue& value = all.by_name[entry.name];
      if (entry.kind == Kind::kType) {
        value = entry.type;
      } else if (entry.kind == Kind::kKernel) {
        value = entry.kernel->definition;
      } else {
        value = language::ConstantValue{entry.number, entry.kind == Kind::kReal,
                                        std::abs(entry.number) >= 0x1p53 && entry.kind == Kind::kInteger
                                            ? std::optional(entry.bits)
                                            : std::nullopt};
      }
    }
    return detail::module_of(language::compile_with(generic.kernel_text, generic.dialect, generic.rules,
                                                    generic.checked, std::move(all)));
  });
}

Module compile(std::string_view source, const CompileOptions& options) {
  return compile_module(std::array{language::Source{options.name, source}}, language::SourceKind::kKernels,
                        options);
}

Module compile_sources(const std::vector<SourceText>& sources, const CompileOptions& options) {
  std::vector<language::Source> views;
  views.reserve(sources.size());
  for (const SourceText& source : sources) {
    views.push_back({source.name, source.text});
  }
  return compile_module(views, language::SourceKind::kKernels, options);
}

Module compile_file(const std::string& path, const CompileOptions& options) {
  return compile_files({path}, options);
}

Module compile_files(const std::vector<std::string>& paths, const CompileOptions& options) {
  std::vector<std::string> texts;
  std::vector<language::Source> views;
  texts.reserve(paths.size());
  for (const std::string& path : paths) {
    std::optional<std::string> text = options.resolver ? options.resolver(path) : std::nullopt;
    views.push_back({path, texts.emplace_back(text ? std::move(*text) : language::read_source(path))});
  }
  return compile_module(views, language::SourceKind::kFile, options);
}

std::string_view version() { return RUNNEL_VERSION; }

}  // namespace runnel
