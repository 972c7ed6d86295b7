#include "runtime/stream/transfer.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <vector>

#include "runtime/stream/strided_copy.hpp"

namespace runnel {
namespace {

/// Staged data stays in the second-level cache between its two copies.
constexpr std::int64_t kChunkBytes = std::int64_t{256} * 1024;
/// Less than this is cheaper to stage than to move by a call of its own.
constexpr std::int64_t kCallBytes = 4096;
/// Drivers keep a row pitch in 32 bits.
constexpr std::int64_t kMaxHostPitch = std::int64_t{1} << 30;
/// In a folded grid each partial row takes a call, so many short rows move whole instead.
constexpr std::int32_t kShortRowTexels = 32;
constexpr std::int64_t kManyRows = 16;

std::int64_t row_count(const Box& box) { return volume(box.extents) / box.extents[0]; }

/// The position, relative to the box, of the start of one of its rows.
Coordinates row_start(const Box& box, std::int64_t row) {
  const std::int64_t sheet = row / box.extents[1];
  return {0, static_cast<std::int32_t>(row % box.extents[1]),
          static_cast<std::int32_t>(sheet % box.extents[2]),
          static_cast<std::int32_t>(sheet / box.extents[2])};
}

/// The first texel of the stream's row that holds a row of the box.
std::int64_t row_texel(const Layout& layout, const Box& box, std::int64_t row) {
  const Coordinates at = row_start(box, row);
  return layout.texel_of({0, box.origin[1] + at[1], box.origin[2] + at[2], box.origin[3] + at[3]});
}

/// The box's rows fall into runs of this many that follow each other in the stream.
std::int64_t rows_per_run(const Layout& layout, const Box& box) {
  std::int64_t rows = box.extents[1];
  for (int axis = 2; axis < kMaxRank && box.extents[axis - 1] == layout.extents[axis - 1]; ++axis) {
    rows *= box.extents[axis];
  }
  return rows;
}

/// The same `length` texels of consecutive rows of a stream.
struct Strip {
  std::int64_t first = 0;
  std::int64_t length = 0;
  std::int64_t rows = 1;
};

/// Where a texel lies, and how many grid rows its slab has from there on.
struct Place {
  Place(const Layout& layout, std::int64_t texel)
      : slab(static_cast<std::int32_t>(texel / layout.slab_texels())),
        x(static_cast<std::int32_t>(texel % layout.width)),
        y(static_cast<std::int32_t>(texel / layout.width % layout.slab_height)),
        rows_left(layout.slab_height - y) {}

  [[nodiscard]] Rect rect(std::int64_t width, std::int64_t height) const {
    return {x, y, static_cast<std::int32_t>(width), static_cast<std::int32_t>(height)};
  }

  std::int32_t slab;
  std::int32_t x;
  std::int32_t y;
  std::int64_t rows_left;
};

/// Moves texels between one plane and host memory that holds them as they are. The direction is
/// that of the pointer: from const bytes, or into writable ones.
class PlanePort {
 public:
  PlanePort(Memory& memory, const Allocation& allocation, std::size_t plane)
      : memory_(memory), allocation_(allocation), layout_(allocation.layout), plane_(plane) {}

  template <typename Byte>
  void move(const Strip& strip, Byte* data, std::int64_t pitch) const {
    if (strip.length == layout_.row_texels && pitch == strip.length * layout_.texel_bytes(plane_)) {
      move_range(strip.first, strip.length * strip.rows, data);
      return;
    }
    for (std::int64_t row = 0, rows = 1; row < strip.rows; row += rows) {
      const std::int64_t first = strip.first + row * layout_.row_texels;
      if (layout_.folded) {
        move_range(first, strip.length, data + row * pitch);
      } else {
        const Place place(layout_, first);
        rows = std::min(strip.rows - row, place.rows_left);
        move_rect(place.slab, place.rect(strip.length, rows), data + row * pitch, pitch);
      }
    }
  }

 private:
  /// Consecutive texels: in each slab, at most a partial row, whole rows and another partial row.
  template <typename Byte>
  void move_range(std::int64_t first, std::int64_t count, Byte* data) const {
    const std::int64_t texel_bytes = layout_.texel_bytes(plane_);
    for (std::int64_t done = 0; done < count;) {
      const Place place(layout_, first + done);
      const std::int64_t width = std::min<std::int64_t>(count - done, layout_.width - place.x);
      const std::int64_t rows =
          width == layout_.width ? std::min((count - done) / width, place.rows_left) : 1;
      move_rect(place.slab, place.rect(width, rows), data + done * texel_bytes, width * texel_bytes);
      done += width * rows;
    }
  }

  void move_rect(std::int32_t slab, const Rect& rect, const std::byte* data, std::size_t pitch) const {
    memory_.upload(allocation_.slab(plane_, slab), rect, data, pitch);
  }
  void move_rect(std::int32_t slab, const Rect& rect, std::byte* data, std::size_t pitch) const {
    memory_.download(allocation_.slab(plane_, slab), rect, data, pitch);
  }

  Memory& memory_;
  const Allocation& allocation_;
  const Layout& layout_;
  std::size_t plane_;
};

/// An upload if `Byte` is const, and a download otherwise.
template <typename Byte>
class Transfer {
 public:
  Transfer(Memory& memory, const Allocation& allocation, const Box& box, Byte* first,
           const HostStrides& strides)
      : memory_(memory),
        allocation_(allocation),
        layout_(allocation.layout),
        box_(box),
        first_(first),
        strides_(strides),
        rows_(row_count(box)),
        run_rows_(rows_per_run(layout_, box)) {
    // The stride of an axis with one element means nothing, so make it look dense.
    for (int axis = 0; axis < kMaxRank; ++axis) {
      if (box.extents[axis] == 1) {
        strides_[axis] = axis == 0 ? layout_.element_bytes : strides_[axis - 1] * box.extents[axis - 1];
      }
    }
  }

  void run() {
    const std::int64_t left = box_.origin[0];
    const std::int64_t right = left + box_.extents[0];
    const std::int64_t whole_left = ceil_div<std::int64_t>(left, layout_.lanes) * layout_.lanes;
    const std::int64_t whole_right = right / layout_.lanes * layout_.lanes;
    const bool cuts_texels = whole_left != left || whole_right != right;
    if (!host_matches_texels() ||
        (cuts_texels && (whole_right - whole_left) * layout_.element_bytes < kCallBytes)) {
      move_staged(left, right);
      return;
    }
    move_staged(left, whole_left);
    move_direct(whole_left, whole_right);
    move_staged(whole_right, right);
  }

 private:
  static constexpr bool kUpload = std::is_const_v<Byte>;

  /// Part of a run of the box's rows, on its way through the staging buffer.
  struct Chunk {
    std::int64_t row;     ///< The first, counted within the box.
    std::int64_t column;  ///< The first texel, counted within the stream's row.
    Strip strip;
    std::int64_t left;  ///< The elements that move.
    std::int64_t right;
  };

  [[nodiscard]] Byte* host(std::int64_t x, std::int64_t row) const {
    const Coordinates at = row_start(box_, row);
    return first_ + (x - box_.origin[0]) * strides_[0] + at[1] * strides_[1] + at[2] * strides_[2] +
           at[3] * strides_[3];
  }

  [[nodiscard]] bool moves_whole_rows() const {
    return layout_.folded && layout_.row_texels < kShortRowTexels && run_rows_ > kManyRows;
  }

  /// Whether the device can take the host's rows as they lie, in few calls.
  [[nodiscard]] bool host_matches_texels() const {
    const std::int64_t row_bytes = std::int64_t{box_.extents[0]} * layout_.element_bytes;
    if (layout_.planes.size() != 1 || layout_.planes[0].slot_bytes != layout_.element_bytes ||
        strides_[0] != layout_.element_bytes) {
      return false;
    }
    if (rows_ == 1) {
      return true;
    }
    const bool full_dense_rows = box_.extents[0] == layout_.extents[0] && strides_[1] == row_bytes;
    return strides_[1] >= row_bytes && strides_[1] <= std::max(row_bytes, kMaxHostPitch) &&
           strides_[1] % layout_.texel_bytes(0) == 0 && (full_dense_rows || !moves_whole_rows()) &&
           (evenly_spaced_rows() == run_rows_ || evenly_spaced_rows() * row_bytes >= kCallBytes);
  }

  /// The rows of a run fall into groups of this many that are one pitch apart on the host.
  [[nodiscard]] std::int64_t evenly_spaced_rows() const {
    std::int64_t rows = box_.extents[1];
    for (int axis = 2; axis < kMaxRank && rows < run_rows_; ++axis) {
      if (strides_[axis] != strides_[1] * rows) {
        break;
      }
      rows *= box_.extents[axis];
    }
    return rows;
  }

  void move_direct(std::int64_t left, std::int64_t right) const {
    const PlanePort port(memory_, allocation_, 0);
    const std::int64_t rows = evenly_spaced_rows();
    const std::int64_t length = (right - left) / layout_.lanes;
    const std::int64_t pitch = rows == 1 ? length * layout_.texel_bytes(0) : strides_[1];
    for (std::int64_t row = 0; row < rows_; row += rows) {
      port.move({row_texel(layout_, box_, row) + left / layout_.lanes, length, rows}, host(left, row), pitch);
    }
  }

  void move_staged(std::int64_t left, std::int64_t right) {
    if (left == right) {
      return;
    }
    const std::int64_t lanes = layout_.lanes;
    const std::int64_t begin = moves_whole_rows() ? 0 : left / lanes;
    const std::int64_t end = moves_whole_rows() ? layout_.row_texels : ceil_div(right, lanes);
    const std::int64_t texel_bytes = layout_.texel_bytes(0);  // No later plane is wider.
    const std::int64_t chunk_texels = std::max<std::int64_t>(kChunkBytes / texel_bytes, 1);
    const std::int64_t max_length = std::min(end - begin, chunk_texels);
    const std::int64_t max_rows = std::min(run_rows_, chunk_texels / max_length);
    staging_.resize(max_length * max_rows * texel_bytes);

    for (std::int64_t row = 0, rows = 0; row < rows_; row += rows) {
      rows = std::min(max_rows, run_rows_ - row % run_rows_);
      for (std::int64_t column = begin; column < end; column += max_length) {
        const std::int64_t length = std::min(max_length, end - column);
        const Chunk chunk{row, column, Strip{row_texel(layout_, box_, row) + column, length, rows},
                          std::max(left, column * lanes), std::min(right, (column + length) * lanes)};
        for (std::size_t plane = 0; plane < layout_.planes.size(); ++plane) {
          move_chunk(chunk, plane);
        }
      }
    }
  }

  void move_chunk(const Chunk& chunk, std::size_t plane) {
    const PlanePort port(memory_, allocation_, plane);
    const std::int64_t pitch = chunk.strip.length * layout_.texel_bytes(plane);
    if constexpr (kUpload) {
      stage_kept_bytes(chunk, plane, port, pitch);
      copy_elements(chunk, layout_.planes[plane], pitch);
      port.move<const std::byte>(chunk.strip, staging_.data(), pitch);
    } else {
      port.move(chunk.strip, staging_.data(), pitch);
      copy_elements(chunk, layout_.planes[plane], pitch);
    }
  }

  /// Fills in what an upload does not bring: zeros for padding, and the elements beside the box.
  void stage_kept_bytes(const Chunk& chunk, std::size_t plane, const PlanePort& port, std::int64_t pitch) {
    const Strip& strip = chunk.strip;
    const std::int64_t end = (chunk.column + strip.length) * layout_.lanes;
    const bool keeps_left = chunk.left > chunk.column * layout_.lanes;
    const bool keeps_right = chunk.right < std::min<std::int64_t>(end, layout_.extents[0]);
    if ((keeps_left || keeps_right) && (moves_whole_rows() || strip.length == 1)) {
      port.move(strip, staging_.data(), pitch);
      return;
    }
    if (end > layout_.extents[0] || layout_.planes[plane].bytes < layout_.planes[plane].slot_bytes) {
      std::memset(staging_.data(), 0, strip.rows * pitch);
    }
    if (keeps_left) {
      port.move({strip.first, 1, strip.rows}, staging_.data(), pitch);
    }
    if (keeps_right) {
      port.move({strip.first + strip.length - 1, 1, strip.rows},
                staging_.data() + pitch - layout_.texel_bytes(plane), pitch);
    }
  }

  void copy_elements(const Chunk& chunk, const Plane& plane, std::int64_t pitch) {
    const Pitch staged_pitch{plane.slot_bytes, pitch};
    const Pitch host_pitch{strides_[0], strides_[1]};
    const std::int64_t columns = chunk.right - chunk.left;
    const std::int64_t even_rows = evenly_spaced_rows();
    std::byte* first_staged =
        staging_.data() + (chunk.left - chunk.column * layout_.lanes) * plane.slot_bytes;
    for (std::int64_t done = 0, rows = 0; done < chunk.strip.rows; done += rows) {
      rows = std::min(chunk.strip.rows - done, even_rows - (chunk.row + done) % even_rows);
      std::byte* staged = first_staged + done * pitch;
      Byte* elements = host(chunk.left, chunk.row + done) + plane.offset;
      if constexpr (kUpload) {
        copy_strided(staged, staged_pitch, elements, host_pitch, plane.bytes, columns, rows);
      } else {
        copy_strided(elements, host_pitch, staged, staged_pitch, plane.bytes, columns, rows);
      }
    }
  }

  Memory& memory_;
  const Allocation& allocation_;
  const Layout& layout_;
  Box box_;
  Byte* first_;
  HostStrides strides_;
  std::int64_t rows_;
  std::int64_t run_rows_;
  std::vector<std::byte> staging_;
};

/// Copies texels between two allocations, in every plane.
class TexelCopier {
 public:
  TexelCopier(Memory& memory, const Allocation& from, const Allocation& to)
      : memory_(memory), from_(from), to_(to) {}

  void copy(const Strip& strip, std::int64_t to_first) const {
    const Layout& from = from_.layout;
    const Layout& to = to_.layout;
    if ((from.folded || to.folded) && strip.length == from.row_texels && strip.length == to.row_texels) {
      copy_range(strip.first, to_first, strip.length * strip.rows);
      return;
    }
    for (std::int64_t row = 0, rows = 1; row < strip.rows; row += rows) {
      const std::int64_t from_texel = strip.first + row * from.row_texels;
      const std::int64_t to_texel = to_first + row * to.row_texels;
      if (from.folded || to.folded) {
        copy_range(from_texel, to_texel, strip.length);
      } else {
        const Place source(from, from_texel);
        const Place target(to, to_texel);
        rows = std::min({strip.rows - row, source.rows_left, target.rows_left});
        copy_rect(source, target, strip.length, rows);
      }
    }
  }

 private:
  void copy_range(std::int64_t from_first, std::int64_t to_first, std::int64_t count) const {
    for (std::int64_t done = 0; done < count;) {
      const Place source(from_.layout, from_first + done);
      const Place target(to_.layout, to_first + done);
      const auto width =
          std::min<std::int64_t>({count - done, from_.layout.width - source.x, to_.layout.width - target.x});
      const bool whole_rows = width == from_.layout.width && width == to_.layout.width;
      const std::int64_t rows =
          whole_rows ? std::min({(count - done) / width, source.rows_left, target.rows_left}) : 1;
      copy_rect(source, target, width, rows);
      done += width * rows;
    }
  }

  void copy_rect(const Place& source, const Place& target, std::int64_t width, std::int64_t rows) const {
    for (std::size_t plane = 0; plane < from_.layout.planes.size(); ++plane) {
      memory_.copy(from_.slab(plane, source.slab), source.rect(width, rows), to_.slab(plane, target.slab),
                   target.x, target.y);
    }
  }

  Memory& memory_;
  const Allocation& from_;
  const Allocation& to_;
};

}  // namespace

HostStrides dense_strides(const Coordinates& extents, std::uint32_t element_bytes) {
  HostStrides strides{element_bytes};
  for (int axis = 1; axis < kMaxRank; ++axis) {
    strides[axis] = strides[axis - 1] * extents[axis - 1];
  }
  return strides;
}

void upload_box(Memory& memory, const Allocation& to, const Box& box, const std::byte* first,
                const HostStrides& strides) {
  if (ShapedMemory* const shaped = memory.shaped()) {
    return shaped->upload_box(to.slab(0, 0), box, first, strides);
  }
  Transfer(memory, to, box, first, strides).run();
}

void download_box(Memory& memory, const Allocation& from, const Box& box, std::byte* first,
                  const HostStrides& strides) {
  if (ShapedMemory* const shaped = memory.shaped()) {
    return shaped->download_box(from.slab(0, 0), box, first, strides);
  }
  Transfer(memory, from, box, first, strides).run();
}

void copy_texels(Memory& memory, const Allocation& from, const Box& box, const Allocation& to,
                 const Coordinates& origin) {
  if (ShapedMemory* const shaped = memory.shaped()) {
    return shaped->copy_box(from.slab(0, 0), box, to.slab(0, 0), origin);
  }
  const Box target{origin, box.extents};
  const std::int32_t lanes = from.layout.lanes;
  const std::int64_t rows = std::min(rows_per_run(from.layout, box), rows_per_run(to.layout, target));
  const TexelCopier copier(memory, from, to);
  for (std::int64_t row = 0; row < row_count(box); row += rows) {
    copier.copy(
        {row_texel(from.layout, box, row) + box.origin[0] / lanes, ceil_div(box.extents[0], lanes), rows},
        row_texel(to.layout, target, row) + origin[0] / lanes);
  }
}

}  // namespace runnel
