#pragma once

// Moves elements, on the device, between a stream and a run of bytes in a buffer.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backends/gl/objects/slab.hpp"
#include "backends/gl/run/driver.hpp"
#include "runtime/execute/runner.hpp"

namespace runnel::gl {

/// How elements lie in the bytes: in C order, one in each record of `stride` bytes.
struct Packing {
  /// A piece of an element that takes one unit of its record.
  struct Part {
    Component in_element;      ///< An unsigned integer of at most a unit.
    std::uint32_t offset = 0;  ///< In the record.
  };

  std::uint32_t unit = 4;  ///< 1, 2 or 4 bytes.
  std::int64_t stride = 0;
  std::int64_t last_record = 0;  ///< The bytes of it that the run includes.
  std::vector<Part> parts{};
  bool halves_as_floats = false;  ///< Only for `unpack`.

  /// Elements as the host has them, `stride` bytes apart.
  [[nodiscard]] static Packing strided(const ElementType& type, std::int64_t stride);
  /// Records of `width` numbers of `unit` bytes each, which start with `channels`.
  [[nodiscard]] static Packing pixels(std::span<const Component> channels, std::uint32_t unit,
                                      std::size_t width);

  [[nodiscard]] std::int64_t bytes(const Coordinates& extents) const {
    return (volume(extents) - 1) * stride + last_record;
  }
};

/// Reads or writes all of the run, in a buffer of Runnel's.
using UseBytes = std::function<void(const ByteRange&)>;

/// Gives a stream or a view the elements that `fill` provides.
void unpack(GlDriver& driver, Runner& runner, const Packing& packing, const View& stream,
            const UseBytes& fill);

/// Hands a view's elements to `drain`. The bytes between them come from `fill`, if that is set.
void pack(GlDriver& driver, Runner& runner, const Packing& packing, const View& view, const UseBytes& fill,
          const UseBytes& drain);

/// The layout of a buffer in which elements lie `stride` bytes apart, if passes can address one. Passes
/// overwrite the bytes between elements and, with `room_after`, up to 15 beyond the last.
[[nodiscard]] std::optional<Layout> linear_layout(const GlDriver& driver, const Contents& contents,
                                                  std::int64_t stride, bool room_after);

/// Storage that is these bytes themselves, if GL can bind all its slabs. The layout is a linear_layout.
[[nodiscard]] std::optional<Allocation> view_buffer(GlDriver& driver, const Layout& layout,
                                                    const ByteRange& range);

/// Like `unpack` and `pack`, for a run in the application's buffer, whose other bytes keep their values.
void unpack_range(GlDriver& driver, Runner& runner, const Packing& packing, const View& stream,
                  const ByteRange& range);
void pack_range(GlDriver& driver, Runner& runner, const Packing& packing, const View& stream,
                const ByteRange& range);

/// Copies `from.bytes` bytes.
void copy_bytes(State& state, const ByteRange& from, const ByteRange& to);

}  // namespace runnel::gl
