// A failure at each call of the backend interface in turn, and then at each GL call.

#include <doctest/doctest.h>

#include <runnel/runnel.hpp>

#include "backends/gl/context/egl.hpp"
#include "backends/gl/context/quirks.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/measure/instruments.hpp"
#include "tests/faults/faulty_driver.hpp"
#include "tests/faults/gl_hooks.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

Settings small_device(Backend backend, bool like_hardware) {
  Settings settings = resolve_settings({.backend = backend, .limits = "texture=16"});
  settings.limits.hardware_schedules = like_hardware;
  return settings;
}

std::vector<Episode> episodes_for(FaultyBackend& backend) {
  std::vector<Episode> list = episodes();
  if (!runs_scatters(backend.open())) {
    std::erase_if(list, [](const Episode& episode) { return episode.name == "a scatter"; });
  }
  return list;
}

void fail_each_backend_call(FaultyBackend& backend) {
  const auto open = [&] { return backend.open(); };
  int failed_streams = 0;
  int shortages = 0;
  int faults = 0;
  for (const Episode& episode : episodes_for(backend)) {
    INFO(episode.name);
    backend.fault = FaultyBackend::Fault::kAnyCall;
    const Tally any = sweep(episode, open, backend.fuse);
    CHECK(any.throws > 0);
    failed_streams += any.failed_streams;

    backend.fault = FaultyBackend::Fault::kBriefShortage;
    const Tally brief = sweep(episode, open, backend.fuse);
    CHECK(brief.throws + brief.failed_streams == 0);

    backend.fault = FaultyBackend::Fault::kLastingShortage;
    const Tally lasting = sweep(episode, open, backend.fuse);
    CHECK((lasting.failed_streams == 0 || !episode.is_transfer));
    shortages += lasting.throws;
    faults += any.trials + brief.trials + lasting.trials;
  }
  CHECK(failed_streams > 0);
  CHECK(shortages > 0);
  MESSAGE(faults, " faults in calls of the backend");
  backend.fault = FaultyBackend::Fault::kNone;
}

void fail_each_call_on_gl(const Settings& settings) {
  GlHooks hooks;
  FaultyBackend backend(open_real_driver(settings), settings);
  hooks.install(backend.real());
  fail_each_backend_call(backend);
  int faults = 0;
  for (const Episode& episode : episodes_for(backend)) {
    const Tally tally = sweep(
        episode, [&] { return backend.open(); }, hooks.fuse);
    INFO(episode.name);
    CHECK(tally.trials > 0);
    const bool has_atomics = episode.name == "a scatter";  // Such a pass is not run again.
    CHECK((has_atomics || tally.throws + tally.failed_streams == 0));
    faults += tally.trials;
  }
  MESSAGE(faults, " faults in GL calls");
}

TEST_CASE("each call of the interpreter fails in turn") {
  FaultyBackend backend(make_interpreter(), {.backend = Backend::kCpu});
  fail_each_backend_call(backend);
}

TEST_CASE("each call of the cpu backend fails in turn" * kLong) {
  const Settings settings = resolve_settings({.backend = Backend::kCpu});
  FaultyBackend backend(open_real_driver(settings), settings);
  fail_each_backend_call(backend);
}

TEST_CASE("each call of the fragment backend fails in turn, with a GPU's schedules") {
  fail_each_call_on_gl(small_device(Backend::kFragment, true));
}

TEST_CASE("each call of the compute backend fails in turn") {
  fail_each_call_on_gl(small_device(Backend::kCompute, false));
}

TEST_CASE("each call fails in turn, with the other schedules" * kLong) {
  fail_each_call_on_gl(small_device(Backend::kFragment, false));
  fail_each_call_on_gl(small_device(Backend::kCompute, true));
}

TEST_CASE("an algorithm clears a failure only from the elements that it replaces") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const auto failed = [&] {
      Stream<int> stream = device.upload(std::vector{1, 2, 3, 4});
      detail::Access::view(stream).lose("failed");
      return stream;
    };
    const Stream<int> good = device.upload(std::vector{1, 1, 1, 1});
    const auto scanned = [](const Stream<int>& in, const Stream<int>& out) {
      inclusive_scan_into(in, out);
      return out.to_vector();
    };
    CHECK(scanned(good, failed()) == std::vector{1, 2, 3, 4});
    const Stream<int> half_mended = failed();
    CHECK(scanned(good.view({0}, {2}), half_mended.view({0}, {2})) == std::vector{1, 2});
    CHECK_THROWS_AS((void)half_mended.to_vector(), LaunchError);
    CHECK_THROWS_AS(scanned(failed(), device.stream<int>({4})), LaunchError);
    const Stream<int> both = failed();
    CHECK_THROWS_AS(scanned(both, both), LaunchError);
    CHECK_THROWS_AS((void)both.to_vector(), LaunchError);
  }
}

/// Reads a kernel's result in each way.
void use_briefly(const Device& device, const Stream<int>& stream) {
  static const Kernel next = compile("kernel void next(int x<>, out int r<>) { r = x + 1; }")["next"];
  next(stream, stream);
  const int read = stream.to_vector()[3];
  CHECK(read == 5);
  next(stream, stream);
  std::vector<int> later(4);
  stream.download_async(later).wait();
  CHECK(later[3] == 6);
  next(stream, stream);
  const int mapped = map_read(stream)[{3}];
  CHECK(mapped == 7);
  device.finish();
}

/// Returns how many of the faults lost the device, and how many there were.
std::pair<int, int> sweep_new_contexts(GlHooks::Fault fault, const Settings& settings) {
  GlHooks hooks;
  hooks.fault = fault;
  for (int losses = 0, call = 0;; ++call) {
    INFO("call ", call);
    std::unique_ptr<Driver> driver = open_real_driver(settings);
    hooks.install(*driver);
    const Device device = make_device(std::move(driver), settings);
    const Stream<int> bystander = device.upload(std::vector{8});
    const Stream<int> stream = device.upload(std::vector{1, 2, 3, 4});
    hooks.fuse = {.calls_left = call};
    bool lost = false;
    try {
      use_briefly(device, stream);
    } catch (const DeviceLostError& error) {
      CHECK(doctest::String(error.what()) == doctest::Contains("open a new device"));
      lost = true;
    } catch (const Error& error) {
      CHECK(doctest::String(error.what()) == doctest::Contains("out of memory"));
    }
    if (!std::exchange(hooks.fuse, {}).has_blown) {
      return {losses, call};
    }
    if (!lost) {
      CHECK(bystander.to_vector() == std::vector{8});
      continue;
    }
    ++losses;
    hooks.is_lost = false;  // A driver reports a reset only until it is over.
    CHECK_THROWS_AS((void)bystander.to_vector(), DeviceLostError);
    CHECK_THROWS_AS(bystander.fill(0), DeviceLostError);
    CHECK_THROWS_AS(bystander.upload(std::vector{1}), DeviceLostError);
    CHECK_THROWS_AS(device.finish(), DeviceLostError);
  }
}

TEST_CASE("a context that is lost at any call is reported as lost, and the next device works") {
  for (const GlHooks::Fault fault : {GlHooks::Fault::kContextLost, GlHooks::Fault::kSilentReset}) {
    const Backend backend = fault == GlHooks::Fault::kContextLost ? Backend::kFragment : Backend::kCompute;
    const auto [losses, faults] = sweep_new_contexts(fault, small_device(backend, true));
    CHECK(faults > 10);
    CHECK(losses == faults);
  }
}

TEST_CASE("a context that was reset unnoticed does not go to the next device") {
  Settings settings = small_device(Backend::kFragment, false);
  settings.limits.quirks = bit_of(gl::Quirk::kContextsMustLast);
  const gl::Egl egl = gl::Egl::load();
  GlHooks hooks;
  hooks.fault = GlHooks::Fault::kSilentReset;
  for (const bool is_reset : {false, true}) {
    std::unique_ptr<Driver> driver = open_real_driver(settings);
    hooks.install(*driver);
    std::optional device = make_device(std::move(driver), settings);
    const auto [display, context] = detail::Access::state(*device).with_driver_only(
        [&](Driver&) { return std::pair(egl.GetCurrentDisplay(), egl.GetCurrentContext()); });
    hooks.is_lost = is_reset;
    device.reset();
    EGLint api = 0;
    CHECK((egl.QueryContext(display, context, EGL_CONTEXT_CLIENT_TYPE, &api) == EGL_TRUE) == !is_reset);
  }
}

TEST_CASE("an error beside a new fence is that of earlier work, and loses the device") {
  const Settings settings = small_device(Backend::kFragment, false);
  GlHooks hooks;
  std::unique_ptr<Driver> driver = open_real_driver(settings);
  hooks.install(*driver);
  const Device device = make_device(std::move(driver), settings);
  const Stream<int> stream = device.upload(std::vector{1, 2});
  hooks.fails_beside_fence = true;
  std::vector<int> later(2);
  CHECK_THROWS_AS(stream.download_async(later).wait(), DeviceLostError);
}

TEST_CASE("on a GPU, a failed pass that used nothing new loses the device, and gives no stale result") {
  const Settings settings = small_device(Backend::kCompute, true);
  GlHooks hooks;
  hooks.fault = GlHooks::Fault::kNoMemoryAtAll;
  std::unique_ptr<Driver> driver = open_real_driver(settings);
  hooks.install(*driver);
  const Device device = make_device(std::move(driver), settings);
  const Kernel next = compile("kernel void next(int x<>, out int r<>) { r = x + 1; }")["next"];
  const Stream<int> x = device.upload(std::vector{1});
  const Stream<int> r = device.stream<int>({1});
  next(x, r);
  device.finish();
  x.upload(std::vector{5});
  next(x, r);
  hooks.fuse = {.calls_left = 0};
  CHECK_THROWS_AS((void)r.to_vector(), DeviceLostError);
}

TEST_CASE("running out of memory for work that the driver has taken loses the device") {
  const auto [losses, faults] =
      sweep_new_contexts(GlHooks::Fault::kNoMemoryAtAll, small_device(Backend::kCompute, true));
  CHECK(losses > 0);
  CHECK(losses < faults);
}

}  // namespace
}  // namespace runnel::test
