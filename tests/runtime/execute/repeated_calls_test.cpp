// A loop's calls and plans are replayed. Nothing that differs from one turn to the next may be missed.

#include <doctest/doctest.h>

#include <cstdlib>
#include <new>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

thread_local std::int64_t heap_allocations = 0;

const Module& loop_kernels() {
  static const Module module = compile(R"(
    kernel void blend(uint k, uint x<>, uint y<>, out uint r<>) { r = k * x + y; }
    kernel void shift(uint k, uint x[], out uint r<>) { r = x[instance().x - 1] + k; }
    kernel void bump(uint k, uint x<>, out uint r<>) { r = x + k; }
    kernel void split(uint x<>, out uint a<>, out uint b<>) { a = x; b = x + 1; }
  )");
  return module;
}

/// A few streams, beside the same numbers on the host.
class MirroredLoop {
 public:
  static constexpr int kStreams = 4;
  static constexpr int kLength = 12;

  struct Call {
    int kind, x, y, r;
  };

  explicit MirroredLoop(Device device) : device_(std::move(device)) {
    for (int i = 0; i < kStreams; ++i) {
      host_.push_back(random_values<std::uint32_t>(kLength, i, 0, 1000));
      streams_.push_back(device_.upload(host_.back()));
    }
  }

  void call(const Call& call, std::uint32_t k) {
    const std::vector<std::uint32_t> x = host_[call.x];
    const std::vector<std::uint32_t> y = host_[call.y];
    std::vector<std::uint32_t>& r = host_[call.r];
    const int start = static_cast<int>(k % 2);
    for (int i = 0; i < kLength; ++i) {
      const std::uint32_t shifted = x[std::max(i - 1, 0)] + k;
      const std::uint32_t results[] = {k * x[i] + y[i], shifted, shifted + 1,
                                       i < 4 ? x[i + start] + k : r[i]};
      r[i] = results[call.kind];
    }
    const Module& kernels = loop_kernels();
    if (call.kind == 0) {
      kernels["blend"](k, streams_[call.x], streams_[call.y], streams_[call.r]);
    } else if (call.kind == 1) {
      kernels["shift"](k, streams_[call.x], streams_[call.r]);
    } else if (call.kind == 2) {
      const auto temporary = device_.stream<std::uint32_t>({kLength});
      kernels["bump"](1, streams_[call.x], temporary);
      kernels["shift"](k, temporary, streams_[call.r]);
    } else {
      kernels["bump"](k, streams_[call.x].view({start}, {start + 4}), streams_[call.r].view({0}, {4}));
    }
  }

  void swap(int a, int b) {
    std::swap(streams_[a], streams_[b]);
    std::swap(host_[a], host_[b]);
  }

  /// Drops the handle, so that the plan need not store the stream.
  void replace(int stream) {
    streams_[stream] = device_.stream<std::uint32_t>({kLength});
    host_[stream].assign(kLength, 0);
  }

  [[nodiscard]] bool agrees() const {
    return std::ranges::equal(streams_, host_, {}, [](const auto& stream) { return stream.to_vector(); });
  }

 private:
  Device device_;
  std::vector<Stream<std::uint32_t>> streams_;
  std::vector<std::vector<std::uint32_t>> host_;
};

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++heap_allocations;
  return std::malloc(std::max<std::size_t>(bytes, 1));
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* const memory = operator new(bytes, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

TEST_CASE("loops whose constants, streams and handles change give the host's results") {
  for (const Device& device : test_devices()) {
    for (int seed = 0; seed < (label(device) == "interpreter" ? 300 : 4); ++seed) {
      Random random(seed);
      const auto any_stream = [&] { return random.between(0, MirroredLoop::kStreams - 1); };
      std::vector<MirroredLoop::Call> body(random.between(2, 5));
      for (MirroredLoop::Call& call : body) {
        call = {random.between(0, 3), any_stream(), any_stream(), any_stream()};
      }
      MirroredLoop loop(device);
      for (int turn = 0; turn < 16; ++turn) {
        for (const MirroredLoop::Call& call : body) {
          loop.call(call, random.between(1, 100));
        }
        if (random.chance(0.3)) {
          loop.replace(body.front().r);
        }
        loop.swap(0, random.between(0, 1));
        REQUIRE_MESSAGE(loop.agrees(), label(device), ", seed ", seed, ", turn ", turn);
      }
    }
  }
}

TEST_CASE("a call that has been made before is still checked") {
  const Device device = interpreter_device();
  const Kernel& bump = loop_kernels()["bump"];
  const Kernel& split = loop_kernels()["split"];
  const auto x = device.upload(std::vector<std::uint32_t>{1, 2, 3, 4});
  const auto r = device.stream<std::uint32_t>({4});
  const auto s = device.stream<std::uint32_t>({4});
  for (int turn = 0; turn < 2; ++turn) {
    bump(1, x, r);
    split(x, s, r);
    split(x.view({0}, {2}), s.view({0}, {2}), s.view({2}, {4}));
  }
  CHECK_THROWS_AS(bump(-1, x, r), ArgumentError);
  CHECK_THROWS_AS(bump(0.5, x, r), ArgumentError);
  CHECK_THROWS_AS(bump(1, x, r.read_only()), ArgumentError);
  CHECK_THROWS_AS(bump(1, device.stream<float>({4}), r), ArgumentError);
  CHECK_THROWS_AS(bump(1, x, interpreter_device().stream<std::uint32_t>({4})), ArgumentError);
  CHECK_THROWS_AS(bump(1, x, Stream<std::uint32_t>()), ArgumentError);
  CHECK_THROWS_AS(bump(1, device.stream<std::uint32_t>({3}), r), ShapeError);
  CHECK_THROWS_AS(split(x, r, r), ArgumentError);
  CHECK_THROWS_AS(split(x.view({0}, {2}), s.view({0}, {2}), s.view({1}, {3})), ArgumentError);
  {
    const auto mapping = map_read(r);
    CHECK_THROWS_AS(bump(1, x, r), ArgumentError);
  }
  CHECK(r.to_vector() == std::vector<std::uint32_t>{2, 3, 4, 5});
}

TEST_CASE("a loop of calls on the CPU allocates next to nothing") {
  for (const Device& device : test_devices()) {
    if (label(device) != "cpu") {
      continue;
    }
    auto now = device.stream<std::uint32_t>({100});
    auto next = device.stream<std::uint32_t>({100});
    const auto total = device.stream<std::uint32_t>({100});
    const auto allocations_in_loop = [&] {
      const std::int64_t before = heap_allocations;
      for (int step = 0; step < 1000; ++step) {
        loop_kernels()["shift"](1, now, next);
        loop_kernels()["blend"](1, next, total, total);
        std::swap(now, next);
      }
      device.finish();
      return heap_allocations - before;
    };
    CHECK(allocations_in_loop() > 100);
    allocations_in_loop();
    CHECK(allocations_in_loop() <= 20);  // For 2,000 launches in 8 flushes.
    CHECK(total.to_vector()[0] == 3000 * 3001 / 2);
  }
}
