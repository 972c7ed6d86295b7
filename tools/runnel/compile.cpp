#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <runnel/error.hpp>

#include "runtime/language/host/translate.hpp"
#include "runtime/support/files.hpp"
#include "tools/runnel/commands.hpp"
#include "tools/runnel/depfile.hpp"
#include "tools/runnel/kernel_header.hpp"
#include "tools/runnel/source.hpp"
#include "tools/runnel/text.hpp"

namespace runnel::tool {
namespace {

/// With an output file, the headers that belong to the C++ are written beside it.
std::string emit_cpp(const language::Unit& unit, const CompileRequest& request) {
  const std::filesystem::path named = request.output.empty() ? request.file : request.output;
  const language::Translation translation =
      language::translate(unit, {.file = request.file,
                                 .prefix = named.parent_path() / named.stem(),
                                 .dialect = request.source.dialect});
  if (translation.source.empty() && !translation.headers.empty()) {
    return translation.headers.front().text;
  }
  if (!request.output.empty()) {
    for (const language::GeneratedFile& header : translation.headers) {
      write_file(header.path, header.text);
    }
  }
  return translation.source;
}

std::string emit(language::Unit unit, const CompileRequest& request) {
  if (request.emit == "cpp") {
    if (!request.kernel.empty()) {
      throw ArgumentError("--emit cpp translates the whole file, so it takes no --kernel");
    }
    return emit_cpp(unit, request);
  }
  if (!request.kernel.empty()) {
    unit.kernels = {find_kernel(unit, request.file, request.kernel)};
  }
  if (request.emit == "header") {
    return kernel_header(unit, request.file, request.source.dialect);
  }
  std::vector<std::string> listings;
  for (const ir::Kernel& kernel : unit.kernels) {
    listings.push_back(ir::dump(kernel));
  }
  return join(listings, "\n");
}

}  // namespace

int compile(const CompileRequest& request) {
  std::error_code missing;
  if (std::filesystem::equivalent(request.file, request.output, missing)) {
    throw ArgumentError(fmt::format("the output would replace the source '{}'", request.file));
  }
  const language::Unit unit = load_unit(request.file, request.source);
  const std::string text = emit(unit, request);
  if (request.output.empty()) {
    fmt::print("{}", text);
    return 0;
  }
  write_file(request.output, text);
  if (!request.depfile.empty()) {
    std::vector<std::string> inputs = {request.file};
    append(inputs, unit.included_files);
    write_file(request.depfile, format_depfile(request.output, inputs));
  }
  return 0;
}

}  // namespace runnel::tool
