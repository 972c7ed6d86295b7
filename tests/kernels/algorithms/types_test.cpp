// Every algorithm with every kind of number. The interpreter compiles nothing, which keeps this quick.

#include <runnel/histogram.hpp>
#include <runnel/indexing.hpp>
#include <runnel/reduce.hpp>
#include <runnel/scan.hpp>
#include <runnel/select.hpp>

#include "runtime/stream/numbers.hpp"
#include "tests/kernels/algorithms/cases.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

using Numbers = std::vector<double>;

AnyStream stream_of(const Device& device, Scalar scalar, const Numbers& numbers) {
  std::vector<std::byte> bytes(numbers.size() * size_of(scalar));
  store_numbers(scalar, numbers, bytes.data(), size_of(scalar));
  AnyStream stream = device.stream(ElementType::vector(scalar), {numbers.size()});
  stream.upload_bytes(bytes.data());
  return stream;
}

Numbers numbers_in(const AnyStream& stream) {
  std::vector<std::byte> bytes(stream.size() * stream.type().size);
  stream.download_bytes(bytes.data());
  Numbers numbers(stream.size());
  load_numbers(stream.type().components[0].scalar, bytes.data(), stream.type().size, numbers);
  return numbers;
}

/// With only 0 and 1, which every kind can hold.
void check_kind(const Device& device, Scalar scalar) {
  INFO(to_string(ElementType::vector(scalar)));
  const AnyStream values = stream_of(device, scalar, {0, 1, 1, 0, 1});
  CHECK(numbers_in(sum(values, 0)) == Numbers{3});
  CHECK(numbers_in(reduce(values, Operator::kMin, 0)) == Numbers{0});
  CHECK(argmax(values) == 1);
  CHECK(numbers_in(inclusive_scan(values, {.op = Operator::kMax})) == Numbers{0, 1, 1, 1, 1});
  CHECK(numbers_in(exclusive_scan(values, {.heads = values})) == Numbers{0, 0, 0, 1, 0});
  CHECK(numbers_in(compact(values, values)) == Numbers{1, 1, 1});
  CHECK(numbers_in(unique(values)) == Numbers{0, 1, 0, 1});
  CHECK(numbers_in(upper_bound(values.view({0}, {3}), values)) == Numbers{1, 3, 3, 1, 3});
  CHECK(numbers_in(histogram(values, 2, 0, 1)) == Numbers{2, 3});
  CHECK(numbers_in(gather(values, device.upload(std::vector{4, 3}))) == Numbers{1, 0});
  const AnyStream target = stream_of(device, scalar, {0, 0, 1});
  scatter(values, device.upload(std::vector{0, 1, 1, 1, 7}), target, Operator::kMax);
  CHECK(numbers_in(target) == Numbers{0, 1, 1});
  if (holds_integers(scalar)) {
    CHECK(numbers_in(bincount(values, 2)) == Numbers{2, 3});
    CHECK(numbers_in(gather(device.upload(std::vector{5, 6}), values)) == Numbers{5, 6, 6, 5, 6});
    scatter(values, values, target);
    CHECK(numbers_in(target) == Numbers{0, 1, 1});
  }
}

}  // namespace

TEST_CASE("every algorithm takes every kind of number") {
  const Device device = interpreter_device();
  for (int kind = 0; kind <= static_cast<int>(Scalar::kBool); ++kind) {
    check_kind(device, static_cast<Scalar>(kind));
  }
}

TEST_CASE("doubles and narrow numbers work on every backend" * doctest::skip(!is_thorough())) {
  for_each_large_device([](const Device& device) {
    check_kind(device, Scalar::kInt16);
    if (device.info().has("double")) {
      check_kind(device, Scalar::kDouble);
    }
  });
}

}  // namespace runnel::test
