#include <runnel/error.hpp>

#include "runtime/language/host/translate.hpp"
#include "tools/runnel/commands.hpp"
#include "tools/runnel/source.hpp"

namespace runnel::tool {

int check(const CheckRequest& request) {
  int status = 0;
  for (const std::string& file : request.files) {
    try {
      // Translating finds the faults in the host code's stream declarations.
      static_cast<void>(
          language::translate(load_unit(file, request.source),
                              {.file = file, .prefix = "out", .dialect = request.source.dialect}));
    } catch (const CompileError& error) {
      print_diagnostics(error.what());
      status = 1;
    }
  }
  return status;
}

}  // namespace runnel::tool
