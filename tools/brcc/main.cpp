// brcc: stands in for the compilers of BrookGPU and Brook+ in old makefiles.

#include <fmt/format.h>

#include <cstdio>

#include "runtime/language/host/host_text.hpp"
#include "runtime/language/host/program.hpp"
#include "runtime/language/host/translate.hpp"
#include "runtime/language/source/source_budget.hpp"
#include "runtime/support/files.hpp"
#include "tools/brcc/command_line.hpp"
#include "tools/support/depfile.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::brcc {
namespace {

using language::SourceKind;
using language::Unit;

/// The unit's text with `g[8][8]` turned into `g[][]` in its kernels' parameter lists.
std::string without_array_sizes(const Unit& unit) {
  language::HostText text(unit.text);
  for (const language::KernelDeclaration& kernel : unit.declarations) {
    int parentheses = 0;
    std::size_t size_begin = 0;
    for (const language::RawToken& token : text.tokens_in(kernel.range)) {
      if (token.text == "{") {
        break;
      }
      parentheses += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
      if (parentheses == 1 && token.text == "[") {
        size_begin = token.offset + 1;
      } else if (parentheses == 1 && token.text == "]") {
        text.replace({size_begin, token.offset}, "");
      }
    }
  }
  return text.result();
}

void run(const CommandLine& line) {
  Unit unit = language::compile_program(language::read_source(line.compile.name), line.compile);
  std::vector<std::string> inputs = unit.included_files;
  if (!line.constant_arrays) {
    unit = compile_unit(without_array_sizes(unit), SourceKind::kProgram, line.compile);
  }
  fmt::print(stderr, "{}", unit.warnings);
  if (line.warnings_are_errors && !unit.warnings.empty()) {
    throw Error("-x makes these warnings errors");
  }

  language::Translation translation =
      translate(unit, {.file = line.compile.name, .prefix = line.prefix, .dialect = line.compile.dialect});
  // The source goes last: make takes it as the sign that the headers are there too.
  std::vector<language::GeneratedFile>& files = translation.headers;
  if (!translation.source.empty()) {
    files.push_back({line.prefix + ".cpp", std::move(translation.source)});
  }
  tool::note_sources(line.compile.name, inputs);
  tool::protect_source(line.depfile);
  for (const language::GeneratedFile& file : files) {
    try {
      tool::protect_source(file.path);
    } catch (const ArgumentError& error) {
      throw Error(fmt::format("{}. For example: -o {}_kernels", error.what(), line.prefix));
    }
  }
  for (const language::GeneratedFile& file : files) {
    write_file(file.path, file.text);
  }
  if (!line.depfile.empty()) {
    inputs.push_back(line.compile.name);
    write_file(line.depfile, tool::format_depfile(files.back().path, inputs));
  }
}

}  // namespace
}  // namespace runnel::brcc

int main(int argc, char** argv) {
  using namespace runnel;
  try {
    const std::vector<std::string_view> arguments(argv + 1, argv + argc);
    const brcc::CommandLine line = brcc::parse_command_line(arguments);
    if (line.help) {
      fmt::print("{}", brcc::kHelp);
    } else if (line.version) {
      fmt::print("brcc (Runnel) {}\n", version());
    } else {
      brcc::run(line);
    }
    return 0;
  } catch (const CompileError& error) {
    std::fputs(error.what(), stderr);
  } catch (const ArgumentError& error) {
    std::fprintf(stderr, "brcc: %s\nSee 'brcc --help'.\n", error.what());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "brcc: %s\n", error.what());
  }
  return 1;
}
