#pragma once

// Array and picture files. A library of its own: link `Runnel::io`.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <runnel/device.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace runnel::io {

/// A file cannot be read, converted or written. `what()` names it and the cause. No file has changed.
class RUNNEL_EXPORT FileError : public Error {
 public:
  using Error::Error;
};

/// Hears of what was lost on the way, such as doubles rounded to floats or pixels clamped.
using NoteHandler = std::function<void(const std::string& note)>;

struct LoadOptions {
  /// What to convert to. Without it, a picture is `{rows, columns}` of 1 to 4 `unorm8` or `unorm16`, and an
  /// array keeps its axes and its numbers.
  std::optional<ElementType> type{};
  std::uint64_t max_bytes = std::uint64_t{1} << 32;   ///< Of the data, before and after conversion.
  std::uint64_t max_pixels = std::uint64_t{1} << 28;  ///< Of a picture.
  NoteHandler note{};
  /// One for each number of `type`, such as "mass", "position.x" or "weights[2]". An array's records then
  /// bind by name where the names match. `load<T>` supplies those of a vector.
  std::vector<std::string> names{};
};

struct SaveOptions {
  int bits = 0;            ///< Per channel of a PNG: 8 or 16. By default 16 for `unorm16` and `ushort` only.
  bool bottom_up = false;  ///< The first row is the bottom of a PNG, as OpenGL reads pixels.
  bool complex = false;    ///< A `.npy` file gets pairs of floats or doubles as complex numbers.
  NoteHandler note{};
  /// One for each number of an element, as in LoadOptions. A `.npy` file then gets records with these fields.
  std::vector<std::string> names{};
};

/// Elements in host memory, dense and in C order. A picture's first row is its top.
struct Array {
  ElementType type;
  Shape shape;
  std::vector<std::byte> bytes;
  bool complex = false;              ///< The file held complex numbers.
  std::vector<std::string> names{};  ///< If it held records, their field for each number of an element.
};

/// Reads a `.npy`, `.npz`, PNG or JPEG file, whatever its name; "file.npz:name" is one array of several.
/// Pixels become floats in [0, 1] or stay integers, and an array's last axis becomes the components of a
/// vector. Throws FileError for a damaged file, and rather than wrap an integer or drop a channel that says
/// something.
[[nodiscard]] RUNNEL_EXPORT Array read(const std::string& path, const LoadOptions& options = {});

/// The same, into a new stream.
[[nodiscard]] RUNNEL_EXPORT AnyStream load(const Device& device, const std::string& path,
                                           const LoadOptions& options = {});

namespace detail {

/// 0 unless T is a vector.
template <typename T>
inline constexpr int kNamedComponents = 0;
template <typename T, int N>
inline constexpr int kNamedComponents<Vector<T, N>> = N;

}  // namespace detail

template <Element T>
[[nodiscard]] Stream<T> load(const Device& device, const std::string& path, LoadOptions options = {}) {
  options.type = element_type<T>();
  if (options.names.empty()) {
    for (int i = 0; i < detail::kNamedComponents<T>; ++i) {
      options.names.push_back({'[', static_cast<char>('0' + i), ']'});
    }
  }
  return Stream<T>(load(device, path, options));
}

/// Writes dense host elements as `.npy` or PNG, by the ending of `path`, whole or not at all.
/// In a PNG, floats are clamped to [0, 1] and NaN is 0; an integer that does not fit throws FileError.
RUNNEL_EXPORT void save_bytes(const std::string& path, const void* data, const ElementType& type,
                              const Shape& shape, const SaveOptions& options = {});

/// Waits for the stream's elements, and writes them as `save_bytes` does.
RUNNEL_EXPORT void save(const std::string& path, const AnyStream& stream, const SaveOptions& options = {});

namespace detail {

template <typename T>
[[nodiscard]] SaveOptions options_for(SaveOptions options) {
  if constexpr (requires(const T& value) { value.imag(); }) {
    options.complex = true;
  }
  return options;
}

/// Throws ShapeError unless the shape has this many elements.
RUNNEL_EXPORT void require_count(const Shape& shape, std::size_t count);

}  // namespace detail

template <Element T>
void save(const std::string& path, const Stream<T>& stream, const SaveOptions& options = {}) {
  save(path, static_cast<const AnyStream&>(stream), detail::options_for<T>(options));
}

/// Writes a vector, array or span. Pixels are vectors in `{rows, columns}`, or numbers in
/// `{rows, columns, channels}`. Throws ShapeError unless the values fill the shape.
template <typename Values,
          typename T = std::remove_cvref_t<decltype(*std::data(std::declval<const Values&>()))>>
void save(const std::string& path, const Values& values, const Shape& shape,
          const SaveOptions& options = {}) {
  detail::require_count(shape, std::size(values));
  save_bytes(path, std::data(values), element_type<T>(), shape, detail::options_for<T>(options));
}

}  // namespace runnel::io
