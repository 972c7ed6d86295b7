#include <algorithm>
#include <bit>

#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

/// A field of an array of structs, with padded rows and its axes in any order and direction.
template <typename T>
struct StridedArray {
  StridedArray(Random& random, const Shape& shape) : strides(shape) {
    std::int64_t step = random.between(1, 2);
    const int fastest = random.chance(0.6) ? shape.rank() - 1 : random.between(0, shape.rank() - 1);
    for (int turn = 0; turn < shape.rank(); ++turn) {
      const int axis = (fastest - turn + shape.rank()) % shape.rank();
      const bool reversed = random.chance(0.2);
      strides[axis] = (reversed ? -step : step) * static_cast<std::int64_t>(sizeof(T));
      start += reversed ? step * (shape[axis] - 1) : 0;
      step = step * shape[axis] + random.between(0, 2);
    }
    items.resize(step);
    for (T& item : items) {
      item = make(random);
    }
  }

  static T make(Random& random) {
    std::uint8_t bytes[sizeof(T)];
    std::generate(std::begin(bytes), std::end(bytes), [&] { return random.bits(); });
    return std::bit_cast<T>(bytes);
  }

  T& operator[](const Index& index) {
    std::int64_t at = start;
    for (int axis = 0; axis < index.rank(); ++axis) {
      at += index[axis] * strides[axis] / static_cast<std::int64_t>(sizeof(T));
    }
    return items.at(at);
  }

  Strides strides;
  std::int64_t start = 0;
  std::vector<T> items;
};

template <typename T>
void check_strided_transfers(const Device& device, Random& random) {
  const Shape shape = random_shape(random);
  const auto stream =
      Mirror<T>::maybe_view(device, random, shape, [&] { return StridedArray<T>::make(random); });
  StridedArray<T> source(random, shape);
  stream.stream().upload(&source.items[source.start], source.strides);
  stream.expect([&](const Index& at) { return source[at]; });
  stream.check();

  StridedArray<T> target(random, shape);
  StridedArray<T> wanted = target;
  stream.stream().download(&target.items[target.start], target.strides);
  for_each_index(shape, [&](const Index& at) { wanted[at] = stream[at]; });
  CHECK((target.items == wanted.items));
}

struct TwoPlanes {
  int4 first;
  short2 second;
  friend bool operator==(const TwoPlanes&, const TwoPlanes&) = default;
};

}  // namespace

TEST_CASE("host arrays at any strides move to and from streams and views") {
  for_each_setup(5, [](const Device& device, Random& random) {
    check_strided_transfers<std::uint32_t>(device, random);
    check_strided_transfers<uchar3>(device, random);
    check_strided_transfers<TwoPlanes>(device, random);
  });
}

TEST_CASE("a stride of zero repeats a host row") {
  for_each_setup(1, [](const Device& device, Random&) {
    const std::int32_t row[] = {1, 2, 3};
    CHECK(device.upload(row, {2, 3}, {0, sizeof(row[0])}).to_vector() == std::vector{1, 2, 3, 1, 2, 3});
  });
}

TEST_CASE("an upload does not change what a recorded call reads") {
  const Kernel twice = compile("kernel void twice(int a<>, out int r<>) { r = 2 * a; }")["twice"];
  for_each_setup(1, [&](const Device& device, Random&) {
    const Stream<int> a = device.upload(std::vector{1, 2, 3});
    const Stream<int> r = device.stream<int>({3});
    twice(a, r);
    a.view({1}, {2}).upload(std::vector{50});
    CHECK(r.to_vector() == std::vector{2, 4, 6});
    CHECK(a.to_vector() == std::vector{1, 50, 3});
  });
}

TEST_CASE("a stream of bool reads back as a vector") {
  const Kernel is_odd = compile("kernel void is_odd(int v<>, out bool r<>) { r = v & 1; }")["is_odd"];
  for (const Device& device : test_devices()) {
    const Stream<bool> odd = device.stream<bool>({5});
    is_odd(device.upload(std::vector<int>{1, 2, 4, 7, -3}), odd);
    CHECK(odd.to_vector() == std::vector<bool>{true, false, false, true, true});
  }
}

TEST_CASE("a view outlives its stream and the handle of its device") {
  Stream<int> view;
  {
    const Device device = Device::open({.backend = Backend::kFragment});
    view = device.upload(std::vector{1, 2, 3, 4}).view({1}, {4}).view({1}, {3});
  }
  CHECK(view.to_vector() == std::vector{3, 4});
}
