// Paths and the names of kernels stay text wherever they go.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <runnel/runnel.hpp>
#include <runnel/shader.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/skip.hpp"
#include "tools/runnel/bench/report.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

/// What a shell, make, a compiler, a comment or a page would act on, an accent, and a byte that is not UTF-8.
constexpr std::string_view kOddName = "-a b'c\"d $(touch x) `e`; #f:g\\ &<h>?\?=%s{} \u00E9\xE9";

constexpr const char* kGainProgram = R"(#include <stdio.h>
#include "kernels.h"
int main(void) {
  float host = 7;
  float value<1>;
  streamRead(value, &host);
  scale(value, value);
  streamWrite(value, &host);
  printf("%g %d %s", host, GAIN, __FILE__);
  return 0;
}
)";

/// Writes a program whose kernel and macro come through two headers.
void write_gain_program(const Workspace& workspace, const std::string& file, const std::string& headers) {
  workspace.write(file, kGainProgram);
  workspace.write(headers + "/kernels.h",
                  "#include \"gain.h\"\nkernel void scale(float x<>, out float r<>) { r = GAIN * x; }\n");
  workspace.write(headers + "/gain.h", "#define GAIN 2\n");
}

/// With no sleep: whatever was made from the file is now older.
void save_again(const Workspace& workspace, const std::string& name, const std::string& text) {
  workspace.write(name, text);
  fs::last_write_time(workspace.path(name), fs::file_time_type::clock::now() + std::chrono::minutes(1));
}

TEST_CASE("a program builds and runs with odd names for its source, headers, cache and temporary folder") {
  const Workspace workspace;
  const std::string odd(kOddName);
  fs::create_directory(workspace.path(odd + " tmp"));
  const auto run = [&](const std::string& file, const std::string& backend) {
    const CommandResult result = workspace.runnel(
        {"run", file, "-I", odd + " headers", "--backend", backend},
        {"CXXFLAGS=-O0", "RUNNEL_CACHE_DIR=" + odd + " cache", "TMPDIR=" + workspace.path(odd + " tmp")});
    CHECK_MESSAGE(result.status == 0, result.err);
    return result.out;
  };
  const std::string file = fmt::format("./{0}/{0}.br", odd);
  write_gain_program(workspace, file, odd + " headers");
  CHECK(run(file, "cpu") == "14 2 " + file);
  workspace.write(file + 'i', kGainProgram);
  CHECK(run(file + 'i', "fragment") == "14 2 " + file + 'i');

  workspace.write(odd + "/host.cpp",
                  "#include \"gain.h\"\nextern \"C\" int printf(const char*, ...);\nint main() { "
                  "printf(\"%d\", GAIN); }");
  for (const char* gain : {"2", "3"}) {
    workspace.write(odd + " headers/gain.h", fmt::format("#define GAIN {}\n", gain));
    CHECK(run("./" + odd + "/host.cpp", "cpu") == gain);
  }
  CHECK(fs::exists(workspace.path(odd + " cache")));
  CHECK_FALSE(fs::exists(workspace.path("x")));
}

TEST_CASE("a header above a program's folder is not sought above the temporary one") {
  const Workspace workspace;
  workspace.write("tmp/value.h", "#error not this one\n");
  workspace.write("value.h", "#define VALUE 5\n");
  workspace.write("src/main.br", "#include \"../value.h\"\nint main(void) { return VALUE; }\n");
  CHECK(
      workspace.runnel({"run", "src/main.br"}, {"CXXFLAGS=-O0", "TMPDIR=" + workspace.path("tmp")}).status ==
      5);
}

TEST_CASE("make follows the depfiles of odd paths") {
  const Workspace workspace;
  const std::string odd = "-a b'c\"d $e #f:g\\ \u00E9";
  write_gain_program(workspace, odd + ".br", odd);
  CHECK(workspace.run({build_path("bin/brcc"), "-I", odd, "--depfile", "1.d", "-o", odd, "--", odd + ".br"})
            .status == 0);
  CHECK(workspace
            .runnel({"compile", "-I", odd, "--emit", "header", "--depfile", "2.d", "-o", odd + ".hpp", "--",
                     odd + ".br"})
            .status == 0);
  const auto is_stale = [&](const std::string& depfile) {
    workspace.write("Makefile", workspace.read(depfile) + "\t@echo stale\n");
    const CommandResult result = workspace.run({"make", "-s"});
    CHECK_MESSAGE(result.status == 0, result.err);
    return result.out == "stale\n";
  };
  CHECK_FALSE(is_stale("1.d"));
  CHECK_FALSE(is_stale("2.d"));
  save_again(workspace, odd + "/gain.h", "#define GAIN 3\n");
  CHECK(is_stale("1.d"));
  CHECK(is_stale("2.d"));
}

TEST_CASE("runnel_add_kernels follows headers in odd folders, and takes a dialect in capitals") {
  const Workspace workspace;
  const std::string odd = "-a b'c $d (\u00E9)";  // CMake itself refuses a double quote and a semicolon.
  write_gain_program(workspace, fmt::format("{0}/{0}.br", odd), odd + "/-my #headers");
  workspace.write(odd + "/CMakeLists.txt", fmt::format(R"(cmake_minimum_required(VERSION 3.22)
project(Odd CXX)
add_executable(Runnel::tool IMPORTED)
add_executable(Runnel::brcc IMPORTED)
set_property(TARGET Runnel::tool PROPERTY IMPORTED_LOCATION [[{0}/runnel]])
set_property(TARGET Runnel::brcc PROPERTY IMPORTED_LOCATION [[{0}/brcc]])
include([[{1}/RunnelKernels.cmake]])
include([[{1}/RunnelBrook.cmake]])
add_library(app OBJECT EXCLUDE_FROM_ALL)
runnel_add_kernels(app [[{2}.br]] DIALECT BROOK INCLUDE_DIRS "-my #headers")
runnel_add_brook_sources(app [[{2}.br]] DIALECT Brook+ INCLUDE_DIRS "-my #headers")
)",
                                                       build_path("bin"), source_path("tools/cmake"), odd));
  const CommandResult configured = workspace.run(
      {"cmake", "-G", "Ninja", "-S", "./" + odd, "-B", "out \u00E9", "-DCMAKE_CXX_COMPILER_WORKS=ON"});
  REQUIRE_MESSAGE(configured.status == 0, configured.err);
  const std::string header = fmt::format("app_kernels/{}.hpp", odd);
  const std::string plus_header = fmt::format("app_brook/brookgenfiles/{}.h", odd);
  for (const char* gain : {"2", "3"}) {
    save_again(workspace, odd + "/-my #headers/gain.h", fmt::format("#define GAIN {}\n", gain));
    const CommandResult built = workspace.run({"ninja", "-C", "out \u00E9", header, plus_header});
    REQUIRE_MESSAGE(built.status == 0, built.out, built.err);
    check_mentions(workspace.read("out \u00E9/" + header), fmt::format("r = {} * x", gain));
  }
}

TEST_CASE("typed headers take names that C++ reserves, and files whose names differ only in symbols") {
  const Workspace workspace;
  workspace.write("\u00E9.br", R"(
    kernel void class(float errno, float this<>, float this_<>, out float EOF<>) { EOF = errno * this + this_; }
    kernel void class_(out float linux<>) { linux = 1; }
    kernel void unix(float bool, out float BUFSIZ<>) { BUFSIZ = bool; })");
  workspace.write("\u00E8.br", "kernel void other(out float r<>) { r = 100; }");
  CHECK(workspace.runnel({"compile", "\u00E9.br", "--emit", "header", "-o", "a.hpp"}).err.empty());
  CHECK(workspace.runnel({"compile", "\u00E8.br", "--emit", "header", "-o", "b.hpp"}).err.empty());
  workspace.write("main.cpp", R"(#include <cerrno>
#include <cstdio>
#include <runnel/device.hpp>
#include "a.hpp"
#include "b.hpp"
int main() {
  const runnel::Device device = runnel::Device::open();
  const auto a = device.stream<float>({1});
  const auto b = device.stream<float>({1});
  ___kernels::class_(a);
  ___kernels::other(b);
  ___kernels::class__(5, a, b, a);
  std::printf("%g", a.to_vector()[0]);
})");
  const CommandResult result =
      workspace.runnel({"run", "main.cpp", "--backend", "fragment"}, {"CXXFLAGS=-O0"});
  CHECK_MESSAGE(result.out == "105", result.err);
}

TEST_CASE("a kernel may use the words of GLSL and C++ as names, on every backend") {
  const Module module = compile(R"(
    typedef struct namespace { float uniform; float template; } namespace;
    kernel float texture(float lowp) { return lowp + 1; }
    kernel void main(float gl_Position, float input<>, float sampler2D[], out float output<>) {
      namespace layout = {input, sampler2D[0]};
      float new = layout.uniform * gl_Position, a__b = layout.template;
      output = texture(new + a__b);
    })",
                                {.name = std::string(kOddName) + "*/\n#error"});
  const Module loaded = module_from_bytes(module.to_bytes());
  for (const Device& device : test_devices()) {
    CAPTURE(label(device));
    const Stream<float> input = device.upload(std::vector<float>{2, 3});
    const Stream<float> output = device.stream<float>({2});
    loaded["main"](10.0F, input, input, output);
    CHECK(output.to_vector() == std::vector<float>{23, 33});
  }
}

TEST_CASE("a file's name stays text in a trace, a report and a page") {
  const Workspace workspace;
  const std::string name = std::string(kOddName) + "</script><!--\n.frag";
  const std::string as_json =
      name.substr(0, name.find('\xE9')) + "\uFFFD" + name.substr(name.find('\xE9') + 1);

  const tool::Report report{.shaders = {{name, {{name, name}}}}};
  CHECK(nlohmann::json::parse(tool::to_json(report))["shaders"][as_json][as_json] == as_json);
  const std::string page = tool::to_html(report);
  const std::size_t begin = page.find('>', page.find("id=\"report\"")) + 1;
  CHECK(
      nlohmann::json::parse(page.substr(begin, page.find('<', begin) - begin))["shaders"].contains(as_json));

  const ScopedVariable trace("RUNNEL_TRACE", workspace.path("trace.json").c_str());
  const ScopedVariable cache("RUNNEL_CACHE_DIR", workspace.path("cache").c_str());
  if (const std::optional<Device> device = open_or_skip_part({.backend = Backend::kFragment})) {
    const Stream<float> r = device->stream<float>({1});
    compile_shader(ShaderStage::kFragment, "out float r; void main() { r = 4.0; }",
                   {.name = name})({{"r", r}});
    CHECK(r.to_vector() == std::vector<float>{4});
    const nlohmann::json events = nlohmann::json::parse(workspace.read("trace.json"));
    CHECK(std::ranges::any_of(events, [&](const nlohmann::json& event) { return event["name"] == as_json; }));
  }
}

TEST_CASE("a file behind a link is replaced whole or not at all, and keeps its permissions") {
  const Workspace workspace;
  const std::string longest = "far/" + std::string(255, 'n');
  workspace.write(longest, "old");
  fs::permissions(workspace.path(longest), fs::perms::owner_all);
  fs::create_symlink(longest, workspace.path("near"));
  fs::create_symlink("near", workspace.path("link"));
  fs::create_hard_link(workspace.path(longest), workspace.path("reader"));
  write_file(workspace.path("link"), "new");
  CHECK(fs::is_symlink(workspace.path("link")));
  CHECK(workspace.read(longest) == "new");
  CHECK(workspace.read("reader") == "old");  // So the old file was never cut short.
  CHECK(fs::status(workspace.path(longest)).permissions() == fs::perms::owner_all);
  CHECK(std::distance(fs::directory_iterator(workspace.path("far")), {}) == 1);

  fs::create_symlink("made", workspace.path("dangling"));
  write_file(workspace.path("dangling"), "text");
  CHECK(workspace.read("made") == "text");
  fs::create_symlink("cycle", workspace.path("cycle"));
  check_mentions(failure_of([&] { write_file(workspace.path("cycle"), ""); }), "symbolic links");

  // The shell holds this file open, so a new one in its place would lose what follows.
  workspace.write("k.br", "kernel void k(out float r<>) { r = 1; }");
  const char* script = R"({ "$0" compile k.br --emit ir -o /dev/fd/3; echo last >&3; } 3>>log)";
  CHECK(workspace.run({"sh", "-c", script, build_path("bin/runnel")}).status == 0);
  CHECK(workspace.read("log") == workspace.runnel({"compile", "k.br", "--emit", "ir"}).out + "last\n");
}

}  // namespace
}  // namespace runnel::test
