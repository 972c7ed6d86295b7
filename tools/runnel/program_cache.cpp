#include "tools/runnel/program_cache.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <runnel/error.hpp>

#include "runtime/support/environment.hpp"
#include "runtime/support/files.hpp"
#include "tools/runnel/program_builder.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

namespace fs = std::filesystem;

std::string program_key(const std::string& recipe, const std::string& input_list) {
  std::string contents;
  for (const std::string& path : split(input_list, '\0')) {
    std::error_code missing;
    const bool readable = fs::is_regular_file(path, missing) && access(path.c_str(), R_OK) == 0;
    contents += readable ? content_key({read_file(path)}) : "-";
  }
  return content_key({recipe, input_list, contents});
}

bool saved_since(const std::set<std::string>& paths, fs::file_time_type start) {
  const fs::file_time_type now = fs::file_time_type::clock::now();
  return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) {
    std::error_code missing;
    const fs::file_time_type saved = fs::last_write_time(path, missing);
    return !missing && saved >= start && saved <= now;
  });
}

}  // namespace

CachedFile find_or_build(const RunRequest& request, const std::string& cache_dir) {
  const ProgramBuilder builder(request);
  const Cache cache(cache_dir, CacheKind::kHostProgram);
  const std::string recipe = builder.recipe_key();
  if (const std::optional<std::string> input_list = cache.read(recipe)) {
    if (const std::string key = program_key(recipe, *input_list); cache.read(key)) {
      return cache.file(key, [&](const std::string& path) { builder.build(path); });
    }
  }

  const fs::file_time_type start = fs::file_time_type::clock::now();
  ScratchFolder scratch;
  const std::string program = scratch.path() + "/program";
  const std::set<std::string> inputs = builder.build(program);
  const std::string input_list = join({inputs.begin(), inputs.end()}, std::string(1, '\0'));
  const std::string key = program_key(recipe, input_list);
  if (saved_since(inputs, start)) {  // The program may not be what the key says.
    return {.path = program, .scratch = std::move(scratch)};
  }
  cache.write(recipe, input_list);
  return cache.file(key, [&](const std::string& path) { fs::copy_file(program, path); });
}

CachedFile find_or_build_for_mpi(RunRequest request, const std::string& cache_dir) {
  const std::string wrapper = environment("MPICXX").empty() ? "mpicxx" : environment("MPICXX");
  if (find_program(wrapper).empty()) {
    throw Error("--mpi needs MPI's compiler '" + wrapper +
                "'; install an MPI, or name its compiler in MPICXX");
  }
  request.compiler = wrapper;
  request.files.push_back(installation_root() / "include/runnel/mpi_program.cxx");
  std::error_code no_cache;
  fs::create_directories(cache_dir, no_cache);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock(std::fopen(cache_dir.c_str(), "re"),
                                                             std::fclose);
  if (lock) {
    flock(fileno(lock.get()), LOCK_EX);
  }
  return find_or_build(request, cache_dir);
}

}  // namespace runnel::tool
