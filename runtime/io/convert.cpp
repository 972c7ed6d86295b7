// From a file's items to a stream's elements.

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <set>

#include "runtime/io/field_names.hpp"
#include "runtime/io/stored.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel::io {
namespace {

constexpr const char* kChannelNames[] = {"grey", "grey and alpha", "RGB", "RGBA"};
constexpr int kOpaque = -1;

std::string numpy_name(const Field& field) {
  if (normalised_step(field.scalar) != 0) {
    return fmt::format("{}-bit", 8 * size_of(field.scalar));
  }
  const NumberRange range = range_of(field.scalar);
  const char* kind = !range.whole ? "float" : range.low < 0 ? "int" : "uint";
  return fmt::format("{}{}", kind, 8 * field.size());
}

std::string kernel_name(const Field& field) {
  return field.wide ? numpy_name(field) : to_string(ElementType::vector(field.scalar));
}

/// The integer type with the same bits.
Scalar plain_bits(Scalar scalar) {
  switch (scalar) {
    case Scalar::kUnorm8:
      return Scalar::kUint8;
    case Scalar::kSnorm8:
      return Scalar::kInt8;
    case Scalar::kUnorm16:
      return Scalar::kUint16;
    case Scalar::kSnorm16:
      return Scalar::kInt16;
    default:
      return scalar;
  }
}

/// The fields as a C struct would hold them.
ElementType stored_type(const Stored& stored) {
  ElementType type;
  std::uint32_t alignment = 1;
  const auto align = [&type](std::uint32_t size) { type.size = (type.size + size - 1) / size * size; };
  for (const Field& field : stored.fields) {
    const std::uint32_t size = field.size();
    align(size);
    type.components.push_back({field.wide ? Scalar::kUint32 : field.scalar, type.size});
    if (field.wide) {
      const UpperWord upper = field.scalar == Scalar::kInt32 ? UpperWord::kOfInt64 : UpperWord::kOfUint64;
      type.components.push_back({Scalar::kUint32, type.size + 4, upper});
    }
    type.size += size;
    alignment = std::max(alignment, size);
  }
  align(alignment);
  return type;
}

/// A single integer takes a palette's index, and all else its colour.
bool takes_indices(const std::optional<ElementType>& type) {
  return type && fields_of(*type).size() == 1 && holds_integers(type->components[0].scalar) &&
         type->components[0].scalar != Scalar::kBool;
}

Stored palette_colours(const Stored& indices, const LoadOptions& options) {
  const std::size_t channels = indices.palette.size() / 256;
  Stored picture = empty_picture(indices.extents[0], indices.extents[1], static_cast<int>(channels),
                                 Scalar::kUnorm8, options);
  picture.bytes.resize(indices.bytes.size() * channels);
  for (std::size_t i = 0; i < indices.bytes.size(); ++i) {
    std::memcpy(&picture.bytes[i * channels],
                &indices.palette[std::to_integer<std::size_t>(indices.bytes[i]) * channels], channels);
  }
  return picture;
}

/// `test` gets each pixel's bytes, and the size of a channel.
template <typename Test>
bool all_pixels(const Stored& picture, Test test) {
  const std::size_t size = picture.fields[0].size();
  for (std::size_t at = 0; at < picture.bytes.size(); at += picture.item_size) {
    if (!test(std::span(&picture.bytes[at], picture.item_size), size)) {
      return false;
    }
  }
  return true;
}

bool is_grey(std::span<const std::byte> pixel, std::size_t size) {
  return std::ranges::equal(pixel.first(2 * size), pixel.subspan(size, 2 * size));
}

bool is_opaque(std::span<const std::byte> pixel, std::size_t size) {
  return std::ranges::all_of(pixel.last(size), [](std::byte part) { return part == std::byte{UINT8_MAX}; });
}

/// Gives the picture's channel, or kOpaque, for each field.
std::vector<int> match_channels(const Stored& picture, const ElementType& type) {
  const int channels = static_cast<int>(picture.fields.size());
  const int width = static_cast<int>(fields_of(type).size());
  const bool colour = channels >= 3;
  const bool alpha = channels % 2 == 0;
  if (width > 4) {
    throw FileError(fmt::format("a pixel has at most 4 channels, too few for {}", to_string(type)));
  }
  if ((colour && width < 3 && !all_pixels(picture, is_grey)) ||
      (alpha && width % 2 != 0 && !all_pixels(picture, is_opaque))) {
    throw FileError(fmt::format("its pixels are {}, and {} would drop channels; use {}",
                                kChannelNames[channels - 1], to_string(type),
                                to_string(ElementType::vector(type.components[0].scalar, channels))));
  }
  std::vector<int> sources(width);
  for (int i = 0; colour && width >= 3 && i < 3; ++i) {
    sources[i] = i;
  }
  if (width % 2 == 0) {
    sources.back() = alpha ? channels - 1 : kOpaque;
  }
  return sources;
}

/// Whether the last two axes are the rows and columns of a matrix, or of a struct that is laid out like one.
bool ends_in_rows_of(const ElementType& type, const Extents& extents) {
  const std::int64_t columns = extents.size() < 2 ? 0 : extents.back();
  const std::int64_t count = std::ssize(type.components);
  bool matches = columns > 1 && count % columns == 0 && extents.rbegin()[1] == count / columns;
  for (std::int64_t i = 0; matches && i < count; ++i) {
    matches = type.components[i].continues_member == (i % columns != 0);
  }
  return matches && columns < count;
}

/// Gives the items as many fields as the type has, by taking in the last axis if need be.
void match_fields(Stored& array, const ElementType& type) {
  const std::size_t count = array.fields.size();
  const std::size_t width = fields_of(type).size();
  if (count == width) {
    return;
  }
  if (count > width) {
    throw FileError(
        array.complex
            ? fmt::format("it is complex, and {} would drop the imaginary parts; use {}", to_string(type),
                          to_string(stored_type(array)))
            : fmt::format("its records have {} numbers, and {} would drop some", count, to_string(type)));
  }
  if (width % count != 0) {
    throw FileError(fmt::format("its items have {} numbers, and {} has {}", count, to_string(type), width));
  }
  const auto items = static_cast<std::int64_t>(width / count);
  if (width == type.components.size() && count == 1 && ends_in_rows_of(type, array.extents)) {
    array.extents.pop_back();
    array.extents.back() = items;
  }
  if (array.extents.empty() || array.extents.back() != items) {
    const bool drops = array.extents.size() > 1 && array.extents.back() > items && array.extents.back() <= 4;
    throw FileError(fmt::format("its shape is {}, and {} {}needs a last axis of {}",
                                tuple_text(array.extents), to_string(type),
                                drops ? "would drop channels: it " : "", items));
  }
  for (std::size_t i = count; i < width; ++i) {
    Field field = array.fields[i - count];
    field.offset += array.item_size;
    array.fields.push_back(field);
  }
  array.item_size *= items;
  array.extents.pop_back();
}

/// Gives the array's field for each of the type's. match_fields() has made them equally many.
std::vector<int> match_order(const Stored& array, std::vector<std::string> wanted) {
  const std::size_t count = array.fields.size();
  if (!wanted.empty() && wanted.size() != count) {
    throw FileError(fmt::format("there are {} names, and an element needs one for each of its {} numbers",
                                wanted.size(), count));
  }
  std::vector<std::string> stored = array.names;
  stored.resize(count);
  wanted.resize(count);
  return match_names(stored, wanted);
}

Shape stream_shape(const Extents& extents) {
  std::span<const std::int64_t> axes = extents;
  while (axes.size() > kMaxRank && axes.front() == 1) {
    axes = axes.subspan(1);
  }
  if (axes.size() > kMaxRank) {
    throw FileError(fmt::format("its elements have the shape {}, and a stream has at most {} axes",
                                tuple_text(extents), kMaxRank));
  }
  return axes.empty() ? Shape(1) : Shape(axes);
}

/// An integer gets a pixel's stored value, and all else its share of full brightness.
bool takes_bits(const Field& from, const Field& to) {
  return normalised_step(from.scalar) != 0 && holds_integers(to.scalar) && to.scalar != Scalar::kBool;
}

NumberRange field_range(const Field& field) {
  if (!field.wide) {
    return range_of(field.scalar);
  }
  return field.scalar == Scalar::kInt32 ? NumberRange{-0x1p63, std::nextafter(0x1p63, 0), true}
                                        : NumberRange{0, std::nextafter(0x1p64, 0), true};
}

/// Fills one field of every element.
class Converter {
 public:
  Converter(const Stored& from, Array& to) : from_(from), to_(to), count_(to.bytes.size() / to.type.size) {}

  void fill_opaque(const Field& to) const {
    const Field& pixel = from_.fields[0];
    const double value = takes_bits(pixel, to) ? range_of(plain_bits(pixel.scalar)).high : 1;
    if (!field_range(to).holds(value)) {
      throw FileError(fmt::format("an opaque alpha of {} does not fit {}", value, kernel_name(to)));
    }
    for (std::size_t i = 0; i < count_; ++i) {
      store(to, {&value, 1}, i);
    }
  }

  void fill(Field to, Field from) {
    if (takes_bits(from, to)) {
      from.scalar = plain_bits(from.scalar);
    } else if (!from.wide && from.scalar == plain_bits(to.scalar)) {
      to.scalar = from.scalar;
    }
    const bool same = from.scalar == to.scalar && from.wide == to.wide;
    const bool real = !holds_integers(to.scalar) && normalised_step(to.scalar) == 0;
    const NumberRange range = field_range(to);
    std::array<double, 1024> buffer{};
    bool rounded = !holds_integers(from.scalar) && !range.whole && !same && to.size() <= from.size();
    for (std::size_t first = 0; first < count_; first += buffer.size()) {
      const std::span values(buffer.data(), std::min(buffer.size(), count_ - first));
      if (!same) {
        load_field(from, &from_.bytes[first * from_.item_size], from_.item_size, values);
        for (std::size_t i = 0; i < values.size(); ++i) {
          if (!range.holds(values[i]) && (!real || std::isfinite(values[i]))) {
            refuse(first + i, values[i], to);
          }
        }
      }
      if (same || (from.wide && to.wide)) {  // Keeps every bit, of a NaN too.
        copy(to, from, first, values.size());
      } else {
        store(to, values, first);
        rounded = rounded || (real && holds_integers(from.scalar) && lost_digits(to, values, first));
      }
    }
    if (rounded) {
      notes_.insert(fmt::format("its {} values are rounded to {}", numpy_name(from), kernel_name(to)));
    }
  }

  [[nodiscard]] const std::set<std::string>& notes() const { return notes_; }

 private:
  [[nodiscard]] std::byte* place(const Field& to, std::size_t element) const {
    return &to_.bytes[element * to_.type.size + to.offset];
  }

  void copy(const Field& to, const Field& from, std::size_t first, std::size_t count) const {
    visit_scalar(to.wide ? Scalar::kDouble : to.scalar, [&](auto bits, int) {
      for (std::size_t i = first; i < first + count; ++i) {
        std::memcpy(place(to, i), &from_.bytes[i * from_.item_size + from.offset], sizeof bits);
      }
    });
  }

  void store(const Field& to, std::span<const double> values, std::size_t first) const {
    if (!to.wide) {
      return store_numbers(to.scalar, values, place(to, first), to_.type.size);
    }
    for (const double value : values) {
      const std::uint64_t bits = value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                                           : static_cast<std::uint64_t>(value);
      std::memcpy(place(to, first++), &bits, sizeof bits);
    }
  }

  /// Whether storing changed one of these integers, or loading may have.
  [[nodiscard]] bool lost_digits(const Field& to, std::span<const double> values, std::size_t first) const {
    constexpr double kFirstInexact = 0x1p53;
    return std::ranges::any_of(values, [&](double value) {
      return load_number(to.scalar, place(to, first++)) != value || std::abs(value) >= kFirstInexact;
    });
  }

  [[noreturn]] void refuse(std::size_t element, double value, const Field& to) const {
    Extents position(to_.shape.rank());
    for (int axis = to_.shape.rank(); axis-- > 0; element /= to_.shape[axis]) {
      position[axis] = static_cast<std::int64_t>(element) % to_.shape[axis];
    }
    const NumberRange range = field_range(to);
    throw FileError(fmt::format("the value {} at {} does not fit {}, which holds {} from {:.10g} to {:.10g}",
                                value, tuple_text(position), kernel_name(to),
                                range.whole ? "whole numbers" : "numbers", range.low, range.high));
  }

  const Stored& from_;
  Array& to_;
  std::size_t count_;
  std::set<std::string> notes_;
};

}  // namespace

Array convert(Stored stored, const LoadOptions& options) {
  if (!stored.palette.empty() && !takes_indices(options.type)) {
    stored = palette_colours(stored, options);
  }
  Array array{.type = options.type ? *options.type : stored_type(stored), .complex = stored.complex};
  const std::vector<Field> fields = fields_of(array.type);
  std::vector<int> sources;
  if (stored.picture) {
    sources = match_channels(stored, array.type);
  } else {
    match_fields(stored, array.type);
    sources = match_order(stored, options.names);
  }
  if (stored.names.size() == sources.size()) {
    for (const int source : sources) {
      array.names.push_back(stored.names[source]);
    }
  }
  array.shape = stream_shape(stored.extents);

  if (stored.item_size == array.type.size && stored.fields == fields && std::ranges::is_sorted(sources)) {
    array.bytes = std::move(stored.bytes);
    return array;
  }

  const double size = product(stored.extents, array.type.size);
  require_within_limit(fmt::format("as {} it takes", to_string(array.type)), size, options);
  array.bytes.resize(static_cast<std::size_t>(size));
  Converter converter(stored, array);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (sources[i] == kOpaque) {
      converter.fill_opaque(fields[i]);
    } else {
      converter.fill(fields[i], stored.fields[sources[i]]);
    }
  }
  for (const std::string& note : converter.notes()) {
    options.note(note);
  }
  return array;
}

}  // namespace runnel::io
