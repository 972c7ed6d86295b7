#include "tools/runnel/bench/program/command.hpp"

#include <algorithm>
#include <filesystem>
#include <regex>
#include <runnel/error.hpp>

#include "runtime/backend/settings.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/text.hpp"
#include "tools/runnel/program_cache.hpp"
#include "tools/runnel/source.hpp"
#include "tools/support/file_names.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

bool is_host_file(const std::string& word) {
  try {
    return word.find('=') == std::string::npos && kind_of(word) != FileKind::kBrook;
  } catch (const ArgumentError&) {
    return false;
  }
}

bool is_brook_program(const std::string& word) {
  std::error_code missing;
  return std::filesystem::is_regular_file(word, missing) && ending_of(word).starts_with(".br") &&
         std::regex_search(decode_text(read_file(word)), std::regex(R"((^|\n|int|void)\s*\bmain\s*\()"));
}

bool is_executable_file(const std::string& word) {
  return !ending_of(word).starts_with(".br") && ending_of(word) != ".frag" && ending_of(word) != ".comp" &&
         !is_host_file(word) && !find_program(word).empty();
}

/// The options of a kernel say that a file's own `main` is not meant.
bool names_sources(const SubjectRequest& request) {
  const bool has_kernel_options = !request.kernel.empty() || !request.shapes.empty() || request.resize ||
                                  std::ranges::any_of(request.words, [](const std::string& word) {
                                    return word.find('=') != std::string::npos;
                                  });
  return std::ranges::any_of(request.words, is_host_file) ||
         (!has_kernel_options && std::ranges::any_of(request.words, is_brook_program));
}

}  // namespace

std::optional<ProgramCommand> find_program_command(const SubjectRequest& request) {
  ProgramCommand command{.words = request.words, .timeout = request.timeout};
  if (!request.chain.empty()) {
    command.title = join(request.chain, " ");
    command.words = {std::filesystem::read_symlink("/proc/self/exe"), "apply", "--dry-run"};
    append(command.words, request.chain);
    return command;
  }
  append(command.words, request.arguments);
  command.title = join(command.words, " ");
  if (request.words.empty() ? request.arguments.empty()
                            : !is_executable_file(request.words[0]) && !names_sources(request)) {
    if (!request.arguments.empty()) {
      throw ArgumentError(
          "the words after -- are for a program, but this is a kernel; give its parameters as NAME=VALUE");
    }
    return std::nullopt;
  }
  if (!request.kernel.empty() || !request.shapes.empty() || !request.workloads.empty() || request.resize) {
    throw ArgumentError("a program runs as it is, and takes no --kernel, --shape, --workload or --resize");
  }
  if (!request.words.empty() && !is_executable_file(request.words[0])) {
    command.built = find_or_build({.files = request.words,
                                   .source = request.source,
                                   .library_dirs = request.library_dirs,
                                   .libraries = request.libraries},
                                  resolve_settings({}).cache_dir);
    command.words = {command.built->path};
    append(command.words, request.arguments);
  }
  return command;
}

}  // namespace runnel::tool
