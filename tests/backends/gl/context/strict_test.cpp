// What the specifications demand, and Mesa forgives.

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>
#include <runnel/module.hpp>
#include <set>

#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/objects/slab.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/support/command.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/strict_gl.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using Breaches = std::set<std::string>;

StrictGl& collecting(StrictGl& strict, Breaches& breaches) {
  strict.report = [&breaches](const std::string& breach) { breaches.insert(breach); };
  return strict;
}

/// Uses what shaders have stored in every way that Runnel can.
void use_stores_every_way(const Device& device) {
  static const Module module = compile(R"(
    kernel void next(float4 x<>, out float4 r<>) { r = x + 1; }
    kernel void place(float4 x<>, out float4 r[]) { r[instance().x] = x; }
  )");
  const Kernel dispatch = module["next"].on(Backend::kCompute);
  const Kernel draw = module["next"].on(Backend::kFragment);
  const auto a = device.stream<float4>({4});
  const auto b = device.stream<float4>({4});
  dispatch(a, b);
  dispatch(b, a);
  dispatch(a, b);
  draw(b, a);
  CHECK(a.to_vector()[3].x == 4);
  dispatch(a, b);
  b.view({0}, {1}).upload(std::vector<float4>(1));
  CHECK(b.to_vector()[3].x == 5);
  module["place"].on(Backend::kCompute)(b, a);
  draw(b.view({0}, {2}), a.view({2}, {4}));
  device.event().wait();
  device.finish();
  CHECK(a.to_vector()[3].x == 6);
}

TEST_CASE("every use of a shader's stores has its barrier, and the lack of any one is found") {
  Breaches breaches;
  std::vector<std::pair<Device, StrictGl*>> devices;
  for (const Storage storage : {Storage::k2d, Storage::kBuffer}) {
    const auto device = open_or_skip({.backend = Backend::kCompute, .storage = storage, .fusion = false});
    if (!device) {
      return;
    }
    devices.emplace_back(*device, &collecting(watch_calls(*device), breaches));
  }
  const auto run_without = [&](GLbitfield barrier) {
    breaches.clear();
    for (const auto& [device, strict] : devices) {
      strict->ignored_barriers = barrier;
      use_stores_every_way(device);
    }
  };
  run_without(0);
  CHECK(breaches == Breaches{});
  for (const GLbitfield barrier :
       {GL_TEXTURE_FETCH_BARRIER_BIT, GL_SHADER_IMAGE_ACCESS_BARRIER_BIT, GL_SHADER_STORAGE_BARRIER_BIT,
        GL_PIXEL_BUFFER_BARRIER_BIT, GL_TEXTURE_UPDATE_BARRIER_BIT, GL_BUFFER_UPDATE_BARRIER_BIT,
        GL_FRAMEBUFFER_BARRIER_BIT, GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT,
        GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT}) {
    run_without(barrier);
    CHECK_MESSAGE(breaches.contains(fmt::format("barrier {:#x} is missing after a shader's store", barrier)),
                  barrier);
    CHECK(breaches.contains("a barrier is missing between a shader's read and a later store") ==
          (barrier == GL_SHADER_IMAGE_ACCESS_BARRIER_BIT));
  }
}

TEST_CASE("a planted feedback loop and a fence that is never flushed are found") {
  for_each_api({}, [](gl::GlDriver& driver) {
    Breaches breaches;
    collecting(watch_calls(driver), breaches);
    gl::State& state = driver.state();
    const gl::LinkedProgram program(state, shader::Stage::kFragment, driver.caps().glsl_header + R"(
        uniform highp usampler2D source;
        layout(location = 0) out highp uvec4 copy;
        void main() { copy = texelFetch(source, ivec2(0), 0); })",
                                    Shaders::kGlsl);
    gl::GlSlab slab(state, {Storage::k2d, 16, 1, 1});
    program.use();
    slab.bind_sampler(0);
    gl::GlSlab::bind_targets(std::array{&slab});
    state.draw({0, 0, 1, 1});
    CHECK(driver.passed(driver.fence(), true));
    CHECK(breaches == Breaches{"a feedback loop: a draw reads its own target"});

    GLsync fence = state.gl().FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    state.gl().ClientWaitSync(fence, 0, 0);
    state.gl().DeleteSync(fence);
    CHECK(breaches.contains("a fence that was never flushed may never pass"));
  });
}

// It swallows the exception, as Runnel's own fallbacks do.
TEST_CASE("planted: a wrong GL call" * kPlanted) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const auto driver = open_gl(resolve_settings({}));
  driver->enter();
  driver->state().gl().Viewport(0, 0, -1, -1);
  CHECK_THROWS_AS(driver->wait(), DeviceError);
  driver->leave();
}

TEST_CASE("a wrong GL call fails its test, and the programs that a test starts inherit that") {
  const Workspace workspace;
  CHECK(contains(workspace.run({"env"}).out, "RUNNEL_GL_DEBUG=1\n"));
  const std::vector<std::string> planted = {build_path("bin/test_gl_context"), "--no-skip",
                                            "--test-suite=planted"};
  CHECK(workspace.run(planted, {"RUNNEL_GL_DEBUG=0"}).status == 0);
  for (const Api api : {Api::kGl, Api::kGles}) {
    if (can_test(api)) {
      const CommandResult result = workspace.run(planted, {"RUNNEL_API=" + std::string(to_string(api))});
      CHECK(result.status != 0);
      CHECK_MESSAGE(contains(result.err, "RUNNEL_GL_DEBUG makes that fatal"), result.err);
    }
  }
}

TEST_CASE("a test that lacks its driver is counted as skipped") {
  const Workspace workspace;
  const auto without_gl = [&](const char* cases) {
    return workspace.run({build_path("bin/test_gl_context"), cases},
                         {"__EGL_VENDOR_LIBRARY_FILENAMES=absent.json"});
  };
  const CommandResult whole = without_gl("--test-case=every use of a shader*");
  CHECK(whole.status == 77);
  CHECK(contains(whole.out, "skipped: "));
  const CommandResult parts = without_gl("--test-case=a planted feedback loop*");
  CHECK(parts.status == 77);
  CHECK(contains(parts.out, "skipped in part: "));
}

TEST_CASE("a selection that matches no case fails") {
  const CommandResult result =
      Workspace().run({build_path("bin/test_gl_context"), "--test-suite=no such tag"});
  CHECK(result.status == 1);
  CHECK(contains(result.err, "no test case matches"));
}

}  // namespace
}  // namespace runnel::test
