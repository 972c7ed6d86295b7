// A failure at each GL call in turn, in what only a GL device does: raw shaders, shared objects and stacks.

#include <doctest/doctest.h>

#include <algorithm>
#include <runnel/runnel.hpp>
#include <runnel/shader.hpp>

#include "tests/backends/gl/interop/application.hpp"
#include "tests/faults/gl_hooks.hpp"

namespace runnel::test {
namespace {

const Shader& raw_doubler() {
  static const Shader shader = compile_shader(ShaderStage::kFragment, R"(
    uniform isampler2D x; out int r;
    void main() { r = 2 * texelFetch(x, ivec2(gl_FragCoord.xy), 0).x; })");
  return shader;
}

const Kernel& object_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void twice(int x<>, out int r<>) { r = 2 * x; }
    kernel void look_up(int table[], int index<>, out int r<>) { r = table[100 * index]; }
  )");
  return module[name];
}

Trial::Ints doubled_cells() {
  return cells([](int i) { return 2 * i; });
}

Episode running_a_shader() {
  return {"a raw shader", false, [](Trial& trial) -> Trial::Action {
            return [x = trial.input(numbered()), r = trial.target(all(7), doubled_cells())] {
              raw_doubler()({{"x", x}, {"r", r}});
              r.device().flush();
            };
          }};
}

Episode mapping_a_shaders_result() {
  return {"a mapping of what a raw shader wrote", true, [](Trial& trial) -> Trial::Action {
            const Stream<int> r = trial.input(doubled_cells());
            raw_doubler()({{"x", trial.input(numbered())}, {"r", r}});
            r.device().flush();
            return [r] {
              const Mapping<const int> mapping = map_read(r);
              CHECK(std::ranges::equal(mapping.span(), doubled_cells()));
            };
          }};
}

Episode updating_a_wrapped_buffer() {
  return {"an update of a wrapped buffer", false, [](Trial& trial) -> Trial::Action {
            const GLuint buffer = new_buffer(std::vector{1, -1, -1, 2, -1, -1});
            return [buffer, s = gl::wrap_buffer<int>(trial.device(), buffer, {2}, 0, 3 * sizeof(int))] {
              object_kernel("twice")(s, s);
              gl::release(s);
              CHECK(read_buffer<int>(buffer) == std::vector{2, -1, -1, 4, -1, -1});
            };
          }};
}

Episode exporting() {
  return {"exports", true, [](Trial& trial) -> Trial::Action {
            return [s = trial.input(numbered())] {
              CHECK(gl::as_texture(s, GL_TEXTURE_3D) != 0);
              const gl::VertexBuffer vertices = gl::as_vertex_buffer(s);
              CHECK(read_buffer<int>(vertices.name).at(kCells - 1) == kCells - 1);
            };
          }};
}

Episode gathering_from_a_stack() {
  return {"a gather from more slabs than can be bound", false, [](Trial& trial) -> Trial::Action {
            Trial::Ints table(std::size_t{110} * kCells);
            std::ranges::generate(table, [i = 0]() mutable { return i++ / 50; });
            return [whole = trial.device().upload(table), x = trial.input(numbered()),
                    r = trial.target(all(7), doubled_cells())] {
              object_kernel("look_up")(whole, x, r);
              r.device().flush();
            };
          }};
}

Device borrow_with_hooks(GlHooks& hooks, const DeviceOptions& options) {
  Device device = gl::borrow_context(options);
  detail::Access::state(device).with_driver_only([&](Driver& driver) { hooks.install(driver); });
  return device;
}

TEST_CASE(
    "raw shaders, shared objects and stacks get over one lack of memory, and a lasting one harms no input") {
  if (!can_test(Profile::kCore)) {
    return;
  }
  const Canvas canvas(8, 8, Profile::kCore);
  GlHooks hooks;
  for (const auto& entry : {std::pair{running_a_shader(), ""},
                            {mapping_a_shaders_result(), ""},
                            {updating_a_wrapped_buffer(), ""},
                            {exporting(), ""},
                            {gathering_from_a_stack(), "es31-min,texture=16"}}) {
    const Episode& episode = entry.first;
    INFO(episode.name);
    const DeviceOptions options{.backend = Backend::kFragment, .limits = entry.second};
    const auto open = [&] { return borrow_with_hooks(hooks, options); };
    hooks.fault = GlHooks::Fault::kNoMemory;
    const Tally brief = sweep(episode, open, hooks.fuse);
    CHECK(brief.trials > 0);
    CHECK(brief.throws + brief.failed_streams == 0);

    hooks.fault = GlHooks::Fault::kLastingShortage;
    const Tally lasting = sweep(episode, open, hooks.fuse);
    CHECK(lasting.throws + lasting.failed_streams > 0);
    MESSAGE(episode.name, ": ", brief.trials + lasting.trials, " faults");
  }
}

TEST_CASE("a context that is lost while a raw shader compiles is reported as lost") {
  if (!can_test(Profile::kCore)) {
    return;
  }
  const Canvas canvas(8, 8, Profile::kCore);
  GlHooks hooks;
  const Device device = borrow_with_hooks(hooks, {.backend = Backend::kFragment});
  const Stream<int> x = device.stream<int>({2, 2});
  hooks.fault = GlHooks::Fault::kContextLost;
  hooks.fuse = {.calls_left = 0};
  CHECK_THROWS_AS(raw_doubler()({{"x", x}, {"r", x}}), DeviceLostError);
}

TEST_CASE("a full device drops the copies that raw shaders read, and keeps what they wrote") {
  if (!can_test(Profile::kCore)) {
    return;
  }
  const Canvas canvas(8, 8, Profile::kCore);
  GlHooks hooks;
  const Device device = borrow_with_hooks(hooks, {.backend = Backend::kFragment});
  const Stream<int> x = device.upload(numbered(), {kRows, kColumns});
  const Stream<int> r = device.stream<int>(x.shape());
  const auto objects_after_shortage = [&] {
    detail::DeviceState& state = detail::Access::state(device);
    state.with_driver([&](Driver&) { state.runner().pool().release(); });
    return hooks.live_objects;
  };
  raw_doubler()({{"x", x}, {"r", r}});
  x.upload(numbered());  // A write drops the copy.
  const int without_copy = objects_after_shortage();
  raw_doubler()({{"x", x}, {"r", r}});
  device.finish();
  CHECK(hooks.live_objects > without_copy);
  CHECK(objects_after_shortage() == without_copy);
  CHECK(r.to_vector() == doubled_cells());
}

}  // namespace
}  // namespace runnel::test
