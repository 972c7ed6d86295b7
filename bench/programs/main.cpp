// Times whole processes from a cold and from a warm disk cache, and a raw shader with and without
// conversions. Usage: runnel-bench-programs [FILTER]

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <runnel/measure.hpp>
#include <runnel/shader.hpp>
#include <stdexcept>

#include "backends/shader/spirv.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/scratch_folder.hpp"

namespace runnel {
namespace {

constexpr MeasureOptions kRounds{.min_rounds = 5, .max_rounds = 5};

constexpr const char* kKernels = R"(
  kernel void smooth(float g[][], out float r<>) {
    int2 p = instance().xy;
    r = 0.25f * (g[p.y][p.x - 1] + g[p.y][p.x + 1] + g[p.y - 1][p.x] + g[p.y + 1][p.x]);
  }
  kernel void grow(int n, float v<>, out float r<>) { r = v; for (int i = 0; i < n; ++i) r *= 2; }
  reduce void sum(float v<>, reduce float total<>) { total += v; }
)";

constexpr const char* kAddOne = R"(
  uniform sampler2D x; out float r;
  void main() { r = texelFetch(x, ivec2(gl_FragCoord.xy), 0).x + 1.0; }
)";

void require(bool holds, const std::string& problem) {
  if (!holds) {
    throw std::runtime_error(problem);
  }
}

/// What each timed process does. Prints how often it ran a shader compiler.
void start_up(bool raw) {
  constexpr int kSide = 64;
  const Device device = Device::open();
  const Module module = compile(kKernels);
  const Stream<float> x = device.upload(std::vector<float>(std::size_t{kSide} * kSide, 1), {kSide, kSide});
  module["smooth"](x, x);
  module["grow"](2, x, x);
  if (raw) {
    compile_shader(ShaderStage::kFragment, kAddOne)({{"x", x}, {"r", x}});
  }
  float total = 0;
  module["sum"](x, total);
  require(total == (raw ? 5 : 4) * kSide * kSide, "the sum is wrong");
  fmt::print("{}", shader::shader_counts().driver_compiles + shader::shader_counts().shaderc_runs);
}

struct Start {
  const char* name;
  const char* backend;
  const char* shaders;
  bool raw;
};

/// Mesa keeps a cache of its own, which holds the machine code of a software driver.
void time_start(const Start& start) {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  const ScratchFolder warm;
  std::array<std::string, 3> compiles;
  const auto contender = [&](int warm_caches) {
    return Contender{[&, warm_caches] {
      const ScratchFolder cold;
      setenv("RUNNEL_BACKEND", start.backend, 1);
      setenv("RUNNEL_SHADERS", start.shaders, 1);
      setenv("MESA_SHADER_CACHE_DIR", (warm_caches > 0 ? warm : cold).path().c_str(), 1);
      setenv("RUNNEL_CACHE_DIR", (warm_caches > 1 ? warm : cold).path().c_str(), 1);
      const ProcessResult result =
          run_process({self, start.raw ? "--start-raw" : "--start"}, ProcessOutput::kCapture);
      require(result.status == 0, result.output);
      compiles[warm_caches] = result.output;
    }};
  };
  const std::vector<Timing> times = measure({contender(0), contender(1), contender(2)}, kRounds);
  fmt::print("| {} | {:.0f} | {:.0f} | {:.0f} | {} | {} |\n", start.name, 1e3 * times[0].best,
             1e3 * times[1].best, 1e3 * times[2].best, compiles[0], compiles[2]);
}

void time_conversions() {
  constexpr int kSide = 1024;
  const Device device =
      Device::open({.backend = Backend::kFragment, .shaders = Shaders::kGlsl, .cache_dir = ""});
  const Shader shader = compile_shader(ShaderStage::kFragment, kAddOne);
  const Kernel kernel = compile("kernel void add_one(float x<>, out float r<>) { r = x + 1; }")["add_one"];
  std::array<Stream<float>, 3> streams;
  std::array<float, 3> calls{};
  std::vector<Contender> contenders;
  for (int way = 0; way < 3; ++way) {
    streams[way] = device.stream<float>({kSide, kSide});
    contenders.push_back({[&, way] {
                            for (int step = 0; step < 2; ++step, ++calls[way]) {
                              if (step < way) {
                                shader({{"x", streams[way]}, {"r", streams[way]}});
                              } else {
                                kernel(streams[way], streams[way]);
                              }
                              device.flush();
                            }
                          },
                          device});
  }
  const std::vector<Timing> times = measure(contenders, kRounds);
  fmt::print("\n| Two passes over 1024 x 1024 floats | Milliseconds |\n| --- | --: |\n");
  for (int way = 0; const char* name : {"Two kernels", "A raw shader, then a kernel", "Two raw shaders"}) {
    require(streams[way].to_vector() == std::vector<float>(streams[way].size(), calls[way]),
            "a count is wrong");
    fmt::print("| {} | {:.1f} |\n", name, 1e3 * times[way++].best);
  }
}

void run_all(std::string_view filter) {
  constexpr Start kStarts[] = {{"Fragment", "fragment", "glsl", false},
                               {"Compute", "compute", "glsl", false},
                               {"Compute, SPIR-V", "compute", "spirv", false},
                               {"Fragment, and a raw shader", "fragment", "glsl", true}};
  if (std::string_view("conversions").find(filter) != std::string_view::npos) {
    time_conversions();
  }
  bool has_heading = false;
  for (const Start& start : kStarts) {
    if (std::string_view(start.name).find(filter) != std::string_view::npos) {
      if (!std::exchange(has_heading, true)) {
        fmt::print(
            "\n| Milliseconds per process | Both caches cold | Only Mesa's warm | Both warm | Compiles, cold "
            "| Compiles, warm |\n"
            "| --- | --: | --: | --: | --: | --: |\n");
      }
      time_start(start);
    }
  }
}

}  // namespace
}  // namespace runnel

int main(int argc, char** argv) try {
  const std::string_view word = argc > 1 ? argv[1] : "";
  if (word.starts_with("--start")) {
    runnel::start_up(word == "--start-raw");
  } else {
    runnel::run_all(word);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
