// Streams of gigabytes, on devices with their real limits. They need 11 GiB of memory, and are in the long
// tests. Every element follows from its place, so the host holds only a part at a time.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <runnel/runnel.hpp>
#include <string>
#include <utility>
#include <vector>

#include "runtime/stream/box.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/random.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

constexpr int kFiveGib = 5 << 28;
/// Words that take a little more than the 2 GiB of one allocation.
constexpr int kPastOneAllocation = (1 << 29) + (1 << 22) + 3;

const Kernel& huge_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel uint noise(uint place) { return (place * 2654435761u) ^ (place >> 13); }
    kernel void fill(out uint r<>) { r = noise(instance().x); }
    kernel void fill_bytes(out uchar r<>) { r = noise(instance().x); }
    kernel void triple(uint a<>, out uint r<>) { r = 3u * a + 1u; }
    kernel void mirror(uint g[], out uint r<>) { r = g[extentof(g).x - 1 - instance().x]; }
    kernel void pick(uint g[], int index<>, out uint r<>) { r = g[index]; }
    kernel void pick_bytes(uchar g[], int index<>, out uint r<>) { r = g[index]; }
    kernel void mark(int index<>, out uint target[]) { atomicAdd(target[index], 5u); }
    kernel void put(int index<>, out uint target[]) { target[index] = index; }
    reduce void add(uint v<>, reduce uint total<>) { total += v; }
    reduce void add_bytes(uchar v<>, reduce uchar total<>) { total += v; }
  )");
  return module[name];
}

std::uint32_t noise_at(std::uint32_t place) { return (place * 2654435761U) ^ (place >> 13); }

template <typename Visit>
void for_each_word(const Stream<std::uint32_t>& stream, Visit visit) {
  constexpr std::int64_t kPart = 1 << 20;
  std::vector<std::uint32_t> part(kPart);
  for (std::int64_t first = 0, size = stream.shape()[0]; first < size; first += kPart) {
    const std::int64_t count = std::min(kPart, size - first);
    stream.view({first}, {first + count}).download_bytes(part.data());
    for (std::int64_t i = 0; i < count; ++i) {
      visit(static_cast<std::uint32_t>(first + i), part[i]);
    }
  }
}

/// Calls `expected` for each place in order.
template <typename Expected>
std::int64_t count_wrong(const Stream<std::uint32_t>& stream, Expected expected) {
  std::int64_t wrong = 0;
  for_each_word(stream,
                [&](std::uint32_t place, std::uint32_t word) { wrong += word != expected(place) ? 1 : 0; });
  return wrong;
}

/// All different, in order, and with both ends among them.
std::vector<int> some_places(int count) {
  std::vector<int> places = random_values(100'000, 1, 0, count - 1);
  places.insert(places.end(), {0, count - 1});
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

/// Runs `work` to its end, and prints what it took.
template <typename Work>
void step(const Device& device, std::string_view name, Work work) {
  device.finish();
  const std::clock_t start = std::clock();
  work();
  device.finish();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} {}: {:.1f} CPU-seconds, peak so far {:.2f} GiB\n", label(device), name,
             static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC,
             static_cast<double>(usage.ru_maxrss) / (1 << 20));
}

/// Each on a device of its own, which takes its memory with it.
template <typename Test>
void on_fresh_devices(Test test) {
  for (const Device& kept : test_devices()) {
    if (label(kept) != "interpreter") {
      INFO(label(kept));
      test(Device::open({.backend = kept.backend(), .limits = "none"}));
    }
  }
}

Stream<std::uint32_t> noise_stream(const Device& device, int count) {
  Stream<std::uint32_t> stream = device.stream<std::uint32_t>({count});
  step(device, "fill", [&] { huge_kernel("fill")(stream); });
  return stream;
}

}  // namespace

TEST_CASE("huge: a stream of 5 GiB is mapped, gathered from and reduced" * kLong) {
  const auto mirrored = [](std::uint32_t place) { return 3 * noise_at(kFiveGib - 1 - place) + 1; };
  std::uint32_t sum = 0;
  for (std::uint32_t place = 0; place < kFiveGib; ++place) {
    sum += mirrored(place);
  }
  const std::vector<int> places = some_places(kFiveGib);
  on_fresh_devices([&](const Device& device) {
    const Stream<std::uint32_t> x = noise_stream(device, kFiveGib);
    step(device, "map", [&] { huge_kernel("triple")(x, x); });
    step(device, "gather", [&] { huge_kernel("mirror")(x, x); });
    CHECK(count_wrong(x, mirrored) == 0);
    std::uint32_t total = 0;
    step(device, "reduce", [&] { huge_kernel("add")(x, total); });
    CHECK(total == sum);
    const auto picked = device.stream<std::uint32_t>({std::ssize(places)});
    huge_kernel("pick")(x, device.upload(places), picked);
    CHECK(count_wrong(picked, [&](std::uint32_t i) { return mirrored(places[i]); }) == 0);
  });
}

TEST_CASE("huge: a stream past one allocation is scanned and scattered to" * kLong) {
  const std::vector<int> places = some_places(kPastOneAllocation);
  on_fresh_devices([&](const Device& device) {
    const Stream<std::uint32_t> x = noise_stream(device, kPastOneAllocation);
    step(device, "scan", [&] { inclusive_scan_into(x, x); });
    const Stream<int> indices = device.upload(places);
    step(device, "scatter", [&] {
      huge_kernel("put").over({0}, indices.shape())(indices, x);
      huge_kernel("mark").over({0}, indices.shape())(indices, x);
    });
    std::uint32_t sum = 0;
    auto next = places.begin();
    CHECK(count_wrong(x, [&](std::uint32_t place) {
            sum += noise_at(place);
            const bool written = next != places.end() && std::cmp_equal(*next, place);
            next += written ? 1 : 0;
            return written ? place + 5 : sum;
          }) == 0);
  });
}

TEST_CASE("huge: a stream past one allocation is cleared, read back and uploaded whole" * kLong) {
  std::vector<std::uint32_t> host(kPastOneAllocation, 1);
  on_fresh_devices([&](const Device& device) {
    const auto x = device.stream<std::uint32_t>({kPastOneAllocation});
    x.download_bytes(host.data());
    CHECK(std::ranges::count(host, 0U) == kPastOneAllocation);
    for (std::uint32_t place = 0; place < kPastOneAllocation; ++place) {
      host[place] = noise_at(place);
    }
    x.upload_bytes(host.data());
    CHECK(count_wrong(x, noise_at) == 0);
  });
}

TEST_CASE("huge: a stream past one allocation is sorted by one digit" * kLong) {
  constexpr int kDigitShift = 28;
  // A stable sort leaves each digit's keys in their old order, which a hash that depends on order shows.
  using Hashes = std::array<std::uint64_t, 16>;
  const auto absorb = [](Hashes& hashes, std::uint32_t key) {
    hashes[key >> kDigitShift] = hashes[key >> kDigitShift] * 0x9E3779B97F4A7C15 + key + 1;
  };
  Hashes expected{};
  for (std::uint32_t place = 0; place < kPastOneAllocation; ++place) {
    absorb(expected, noise_at(place));
  }
  on_fresh_devices([&](const Device& device) {
    const Stream<std::uint32_t> x = noise_stream(device, kPastOneAllocation);
    step(device, "sort", [&] { sort(x, {.begin_bit = kDigitShift}); });
    Hashes found{};
    std::uint32_t digit = 0;
    std::int64_t descents = 0;
    for_each_word(x, [&](std::uint32_t /*place*/, std::uint32_t key) {
      descents += key >> kDigitShift < digit ? 1 : 0;
      digit = key >> kDigitShift;
      absorb(found, key);
    });
    CHECK(descents == 0);
    CHECK((found == expected));
  });
}

TEST_CASE("huge: a stream may have as many elements as the limit says" * kLong) {
  const std::vector<int> places = some_places(kMaxElements);
  std::uint8_t sum = 0;
  for (std::uint32_t place = 0; place < kMaxElements; ++place) {
    sum += noise_at(place);
  }
  on_fresh_devices([&](const Device& device) {
    const auto x = device.stream<std::uint8_t>({kMaxElements});
    step(device, "fill", [&] { huge_kernel("fill_bytes")(x); });
    std::uint8_t total = 0;
    step(device, "reduce", [&] { huge_kernel("add_bytes")(x, total); });
    CHECK(total == sum);
    const auto picked = device.stream<std::uint32_t>({std::ssize(places)});
    huge_kernel("pick_bytes")(x, device.upload(places), picked);
    CHECK(count_wrong(picked, [&](std::uint32_t i) { return noise_at(places[i]) & 255; }) == 0);
  });
}
