#pragma once

// Moves elements, on the device, between a stream and a buffer in which they follow each other in C order.
// An `element` type says where each of the stream's numbers lies there, and its size is the stride.

#include <optional>

#include "backends/gl/driver.hpp"
#include "backends/gl/slab.hpp"
#include "runtime/launch/runner.hpp"

namespace runnel::gl {

class DenseBuffers {
 public:
  DenseBuffers(GlDriver& driver, Runner& runner) : driver_(driver), runner_(runner) {}

  /// One slab of at least this many bytes, with undefined contents. Throws DeviceError if that is too many.
  [[nodiscard]] Pool::Loan take(std::int64_t bytes) const;

  /// A layout for a whole stream that passes can read and that is such a buffer too, if there is one.
  [[nodiscard]] std::optional<Layout> layout_for_both(const View& view, const ElementType& element,
                                                      std::int32_t lanes) const;

  /// A new buffer with the view's elements. The numbers of `element` are of the stream's kinds.
  [[nodiscard]] Pool::Loan pack(const View& view, const ElementType& element) const;

  /// Writes the view from a buffer that `take` gave, converting numbers of another kind.
  void unpack(Pool::Loan buffer, const ElementType& element, const View& view) const;

 private:
  [[nodiscard]] Layout texels_layout(std::int64_t bytes) const;
  void run(PassKernelRef kernel, const View& from, const View& to, const Coordinates& extents,
           Storage storage) const;

  GlDriver& driver_;
  Runner& runner_;
};

[[nodiscard]] inline GlSlab& buffer_of(const Allocation& dense) { return GlSlab::of(*dense.slabs.front()); }

void copy_bytes(State& state, const GlSlab& from, std::int64_t from_offset, const GlSlab& to,
                std::int64_t to_offset, std::int64_t bytes);

}  // namespace runnel::gl
