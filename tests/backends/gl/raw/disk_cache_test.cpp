// The disk cache as whole processes meet it.

#include <doctest/doctest.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <future>
#include <map>
#include <set>

#include "runtime/support/files.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/support/command.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

struct CacheUser {
  std::string name;
  std::vector<std::string> words;
  std::vector<std::string> variables;
  std::set<std::string> kinds;  ///< The endings of the entries that it makes.
};

CacheUser library_user(const std::string& backend, std::set<std::string> kinds,
                       const std::string& variable = "RUNNEL_API=gl") {
  // Without a cache of its own, Mesa offers no program binaries.
  return {backend + ", " + variable,
          {build_path("bin/cache_user")},
          {"RUNNEL_BACKEND=" + backend, "MESA_SHADER_CACHE_DISABLE=false", variable},
          std::move(kinds)};
}

bool driver_has_binaries() {
  const ScopedVariable mesas_cache("MESA_SHADER_CACHE_DISABLE", "false");
  const auto driver = open_gl({});
  GLint formats = 0;
  driver->enter();
  if (driver->caps().features.spirv) {
    driver->state().gl().GetIntegerv(GL_NUM_PROGRAM_BINARY_FORMATS, &formats);
  }
  driver->leave();
  return formats > 0;
}

/// Those that this driver can serve.
std::vector<CacheUser> possible(std::vector<CacheUser> users) {
  std::erase_if(users,
                [](const CacheUser& user) { return user.name.ends_with("=gles") && !can_test(Api::kGles); });
  if (!driver_has_binaries()) {
    skip_part("the driver lacks program binaries or SPIR-V");
    std::erase_if(users, [](const CacheUser& user) {
      return user.name.starts_with("fragment") || user.name.starts_with("compute");
    });
  }
  return users;
}

std::vector<CacheUser> cache_users() {
  return possible({library_user("fragment", {".gl", ".raw"}),
                   library_user("compute", {".gl", ".raw", ".spirv"}, "RUNNEL_SHADERS=spirv"),
                   library_user("cpu", {".cpu"}),
                   {"runnel run", {build_path("bin/runnel"), "run", "main.c"}, {}, {".run"}}});
}

class CacheScene {
 public:
  explicit CacheScene(CacheUser user) : user_(std::move(user)) {
    workspace_.write("main.c", "int puts(const char*);\nint main(void) { puts(\"right\"); return 0; }\n");
    // A file that is saved as its build starts is not cached.
    fs::last_write_time(workspace_.path("main.c"), fs::file_time_type::clock::now() - std::chrono::hours(1));
  }

  [[nodiscard]] CommandResult run(const std::string& fault = "") const {
    std::vector<std::string> variables = user_.variables;
    variables.push_back("TMPDIR=" + workspace_.path(""));
    if (!fault.empty()) {
      variables.insert(variables.end(),
                       {"CACHE_FAULT=" + fault, "LD_PRELOAD=" + build_path("lib/libcache_faults.so"),
                        "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"});
    }
    return workspace_.run(user_.words, variables);
  }

  std::string run_right(const std::string& fault = "") const {
    const CommandResult result = run(fault);
    CHECK_MESSAGE((result.status == 0 && result.out.starts_with("right")), result.err);
    return result.out;
  }

  [[nodiscard]] std::string folder() const { return workspace_.path(".cache/entries-v2"); }

  /// Their contents, by path.
  [[nodiscard]] std::map<fs::path, std::string> entries() const {
    std::map<fs::path, std::string> found;
    for (const fs::path& path : fs::directory_iterator(folder())) {
      if (path.has_extension()) {
        found[path] = read_file(path);
      }
    }
    return found;
  }

  [[nodiscard]] std::set<std::string> kinds() const {
    std::set<std::string> found;
    for (const auto& entry : entries()) {
      found.insert(entry.first.extension());
    }
    return found;
  }

 private:
  Workspace workspace_;
  CacheUser user_;
};

TEST_CASE("a warm start compiles no shader") {
  for (const CacheUser& user : possible({library_user("fragment", {}), library_user("compute", {}),
                                         library_user("compute", {}, "RUNNEL_API=gles"),
                                         library_user("fragment", {}, "RUNNEL_SHADERS=spirv")})) {
    INFO(user.name);
    const CacheScene scene(user);
    const std::string cold = scene.run_right();
    CHECK_FALSE(contains(cold, " 0"));
    CHECK(scene.run_right() == "right 0 0\n");
  }
}

TEST_CASE("a driver with no binary format compiles each time, and shaderc once") {
  if (!contains(Workspace().runnel({"devices"}, {"GALLIUM_DRIVER=softpipe"}).out, "softpipe")) {
    return skip("softpipe cannot be chosen");
  }
  const CacheScene scene(library_user("fragment", {}, "GALLIUM_DRIVER=softpipe"));
  scene.run_right();
  const std::string warm = scene.run_right();
  CHECK(warm.ends_with(" 0\n"));
  CHECK(scene.kinds().contains(".gl") == (warm == "right 0 0\n"));
}

TEST_CASE("truncated and altered entries of each kind are made again") {
  if (lacks_compiler()) {
    return;
  }
  for (const CacheUser& user : cache_users()) {
    INFO(user.name);
    const CacheScene scene(user);
    scene.run_right();
    REQUIRE(scene.kinds() == user.kinds);
    for (const bool truncate : {true, false}) {
      std::map<fs::path, std::string> damaged = scene.entries();
      for (auto& [path, bytes] : damaged) {
        bytes[bytes.size() / 3] ^= truncate ? 0 : 4;
        bytes.resize(truncate ? bytes.size() / 2 : bytes.size());
        write_file(path, bytes);
      }
      scene.run_right();
      for (const auto& [path, bytes] : damaged) {
        CHECK((read_file(path) != bytes));
      }
    }
  }
}

TEST_CASE("a sound entry that the driver or the system no longer takes is made again") {
  if (lacks_compiler()) {
    return;
  }
  for (const CacheUser& user : possible({library_user("compute", {".gl"}), library_user("cpu", {".cpu"})})) {
    INFO(user.name);
    const CacheScene scene(user);
    const std::string cold = scene.run_right();
    std::map<fs::path, std::string> altered;
    for (auto [path, bytes] : scene.entries()) {
      if (user.kinds.contains(path.extension())) {
        // A binary's format, and then its contents, in turn.
        const std::string_view format = "\nrunnel-cache 2 ";
        bytes.resize(bytes.rfind(format));
        // No system checks the contents of machine code; the checksum does.
        bytes[altered.size() % 2 == 0 || path.extension() == ".cpu" ? 1 : bytes.size() / 2] ^= 1;
        write_file(path, bytes + std::string(format) + content_key({path.filename().string(), bytes}));
        altered[path] = read_file(path);
      }
    }
    CHECK_FALSE(altered.empty());
    CHECK(scene.run_right().substr(0, 8) == cold.substr(0, 8));
    for (const auto& [path, bytes] : altered) {
      CHECK((read_file(path) != bytes));
    }
    CHECK(scene.run_right() == "right 0 0\n");
  }
}

TEST_CASE("a kill during a write leaves no entry half written") {
  if (lacks_compiler()) {
    return;
  }
  for (const CacheUser& user : cache_users()) {
    INFO(user.name);
    const CacheScene scene(user);
    CHECK(scene.run("kill").status == 128 + SIGKILL);
    CHECK(scene.kinds() == std::set<std::string>{".partial"});
    scene.run_right();
    CHECK(scene.kinds().size() == user.kinds.size() + 1);
  }
}

TEST_CASE("a full or a read-only cache costs only time") {
  if (lacks_compiler()) {
    return;
  }
  for (const CacheUser& user : cache_users()) {
    INFO(user.name);
    const CacheScene scene(user);
    scene.run_right("full");
    CHECK(scene.entries().empty());
    fs::permissions(scene.folder(), fs::perms::owner_read | fs::perms::owner_exec);
    scene.run_right("unprivileged");
    CHECK(scene.entries().empty());
    fs::permissions(scene.folder(), fs::perms::owner_all);
  }
}

TEST_CASE("two processes share a cache, while a third keeps clearing it") {
  if (lacks_compiler()) {
    return;
  }
  for (const CacheUser& user : cache_users()) {
    INFO(user.name);
    const CacheScene scene(user);
    for (const bool clearing : {true, false}) {
      std::array<std::future<CommandResult>, 2> runs;
      for (auto& run : runs) {
        run = std::async(std::launch::async, [&] { return scene.run(); });
      }
      for (auto& run : runs) {
        while (clearing && run.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready) {
          clear_cache(fs::path(scene.folder()).parent_path());
        }
        const CommandResult result = run.get();
        CHECK_MESSAGE((result.status == 0 && result.out.starts_with("right")), result.err);
      }
    }
    const std::map<fs::path, std::string> shared = scene.entries();
    CHECK(scene.kinds() == user.kinds);
    scene.run_right();
    CHECK((scene.entries() == shared));
  }
}

}  // namespace
}  // namespace runnel::test
