#include <doctest/doctest.h>

#include <cstddef>
#include <runnel/runnel.hpp>

using namespace runnel;

TEST_CASE("a struct's components are found at the offsets that the compiler chose") {
  struct Inner {
    std::uint8_t flag;
    half2 uv;
  };
  struct Outer {
    float3 position;
    Inner inner;
    double mass;
    std::int16_t ids[2];
    std::array<unorm8, 2> tint;
  };
  const ElementType& type = element_type<Outer>();
  CHECK(type.size == sizeof(Outer));
  CHECK(to_string(type) == "struct {float3, uchar, half2, double, short2, fixed2}");
  CHECK(type.components[4].offset == offsetof(Outer, inner) + offsetof(Inner, uv));
  CHECK(type.components[6].offset == offsetof(Outer, mass));
  CHECK(type.components[10].offset == offsetof(Outer, tint) + 1);
}

TEST_CASE("vectors have no padding") {
  CHECK(element_type<float3>() == ElementType::vector(Scalar::kFloat, 3));
  CHECK(element_type<char>() == ElementType::vector(Scalar::kInt8));
  CHECK(element_type<snorm16x3>() == ElementType::vector(Scalar::kSnorm16, 3));
}

TEST_CASE("a 64-bit integer is two words that remember what they are") {
  struct Record {
    std::uint32_t id;
    std::int64_t time;
    std::uint64_t hash;
  };
  CHECK(to_string(element_type<Record>()) == "struct {uint, int64, uint64}");
  CHECK(element_type<Record>().components[2].offset == offsetof(Record, time) + 4);
  CHECK(element_type<std::int64_t>() != element_type<std::uint64_t>());
  CHECK(element_type<std::uint64_t>() != element_type<uint2>());
}
