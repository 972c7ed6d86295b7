#include <doctest/doctest.h>

#include <algorithm>
#include <runnel/bits.hpp>
#include <runnel/module.hpp>
#include <runnel/sort.hpp>
#include <runnel/tunable.hpp>

#include "tests/kernels/sorting/coverage.hpp"
#include "tests/kernels/sorting/keys.hpp"
#include "tests/support/recorded.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

void check_sort(const AnyStream& stream, Pattern pattern, Random& random, const SortOptions& options = {}) {
  INFO(to_string(stream.type()), to_string(stream.shape()), ", pattern ", static_cast<int>(pattern),
       ", descending ", options.descending, ", bits from ", options.begin_bit, " to ",
       options.end_bit.value_or(-1));
  const KeyBits keys = make_keys(stream.type(), pattern, stream.size(), random);
  upload_keys(stream, keys);
  sort(stream, options);
  CHECK(holds_in_order(stream, keys, expected_order(stream.type(), keys, options)));
}

void check_pairs(const AnyStream& stream, const AnyStream& values, Pattern pattern, Random& random,
                 const SortOptions& options = {}) {
  INFO(to_string(stream.type()), to_string(stream.shape()), " with ", to_string(values.type()), ", pattern ",
       static_cast<int>(pattern), ", descending ", options.descending, ", bits from ", options.begin_bit,
       " to ", options.end_bit.value_or(-1));
  const KeyBits keys = make_keys(stream.type(), pattern, stream.size(), random);
  upload_keys(stream, keys);
  const std::vector<std::uint8_t> elements = scramble(values, random);
  sort_by_key(stream, values, options);
  const Places order = expected_order(stream.type(), keys, options);
  CHECK(holds_in_order(stream, keys, order));
  CHECK(holds_in_order(values, elements, order));
}

void check_words(const Device& device, const ElementType& type, std::size_t count, Pattern pattern,
                 Random& random, const SortOptions& options = {}) {
  check_pairs(device.stream(type, {count}), device.stream<std::uint32_t>({count}), pattern, random, options);
}

const ElementType& word_type() { return element_type<std::uint32_t>(); }

}  // namespace

TEST_CASE("a sort is stable on each side of every block") {
  for_each_form([](const Device& device, Random& random) {
    std::vector<std::size_t> counts = {0, 1, 1009, 5003};
    // Hints, slices, insertion, blocks and rounds, chunks, and then tiles, groups and wide digits.
    for (const std::size_t block : {3, 16, 32, 40, 128, 256, 2048, 4096}) {
      if (tries_every_shape(device)) {
        counts.insert(counts.end(), {block - 1, block, block + 1});
      } else if (block >= 128) {
        counts.insert(counts.end(), {block - 1, block + 1});
      }
    }
    for (const std::size_t count : counts) {
      check_words(device, word_type(), count, random.chance(0.5) ? Pattern::kFew : Pattern::kRandom, random);
      check_words(device, word_type(), count, Pattern::kClustered, random);
    }
  });
}

TEST_CASE("long sorts, with wide digits on GL and splits on the CPU") {
  for_each_form([](const Device& device, Random& random) {
    if (takes_large_streams(device)) {
      check_words(device, word_type(), 65535, Pattern::kRandom, random);
      check_words(device, word_type(), tries_every_shape(device) ? 65536 : 65539, Pattern::kFew, random);
      check_words(device, word_type(), 65537, Pattern::kClustered, random);
      check_words(device, word_type(), 2 * 131'072 + 1, Pattern::kRandom, random, {.begin_bit = 12});
    }
  });
}

TEST_CASE("keys that outgrow a storage block are sorted in parts and merged") {
  for_gl_and_cpu([](const Device& roomy, Random& random) {
    const Device device = Device::open({.backend = roomy.backend(), .limits = "buffer=16384"});
    for (const std::size_t count : {4096, 4097, 8192, 9001}) {
      const auto record = Record::of(device);
      check_words(device, word_type(), count, Pattern::kFew, random);
      const bool merges = device.backend() == Backend::kCompute && device.info().software && count > 4096;
      CHECK((std::ranges::count(record->passes, "merge") > 0) == merges);
      check_words(device, word_type(), count, Pattern::kRandom, random, {true, 5, 9});
    }
    for (const Pattern pattern : kPatterns) {
      check_sort(device.stream<double>({4099}), pattern, random);
      check_sort(device.stream<double>({4099}), pattern, random, {.descending = true});
    }
    check_sort(device.stream<float>({4097}), Pattern::kExtreme, random);
    check_words(device, element_type<std::int64_t>(), 2049, Pattern::kExtreme, random);
    check_words(device, element_type<std::int64_t>(), 2049, Pattern::kRandom, random, {true, 29, 35});
  });
}

TEST_CASE("the CPU splits keys of every type and pattern") {
  for_gl_and_cpu([](const Device& device, Random& random) {
    if (is_gl(device)) {
      return;
    }
    constexpr std::size_t kCount = 140'009;  // Two slices, and a cluster that is split again.
    for (const ElementType& type : {element_type<float>(), element_type<double>(), element_type<half>()}) {
      for (const Pattern pattern : {Pattern::kRandom, Pattern::kExtreme, Pattern::kClustered}) {
        check_words(device, type, kCount, pattern, random, {.descending = random.chance(0.5)});
      }
    }
    check_words(device, element_type<std::int64_t>(), kCount, Pattern::kClustered, random);
    check_words(device, word_type(), kCount, Pattern::kEqual, random);
    check_words(device, element_type<int>(), kCount, Pattern::kRandom, random,
                {.begin_bit = 5, .end_bit = 7});
    check_sort(device.stream<float>({kCount}), Pattern::kRandom, random, {.descending = true});
  });
}

TEST_CASE("floats order as in NumPy and keep their bits, in every pattern" * kOldestGl) {
  for_each_form([](const Device& device, Random& random) {
    for (const Pattern pattern : kPatterns) {
      for (const bool descending : {false, true}) {
        check_sort(device.stream<float>({2503}), pattern, random, {.descending = descending});
      }
    }
  });
}

TEST_CASE("the two zeros tie, and NaNs go last in their own order" * kSoftpipe) {
  const KeyBits keys = {0xFFC00001, 0x80000000, 0x7F800000, 0, 0x7F800001, 0x80000000, 0xBF800000};
  CHECK(expected_order(element_type<float>(), keys) == Places{6, 1, 3, 5, 2, 0, 4});
  for_gl_and_cpu([&](const Device& device, Random&) {
    const AnyStream stream = device.stream<float>({keys.size()});
    upload_keys(stream, keys);
    CHECK(argsort(stream).to_vector() == Places{6, 1, 3, 5, 2, 0, 4});
    CHECK(argsort(stream, {.descending = true}).to_vector() == Places{2, 1, 3, 5, 6, 0, 4});
    CHECK(holds_in_order(stream, keys, {0, 1, 2, 3, 4, 5, 6}));
  });
}

TEST_CASE("keys of every type, in every pattern") {
  for_gl_and_cpu([](const Device& device, Random& random) {
    for (const ElementType& type :
         {element_type<std::uint8_t>(), element_type<std::int8_t>(), element_type<std::uint16_t>(),
          element_type<snorm16>(), element_type<half>(), element_type<int>(), word_type(),
          element_type<std::uint64_t>(), element_type<std::int64_t>(), element_type<uint2>(),
          element_type<double>()}) {
      for (const Pattern pattern : kPatterns) {
        check_words(device, type, 601, pattern, random);
      }
      check_words(device, type, 601, Pattern::kExtreme, random, {.descending = true});
    }
  });
}

TEST_CASE("a bit range leaves keys that agree in it in their order") {
  for_each_form([](const Device& device, Random& random) {
    for (const auto& [begin, end] : {std::pair{0, 1}, {3, 3}, {0, 8}, {5, 22}, {31, 32}, {8, 32}}) {
      check_words(device, word_type(), 1009, Pattern::kRandom, random, {random.chance(0.5), begin, end});
    }
  });
  for_gl_and_cpu([](const Device& device, Random& random) {
    for (const auto& [begin, end] : {std::pair{2, 32}, {29, 35}, {32, 40}, {61, 64}}) {
      check_words(device, element_type<std::int64_t>(), 1009, Pattern::kRandom, random, {false, begin, end});
    }
  });
}

TEST_CASE("values of any type move bit for bit") {
  struct Record {
    double weight;
    half2 uv;
    std::int16_t level;
    std::uint8_t flags[2];
    float4 colour;
  };
  for_gl_and_cpu([](const Device& device, Random& random) {
    for (const ElementType& type :
         {element_type<float>(), element_type<half2>(), element_type<half>(), element_type<uchar3>(),
          element_type<float3>(), element_type<Record>(), bits_type(1024)}) {
      check_pairs(device.stream<std::uint32_t>({601}), device.stream(type, {601}), Pattern::kFew, random);
    }
  });
}

TEST_CASE("views of any rank are sorted in C order, and nothing around them changes") {
  for_each_backend([](const Device& device, Random& random) {
    for (const Shape& shape : {Shape{301}, Shape{3, 5, 7}}) {
      const AnyStream keys = inner_view(device, word_type(), shape);
      const AnyStream values =
          inner_view(device, shape.rank() == 1 ? word_type() : element_type<int2>(), shape);
      check_pairs(keys, values, Pattern::kClustered, random);
      CHECK(surroundings_kept(keys));
      CHECK(surroundings_kept(values));
      const KeyBits unsorted = make_keys(word_type(), Pattern::kRandom, keys.size(), random);
      upload_keys(keys, unsorted);
      const Stream<std::uint32_t> order = argsort(keys.read_only());
      CHECK(order.shape() == shape);
      CHECK(order.to_vector() == expected_order(word_type(), unsorted));
    }
    const AnyStream table = device.stream<std::uint32_t>({101, 2});
    check_pairs(table.view({0, 0}, {101, 1}), table.view({0, 1}, {101, 2}), Pattern::kFew, random);
  });
}

TEST_CASE("doubles sort on small devices, and on those that cannot compute with them" * kOldestGl) {
  for_each_small_device([](const Device& device, Random& random) {
    check_pairs(device.stream<double>({4099}), device.stream<double>({4099}), Pattern::kExtreme, random);
  });
}

TEST_CASE("sort_by orders elements by a kernel's key" * kSoftpipe) {
  const Module module = compile(R"(
    kernel void along(int2 axis, int2 point<>, out short key<>, int offset) { key = dot(axis, point) + offset; }
    kernel void both(int2 point<>, out int2 key<>) { key = point; }
    kernel void place(out int key<>) { key = instance().x; }
  )");
  for_gl_and_cpu([&](const Device& device, Random& random) {
    std::vector<int2> points(601);
    KeyBits keys;
    for (int2& point : points) {
      point = {random.between(-9, 9), random.between(-9, 9)};
      keys.push_back(static_cast<std::uint16_t>(3 * point.x - 2 * point.y + 5));
    }
    const Stream<int2> stream = device.upload(points);
    const std::vector<std::uint8_t> before = bytes_of(stream);
    CHECK_THROWS_WITH_AS(sort_by(stream, module["along"]), doctest::Contains("takes 2 arguments"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(sort_by(stream, module["both"]), doctest::Contains("these are int2"), ArgumentError);
    CHECK_THROWS_WITH_AS(sort_by(stream, module["place"]), doctest::Contains("needs an input"),
                         ArgumentError);
    CHECK_THROWS_AS(sort_by(stream, module["along"], {}, int2{}, 0.5F), ArgumentError);
    sort_by(stream, module["along"], {.descending = true}, int2{3, -2}, 5);
    CHECK(holds_in_order(stream, before,
                         expected_order(element_type<std::int16_t>(), keys, {.descending = true})));
  });
}

TEST_CASE("a sort that cannot be done throws before it writes") {
  for_gl_and_cpu([](const Device& device, Random&) {
    const Stream<int> keys = device.upload(std::vector{3, 1, 2});
    const Stream<int> values = device.upload(std::vector{7, 8, 9});
    CHECK_THROWS_WITH_AS(sort_by_key(keys, values.view({0}, {2})), doctest::Contains("{3} and {2}"),
                         ShapeError);
    CHECK_THROWS_WITH_AS(sort_by_key(keys.view({0}, {2}), keys.view({1}, {3})), doctest::Contains("overlap"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(sort_by_key(keys, values.read_only()), doctest::Contains("read-only"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(sort(device.stream<float2>({3})), doctest::Contains("these are float2"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(sort(keys, {.end_bit = 33}), doctest::Contains("from 0 to 33"), ArgumentError);
    CHECK_THROWS_AS(sort(keys, {.begin_bit = -1}), ArgumentError);
    CHECK_THROWS_AS(sort(keys, {.begin_bit = 9, .end_bit = 8}), ArgumentError);
    CHECK_THROWS_AS(sort(AnyStream()), ArgumentError);
    CHECK_THROWS_AS(sort_by_key(keys, AnyStream()), ArgumentError);
    CHECK(keys.to_vector() == std::vector{3, 1, 2});
    CHECK(values.to_vector() == std::vector{7, 8, 9});
  });
}

TEST_CASE("a sort of more than 2^24 keys") {
  constexpr std::uint64_t kPrime = 16'777'259;
  for_each_form([](const Device& device, Random&) {
    // The forms that llvmpipe is slow at wait for the thorough run.
    const bool is_quick = std::ranges::any_of(setups(), [&](const Setup& setup) {
      return setup.device == device && (setup.name == "compute" || setup.name == "cpu");
    });
    if (!takes_large_streams(device) || !(is_quick || is_thorough())) {
      return;
    }
    // The multiples of a number, modulo a prime, are each number below the prime once.
    std::vector<std::uint32_t> keys(kPrime);
    std::uint32_t* const key = keys.data();
    for (std::uint64_t i = 0; i < kPrime; ++i) {
      key[i] = static_cast<std::uint32_t>(i * 10'368'889 % kPrime * 255);
    }
    const Stream<std::uint32_t> stream = device.upload(keys);
    sort(stream);
    stream.download(keys);
    std::size_t wrong = 0;
    for (std::uint64_t i = 0; i < kPrime; ++i) {
      wrong += key[i] != i * 255 ? 1 : 0;
    }
    CHECK(wrong == 0);
  });
}

TEST_CASE("copy_bits keeps every byte between the kernels of two types") {
  const Kernel halve = compile("kernel void halve(double a<>, out double r<>) { r = a / 2; }")["halve"];
  for_each_backend([&](const Device& device, Random&) {
    const Stream<double> numbers = device.upload(std::vector{2.0, -0.0, 4.0});
    const bool computes = offers(device, "double");
    if (computes) {
      halve(numbers, numbers);
    }
    const std::uint64_t two = 0x4000'0000'0000'0000;
    const std::uint64_t doubling = 0x0010'0000'0000'0000;
    const std::uint64_t first = computes ? two - doubling : two;
    CHECK(bit_cast<std::uint64_t>(numbers).to_vector() ==
          std::vector<std::uint64_t>{first, 2 * two, first + doubling});
    CHECK_THROWS_AS(copy_bits(numbers, device.stream<float>({3})), ArgumentError);
    CHECK_THROWS_AS(copy_bits(numbers, device.stream<float2>({4})), ShapeError);
  });
}

TEST_CASE("a sort may rank the keys of a tile by ballots, whatever the device's subgroups") {
  for (const Device& device : gl_devices({.limits = "hardware"})) {
    if (device.backend() == Backend::kCompute && !is_too_slow(device)) {
      detail::Access::state(device).schedule_chooser() = [](const ScheduleQuery& query) {
        return query.tunable != nullptr && query.tunable->name == "sort.ballots" ? Schedule{.value = 2}
                                                                                 : Schedule{};
      };
      Random random(9);
      check_pairs(device.stream<std::uint32_t>({20'000}), device.stream<float>({20'000}), Pattern::kRandom,
                  random);
    }
  }
}
