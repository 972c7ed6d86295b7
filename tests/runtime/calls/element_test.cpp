#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

/// One kind of number: how to make one, and what `a + b` stores.
struct Number {
  Scalar scalar;
  const char* parameter;  ///< The type that a kernel sees.
  void (*make)(Random& random, std::byte* to);
  void (*add)(const std::byte* a, const std::byte* b, std::byte* sum);
};

template <typename T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

template <typename T>
constexpr Number wrapping(Scalar scalar, const char* parameter) {
  return {scalar, parameter, [](Random& random, std::byte* to) { store(to, static_cast<T>(random.bits())); },
          [](const std::byte* a, const std::byte* b, std::byte* sum) {
            store(sum, static_cast<T>(std::int64_t{load<T>(a)} + load<T>(b)));
          }};
}

template <typename T>
constexpr Number normalized(Scalar scalar) {
  return {scalar, "float", wrapping<T>(scalar, "").make,
          [](const std::byte* a, const std::byte* b, std::byte* sum) {
            constexpr int kMax = std::numeric_limits<T>::max();
            const int total = std::max<int>(load<T>(a), -kMax) + std::max<int>(load<T>(b), -kMax);
            store(sum, static_cast<T>(std::clamp(total, -kMax, kMax)));
          }};
}

template <typename T>
constexpr Number real(Scalar scalar, const char* parameter) {
  return {
      scalar, parameter, [](Random& random, std::byte* to) { store(to, random.between<T>(-100, 100)); },
      [](const std::byte* a, const std::byte* b, std::byte* sum) { store(sum, load<T>(a) + load<T>(b)); }};
}

// Any finite half, denormals included. Sums round, and some overflow to infinity.
constexpr Number kHalf = {Scalar::kHalf, "float",
                          [](Random& random, std::byte* to) {
                            store<std::uint16_t>(
                                to, random.between(1, 0x7bff) | (random.chance(0.5) ? 0x8000 : 0));
                          },
                          [](const std::byte* a, const std::byte* b, std::byte* sum) {
                            store(sum, Half::from_float(load<Half>(a).to_float() + load<Half>(b).to_float()));
                          }};

constexpr Number kNumbers[] = {
    real<float>(Scalar::kFloat, "float"),
    real<double>(Scalar::kDouble, "double"),
    kHalf,
    wrapping<std::int8_t>(Scalar::kInt8, "char"),
    wrapping<std::uint8_t>(Scalar::kUint8, "uchar"),
    wrapping<std::int16_t>(Scalar::kInt16, "short"),
    wrapping<std::uint16_t>(Scalar::kUint16, "ushort"),
    wrapping<std::int32_t>(Scalar::kInt32, "int"),
    wrapping<std::uint32_t>(Scalar::kUint32, "uint"),
    normalized<std::uint8_t>(Scalar::kUnorm8),
    normalized<std::int8_t>(Scalar::kSnorm8),
    normalized<std::uint16_t>(Scalar::kUnorm16),
    normalized<std::int16_t>(Scalar::kSnorm16),
};

void check_addition(const Device& device, Random& random, const Number& number, int width) {
  const ElementType type = ElementType::vector(number.scalar, width);
  const Shape shape = random_shape(random);
  INFO(to_string(type), " ", to_string(shape));
  const std::size_t bytes = count_of(shape) * type.size;
  std::vector<std::byte> a(bytes), b(bytes), expected(bytes), actual(bytes);
  for (std::size_t at = 0; at < bytes; at += size_of(number.scalar)) {
    number.make(random, &a[at]);
    number.make(random, &b[at]);
    number.add(&a[at], &b[at], &expected[at]);
  }
  const AnyStream first = device.stream(type, shape);
  const AnyStream second = device.stream(type, shape);
  first.upload_bytes(a.data());
  second.upload_bytes(b.data());
  const std::string name = number.parameter + (width == 1 ? "" : std::to_string(width));
  const Kernel add =
      compile(fmt::format("kernel void add({0} a<>, {0} b<>, out {0} r<>) {{ r = a + b; }}", name))["add"];
  if (number.scalar == Scalar::kDouble && !offers(device, "double")) {
    CHECK_THROWS_WITH_AS(add(first, second, second), doctest::Contains("double"), DeviceError);
    return;
  }
  add(first, second, second);
  second.download_bytes(actual.data());
  CHECK(std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin() == bytes);
}

struct Tag {
  std::uint8_t kind;
  short2 cell;
  friend bool operator==(const Tag&, const Tag&) = default;
};

struct Particle {
  float3 position;
  Tag tag;
  float4 colour;
  std::int32_t id;
  friend bool operator==(const Particle&, const Particle&) = default;
};

}  // namespace

TEST_CASE("every kind of number loads, adds and stores, in every width") {
  // Each pair of a type and a setup is a program to compile, so each setup takes a share of the types.
  constexpr std::size_t kShares = 5;
  std::size_t turn = 0;
  for_each_setup(1, [&](const Device& device, Random& random) {
    const bool compiles = device.name() != "interpreter";
    std::size_t index = turn++;
    for (const Number& number : kNumbers) {
      for (int width = 1; width <= 4; ++width) {
        if (index++ % kShares == 0 || !compiles) {
          check_addition(device, random, number, width);
        }
      }
    }
  });
}

TEST_CASE("nested structs with padding are inputs, gathers and partly written outputs") {
  const Kernel step = compile(R"(
    typedef struct Tag { uchar kind; short2 cell; } Tag;
    typedef struct Particle { float3 position; Tag tag; float4 colour; int id; } Particle;
    kernel void advance(Particle p<>, Particle others[], out Particle r<>) {
      r.position = p.position + others[p.id].colour.wzy;
      r.tag.kind = p.tag.kind + others[p.id].tag.kind;
      r.tag.cell = p.tag.cell.yx;
      r.id = p.id + 1;
    }
  )")["advance"];
  for_each_setup(1, [&](const Device& device, Random& random) {
    const auto make = [&] {
      const auto real = [&] { return static_cast<float>(random.between(-999, 999)); };
      const auto small = [&] { return static_cast<std::int16_t>(random.bits()); };
      return Particle{{real(), real(), real()},
                      {static_cast<std::uint8_t>(random.bits()), {small(), small()}},
                      {real(), real(), real(), real()},
                      random.between(0, 49)};
    };
    const auto p = Mirror<Particle>::maybe_view(device, random, random_shape(random), make);
    const auto others = Mirror<Particle>::maybe_view(device, random, {50}, make);
    const auto r = Mirror<Particle>::maybe_view(device, random, p.shape(), make);
    step(p.stream(), others.stream(), r.stream());
    r.expect([&](const Index& at) {
      const Particle& own = p[at];
      const Particle& other = others[{own.id}];
      return Particle{
          {own.position.x + other.colour.w, own.position.y + other.colour.z, own.position.z + other.colour.y},
          {static_cast<std::uint8_t>(own.tag.kind + other.tag.kind), {own.tag.cell.y, own.tag.cell.x}},
          r[at].colour,
          own.id + 1};
    });
    r.check();
  });
}

TEST_CASE("a copy kernel keeps infinities, NaNs, negative zero and denormals") {
  const Kernel copy = compile("kernel void copy(float a<>, out float r<>) { r = a; }")["copy"];
  const std::vector<std::uint32_t> bits = {0x7f800000, 0xff800000, 0x7fc01234, 0x80000000, 0x00000001};
  for_each_setup(1, [&](const Device& device, Random&) {
    const Stream<float> a = device.stream<float>({bits.size()});
    const Stream<float> r = device.stream<float>({bits.size()});
    a.upload_bytes(bits.data());
    copy(a, r);
    std::vector<std::uint32_t> copied(bits.size());
    r.download_bytes(copied.data());
    CHECK(copied == bits);
  });
}
