#pragma once

// A stream kept by plain host loops, which transfers to any Memory are checked against.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/stream/transfer.hpp"
#include "tests/support/random.hpp"

namespace runnel::test {

template <typename Visit>
void for_each_position(const Coordinates& extents, Visit visit) {
  for (std::int32_t w = 0; w < extents[3]; ++w) {
    for (std::int32_t z = 0; z < extents[2]; ++z) {
      for (std::int32_t y = 0; y < extents[1]; ++y) {
        for (std::int32_t x = 0; x < extents[0]; ++x) {
          visit(Coordinates{x, y, z, w});
        }
      }
    }
  }
}

/// Random bytes, with elements among them at the given strides.
struct HostArray {
  HostArray(Random& random, const Coordinates& extents, std::uint32_t element_bytes, const HostStrides& steps)
      : strides(steps), start(random.between(0, 3)) {
    std::int64_t size = start + element_bytes;
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const std::int64_t reach = strides[axis] * (extents[axis] - 1);
      start -= std::min<std::int64_t>(reach, 0);
      size += std::abs(reach);
    }
    bytes.resize(size);
    for (std::int64_t at = 0; at < size; at += 8) {
      const std::uint64_t word = random.bits();
      std::memcpy(&bytes[at], &word, std::min<std::int64_t>(size - at, 8));
    }
  }

  [[nodiscard]] std::byte* element(const Coordinates& at = {}) {
    return &bytes[start + at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2] + at[3] * strides[3]];
  }

  HostStrides strides;
  std::int64_t start;
  std::vector<std::byte> bytes;
};

/// Dense, padded, interleaved, transposed or reversed. With `repeats`, some may be zero.
inline HostStrides random_strides(Random& random, const Coordinates& extents, std::uint32_t element_bytes,
                                  bool repeats) {
  HostStrides strides = dense_strides(extents, element_bytes);
  if (random.chance(0.3)) {
    return strides;
  }
  std::array<int, kMaxRank> order{0, 1, 2, 3};
  if (random.chance(0.3)) {
    std::swap(order[random.between(0, 1)], order[random.between(1, 3)]);
  }
  std::int64_t step = element_bytes + (random.chance(0.3) ? random.between(1, 9) : 0);
  for (const int axis : order) {
    strides[axis] = repeats && random.chance(0.05) ? 0 : step * (random.chance(0.1) ? -1 : 1);
    step *= extents[axis];
    step += random.pick(std::array<std::int64_t, 4>{0, 0, 32 - step % 16, 5});
  }
  return strides;
}

/// Each axis is whole about half of the time.
inline Box random_box(Random& random, const Coordinates& extents) {
  Box box{.extents = extents};
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (random.chance(0.5)) {
      box.origin[axis] = random.between(0, extents[axis] - 1);
      box.extents[axis] = random.between(1, extents[axis] - box.origin[axis]);
    }
  }
  return box;
}

inline Coordinates random_extents(Random& random) {
  constexpr Coordinates kCeilings[] = {{9, 1, 1, 1},    {5000, 1, 1, 1}, {300, 12, 1, 1}, {9, 90, 1, 1},
                                       {2500, 3, 1, 1}, {150, 6, 4, 1},  {6, 5, 4, 3},    {140, 3, 3, 3}};
  Coordinates extents = random.pick(kCeilings);
  for (std::int32_t& extent : extents) {
    extent = random.between(1, extent);
  }
  if (random.chance(0.4)) {
    extents[0] = ceil_div(extents[0], 4) * 4;
  }
  return extents;
}

/// An allocation, and what it should hold. It starts with random elements.
class ModelledStream {
 public:
  ModelledStream(Memory& memory, Random& random, const Layout& layout)
      : memory_(memory),
        random_(random),
        size_(layout.element_bytes),
        allocation_(allocate(memory, layout)),
        model_(random, layout.extents, size_, dense_strides(layout.extents, size_)) {
    upload_box(memory, allocation_, {.extents = layout.extents}, model_.element(), model_.strides);
  }

  [[nodiscard]] const Allocation& allocation() const { return allocation_; }

  [[nodiscard]] std::byte* expected(const Coordinates& origin, const Coordinates& at = {}) {
    return model_.element({origin[0] + at[0], origin[1] + at[1], origin[2] + at[2], origin[3] + at[3]});
  }

  void upload(const Box& box, const HostStrides& strides) {
    HostArray host(random_, box.extents, size_, strides);
    upload_box(memory_, allocation_, box, host.element(), strides);
    for_each_position(box.extents, [&](const Coordinates& at) {
      std::memcpy(expected(box.origin, at), host.element(at), size_);
    });
  }

  /// Whether a download brings the right elements, and leaves the bytes between them alone.
  [[nodiscard]] bool downloads(const Box& box, const HostStrides& strides) {
    HostArray host(random_, box.extents, size_, strides);
    HostArray wanted = host;
    download_box(memory_, allocation_, box, host.element(), strides);
    for_each_position(box.extents, [&](const Coordinates& at) {
      std::memcpy(wanted.element(at), expected(box.origin, at), size_);
    });
    return host.bytes == wanted.bytes;
  }

  [[nodiscard]] bool is_intact() {
    return downloads({.extents = allocation_.layout.extents}, model_.strides);
  }

  void copy_from(ModelledStream& source, const Box& box, const Coordinates& origin) {
    copy_texels(memory_, source.allocation_, box, allocation_, origin);
    for_each_position(box.extents, [&](const Coordinates& at) {
      std::memcpy(expected(origin, at), source.expected(box.origin, at), size_);
    });
  }

 private:
  Memory& memory_;
  Random& random_;
  std::uint32_t size_;
  Allocation allocation_;
  HostArray model_;
};

inline Layout random_layout(const Memory& memory, Random& random, Storage storage) {
  constexpr std::uint32_t kElementBytes[] = {1, 2, 3, 4, 4, 4, 6, 8, 12, 16, 20, 24, 35};
  const std::uint32_t element_bytes = random.pick(kElementBytes);
  const Coordinates extents = random_extents(random);
  const std::int32_t lanes = widest_lanes(element_bytes, extents[0]) >> (random.chance(0.7) ? 0 : 2);
  return make_layout(storage, memory.slab_limits(storage), extents, element_bytes, std::max(lanes, 1));
}

/// Uploads and downloads random boxes at random strides.
inline void check_random_transfers(ModelledStream& stream, Random& random) {
  const Layout& layout = stream.allocation().layout;
  for (int round = 0; round < 2; ++round) {
    const Box written = random_box(random, layout.extents);
    stream.upload(written, random_strides(random, written.extents, layout.element_bytes, /*repeats=*/true));
    const Box read = random_box(random, layout.extents);
    CHECK(stream.downloads(read,
                           random_strides(random, read.extents, layout.element_bytes, /*repeats=*/false)));
  }
  CHECK(stream.is_intact());
}

/// Copies a random box of whole texels into a stream that is as large or larger.
inline void check_random_copy(Memory& memory, Random& random, Storage from, Storage to) {
  const Layout source_layout = random_layout(memory, random, from);
  const std::int32_t lanes = source_layout.lanes;
  Box box = random_box(random, source_layout.extents);
  box.origin[0] -= box.origin[0] % lanes;
  const bool ends_row = box.origin[0] + ceil_div(box.extents[0], lanes) * lanes > source_layout.extents[0];
  box.extents[0] =
      ends_row ? source_layout.extents[0] - box.origin[0] : ceil_div(box.extents[0], lanes) * lanes;

  Coordinates origin{};
  Coordinates extents = box.extents;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (random.chance(0.3)) {
      origin[axis] = random.between(0, 2) * (axis == 0 ? lanes : 1);
      extents[axis] += origin[axis] + (axis == 0 && ends_row ? 0 : random.between(0, 2));
    }
  }
  ModelledStream source(memory, random, source_layout);
  ModelledStream target(memory, random,
                        make_layout(to, memory.slab_limits(to), extents, source_layout.element_bytes, lanes));
  target.copy_from(source, box, origin);
  CHECK(target.is_intact());
}

}  // namespace runnel::test
