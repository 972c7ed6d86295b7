#pragma once

// A file's data as it is stored, before conversion to an element type.
// What is not given a path throws only the cause; io.cpp adds the file's name.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <runnel/io.hpp>
#include <span>
#include <string>
#include <vector>

#include "runtime/stream/numbers.hpp"

namespace runnel::io {

using Bytes = std::vector<std::byte>;
using Extents = std::vector<std::int64_t>;

/// Dense items in C order and the host's byte order. An item is a number, a complex number, a record or
/// a pixel.
struct Stored {
  std::vector<Field> fields;
  std::uint32_t item_size = 0;
  Extents extents;  ///< Of any rank.
  Bytes bytes{};
  bool picture = false;  ///< The fields are grey, grey and alpha, RGB or RGBA.
  bool complex = false;
  std::vector<std::string> names{};  ///< Of records: one for each field, as field_names.hpp spells them.
  Bytes palette{};  ///< 256 pixels of 8-bit RGB or RGBA. If there is one, the items index it.
};

/// Host elements that are to be saved.
struct Elements {
  const std::byte* data = nullptr;
  ElementType type;
  Shape shape;
};

/// The product of the extents and `unit`, as a double, which no header can make wrap.
[[nodiscard]] double product(std::span<const std::int64_t> extents, double unit = 1);

/// As NumPy prints a shape: "(2, 3)" or "(5,)".
[[nodiscard]] std::string tuple_text(std::span<const std::int64_t> extents);

/// Throws FileError if `bytes` is above the limit. `what` starts the message.
void require_within_limit(const std::string& what, double bytes, const LoadOptions& options);

/// A picture with no bytes yet. Throws FileError if it is above a limit.
[[nodiscard]] Stored empty_picture(std::int64_t rows, std::int64_t columns, int channels, Scalar scalar,
                                   const LoadOptions& options);

/// Replaces the bytes with the items that a walk over `extents` finds, from item `first` in `steps` items
/// along each axis.
void rearrange(Stored& stored, std::int64_t first, const Extents& steps);

/// Converts to `options.type`, by the rules in docs/files.md.
[[nodiscard]] Array convert(Stored stored, const LoadOptions& options);

/// `read`, to a type that may depend on what the file holds.
[[nodiscard]] Array read_as(const std::string& path, LoadOptions options,
                            const std::function<std::optional<ElementType>(const Stored&)>& choose_type);

/// Whether the type is numbers of one kind with no padding.
[[nodiscard]] bool is_uniform(const ElementType& type);

}  // namespace runnel::io
