#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>

#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

const Kernel& triple() {
  static const Module module = compile("kernel void triple(uint a<>, out uint r<>) { r = 3u * a; }");
  return module["triple"];
}

void poll_until_ready(const Event& event) {
  while (!event.ready()) {
    std::this_thread::yield();
  }
}

template <typename T>
T any_bits(Random& random) {
  std::uint8_t bytes[sizeof(T)];
  std::generate(std::begin(bytes), std::end(bytes), [&] { return random.bits(); });
  return std::bit_cast<T>(bytes);
}

template <typename T>
std::vector<T> expected_values(const Mirror<T>& stream) {
  std::vector<T> values;
  for_each_index(stream.shape(), [&](const Index& at) { values.push_back(stream[at]); });
  return values;
}

/// Starts a download after each change, and collects them all at the end, the last one first.
template <typename T>
void check_overlapping_transfers(const Device& device, Random& random) {
  const auto make = [&] { return any_bits<T>(random); };
  const auto stream = Mirror<T>::maybe_view(device, random, random_shape(random), make);
  constexpr int kSteps = 3;
  std::vector<T> wanted[kSteps];
  std::vector<T> found[kSteps];
  Event events[kSteps];
  for (int step = 0; step < kSteps; ++step) {
    if (step == 1) {
      const T value = make();
      stream.stream().fill(value);
      stream.expect([&](const Index&) { return value; });
    } else {
      stream.expect([&](const Index&) { return make(); });
      std::vector<T> source = expected_values(stream);
      stream.stream().upload_async(source);
      std::fill(source.begin(), source.end(), T{});
    }
    wanted[step] = expected_values(stream);
    found[step].resize(wanted[step].size());
    events[step] = stream.stream().download_async(found[step]);
  }
  for (int step = kSteps - 1; step >= 0; --step) {
    step == 1 ? events[step].wait() : poll_until_ready(events[step]);
    CHECK((found[step] == wanted[step]));
  }
  stream.check();
}

struct Wide {
  int4 first;
  short2 second;
  friend bool operator==(const Wide&, const Wide&) = default;
};

}  // namespace

TEST_CASE("asynchronous transfers and fills of streams and views take effect in order" * kOldestGl) {
  for_each_setup(3, [](const Device& device, Random& random) {
    check_overlapping_transfers<std::uint32_t>(device, random);
    check_overlapping_transfers<uchar3>(device, random);
    check_overlapping_transfers<Wide>(device, random);
  });
}

TEST_CASE("a pipeline of uploads, kernels and downloads through one stream keeps its frames apart" *
          kOldestGl) {
  for_each_setup(1, [](const Device& device, Random&) {
    const auto stream = device.stream<std::uint32_t>({40, 50});
    std::vector<std::vector<std::uint32_t>> frames(20, std::vector<std::uint32_t>(stream.size()));
    std::vector<Event> events;
    for (std::uint32_t frame = 0; frame < frames.size(); ++frame) {
      stream.upload_async(std::vector(stream.size(), frame));
      triple()(stream, stream);
      events.push_back(stream.download_async(frames[frame]));
      triple()(stream, stream);
    }
    for (std::uint32_t frame = 0; frame < frames.size(); ++frame) {
      events[frame].wait();
      CHECK((frames[frame] == std::vector(stream.size(), 3 * frame)));
    }
  });
}

TEST_CASE("a download writes host memory once, at its strides, unless its event is dropped" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random&) {
    const int reversed[] = {3, 2, 1};
    const auto stream = device.stream<int>({3});
    stream.upload_async(&reversed[2], {-4}).wait();
    std::vector<int> dropped(3, -1);
    (void)stream.download_async(dropped);
    std::vector<int> host(5, -1);
    const Event event = stream.download_async(host.data(), {8});
    device.flush();
    CHECK(host == std::vector(5, -1));
    Event(event).wait();
    device.finish();
    CHECK(host == std::vector{1, -1, 2, -1, 3});
    host[0] = 9;
    CHECK(event.ready());
    event.wait();
    CHECK(host[0] == 9);
    CHECK(dropped == std::vector(3, -1));
  });
}

TEST_CASE("a fill keeps the bits of its value, also when it is fused" * kOldestGl) {
  const Kernel same = compile("kernel void same(float a<>, out float r<>) { r = a; }")["same"];
  for_each_setup(1, [&](const Device& device, Random&) {
    const auto floats = device.stream<float>({5});
    for (const std::uint32_t bits : {0x80000000U, 0x7FC01234U, 1U}) {
      floats.fill(std::bit_cast<float>(bits));
      CHECK(std::bit_cast<std::uint32_t>(floats.to_vector().back()) == bits);
    }
    const auto halves = device.stream<half>({5});
    halves.fill(Half::from_float(-1.5F));
    same(halves, floats);
    CHECK(floats.to_vector() == std::vector(5, -1.5F));
  });
}

TEST_CASE("doubles move on a device that cannot compute with them" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random&) {
    const auto stream = device.stream<double>({4});
    stream.view({1}, {3}).upload_async(std::vector{0.1, 1e300});
    CHECK(stream.to_vector() == std::vector{0.0, 0.1, 1e300, 0.0});
    if (offers(device, "double")) {
      stream.fill(0.3);
      CHECK(stream.to_vector() == std::vector(4, 0.3));
    } else {
      CHECK_THROWS_AS(stream.fill(0.3), DeviceError);
    }
  });
}

TEST_CASE("timed events enclose the work between them" * kSoftpipe) {
  for_each_setup(1, [](const Device& device, Random&) {
    const auto stream = device.upload(std::vector{1U, 2U});
    const auto before = std::chrono::steady_clock::now();
    const Event start = device.timed_event();
    triple()(stream, stream);
    const Event plain = device.event();
    const Event end = device.timed_event();
    const std::chrono::duration<double> outer = std::chrono::steady_clock::now() - before;
    end.wait();
    CHECK(plain.ready());
    CHECK(end.seconds_since(start) > 0);
    CHECK(end.seconds_since(start) <= outer.count());
    CHECK(start.seconds_since(end) == -end.seconds_since(start));
    CHECK_THROWS_AS((void)plain.seconds_since(start), ArgumentError);
    CHECK_THROWS_AS((void)end.seconds_since(Event()), ArgumentError);
  });
}

TEST_CASE("empty transfers succeed, and wrong ones throw at the call" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random&) {
    const auto empty = device.stream<int>({3, 0});
    empty.fill(1);
    empty.upload_async({}).wait();
    empty.download_async({}).wait();
    const auto stream = device.stream<int>({3});
    std::vector<int> two(2);
    CHECK_THROWS_AS(stream.upload_async(two), ShapeError);
    CHECK_THROWS_AS((void)stream.download_async(two), ShapeError);
    CHECK_THROWS_AS((void)stream.download_bytes_async(nullptr), ArgumentError);
    CHECK_THROWS_AS(stream.fill_bytes(nullptr), ArgumentError);
  });
  CHECK_THROWS_AS(Stream<int>().fill(1), ArgumentError);
  CHECK(Event().ready());
}

TEST_CASE("an event outlives its stream and the handle of its device, and ends on another thread" *
          kOldestGl) {
  std::vector<int> host(2);
  Event event;
  {
    const Device device = Device::open({.backend = Backend::kFragment});
    event = device.upload(std::vector{1, 2, 3}).view({1}, {3}).download_async(host);
    CHECK_THROWS_AS((void)device.timed_event().seconds_since(setups().front().device.timed_event()),
                    ArgumentError);
  }
  std::thread([last = std::move(event)] { poll_until_ready(last); }).join();
  CHECK(host == std::vector{2, 3});
}
