// Mesa accepts GLSL that other drivers refuse, so generated shaders go through the reference compiler.

#include <set>

#include "backends/compute/traits.hpp"
#include "backends/fragment/traits.hpp"
#include "backends/shader/compiler.hpp"
#include "runtime/calls/typical_launch.hpp"
#include "tests/backends/gl/context/generous_context.hpp"
#include "tests/support/glsl_errors.hpp"
#include "tests/support/recorded.hpp"

using namespace runnel;
using namespace runnel::gl;
using namespace runnel::shader;
using namespace runnel::test;

namespace {

constexpr const char* kKernels = R"(
  struct Mixed { float3 place; uchar2 tag; half weight; short level; bool alive; snorm8 tilt; int id; };

  kernel void reals(float k, float a<>, float b<>, out float r<>, out int2 whole<>) {
    r = fmod(a, b) + pow(a, k) + atan2(a, b) + asin(a) + acos(a) + atan(a) + sinh(a) + cosh(a) + tanh(a);
    r -= exp(a) + exp2(a) + log(a) + log2(a) + sin(a) + cos(a) + tan(a) + sqrt(a) + rsqrt(a) + abs(-b);
    r = isnan(a) || isinf(b) ? asfloat(0x7f800000) : min(floor(r), ceil(a)) * max(trunc(b), -1e-40) / -3;
    whole = int2((int)a, (uint)b + (bool)a);
  }
  kernel void integers(int a<>, uint b<>, bool c<>, out int r<>, out uint s<>, out bool t<>) {
    r = a / r + a % r + (a << r) + (a >> 3) + abs(-a) + min(a, -2147483647 - 1) + mulhi(a, r) + (~a ^ r | 5);
    s = b / s + b % s + (b << s) + (b >> 3) + abs(-b) + max(b, 4000000000u) + mulhi(b, s);
    t = !c != t || (a <= r && b == s);
  }
  kernel void doubles(double k, double a<>, out double2 r<>, out int n<>) {
    r = double2(fmod(a, k) + sqrt(a) + rsqrt(a) + floor(a) * -0.1lf, min(abs(a), k) + isnan(a) + isinf(a));
    n = (int)a + (uint)k + (float)a;
  }
  kernel void records(Mixed m<>, Mixed table[], out Mixed r<>) {
    if (m.alive) discard;
    r = table[m.id];
    r.weight = m.weight * m.tilt;
  }
  kernel void gathers(float g[][], uchar h[][][][], float2 at<>, out float r<>) {
    int2 p = instance().xy;
    r = g[at] + g[p + int2(-1, 0)] + g[p + int2(5, 1)] + h[instance()];
  }
  kernel void loops(int n, float table[], float x<>, out float r<>) {
    float kept[5];
    bool seen[2];
    for (int i = 0; i < n; i++) { kept[i] = table[i]; seen[i] = x > i; }
    r = x;
    while (r < 100) { if (seen[(int)r]) break; r += kept[(int)r]; }
  }
  kernel void scatters(int i<>, out float2 s[][], out uchar bytes[], out int counts[], out int r<>) {
    s[i][i] = i;
    bytes[i] = i;
    r = atomicMin(counts[i], i) + atomicCompareSwap(counts[0], i, 3) + atomicAdd(counts[1], 1);
  }
  Attribute[GroupSize(64, 1, 1)]
  kernel void groups(uint x<>, out uint r<>) {
    shared uint bins[64];
    bins[instanceInGroup().x] = 0;
    syncGroup();
    r = atomicMax(bins[x], x) + atomicCompareSwap(bins[0], x, 1u);
  }
  kernel void pushes(float x<>, vout[2] float v<>) { v = x; if (x > 0) push(v); }
  reduce void sum(float x<>, reduce float total<>) { total += x; }
)";

/// The shader for a random structure of launch.
std::string random_shader(const ir::Kernel& kernel, const gl::Capabilities& caps, const StageTraits& stage,
                          Random& random) {
  const Target target = shader_target(caps);
  const Compiler compiler(target, stage, kernel);
  const auto pick_storage = [&](bool written) {
    const Storage storage = random.pick(std::array{Storage::k2d, Storage::kRect, Storage::kBuffer});
    const bool reachable = written ? stage.can_write(storage) : caps.features.texture_buffers;
    return caps.has(storage) && reachable ? storage : Storage::k2d;
  };
  const std::int32_t side = random.pick(std::array{64, 4096});
  const SlabLimits slabs{side, side, 1 << 30, caps.limits.min_texel_bytes};
  Coordinates domain = random.pick(
      std::array{Coordinates{6400, 1, 1, 1}, Coordinates{192, 40, 1, 1}, Coordinates{64, 7, 3, 5}});
  domain[0] -= kernel.group_size == 0 ? random.between(0, 1) : 0;
  const Storage outputs = pick_storage(true);
  std::int32_t lanes = std::min(compiler.placement().max_lanes, 4);
  for (const Parameter& parameter : kernel.parameters()) {
    if (parameter.kind == ParameterKind::kOutput) {
      lanes = std::min(lanes, widest_lanes(parameter.type.size, domain[0]));
    }
  }

  std::vector<Allocation> allocations(kernel.parameters().size());
  std::vector<Binding> bindings(allocations.size());
  for (std::size_t slot = 0; slot < bindings.size(); ++slot) {
    const Parameter& parameter = kernel.parameters()[slot];
    if (parameter.kind == ParameterKind::kConstant) {
      continue;
    }
    Layout& layout = allocations[slot].layout;
    Box box{.extents = domain};
    if (parameter.kind == ParameterKind::kOutput) {
      layout = make_layout(outputs, slabs, domain, parameter.type.size, lanes);
    } else {
      box.origin[0] = random.pick(std::array{0, 0, 3, 16});
      Coordinates extents = domain;
      extents[0] += box.origin[0];
      layout = make_layout(parameter.kind == ParameterKind::kScatter ? Storage::kBuffer : pick_storage(false),
                           slabs, extents, parameter.type.size,
                           random.chance(0.7) ? widest_lanes(parameter.type.size, extents[0]) : 1);
    }
    allocations[slot].slabs.resize(layout.planes.size() * layout.slab_count());
    bindings[slot] = {&allocations[slot], box};
  }

  PlanOptions options;
  if (kernel.contains(ir::Op::kLoop)) {
    options.guard = stage.limits(target).storage_blocks > 0 ? LoopGuard::kFlag : LoopGuard::kProbe;
  }
  const std::vector<std::uint64_t> constants(kernel.first_constants().back());
  return compiler.first_shader({domain, bindings, constants}, options, {.unroll = random.between(1, 2)});
}

}  // namespace

TEST_CASE("generated shaders are valid in every version of GLSL") {
  const Module module = compile(kKernels);
  const std::pair<Api, int> versions[] = {{Api::kGl, 33},   {Api::kGl, 43},   {Api::kGl, 45},
                                          {Api::kGles, 30}, {Api::kGles, 31}, {Api::kGles, 32}};
  Random random(1);
  for (const Kernel& source : module.kernels()) {
    const Launch launch = typical_launch(detail::Access::state(source).code);
    const ir::Kernel& kernel = launch.kernel->code;
    std::set<std::string> shaders;
    for (const auto& [api, version] : versions) {
      for (int round = 0; round < 8; ++round) {
        const gl::Capabilities caps =
            read_capabilities(api, GenerousContext(version, round < 4 ? "llvmpipe" : "ExampleGPU"),
                              {.es31_minimum = api == Api::kGles && version == 31 && round % 4 < 2});
        const StageTraits& stage =
            round % 2 == 1 && caps.features.compute ? compute::traits() : fragment::traits();
        if (!Compiler::refusal(shader_target(caps), stage, kernel).empty()) {
          continue;
        }
        const std::string shader = random_shader(kernel, caps, stage, random);
        if (shaders.insert(shader).second) {
          const std::string errors =
              glsl_errors(stage.backend() == Backend::kFragment ? Stage::kFragment : Stage::kCompute, shader);
          REQUIRE_MESSAGE(errors.empty(), source.name(), ": ", errors, shader);
        }
      }
    }
    CHECK_MESSAGE(shaders.size() >= 12, source.name());
  }
}

TEST_CASE("shaders with a driver's own subgroups are valid") {
  const Module module = compile(R"(
    Attribute[GroupSize(64, 1, 1)]
    kernel void lanes(float x<>, int i<>, out float r<>) {
      r = subgroupAdd(x) + subgroupShuffle(i, i) + subgroupBallotBitCount(subgroupBallot(x > 0));
      subgroupBarrier();
    })");
  const Launch launch = typical_launch(detail::Access::state(module["lanes"]).code);
  Random random(2);
  for (const auto& [api, version] :
       {std::pair(Api::kGl, 43), {Api::kGl, 45}, {Api::kGles, 31}, {Api::kGles, 32}}) {
    gl::Capabilities caps = read_capabilities(api, GenerousContext(version, "ExampleGPU"), {});
    for (const int width : {8, 32, 64}) {
      caps.features.subgroup_width = width;
      const std::string shader = random_shader(launch.kernel->code, caps, compute::traits(), random);
      CHECK(shader.find("subgroupShuffle(") != std::string::npos);
      CHECK(shader.find("subgroupBallot(") != std::string::npos);
      CHECK((shader.find("shared ") != std::string::npos) == (width < 32));
      const std::string errors = glsl_errors(Stage::kCompute, shader);
      CHECK_MESSAGE(errors.empty(), errors, shader);
    }
  }
}
