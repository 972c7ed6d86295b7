#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <runnel/error.hpp>

#include "runtime/backend/settings.hpp"
#include "tools/runnel/program_cache.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

namespace fs = std::filesystem;

/// Returns only if a cached file does not start, as when another process has just removed it.
void become(CachedFile program, std::vector<std::string> arguments) {
  std::vector<char*> argv(arguments.size() + 1);
  std::transform(arguments.begin(), arguments.end(), argv.begin(),
                 [](std::string& word) { return word.data(); });
  if (!program.scratch) {
    execv(program.path.c_str(), argv.data());
    return;
  }
  const int file = open(program.path.c_str(), O_RDONLY | O_CLOEXEC);
  program.scratch.reset();
  fexecve(file, argv.data(), environ);
  throw Error(fmt::format("cannot start '{}': {}. RUNNEL_CACHE_DIR or TMPDIR must allow programs to run",
                          program.path, std::strerror(errno)));
}

}  // namespace

int run(const RunRequest& request) {
  if (!request.backend.empty()) {
    setenv("RUNNEL_BACKEND", std::string(to_string(parse_option<Backend>(request.backend))).c_str(), 1);
  }
  if (request.profile) {
    setenv("RUNNEL_PROFILE", "1", 1);
  }
  std::vector<std::string> arguments = {fs::path(request.files.front()).replace_extension()};
  append(arguments, request.arguments);
  const std::string cache_dir = resolve_settings({}).cache_dir;
  const auto program_in = [&](const std::string& cache) {
    return request.mpi ? find_or_build_for_mpi(request, cache) : find_or_build(request, cache);
  };
  become(program_in(cache_dir), arguments);
  become(program_in(""), arguments);
  return 1;
}

}  // namespace runnel::tool
