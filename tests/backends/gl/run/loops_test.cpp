#include <algorithm>

#include "tests/support/recorded.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

using Ints = std::vector<std::int32_t>;

const Kernel& loops_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void pairs(int n, int4 table[], int4 own<>, out int4 r<>) {
      r = int4(instance().xy, 0, 0);
      for (int j = 0; j < n; j++) r += abs(table[j] - own);
    }

    // Within the cap when each element runs alone, with little to spare.
    kernel void nested(int x<>, out int r<>) {
      r = 0;
      for (int i = 0; i < 21000; i++) {
        for (int j = 0; j < 1 && j < x; j++) r = (r * 3 + x) & 0xffff;
      }
    }

    kernel void mixes(out int r<>) {
      r = instance().y * 100 + instance().x;
      for (int i = 0; i < 500; i++) r = (r * 3 + i) & 0xffff;
    }

    kernel void longest(int x<>, out int r<>) {
      r = x;
      for (int i = 0; i < 65500; i++) r = (r * 3 + i) & 0xffff;
    }
  )");
  return module[name];
}

std::vector<int4> random_int4s(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  const auto next = [&] { return random.between(-99, 99); };
  std::vector<int4> values(count);
  std::generate(values.begin(), values.end(), [&] { return int4{next(), next(), next(), next()}; });
  return values;
}

/// Runs `pairs` in place on a stream, without `margin` columns at each side.
void check_pairs(const Device& device, std::int32_t rows, std::int32_t columns, std::int32_t margin) {
  INFO(label(device), ", ", rows, " x ", columns, ", margin ", margin);
  const std::vector<int4> table = random_int4s(5, 1);
  std::vector<int4> values = random_int4s(static_cast<std::size_t>(rows) * columns, 2);
  const Stream<int4> stream = device.upload(values, {rows, columns});
  const Stream<int4> view = stream.view({0, margin}, {rows, columns - margin});
  loops_kernel("pairs")(5, device.upload(table), view, view);
  for (std::int32_t y = 0; y < rows; ++y) {
    for (std::int32_t x = margin; x < columns - margin; ++x) {
      int4& own = values[y * columns + x];
      int4 sum{x - margin, y, 0, 0};
      for (const int4& other : table) {
        sum = {sum.x + std::abs(other.x - own.x), sum.y + std::abs(other.y - own.y),
               sum.z + std::abs(other.z - own.z), sum.w + std::abs(other.w - own.w)};
      }
      own = sum;
    }
  }
  CHECK(stream.to_vector() == values);
}

}  // namespace

TEST_CASE("neighbours share the gathers of a loop at any size") {
  for (const Device& device : gl_devices()) {
    const std::shared_ptr<Record> record = Record::of(device);
    check_pairs(device, 1, 2049, 0);
    check_pairs(device, 1, 2055, 1);
    check_pairs(device, 1, 601, 0);
    check_pairs(device, 131, 19, 1);
    CHECK((std::count(record->compiled.begin(), record->compiled.end(), "interleave") > 0) ==
          has_software_schedules(device));
  }
}

TEST_CASE("a loop with shared gathers maps over more slabs than a shader can bind") {
  for (const Device& device : gl_devices({.limits = "texture=32,buffer=16384"})) {
    check_pairs(device, 1, 40 * 1024 + 3, 0);
    // The output is one slab, and the input a narrow view through all of them.
    check_pairs(device, 32, 1300, 634);
  }
}

TEST_CASE("computing neighbours together does not push loops past the driver's cap") {
  const Ints inputs{1, 0, 2, 3, 4, 5, 6, 7};
  Ints expected;
  for (const std::int32_t x : inputs) {
    std::int32_t& r = expected.emplace_back(0);
    for (int i = 0; i < 21000 && x > 0; ++i) {
      r = (r * 3 + x) & 0xffff;
    }
  }
  for (const Device& device : gl_devices()) {
    force_schedule(device, {.unroll = 1});
    const Stream<std::int32_t> stream = device.upload(inputs);
    loops_kernel("nested")(stream, stream);
    CHECK_MESSAGE(stream.to_vector() == expected, label(device));
  }
}

TEST_CASE("every invocation may use all of the driver's cap") {
  std::int32_t expected = 1;
  for (int i = 0; i < 65500; ++i) {
    expected = (expected * 3 + i) & 0xffff;
  }
  for (const Device& device : gl_devices({.packing = false})) {
    if (is_too_slow(device)) {
      continue;
    }
    const Stream<std::int32_t> stream = device.upload(Ints(256, 1), {8, 32});
    loops_kernel("longest")(stream, stream);
    CHECK_MESSAGE(stream.to_vector() == Ints(256, expected), label(device));
  }
}

TEST_CASE("a group that walks through many short rows covers each once, within the driver's cap") {
  constexpr std::int32_t kRows = 30011;
  constexpr std::int32_t kColumns = 11;
  // The loop is linear in its start.
  std::uint32_t factor = 1;
  std::uint32_t offset = 0;
  for (std::uint32_t i = 0; i < 500; ++i) {
    factor *= 3;
    offset = offset * 3 + i;
  }
  Ints expected;
  for (std::uint32_t i = 0; i < kRows * kColumns; ++i) {
    expected.push_back(
        static_cast<std::int32_t>(((i / kColumns * 100 + i % kColumns) * factor + offset) & 0xffff));
  }
  for (const std::int32_t group_size : {8, 64}) {
    const Device device = Device::open({.backend = Backend::kCompute, .packing = false});
    if (is_too_slow(device)) {
      return;
    }
    force_schedule(device, {.group_size = group_size, .walk = 1024});
    const Stream<std::int32_t> stream = device.stream<std::int32_t>({kRows, kColumns});
    loops_kernel("mixes")(stream);
    CHECK_MESSAGE((stream.to_vector() == expected), "groups of ", group_size);
  }
}

TEST_CASE("a long local array starts as zeros") {
  const Kernel marks = compile(R"(
    kernel void marks(int at<>, out int sum<>) {
      int seen[1021];
      seen[at] = 5;
      sum = 0;
      for (int i = 0; i < 1021; i++) sum += seen[i] * (i + 1);
    }
  )")["marks"];
  for (const Device& device : test_devices()) {
    const Stream<int> numbers = device.upload(Ints{0, 255, 256, 1020});
    marks(numbers, numbers);
    CHECK(numbers.to_vector() == Ints{5, 1280, 1285, 5105});
  }
}
