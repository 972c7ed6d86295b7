#include <fmt/format.h>

#include <runnel/error.hpp>

#include "backends/gl/raw/source.hpp"
#include "runtime/language/host/translate.hpp"
#include "tools/runnel/commands.hpp"
#include "tools/runnel/source.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {

int check(const CheckRequest& request) {
  int status = 0;
  for (const std::string& file : request.files) {
    try {
      if (gl::stage_of_file(file)) {
        static_cast<void>(compile_shader_file(file, request.source));
        continue;
      }
      const language::Unit unit = load_program_or_kernels(file, request.source);
      if (unit.declarations.empty() && !has_brook_ending(file)) {
        print_diagnostics(
            fmt::format("{}: warning: no kernels found; C++ and its strings are not checked", file));
      }
      // Translating finds the faults in the host code's stream declarations.
      static_cast<void>(
          language::translate(unit, {.file = file, .prefix = "out", .dialect = request.source.dialect}));
    } catch (const CompileError& error) {
      print_diagnostics(error.what());
      status = 1;
    } catch (const Error& error) {
      print_diagnostics(fmt::format("runnel: error: {}", error.what()));
      status = 1;
    }
  }
  return status;
}

}  // namespace runnel::tool
