#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "runtime/support/files.hpp"
#include "tests/conformance/profiles.hpp"
#include "tests/support/command.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

std::set<std::string> brook_files_in(const std::string& folder) {
  std::set<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/conformance/" + folder))) {
    if (entry.path().extension() == ".br") {
      paths.insert(entry.path());
    }
  }
  return paths;
}

/// The first run builds the program, and the others find it in the workspace's cache.
void check_program(const std::string& name) {
  if (lacks_compiler()) {
    return;
  }
  const std::string prefix = source_path("tests/conformance/programs/" + name);
  const std::string expected = read_file(prefix + ".expected");
  const Workspace workspace;
  const auto check = [&](const Profile& profile) {
    if (!can_test(profile)) {
      return;
    }
    const CommandResult result = workspace.runnel({"run", prefix + ".br"}, variables_of(profile));
    INFO(describe(profile), result.err);
    CHECK(result.status == 0);
    CHECK(result.out == expected);
  };
  std::for_each(std::begin(kGlProfiles), std::end(kGlProfiles), check);
  std::for_each(std::begin(kCpuProfiles), std::end(kCpuProfiles), check);
}

// clang-format off
#define RUNNEL_PROGRAMS(X) \
  X(builtin_meanings) X(constant_args) X(control_flow) X(domain_views) X(gather_lookup) \
  X(host_lookalikes) X(in_place) X(indexed_ops) X(indexof_ranks) X(integer_bits) X(iterator_ramps) \
  X(long_stream) X(macro_kernels) X(many_outputs) X(map_ranks) X(reduce_shapes) X(resize_inputs) \
  X(stream_swap) X(struct_streams) X(subkernel_calls) X(vector_swizzle) X(vout_push)
// clang-format on

#define RUNNEL_PROGRAM_CASE(name) \
  TEST_CASE(#name " prints its expected output under every profile") { check_program(#name); }
RUNNEL_PROGRAMS(RUNNEL_PROGRAM_CASE)

TEST_CASE("every program has a case") {
#define RUNNEL_PROGRAM_PATH(name) source_path("tests/conformance/programs/" #name ".br"),
  CHECK(brook_files_in("programs") == std::set<std::string>{RUNNEL_PROGRAMS(RUNNEL_PROGRAM_PATH)});
}

TEST_CASE("each invalid program is refused at its marked line") {
  if (lacks_compiler()) {
    return;
  }
  const std::set<std::string> paths = brook_files_in("invalid");
  CHECK(paths.size() == 8);
  const Workspace workspace;
  for (const std::string& path : paths) {
    const std::string text = read_file(path);
    const std::string before = text.substr(0, text.find("// error here"));
    const std::string place =
        path + ':' + std::to_string(std::count(before.begin(), before.end(), '\n') + 1) + ':';
    for (const char* command : {"check", "run"}) {
      const CommandResult result = workspace.runnel({command, path});
      INFO(place, result.err);
      CHECK(result.status == 1);
      CHECK(result.out.empty());
      CHECK(result.err.starts_with(place));
      CHECK(contains(result.err.substr(0, result.err.find('\n')), ": error"));
    }
  }
}

}  // namespace
}  // namespace runnel::test
