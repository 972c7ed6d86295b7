#include "runtime/stream/layout.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <runnel/error.hpp>

#include "tests/support/random.hpp"

using namespace runnel;

namespace {

constexpr SlabLimits kLimits{.max_width = 16384, .max_height = 16384, .max_bytes = std::int64_t{1} << 40};

Layout lay_out(const Coordinates& extents, std::uint32_t element_bytes, std::int32_t lanes,
               const SlabLimits& limits = kLimits) {
  return make_layout(Storage::k2d, limits, extents, element_bytes, lanes);
}

}  // namespace

TEST_CASE("lanes fill a texel, unless half of a row would be padding") {
  constexpr struct {
    std::uint32_t element_bytes;
    std::int32_t row_length;
    std::int32_t lanes;
  } kCases[] = {{1, 100, 16}, {3, 100, 4}, {4, 100, 4}, {6, 100, 2}, {12, 100, 1},
                {20, 100, 1}, {4, 1, 1},   {4, 2, 2},   {4, 3, 4},   {1, 8, 8}};
  for (const auto& each : kCases) {
    CHECK(widest_lanes(each.element_bytes, each.row_length) == each.lanes);
  }
}

TEST_CASE("elements are cut into planes, and slots are padded to a texel that exists") {
  using Planes = std::vector<Plane>;
  SlabLimits wide_only = kLimits;
  wide_only.min_texel_bytes = 16;
  CHECK(lay_out({9, 1, 1, 1}, 38, 1).planes == Planes{{0, 16, 16}, {16, 16, 16}, {32, 6, 8}});
  CHECK(lay_out({9, 1, 1, 1}, 1, 2).planes == Planes{{0, 1, 2}});
  CHECK(lay_out({9, 1, 1, 1}, 4, 2, wide_only).planes == Planes{{0, 4, 8}});
}

TEST_CASE("rows become grid rows when they suit, and are folded otherwise") {
  constexpr struct {
    const char* why;
    Coordinates extents;
    bool folded;
    std::int32_t width;
    std::int32_t slabs;
  } kCases[] = {
      {"an image", {1000, 700, 1, 1}, false, 1000, 1},
      {"the smallest that is not folded", {32, 4, 1, 1}, false, 32, 1},
      {"short rows", {31, 400, 1, 1}, true, 128, 1},
      {"few rows", {5000, 3, 1, 1}, true, 128, 1},
      {"near the square root", {1 << 20, 1, 1, 1}, true, 1024, 1},
      {"a few texels", {5, 1, 1, 1}, true, 8, 1},
      {"rows wider than a texture", {20000, 50, 1, 1}, true, 1024, 1},
      {"taller than a texture", {64, 65536, 1, 1}, true, 2048, 1},
      {"4 GiB at the widest texel", {16384, 16384, 1, 1}, false, 16384, 2},
  };
  for (const auto& each : kCases) {
    CAPTURE(each.why);
    const Layout layout = lay_out(each.extents, 4, 1);
    CHECK(layout.folded == each.folded);
    CHECK(layout.width == each.width);
    CHECK(layout.slab_count() == each.slabs);
  }
}

TEST_CASE("any grid holds its texels, keeps to the limits and does not depend on the element") {
  test::Random random(1);
  for (int round = 0; round < 3000; ++round) {
    const SlabLimits limits{.max_width = random.between(1, 1 << random.between(1, 14)),
                            .max_height = random.between(1, 1 << random.between(1, 14)),
                            .max_bytes = random.between(16, 1 << random.between(5, 30))};
    const Coordinates extents{random.between(1, 1 << random.between(1, 15)), random.between(1, 999),
                              random.between(1, 5), random.between(1, 3)};
    const Layout layout = lay_out(extents, 16, 1, limits);
    CHECK(layout.height == ceil_div<std::int64_t>(layout.texels(), layout.width));
    CHECK(layout.width <= limits.max_width);
    CHECK(layout.slab_height <= limits.max_height);
    CHECK(layout.slab_texels() * 16 <= limits.max_bytes);
    CHECK((layout.folded ? std::has_single_bit<unsigned>(layout.width) : layout.width == layout.row_texels));
    const Layout narrow = lay_out(extents, 1, 1, limits);
    CHECK((narrow.width == layout.width && narrow.slab_height == layout.slab_height));
  }
}

TEST_CASE("the host's layout is the dense array") {
  const Layout layout = lay_out({7, 5, 3, 1}, 20, 1, {.host_layout = true});
  CHECK(layout.planes == std::vector<Plane>{{0, 20, 20}});
  CHECK(layout.width == 7);
  CHECK(layout.height == 15);
  CHECK(layout.slab_count() == 1);
}

TEST_CASE("a stream with too many elements is refused, also if their number overflows") {
  constexpr std::int32_t kHuge = 0x7fffffff;
  CHECK(lay_out({kMaxElements, 1, 1, 1}, 1, 16).texels() == kMaxElements / 16);
  CHECK_THROWS_AS(lay_out({kMaxElements + 1, 1, 1, 1}, 1, 16), ShapeError);
  CHECK_THROWS_AS(lay_out({3, kMaxElements / 3, 1, 1}, 4, 4), ShapeError);
  CHECK_THROWS_AS(lay_out({kHuge, kHuge, kHuge, kHuge}, 4, 4), ShapeError);
}
