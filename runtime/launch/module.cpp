#include <fmt/core.h>

#include <runnel/module.hpp>

#include "runtime/language/unit.hpp"
#include "runtime/launch/access.hpp"
#include "runtime/support/files.hpp"

namespace runnel {
namespace {

Module compile_as(language::SourceKind kind, std::string_view source, const CompileOptions& options) {
  language::Unit unit = language::compile_unit(source, kind, options);
  return detail::Access::module(std::move(unit.kernels), std::move(unit.warnings));
}

}  // namespace

const Kernel& Module::operator[](std::string_view name) const& {
  for (const Kernel& kernel : kernels_) {
    if (kernel.name() == name) {
      return kernel;
    }
  }
  std::string known;
  for (const Kernel& kernel : kernels_) {
    known += (known.empty() ? "" : ", ") + kernel.name();
  }
  throw ArgumentError(fmt::format("the module has no kernel '{}' that the host can launch; it has {}", name,
                                  known.empty() ? "none" : known));
}

Module compile(std::string_view source, const CompileOptions& options) {
  return compile_as(language::SourceKind::kKernels, source, options);
}

Module compile_file(const std::string& path, const CompileOptions& options) {
  CompileOptions named = options;
  named.name = path;
  return compile_as(language::SourceKind::kProgram, read_file(path), named);
}

std::string_view version() { return RUNNEL_VERSION; }

}  // namespace runnel
