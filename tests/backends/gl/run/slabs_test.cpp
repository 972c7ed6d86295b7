// Streams of more slabs than any shader can bind.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <numeric>
#include <tuple>
#include <utility>

#include "tests/backends/gl/run/watched.hpp"
#include "tests/support/random.hpp"
#include "tests/support/recorded.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

using Uints = std::vector<std::uint32_t>;

/// A slab holds 256 texels, so this many words take 40 slabs, or 157 if each has a texel of its own.
constexpr int kMany = 40'009;
constexpr std::string_view kTinySlabs = "texture=16,buffer=4096";

const Kernel& slab_kernel(std::string_view name) {
  static const Module module = compile(R"(
    typedef struct Wide { uint4 head; uint4 middle; uint tail; } Wide;

    reduce void add(uint v<>, reduce uint total<>) { total += v; }
    // Composes maps x -> a * x + b, which do not commute.
    reduce void chain(uint2 v<>, reduce uint2 all<>) { all = uint2(all.x * v.x, all.y * v.x + v.y); }

    kernel void look_up(uint table[], int index<>, out uint r<>) { r = table[index]; }
    kernel void look_up_ends(Wide table[], int index<>, out uint r<>) { r = table[index].head.y ^ table[index].tail; }
    kernel void follow(int steps, uint next[], out uint r<>) {
      r = instance().x;
      for (int i = 0; i < steps; i++) r = next[r];
    }
    kernel void blur(int radius, uint g[][], out uint r<>) {
      r = 0u;
      for (int d = -radius; d <= radius; d++) r += g[instance().y + d][instance().x - d];
    }
    kernel void flip(uint g[][], out uint r<>) { r = g[instance().x][instance().y]; }

    kernel void place_twice(uint v<>, int index<>, out uint target[], out uchar bytes[], out uint count[]) {
      target[index] = v;
      bytes[index] = v;
      atomicAdd(count[0], 1u);
    }
    kernel void place_all(int index<>, out int a[], out int b[], out int c[], out int d[], out int copy<>) {
      a[index] = index; b[0] = 1; c[0] = 2; d[0] = 3;
      copy = index;
    }
    kernel void tally(uint v<>, int index<>, out uint sums[]) { atomicAdd(sums[index], v); }
    kernel void append(uint v<>, out uint count[], out uint kept[]) {
      if (v % 8u != 0u) kept[atomicAdd(count[0], 1u)] = v;
    }
    kernel void lower(int v<>, int index<>, out int least[], out int before<>) { before = atomicMin(least[index], v); }

    Attribute[GroupSize(24, 1, 1)]
    kernel void turn_groups(uint v<>, out uint r<>) {
      shared uint values[24];
      values[instanceInGroup().x] = v;
      syncGroup();
      r = values[23 - instanceInGroup().x];
    }

    kernel void repeat(uint v<>, vout[2] uint r<>) {
      r = v;
      for (uint i = 0u; i < v % 3u; i++) push(r);
    }
  )");
  return module[name];
}

void on_tiny_slabs(const std::function<void(const Device&)>& test) {
  for (const Backend backend : gl_backends()) {
    for (const bool least_gles : {false, true}) {
      if (!open_or_skip_part({.backend = backend, .api = least_gles ? Api::kGles : Api::kGl})) {
        continue;
      }
      INFO(std::string(to_string(backend)), ", es31-min: ", least_gles);
      test(open_watched({.backend = backend,
                         .api = least_gles ? Api::kGles : Api::kGl,
                         .limits = std::string(least_gles ? "es31-min," : "").append(kTinySlabs)}));
    }
  }
}

/// For work of many shaders, which compile much sooner with few bindings. The long tests run it on all.
void on_least_gles(const std::function<void(const Device&)>& test) {
  on_tiny_slabs([&](const Device& device) {
    if (device.info().api.starts_with("OpenGL ES") || std::getenv("RUNNEL_TEST_THOROUGH") != nullptr) {
      test(device);
    }
  });
}

void where_kernels_scatter(const std::function<void(const Device&)>& test) {
  on_tiny_slabs([&](const Device& device) {
    if (runs_scatters(device)) {
      test(device);
    }
  });
}

std::vector<int> shuffled_places(int count) {
  std::vector<int> places(count);
  std::iota(places.begin(), places.end(), 0);
  Random random(5);
  for (int i = count - 1; i > 0; --i) {
    std::swap(places[i], places[random.between(0, i)]);
  }
  return places;
}

Uints in_order(Uints values) {
  std::ranges::sort(values);
  return values;
}

}  // namespace

TEST_CASE("a reduction over many slabs keeps its order, and copies nothing" * kOldestGl) {
  const Uints words = random_values<std::uint32_t>(2 * std::size_t{kMany}, 1);
  std::vector<uint2> maps;
  uint2 expected{1, 0};
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const uint2 map = maps.emplace_back(uint2{words[i] | 1, words[i + 1]});
    expected = i < 6 ? expected : uint2{expected.x * map.x, expected.y * map.x + map.y};
  }
  on_tiny_slabs([&](const Device& device) {
    const Stream<uint2> stream = device.upload(maps);
    uint2 all{};
    CHECK(calls_during(device, [&] {
            slab_kernel("chain")(stream.view({3}, {kMany}), all);
          }).array_textures == 0);
    CHECK(all.x == expected.x);
    CHECK(all.y == expected.y);
  });
}

TEST_CASE("blocks of a matrix of many slabs reduce to a smaller matrix") {
  constexpr int kRows = 6;
  constexpr int kColumns = 7000;
  const Uints values = random_values<std::uint32_t>(std::size_t{kRows} * kColumns, 2);
  Uints expected(14);
  for (int i = 0; i < kRows * kColumns; ++i) {
    expected[i / kColumns / 3 * 7 + i % kColumns / 1000] += values[i];
  }
  on_tiny_slabs([&](const Device& device) {
    const auto sums = device.stream<std::uint32_t>({2, 7});
    slab_kernel("add")(device.upload(values, {kRows, kColumns}), sums);
    CHECK(sums.to_vector() == expected);
  });
}

TEST_CASE("a scan over many slabs copies nothing") {
  const Uints values = random_values<std::uint32_t>(kMany, 3);
  Uints expected(kMany);
  std::inclusive_scan(values.begin(), values.end(), expected.begin());
  on_tiny_slabs([&](const Device& device) {
    const auto stream = device.upload(values);
    CHECK(calls_during(device, [&] { inclusive_scan_into(stream, stream); }).array_textures == 0);
    CHECK((stream.to_vector() == expected));
  });
}

TEST_CASE("a gather reaches anywhere in many slabs" * kOldestGl) {
  constexpr int kSkipped = 1501;
  const Uints table = random_values<std::uint32_t>(kMany, 4, 0, kMany - 1);
  const std::vector<int> indices = random_values(3000, 5, -100, kMany + 100);
  Uints looked_up;
  Uints followed;
  for (const int index : indices) {
    looked_up.push_back(table[kSkipped + std::clamp(index, 0, kMany - kSkipped - 1)]);
    followed.push_back(table[table[table[followed.size()]]]);
  }
  on_tiny_slabs([&](const Device& device) {
    const auto stream = device.upload(table);
    const auto r = device.stream<std::uint32_t>({3000});
    const GlCalls calls = calls_during(
        device, [&] { slab_kernel("look_up")(stream.view({kSkipped}, {kMany}), device.upload(indices), r); });
    CHECK(calls.array_textures == 1);
    CHECK((r.to_vector() == looked_up));
    slab_kernel("follow")(3, stream, r);
    CHECK((r.to_vector() == followed));
  });
}

TEST_CASE("a gather from wide elements in many slabs copies only the planes that it reads") {
  constexpr int kCount = 9000;
  constexpr int kWords = 9;
  const Uints words = random_values<std::uint32_t>(std::size_t{kCount} * kWords, 6);
  const std::vector<int> indices = shuffled_places(kCount);
  Uints expected;
  for (const int index : indices) {
    expected.push_back(words[index * kWords + 1] ^ words[index * kWords + 8]);
  }
  on_tiny_slabs([&](const Device& device) {
    const AnyStream table = device.stream(ElementType::vector(Scalar::kUint32, kWords), {kCount});
    table.upload_bytes(words.data());
    const auto r = device.stream<std::uint32_t>({kCount});
    CHECK(calls_during(device, [&] {
            slab_kernel("look_up_ends")(table, device.upload(indices), r);
          }).array_textures == 2);
    CHECK((r.to_vector() == expected));
  });
}

TEST_CASE("a stencil over many slabs copies nothing, and a transpose works too") {
  constexpr int kSide = 203;
  constexpr int kRadius = 7;
  const Uints values = random_values<std::uint32_t>(std::size_t{kSide} * kSide, 7);
  const auto at = [&](int y, int x) {
    return values[std::clamp(y, 0, kSide - 1) * kSide + std::clamp(x, 0, kSide - 1)];
  };
  Uints blurred(values.size());
  Uints flipped(values.size());
  for (int i = 0; i < kSide * kSide; ++i) {
    flipped[i] = at(i % kSide, i / kSide);
    for (int d = -kRadius; d <= kRadius; ++d) {
      blurred[i] += at(i / kSide + d, i % kSide - d);
    }
  }
  on_tiny_slabs([&](const Device& device) {
    const auto grid = device.upload(values, {kSide, kSide});
    const auto r = device.stream<std::uint32_t>({kSide, kSide});
    CHECK(calls_during(device, [&] { slab_kernel("blur")(kRadius, grid, r); }).array_textures == 0);
    CHECK((r.to_vector() == blurred));
    slab_kernel("flip")(grid, r);
    CHECK((r.to_vector() == flipped));
  });
}

TEST_CASE("a scatter reaches anywhere in many slabs, and makes each write once") {
  constexpr int kSkipped = 1501;
  constexpr int kWrites = 2000;
  const Uints values = random_values<std::uint32_t>(kWrites, 8);
  std::vector<int> indices = shuffled_places(kMany);  // Some lie beyond the view.
  indices.resize(kWrites);
  indices[0] = -1;
  Uints words(kMany, 7);
  std::vector<std::uint8_t> bytes(kMany);
  for (int i = 1; i < kWrites; ++i) {
    bytes[indices[i]] = static_cast<std::uint8_t>(values[i]);
    if (indices[i] < kMany - 2 * kSkipped) {
      words[kSkipped + indices[i]] = values[i];
    }
  }
  where_kernels_scatter([&](const Device& device) {
    const auto target = device.upload(Uints(kMany, 7));
    const auto narrow = device.stream<std::uint8_t>({kMany});
    const auto count = device.stream<std::uint32_t>({1});
    const GlCalls calls = calls_during(device, [&] {
      slab_kernel("place_twice")
          .over({0}, {kWrites})(device.upload(values), device.upload(indices),
                                target.view({kSkipped}, {kMany - kSkipped}), narrow, count);
    });
    CHECK(calls.array_textures == 0);
    CHECK((target.to_vector() == words));
    CHECK((narrow.to_vector() == bytes));
    CHECK(count.to_vector()[0] == kWrites);
  });
}

TEST_CASE("a scatter with more outputs than the device can write at once is refused, not run in part") {
  const std::vector<int> indices = shuffled_places(kMany);
  where_kernels_scatter([&](const Device& device) {
    const auto places = device.stream<int>({kMany});
    const auto word = [&] { return device.stream<int>({1}); };
    slab_kernel("place_all")(device.upload(indices), places, word(), word(), word(),
                             device.stream<int>({kMany}));
    if (device.info().api.starts_with("OpenGL ES")) {
      CHECK_THROWS_WITH_AS(device.finish(), doctest::Contains("can write only 0 of its 1"), LaunchError);
    } else {
      std::vector<int> expected(kMany);
      std::iota(expected.begin(), expected.end(), 0);
      CHECK((places.to_vector() == expected));
    }
  });
}

TEST_CASE("selections fill storage blocks one by one, in place and in a view too") {
  const Kernel is_small = compile("kernel bool is_small(uint2 v) { return v.x < 100u; }")["is_small"];
  const auto small = [](const uint2& v) { return v.x < 100; };
  const Device device = open_watched({.backend = Backend::kCompute, .limits = "buffer=4096"});
  const auto record = Record::of(device);
  constexpr std::int64_t kBlock = 4096 / sizeof(uint2);
  for (const auto& [count, least, most] : {std::tuple{kBlock + 1, 0U, 150U},
                                           {3 * kBlock - 5, 0U, 99U},
                                           {2 * kBlock, 100U, 150U},
                                           {20 * kBlock + 77, 0U, 300U}}) {
    std::vector<uint2> values;
    for (const std::uint32_t key : random_values<std::uint32_t>(count, 15, least, most)) {
      values.push_back({key, static_cast<std::uint32_t>(values.size())});
    }
    std::vector<uint2> parted = values;
    const auto rest = std::stable_partition(parted.begin(), parted.end(), small);
    const auto in_place = device.upload(values);
    record->passes.clear();
    partition_into(in_place, is_small, in_place);
    CHECK((in_place.to_vector() == parted));
    CHECK((std::ranges::count(record->passes, "deal") == (count + kBlock - 1) / kBlock ||
           !device.info().software));

    std::vector<uint2> compacted(count + 5, {7, 7});
    const auto out = device.upload(compacted);
    std::copy(parted.begin(), rest, compacted.begin() + 3);
    compact_into(device.upload(values), is_small, out.view({3}, {count + 4}));
    CHECK((out.to_vector() == compacted));
  }
}

TEST_CASE("atomics reach anywhere in many slabs") {
  const Uints values = random_values<std::uint32_t>(9000, 9);
  const std::vector<int> indices = random_values(values.size(), 10, 0, kMany - 1);
  Uints expected(kMany);
  for (std::size_t i = 0; i < values.size(); ++i) {
    expected[indices[i]] += values[i];
  }
  where_kernels_scatter([&](const Device& device) {
    const auto sums = device.stream<std::uint32_t>({kMany});
    slab_kernel("tally").over({0}, {std::ssize(values)})(device.upload(values), device.upload(indices), sums);
    CHECK((sums.to_vector() == expected));
  });
}

TEST_CASE("a kernel that takes its places from a counter fills many slabs, and runs only once") {
  const Uints values = random_values<std::uint32_t>(kMany, 11);
  Uints expected;
  std::ranges::copy_if(values, std::back_inserter(expected), [](std::uint32_t v) { return v % 8 != 0; });
  where_kernels_scatter([&](const Device& device) {
    const auto count = device.stream<std::uint32_t>({1});
    const auto kept = device.upload(Uints(kMany + 3, 8));
    slab_kernel("append").over({0}, {kMany})(device.upload(values), count, kept.view({3}, {kMany + 3}));
    CHECK(count.to_vector()[0] == expected.size());
    Uints found = kept.to_vector();
    CHECK((in_order({found.begin() + 3, found.begin() + 3 + std::ssize(expected)}) == in_order(expected)));
    CHECK(std::ranges::count(found, 8U) == std::ssize(found) - std::ssize(expected));
  });
}

TEST_CASE("atomics on many slabs give their old values, or an error with the numbers") {
  const std::vector<int> old = random_values<int>(kMany, 12);
  const std::vector<int> values = random_values<int>(2000, 13);
  std::vector<int> indices = shuffled_places(kMany);
  indices.resize(values.size());
  std::vector<int> lowered = old;
  std::vector<int> seen;
  for (std::size_t i = 0; i < values.size(); ++i) {
    seen.push_back(std::exchange(lowered[indices[i]], std::min(old[indices[i]], values[i])));
  }
  where_kernels_scatter([&](const Device& device) {
    const auto least = device.upload(old);
    const auto before = device.stream<int>({std::ssize(values)});
    slab_kernel("lower")(device.upload(values), device.upload(indices), least, before);
    if (device.info().api.starts_with("OpenGL ES")) {  // Its least version has no atomics on images.
      CHECK_THROWS_WITH_AS(static_cast<void>(least.to_vector()),
                           doctest::Contains("40 storage blocks of 'least', which is 37 more"), LaunchError);
    } else {
      CHECK((least.to_vector() == lowered));
      CHECK((before.to_vector() == seen));
    }
  });
}

TEST_CASE("a work group may lie across two slabs") {
  const Uints values = random_values<std::uint32_t>(std::size_t{24} * 100, 14);
  Uints expected = values;
  for (auto group = expected.begin(); group != expected.end(); group += 24) {
    std::reverse(group, group + 24);
  }
  on_tiny_slabs([&](const Device& device) {
    if (device.backend() == Backend::kCompute) {
      const auto stream = device.upload(values);
      slab_kernel("turn_groups")(stream, stream);
      CHECK((stream.to_vector() == expected));
    }
  });
}

TEST_CASE("a vout fills many slabs" * kThorough) {
  const Uints values = random_values<std::uint32_t>(kMany, 15);
  Uints expected;
  for (const std::uint32_t value : values) {
    expected.insert(expected.end(), value % 3, value);
  }
  on_least_gles([&](const Device& device) {
    Stream<std::uint32_t> r;
    slab_kernel("repeat")(device.upload(values), r);
    CHECK((r.to_vector() == expected));
  });
}

TEST_CASE("a sort of many slabs is stable" * kThorough) {
  const Uints keys = random_values<std::uint32_t>(kMany, 16, 0, 255);
  Uints expected(kMany);
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::stable_sort(expected, {}, [&](std::uint32_t place) { return keys[place]; });
  on_least_gles([&](const Device& device) {
    const auto sorted = device.upload(keys);
    const auto places = iota(device, {kMany});
    sort_by_key(sorted, places, {.end_bit = 8});
    CHECK((sorted.to_vector() == in_order(keys)));
    CHECK((places.to_vector() == expected));
  });
}

TEST_CASE("an FFT of many slabs finds its tones" * kThorough) {
  constexpr int kLength = 1 << 15;
  constexpr std::pair<int, double> kTones[] = {{3, 1.0}, {12'345, -2.0}, {kLength - 77, 0.5}};
  std::vector<float2> signal(kLength);
  std::vector<double> expected(kLength);
  for (const auto& [frequency, height] : kTones) {
    expected[frequency] = height;
    for (int i = 0; i < kLength; ++i) {
      const double angle = 2 * std::numbers::pi * frequency * i / kLength;
      signal[i].x += static_cast<float>(height * std::cos(angle));
      signal[i].y += static_cast<float>(height * std::sin(angle));
    }
  }
  on_least_gles([&](const Device& device) {
    const std::vector<float2> spectrum = fft(device.upload(signal)).to_vector();
    int wrong = 0;
    for (int i = 0; i < kLength; ++i) {
      wrong += std::hypot(spectrum[i].x / kLength - expected[i], spectrum[i].y / kLength) < 1e-5 ? 0 : 1;
    }
    CHECK(wrong == 0);
  });
}
