#include "tools/runnel/source.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <runnel/error.hpp>

#include "runtime/language/compiled.hpp"
#include "runtime/language/host/host_text.hpp"
#include "runtime/language/host/program.hpp"
#include "runtime/language/source/source.hpp"
#include "runtime/language/source/source_budget.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/scratch_folder.hpp"
#include "tools/support/depfile.hpp"
#include "tools/support/file_names.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

/// Returns the text, and sets `headers` to the files that went into it.
std::string preprocess_on_host(const std::string& path, const CompileOptions& options,
                               std::vector<std::string>& headers) {
  const ScratchFolder scratch;
  const std::string text = scratch.path() + "/text";
  const std::string rule = scratch.path() + "/rule";
  const std::string copy = scratch.path() + "/utf8";
  const std::string folder = std::filesystem::path(path).parent_path();
  std::vector<std::string> command = find_host_compiler().command;
  append(command, preprocessor_flags(options));
  append(command, {"-E", "-MD", "-MT", "text", "-MF", rule, "-o", text, "-iquote",
                   folder.empty() ? "." : as_operand(folder), "-x", "c", readable_by_compiler(path, copy)});
  const ProcessResult result = run_process(command, ProcessOutput::kCapture);
  if (result.status != 0) {
    throw CompileError(result.output);
  }
  print_diagnostics(result.output);
  headers = parse_depfile(read_file(rule));
  std::erase(headers, copy);
  return read_file(text);
}

}  // namespace

FileKind kind_of(const std::string& path) {
  constexpr std::pair<std::string_view, FileKind> kEndings[] = {
      {".br", FileKind::kBrook},   {".bri", FileKind::kBrook}, {".brh", FileKind::kBrook},
      {".brhi", FileKind::kBrook}, {".cpp", FileKind::kCpp},   {".cc", FileKind::kCpp},
      {".cxx", FileKind::kCpp},    {".c", FileKind::kC},       {".o", FileKind::kObject},
      {".a", FileKind::kObject},   {".so", FileKind::kObject}};
  std::vector<std::string> known;
  for (const auto& [ending, kind] : kEndings) {
    if (ending == ending_of(path)) {
      return kind;
    }
    known.emplace_back(ending);
  }
  throw ArgumentError(
      fmt::format("cannot tell what '{}' holds; the known endings are {}. A program's own "
                  "arguments go after --",
                  path, join(known, " ")));
}

std::string as_operand(const std::string& path) {
  return path.starts_with('-') || path.starts_with('@') || path.starts_with('=') ? "./" + path : path;
}

std::string readable_by_compiler(const std::string& path, const std::string& copy) {
  const std::string bytes = read_file(path);
  if (!language::misleads_c_compilers(bytes)) {
    return as_operand(path);
  }
  write_file(copy, fmt::format("#line 1 {}\n{}\n", language::string_literal(path),
                               language::normalize_source(path, bytes)));
  return copy;
}

std::vector<std::string> preprocessor_flags(const CompileOptions& options) {
  std::vector<std::string> flags;
  for (const std::string& folder : options.include_dirs) {
    append(flags, {"-I", as_operand(folder)});
  }
  for (const std::string& define : options.defines) {
    flags.push_back("-D" + define);
  }
  return flags;
}

namespace {

language::Unit load_quietly(const std::string& path, CompileOptions options) {
  options.name = path;
  std::string text = language::read_source(path);
  std::vector<std::string> headers;
  if (is_preprocessed_first(path)) {
    text = preprocess_on_host(path, options, headers);
  }
  language::Unit unit = language::compile_program(text, options);
  append(unit.included_files, headers);
  return unit;
}

}  // namespace

language::Unit load_unit(const std::string& path, const CompileOptions& options) {
  language::Unit unit = load_quietly(path, options);
  print_diagnostics(unit.warnings);
  return unit;
}

language::Unit load_program_or_kernels(const std::string& path, CompileOptions options) {
  options.brook_rules = true;
  language::Unit unit = load_quietly(path, options);
  if (!unit.has_host_code && options.dialect == Dialect::kBrook) {
    options.brook_rules = false;
    unit = load_quietly(path, options);
  }
  print_diagnostics(unit.warnings);
  return unit;
}

const ir::Kernel& find_kernel(const language::Unit& unit, const std::string& path, const std::string& name) {
  std::vector<std::string> names;
  for (const ir::Kernel& kernel : unit.kernels) {
    if (kernel.signature.name == name || (name.empty() && unit.kernels.size() == 1)) {
      return kernel;
    }
    names.push_back(kernel.signature.name);
  }
  const auto& functions = unit.compiled->tree.functions;
  const bool means_last = name.empty() && names.empty() && !functions.empty();
  language::refuse_if_unavailable(*unit.compiled, means_last ? functions.back().name : name);
  if (names.empty()) {
    throw ArgumentError(fmt::format("'{}' has no kernel that can be launched", path));
  }
  throw ArgumentError(
      name.empty()
          ? fmt::format("'{}' has several kernels; choose with --kernel among {}", path, join(names, ", "))
          : fmt::format("'{}' has no kernel '{}'; it has {}", path, name, join(names, ", ")));
}

void print_diagnostics(std::string_view text) {
  if (!text.empty()) {
    fmt::print(stderr, "{}{}", text, text.ends_with('\n') ? "" : "\n");
  }
}

}  // namespace runnel::tool
