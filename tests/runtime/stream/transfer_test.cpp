#include "tests/runtime/stream/host_model.hpp"
#include "tests/runtime/stream/mock_memory.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

constexpr SlabLimits kLarge{.max_width = 16384, .max_height = 16384, .max_bytes = std::int64_t{1} << 31};
constexpr SlabLimits kAllLimits[] = {
    kLarge,
    {.max_width = 64, .max_height = 4, .max_bytes = 1 << 20},
    {.max_width = 50, .max_height = 1 << 20, .max_bytes = 5000, .min_texel_bytes = 16},
    {.host_layout = true},
};

/// Reads each byte from where the formula in layout.hpp puts it.
bool lies_where_the_layout_says(ModelledStream& stream) {
  const Layout& layout = stream.allocation().layout;
  bool same = true;
  for_each_position(layout.extents, [&](const Coordinates& at) {
    const std::int64_t texel = layout.texel_of(at);
    for (std::size_t index = 0; index < layout.planes.size(); ++index) {
      const Plane& plane = layout.planes[index];
      Slab& slab = stream.allocation().slab(index, texel / layout.slab_texels());
      const std::byte* slot =
          MockMemory::texel(slab, texel % layout.slab_texels()) + at[0] % layout.lanes * plane.slot_bytes;
      same &= std::memcmp(slot, stream.expected(at) + plane.offset, plane.bytes) == 0;
    }
  });
  return same;
}

std::int64_t texels_moved(const std::vector<MockMemory::Call>& calls) {
  std::int64_t texels = 0;
  for (const MockMemory::Call& call : calls) {
    texels += call.texels;
  }
  return texels;
}

Layout packed_floats(const Coordinates& extents) { return make_layout(Storage::k2d, kLarge, extents, 4, 4); }

}  // namespace

TEST_CASE("random boxes and strides move as a plain loop moves them") {
  for (std::uint64_t seed = 0; seed < 1200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    MockMemory memory(random.pick(kAllLimits));
    ModelledStream stream(memory, random, random_layout(memory, random, Storage::k2d));
    check_random_transfers(stream, random);
    CHECK(lies_where_the_layout_says(stream));
  }
}

TEST_CASE("transfers larger than the staging buffer are cut into chunks") {
  constexpr Coordinates kExtents[] = {
      {150'001, 1, 1, 1}, {70'001, 2, 1, 1}, {301, 170, 3, 1}, {3, 40'000, 1, 1}};
  Random random(1);
  for (const Coordinates& extents : kExtents) {
    for (const std::uint32_t bytes : {4, 20}) {
      MockMemory memory(kLarge);
      ModelledStream stream(
          memory, random, make_layout(Storage::k2d, kLarge, extents, bytes, widest_lanes(bytes, extents[0])));
      check_random_transfers(stream, random);
    }
  }
}

TEST_CASE("random boxes are copied between different grids") {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    MockMemory memory(random.pick(kAllLimits));
    check_random_copy(memory, random, Storage::k2d, Storage::kBuffer);
  }
}

TEST_CASE("data that matches the texels moves in few calls, with no staging") {
  constexpr struct {
    const char* why;
    Coordinates extents;
    std::int64_t padding;
    std::size_t calls;
  } kCases[] = {
      {"rows are grid rows", {512, 100, 2, 1}, 0, 1},
      {"a padded image", {512, 100, 1, 1}, 64, 1},
      {"folded, with a partial last grid row", {100'000, 1, 1, 1}, 0, 2},
      {"short rows, folded", {8, 4096, 1, 1}, 0, 1},
  };
  for (const auto& each : kCases) {
    CAPTURE(each.why);
    MockMemory memory(kLarge);
    const Allocation allocation = allocate(memory, packed_floats(each.extents));
    Coordinates padded = each.extents;
    padded[0] += each.padding;
    std::vector<std::byte> host(volume(padded) * 4);
    upload_box(memory, allocation, {.extents = each.extents}, host.data(), dense_strides(padded, 4));
    download_box(memory, allocation, {.extents = each.extents}, host.data(), dense_strides(padded, 4));
    for (const auto& calls : {memory.uploads, memory.downloads}) {
      REQUIRE(calls.size() == each.calls);
      CHECK(static_cast<const void*>(calls[0].host) == host.data());
    }
  }
}

TEST_CASE("an upload to a view moves its own texels, and reads back only those that it cuts") {
  constexpr struct {
    const char* why;
    Box box;
    std::int64_t written;
    std::int64_t read;
  } kCases[] = {
      {"whole texels", {{8, 5, 0, 0}, {40, 10, 1, 1}}, 100, 0},
      {"cuts the left edge", {{9, 5, 0, 0}, {39, 10, 1, 1}}, 100, 10},
      {"cuts both edges", {{9, 5, 0, 0}, {38, 10, 1, 1}}, 100, 20},
      {"inside one texel", {{9, 5, 0, 0}, {2, 10, 1, 1}}, 10, 10},
      {"ends at the row's padding", {{500, 5, 0, 0}, {11, 10, 1, 1}}, 30, 0},
  };
  for (const auto& each : kCases) {
    CAPTURE(each.why);
    Random random(3);
    MockMemory memory(kLarge);
    ModelledStream stream(memory, random, packed_floats({511, 20, 1, 1}));
    memory.uploads.clear();
    stream.upload(each.box, dense_strides(each.box.extents, 4));
    CHECK(texels_moved(memory.uploads) == each.written);
    CHECK(texels_moved(memory.downloads) == each.read);
    CHECK(stream.is_intact());
  }
}

TEST_CASE("a column of a narrow stream does not take a call for each row") {
  Random random(4);
  MockMemory memory(kLarge);
  ModelledStream stream(memory, random, packed_floats({7, 5000, 1, 1}));
  const Box column{{2, 0, 0, 0}, {1, 5000, 1, 1}};
  stream.upload(column, dense_strides(column.extents, 4));
  CHECK(memory.uploads.size() + memory.downloads.size() < 10);
  CHECK(stream.is_intact());
}

TEST_CASE("a whole stream is copied to its like in one call") {
  MockMemory memory(kLarge);
  const Layout layout = packed_floats({1 << 16, 1, 1, 1});
  copy_texels(memory, allocate(memory, layout), {.extents = layout.extents}, allocate(memory, layout), {});
  CHECK(memory.copies == 1);
}
