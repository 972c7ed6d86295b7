// Sorts along an axis, and with several streams of values.

#include <doctest/doctest.h>

#include <runnel/sort.hpp>

#include "tests/kernels/sorting/coverage.hpp"
#include "tests/kernels/sorting/keys.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/recorded.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

/// For each place in C order, the one whose key it gets.
Places order_within_lines(const AnyStream& stream, const KeyBits& keys, const SortOptions& options) {
  const Shape& shape = stream.shape();
  const int axis = (options.axis + shape.rank()) % shape.rank();
  const std::size_t length = shape[axis];
  const std::size_t stride = std::accumulate(shape.begin() + axis + 1, shape.end(), 1, std::multiplies());
  Places order(keys.size());
  for (std::size_t line = 0; line < keys.size() / length; ++line) {
    const std::size_t first = line / stride * stride * length + line % stride;
    KeyBits own(length);
    for (std::size_t i = 0; i < length; ++i) {
      own[i] = keys[first + i * stride];
    }
    for (std::size_t i = 0; const std::uint32_t from : expected_order(stream.type(), own, options)) {
      order[first + i++ * stride] = first + from * stride;
    }
  }
  return order;
}

void check_lines(const AnyStream& keys, const std::vector<ElementType>& value_types, Pattern pattern,
                 const SortOptions& options, Random& random) {
  INFO(to_string(keys.type()), to_string(keys.shape()), " along ", options.axis);
  const KeyBits bits = make_keys(keys.type(), pattern, keys.size(), random);
  upload_keys(keys, bits);
  std::vector<AnyStream> values;
  std::vector<std::vector<std::uint8_t>> before;
  before.reserve(value_types.size());
  for (const ElementType& type : value_types) {
    before.push_back(scramble(values.emplace_back(keys.device().stream(type, keys.shape())), random));
  }
  sort_by_key(keys, values, options);
  const Places order = order_within_lines(keys, bits, options);
  CHECK(holds_in_order(keys, bits, order));
  for (std::size_t i = 0; i < values.size(); ++i) {
    CHECK(holds_in_order(values[i], before[i], order));
  }
}

TEST_CASE("a sort along an axis is stable in short lines and in long ones" * kOldestGl) {
  for_each_backend([](const Device& device, Random& random) {
    const ElementType& word = element_type<std::uint32_t>();
    const ElementType& real = element_type<float>();
    check_lines(device.stream(real, {5, 64}), {word}, Pattern::kExtreme, {.descending = true, .axis = -1},
                random);
    check_lines(device.stream(word, {65, 3}), {word}, Pattern::kFew, {.axis = 0}, random);
    check_lines(device.stream(word, {7, 9}), {}, Pattern::kRandom, {.begin_bit = 3, .end_bit = 6, .axis = 1},
                random);
    const AnyStream doubles = inner_view(device, element_type<double>(), {2, 17, 3});
    check_lines(doubles, {element_type<half3>(), real}, Pattern::kExtreme, {.axis = 1}, random);
    CHECK(surroundings_kept(doubles));
    CHECK(argsort(device.stream<float>({0, 3}), {.axis = 1}).shape() == Shape{0, 3});
    CHECK(argsort(device.stream<float>({1, 3}), {.axis = 0}).to_vector() == Places{0, 0, 0});
    if (device.backend() == Backend::kCpu) {  // Several lines to a task, and several tasks to a line.
      check_lines(device.stream(real, {3001, 50}), {word}, Pattern::kRandom, {.axis = 1}, random);
      check_lines(device.stream(real, {2, 70001}), {}, Pattern::kRandom, {.axis = 1}, random);
    }
  });
}

TEST_CASE("a sort along an axis takes no more passes for more lines") {
  for (const Device& shared : test_devices()) {
    const Device device = Device::open({.backend = shared.backend()});
    const auto passes_for = [&](int lines) {
      const auto record = Record::of(device);
      sort(device.stream<float>({lines, 9}), {.axis = -1});
      device.finish();
      return record->passes.size();
    };
    CHECK(passes_for(3) == passes_for(999));
  }
}

TEST_CASE("a wrong axis or stream of values is named, and nothing is sorted") {
  const Device device = interpreter_device();
  const auto keys = device.upload(std::vector{2, 1});
  const auto values = device.upload(std::vector{3, 4});
  check_mentions(failure_of<ShapeError>([&] { sort(keys, {.axis = 1}); }),
                 "sort: a stream of shape {2} has no axis 1");
  check_mentions(failure_of<ShapeError>([&] { return argsort(keys, {.axis = -2}); }), "has no axis -2");
  check_mentions(failure_of<ShapeError>([&] {
                   sort_by_key(keys, {values, device.stream<int>({3})});
                 }),
                 "{2} and {3}");
  check_mentions(failure_of<ArgumentError>([&] { sort_by_key(keys, {values, values}); }), "overlap");
  check_mentions(failure_of<ArgumentError>([&] {
                   sort_by_key(keys, {values, device.stream<int>({2}).read_only()});
                 }),
                 "read-only");
  CHECK(keys.to_vector() == std::vector{2, 1});
  CHECK(values.to_vector() == std::vector{3, 4});
}

}  // namespace
}  // namespace runnel::test
