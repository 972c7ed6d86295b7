#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <runnel/error.hpp>

#include "backends/registry/show_shader.hpp"
#include "backends/shader/spirv.hpp"
#include "runtime/language/host/translate.hpp"
#include "runtime/support/files.hpp"
#include "tools/runnel/commands.hpp"
#include "tools/runnel/kernel_header.hpp"
#include "tools/runnel/source.hpp"
#include "tools/support/depfile.hpp"
#include "tools/support/file_names.hpp"
#include "tools/support/text.hpp"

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
      protect_source(header.path);
    }
    for (const language::GeneratedFile& header : translation.headers) {
      write_file(header.path, header.text);
    }
  }
  return translation.source;
}

std::string emit_spirv(const ir::Kernel& kernel, const CompileRequest& request) {
  const Backend backend =
      request.backend.empty() ? Backend::kCompute : parse_option<Backend>(request.backend);
  if (backend != Backend::kFragment && backend != Backend::kCompute) {
    throw ArgumentError("SPIR-V is for the fragment and compute backends");
  }
  if (request.output.empty() && isatty(STDOUT_FILENO) != 0) {
    throw ArgumentError("SPIR-V is binary; name a file with -o, or pipe it to spirv-dis");
  }
  const std::vector<std::uint32_t> words = shader::compile_spirv(
      backend == Backend::kFragment ? shader::Stage::kFragment : shader::Stage::kCompute,
      show_shader(kernel, backend));
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)};
}

/// OpenGL ES wants the version on the first line, so the mark takes the second.
std::string emit_glsl(const ir::Kernel& kernel, Backend backend) {
  std::string text = show_shader(kernel, backend);
  return text.insert(text.find('\n') + 1,
                     fmt::format("{} from a Brook file. Edit that file, not this one.\n", kGeneratedMark));
}

std::string emit(language::Unit unit, const CompileRequest& request) {
  if (!request.backend.empty() && request.emit != "spirv") {
    throw ArgumentError("--backend goes only with --emit spirv; for GLSL, use --emit fragment or compute");
  }
  if (request.emit == "cpp") {
    if (!request.kernel.empty()) {
      throw ArgumentError("--emit cpp translates the whole file, so it takes no --kernel");
    }
    return emit_cpp(unit, request);
  }
  if (!request.kernel.empty() || (unit.kernels.empty() && request.emit != "header")) {
    unit.kernels = {find_kernel(unit, request.file, request.kernel)};
  }
  if (request.emit == "header") {
    return kernel_header(unit, request.file, request.source.dialect);
  }
  if (request.emit == "spirv") {
    return emit_spirv(find_kernel(unit, request.file, request.kernel), request);
  }
  std::vector<std::string> listings;
  for (const ir::Kernel& kernel : unit.kernels) {
    listings.push_back(request.emit == "ir" ? ir::dump(kernel)
                                            : emit_glsl(kernel, parse_option<Backend>(request.emit)));
  }
  return join(listings, "\n");
}

}  // namespace

int compile(const CompileRequest& request) {
  CompileOptions source = request.source;
  source.brook_rules = request.emit == "cpp";
  const language::Unit unit = request.emit == "cpp" || request.emit == "header"
                                  ? load_unit(request.file, source)
                                  : load_program_or_kernels(request.file, source);
  note_sources(request.file, unit.included_files);
  protect_source(request.output);
  protect_source(request.depfile);
  const std::string text = emit(unit, request);
  if (request.output.empty()) {
    std::fwrite(text.data(), 1, text.size(), stdout);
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
