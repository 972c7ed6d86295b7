// tools/scripts/setup.sh, on machines that are folders of made-up files.

#include <fmt/format.h>

#include <cstdint>
#include <map>

#include "tests/tools/install/installing.hpp"

namespace runnel::test {
namespace {

using Files = std::map<std::string, std::string>;

/// The files of a cgroup with these figures, in MiB.
Files cgroup(int version, const std::string& path, std::int64_t limit, std::int64_t used,
             std::int64_t cached) {
  const bool old = version == 1;
  const std::string folder = (old ? "sys/fs/cgroup/memory" : "sys/fs/cgroup") + path;
  return {{folder + (old ? "/memory.limit_in_bytes" : "/memory.max"), fmt::format("{}\n", limit << 20)},
          {folder + (old ? "/memory.usage_in_bytes" : "/memory.current"), fmt::format("{}\n", used << 20)},
          {folder + "/memory.stat", fmt::format("inactive_file {}\nactive_file 0\n", cached << 20)},
          {"proc/self/cgroup", old ? "5:cpu:/\n4:memory:/user/job\n0::/\n" : "0::/user/job\n"}};
}

Files with_file(Files files, const std::string& name, const std::string& text) {
  files[name] = text;
  return files;
}

TEST_CASE("the scripts run no more compilers than there are cores or GiB of memory at hand") {
  const struct {
    const char* why;
    int available_mib;
    Files files;
    int jobs;
  } cases[] = {
      {"the eight cores bound it", 65536, {}, 8},
      {"a board with 4 GiB", 3700, {}, 3},
      {"a board with 512 MiB still builds", 400, {}, 1},
      {"a container's limit", 65536, cgroup(2, "", 2048, 0, 0), 2},
      {"the limit of the process's own cgroup", 65536, cgroup(2, "/user/job", 3072, 0, 0), 3},
      {"the limit of one further up", 65536, cgroup(2, "/user", 4096, 0, 0), 4},
      {"what the cgroup already uses", 65536, cgroup(2, "/user", 6144, 4096, 0), 2},
      {"of which cached files are given back", 65536, cgroup(2, "/user", 6144, 4096, 3072), 5},
      {"a cgroup past its limit", 65536, cgroup(2, "/user", 1024, 2048, 0), 1},
      {"less on the machine than in the cgroup", 2100, cgroup(2, "/user", 6144, 0, 0), 2},
      {"no limit", 65536, with_file(cgroup(2, "", 0, 0, 0), "sys/fs/cgroup/memory.max", "max\n"), 8},
      {"a soft limit", 65536,
       with_file(cgroup(2, "", 8192, 0, 0), "sys/fs/cgroup/memory.high", "2147483648\n"), 2},
      {"version 1", 65536, cgroup(1, "/user/job", 4096, 1024, 0), 3},
      {"version 1 with no limit", 65536, cgroup(1, "/user/job", INT64_MAX >> 20, 1024, 4096), 8},
  };
  for (const auto& each : cases) {
    const Workspace workspace;
    workspace.write("proc/meminfo",
                    fmt::format("MemFree: 1 kB\nMemAvailable: {} kB\n", each.available_mib << 10));
    for (const auto& [name, text] : each.files) {
      workspace.write(name, text);
    }
    const std::vector<std::string> command = {"bash", "-euc",
                                              R"(source "$0"; nproc() { echo 8; }; job_count "$1")",
                                              source_path("tools/scripts/setup.sh"), workspace.path("")};
    INFO(std::string(each.why));
    CHECK(succeed(workspace, command, {"CMAKE_BUILD_PARALLEL_LEVEL="}) == fmt::format("{}\n", each.jobs));
    CHECK(succeed(workspace, command, {"CMAKE_BUILD_PARALLEL_LEVEL=12"}) == "12\n");
  }
}

TEST_CASE("the scripts find the sources of an archive, which has no repository") {
  const Workspace workspace;
  for (const char* name :
       {"runtime/a b.cpp", "build/made.cpp", "build-arm/made.cpp", "tools/scripts/builder"}) {
    workspace.write(name, "");
  }
  std::filesystem::copy(source_path("tools/scripts/setup.sh"), workspace.path("tools/scripts"));
  CHECK(succeed(workspace, {"bash", "-euc",
                            "source tools/scripts/setup.sh; source_files | grep -zv stderr | xargs -0 ls"}) ==
        "runtime/a b.cpp\ntools/scripts/builder\ntools/scripts/setup.sh\n");
}

}  // namespace
}  // namespace runnel::test
