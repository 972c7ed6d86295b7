// Each workaround, forced on whatever driver runs the tests. `tools/check --drivers` meets the real faults.

#include "backends/gl/context/quirks.hpp"

#include <algorithm>
#include <numeric>
#include <runnel/module.hpp>

#include "backends/gl/context/egl.hpp"
#include "backends/gl/interop/surface.hpp"
#include "runtime/support/files.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/backends/gl/context/generous_context.hpp"
#include "tests/support/command.hpp"
#include "tests/support/recorded.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/strict_gl.hpp"

namespace runnel::test {
namespace {

using gl::Quirk;

gl::Capabilities example_gpu(std::uint32_t quirks) {
  return read_capabilities(Api::kGl, gl::GenerousContext(46), {.quirks = quirks});
}

Device device_with(Quirk quirk, Storage storage) {
  return open_strict_gl(
      {.backend = Backend::kFragment, .storage = storage, .limits = {.quirks = bit_of(quirk)}});
}

TEST_CASE("every quirk can be forced, and the manual lists it") {
  const std::string manual = read_file(source_path("docs/reliability.md"));
  for (const gl::QuirkRule& rule : gl::quirk_rules()) {
    CHECK(example_gpu(bit_of(rule.quirk)).quirks == std::vector{rule.quirk});
    CHECK_MESSAGE(contains(manual, std::string(rule.symptom.substr(1))), std::string(rule.symptom));
  }
}

TEST_CASE("quirks lower limits, and change how a slice is read") {
  CHECK(example_gpu(0).limits.texture_bytes == std::int64_t{2} << 30);
  CHECK(example_gpu(bit_of(Quirk::kOneGibSlabs)).limits.texture_bytes == 1 << 30);
  CHECK(example_gpu(bit_of(Quirk::kShortTextureBuffers)).limits.texture_buffer_texels == 1 << 15);
  const gl::Surface slice{.target = GL_TEXTURE_3D, .layer = 1};
  CHECK_FALSE(is_read_through_framebuffer(example_gpu(0), slice));
  CHECK(is_read_through_framebuffer(example_gpu(bit_of(Quirk::kOnlyFirstSlice)), slice));
}

TEST_CASE("with short texture buffers, a gather still reaches the far end of a stream") {
  const Device device = device_with(Quirk::kShortTextureBuffers, Storage::kBuffer);
  std::vector<int> table(140'000);
  std::iota(table.begin(), table.end(), 0);
  const std::vector<int> indices{0, 131'071, 131'072, 139'999};
  const auto found = device.upload(indices);
  compile("kernel void look(int at<>, int table[], out int r<>) { r = table[at]; }")["look"](
      found, device.upload(table), found);
  CHECK(found.to_vector() == indices);
}

TEST_CASE("with stale texture buffers, a pass still sees what the one before it wrote") {
  const Device device = device_with(Quirk::kStaleTextureBuffers, Storage::kBuffer);
  const Kernel next = compile("kernel void next(int4 x<>, out int4 r<>) { r = x + 1; }")["next"];
  const auto view = device.stream<int4>({3}).view({0}, {2});  // It keeps its buffer.
  for (int round = 0; round < 3; ++round) {
    next(view, view);
  }
  CHECK(view.to_vector() == std::vector<int4>(2, {3, 3, 3, 3}));
}

TEST_CASE("where the first lane would index a store, each element still stores to its own place") {
  const Device device = device_with(Quirk::kFirstLaneIndexesStores, Storage::k2d);
  const auto values = device.upload(std::vector<int4>{{0}, {2}, {1}, {3}, {-1}, {1}});
  compile(R"(kernel void mark(int4 at<>, out int4 r<>) {
    int marks[3];
    marks[at.x] = 7;
    r = int4(marks[0], marks[1], marks[2], 0);
  })")["mark"](values, values);
  CHECK(values.to_vector() ==
        std::vector<int4>{{7, 0, 0, 0}, {0, 0, 7, 0}, {0, 7, 0, 0}, {}, {}, {0, 7, 0, 0}});
}

TEST_CASE("a context that must last goes to the next device, which finds it in working order") {
  const Kernel add = compile("kernel void add(int a<>, int b<>, out int r<>) { r = a + b; }")["add"];
  const gl::Egl egl = gl::Egl::load();
  const auto context_of_a_device = [&] {
    const Device device = device_with(Quirk::kContextsMustLast, Storage::k2d);
    const auto sums = device.upload(std::vector{1, 2});
    add(sums, device.upload(std::vector{30, 40}), sums);
    CHECK(sums.to_vector() == std::vector{31, 42});
    return detail::Access::state(device).with_driver_only(
        [&](Driver&) { return std::pair(egl.GetCurrentDisplay(), egl.GetCurrentContext()); });
  };
  const auto [display, context] = context_of_a_device();
  EGLint api = 0;
  CHECK(egl.QueryContext(display, context, EGL_CONTEXT_CLIENT_TYPE, &api) == EGL_TRUE);
  CHECK(context_of_a_device().second == context);

  const MimicLimits no_rectangles{.es31_minimum = true, .quirks = bit_of(Quirk::kContextsMustLast)};
  CHECK_THROWS_AS((void)open_strict_gl(
                      {.backend = Backend::kFragment, .storage = Storage::kRect, .limits = no_rectangles}),
                  DeviceError);
  CHECK(egl.QueryContext(display, context, EGL_CONTEXT_CLIENT_TYPE, &api) == EGL_TRUE);
}

TEST_CASE("branches are right at any depth, and loops that are too deep are refused") {
  constexpr int kArms = 100;
  std::vector<int> keys(kArms + 1);
  std::iota(keys.begin(), keys.end(), 0);
  const Module module = compile(R"(
    kernel void chain(int x<>, out int r[], out int calls[]) {
      [unroll] for (int i = 0; i < 100 && x >= i; i++) {
        if (x > i) r[x] = i; else r[x] = 1000 * atomicAdd(calls[x], 1) - i;
      }
    }
    kernel void uniform_chain(int n, int4 x<>, out int4 r<>) {
      int seen[2];
      [unroll] for (int i = 0; i < 100 && n > i; i++) {
        if (i % 45 == 44) for (int j = 0; j < n; j++) seen[x.x & 1] += 1; else r.x += 1;
      }
      r.y = seen[0] + 2 * seen[1];
    })");
  for (const Device& device : gl_devices()) {
    INFO(label(device));
    for (const int n : {20, 50, 85, 95}) {
      const auto r = device.stream<int4>({2});
      module["uniform_chain"](n, device.upload(std::vector<int4>{{0}, {1}}), r);
      CHECK(r.to_vector() ==
            std::vector<int4>{{n - n / 45, n / 45 * n, 0, 0}, {n - n / 45, n / 45 * n * 2, 0, 0}});
    }
    if (device.backend() == Backend::kCompute) {
      const auto r = device.stream<int>({kArms + 1});
      module["chain"].over({0}, {kArms + 1})(device.upload(keys), r, device.stream<int>({kArms + 1}));
      std::vector<int> expected(kArms + 1, kArms - 1);
      std::transform(keys.begin(), keys.end() - 1, expected.begin(), std::negate());
      CHECK(r.to_vector() == expected);
    }
    std::string loops = "kernel void deep(int x<>, out int r<>) { r = 0;";
    for (int depth = 0; depth < 13; ++depth) {
      loops += "while (r++ < x)";
    }
    if (device.info().software) {
      CHECK_THROWS_WITH_AS(compile(loops + "; }")["deep"](device.upload(keys), device.upload(keys)),
                           doctest::Contains("nested 13 deep"), DeviceError);
    }
  }
}

TEST_CASE("work that a driver would let overtake is waited for, and wrong timers are not used") {
  const std::uint32_t quirks =
      bit_of(Quirk::kReadsOvertakeDraws) | bit_of(Quirk::kUnorderedPixelPacks) | bit_of(Quirk::kWrongTimers);
  for_each_api({.quirks = quirks}, [](gl::GlDriver& driver) {
    const StrictGl& strict = watch_calls(driver);
    const auto texture = driver.allocate({Storage::k2d, 16, 1, 1});
    const auto buffer = driver.allocate({Storage::kBuffer, 16, 1, 1});
    std::array<std::byte, 16> texel{};
    driver.clear(*texture);
    for (int read = 0; read < 2; ++read) {  // Only the first follows a draw.
      driver.download(*texture, {0, 0, 1, 1}, texel.data(), texel.size());
      CHECK(strict.finishes == 1);
    }
    driver.copy(*texture, {0, 0, 1, 1}, *buffer, 0, 0);
    CHECK(strict.finishes == 2);
    CHECK(driver.timestamp() == nullptr);
  });
}

}  // namespace
}  // namespace runnel::test
