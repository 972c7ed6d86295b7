#pragma once

// A stream's elements as a raw shader expects them. A stream keeps its conversions until it is next written,
// and what a shader wrote is converted back only when something else reads it.

#include <memory>

#include "backends/gl/interop/packing.hpp"
#include "backends/gl/raw/texture.hpp"

namespace runnel::gl {

struct ResourceFormat {
  GLenum target = 0;    ///< Of a texture; 0 for a storage block.
  ElementType element;  ///< Where each of the stream's numbers lies. Its size is the stride.

  [[nodiscard]] bool in_buffer() const { return target == 0 || target == GL_TEXTURE_BUFFER; }
  friend bool operator==(const ResourceFormat&, const ResourceFormat&) = default;
};

struct RawResource {
  ResourceFormat form;
  Box box;
  Pool::Loan buffer{};  ///< Null for a texture, and where the stream's own allocation serves.
  Pool::Loan texture{};
  GlSlab* slab = nullptr;  ///< That of `buffer` or of the stream.

  [[nodiscard]] std::int64_t bytes() const { return volume(box.extents) * form.element.size; }
};

using RawResourceRef = std::shared_ptr<RawResource>;

/// Needs the driver entered.
class RawResources {
 public:
  RawResources(GlDriver& driver, Runner& runner) : driver_(driver), runner_(runner) {}

  /// One slab of at least this many bytes, with undefined contents.
  [[nodiscard]] Pool::Loan take_buffer(std::int64_t bytes) const;

  /// The view's elements, with no copy if they are in this form already.
  [[nodiscard]] RawResourceRef shared(const View& view, const ResourceFormat& form) const;
  /// The same in storage of their own.
  [[nodiscard]] RawResourceRef copy(const View& view, const ResourceFormat& form) const;
  /// A texture for a shader that will write all of the view and reads none of its stream.
  [[nodiscard]] RawResourceRef for_overwriting(const View& view, const ResourceFormat& form) const;
  [[nodiscard]] RawResourceRef blank_texture(const View& view, const ResourceFormat& form) const;

  /// Makes what a shader wrote the view's value.
  void commit(const View& view, const RawResourceRef& written) const;
  /// The same at once, in the stream's allocation.
  void write_back(const View& view, RawResource& resource) const;

 private:
  [[nodiscard]] bool make_dense_in_place(const View& view, const ElementType& element) const;
  void keep(const View& view, const RawResourceRef& resource) const;

  GlDriver& driver_;
  Runner& runner_;
};

[[nodiscard]] inline GlSlab& buffer_of(const Allocation& one_slab) {
  return GlSlab::of(*one_slab.slabs.front());
}

/// Some bytes of a buffer slab.
[[nodiscard]] inline ByteRange bytes_in(const GlSlab& buffer, std::int64_t offset, std::int64_t bytes) {
  return {buffer.name(), buffer.range().offset + offset, bytes};
}

}  // namespace runnel::gl
