#include "tools/runnel/apply/file_numbers.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace runnel::tool {
namespace {

ElementType type_with_numbers(const std::vector<Field>& kinds) {
  std::vector<Component> components;
  for (const Field& kind : kinds) {
    components.push_back({kind.wide ? Scalar::kUint32 : kind.scalar});
    if (kind.wide) {
      components.push_back(
          {.scalar = Scalar::kUint32,
           .upper = kind.scalar == Scalar::kInt32 ? UpperWord::kOfInt64 : UpperWord::kOfUint64});
    }
  }
  return aligned_layout(std::move(components));
}

/// Loading gives such integers to a normalised type as its levels, and any others by their values.
bool holds_levels_of(const Field& kind, const Field& normalised) {
  return holds_integers(kind.scalar) && kind.scalar != Scalar::kBool && kind.size() == normalised.size() &&
         (range_of(kind.scalar).low < 0) == (range_of(normalised.scalar).low < 0);
}

io::Array converted(const io::Elements& elements, const std::vector<Field>& kinds,
                    const io::NoteHandler& note) {
  io::Stored stored{
      fields_of(elements.type), elements.type.size, {elements.shape.begin(), elements.shape.end()}};
  const auto size = static_cast<std::size_t>(io::product(stored.extents, stored.item_size));
  stored.bytes.assign(elements.data, elements.data + size);
  return io::convert(std::move(stored),
                     {.type = type_with_numbers(kinds), .max_bytes = UINT64_MAX, .note = note});
}

/// All NaNs count as one value. The arrays have one type and size.
bool hold_same_values(const io::Array& a, const io::Array& b) {
  for (const Field& field : fields_of(a.type)) {
    for (std::size_t at = field.offset; at < a.bytes.size(); at += a.type.size) {
      const auto is_nan = [&](const io::Array& array) {
        return std::isnan(load_number(field.scalar, &array.bytes[at]));
      };
      if (std::memcmp(&a.bytes[at], &b.bytes[at], field.size()) != 0 && !(is_nan(a) && is_nan(b))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

bool has_lost_digits(const Binding& binding) {
  if (!binding.data || binding.data->picture_bits != 0) {
    return false;
  }
  const FileData& data = *binding.data;
  const ElementType own_type = type_with_numbers(data.stored_numbers);
  if (own_type == data.type) {
    return false;
  }
  const io::Array exact =
      io::read(binding.file, {.type = own_type, .max_bytes = UINT64_MAX, .names = binding.names});
  try {
    const io::Elements loaded{data.bytes.data(), data.type, data.shape};
    return !hold_same_values(exact, with_numbers_of(data.stored_numbers, loaded, [](const std::string&) {}));
  } catch (const io::FileError&) {
    return true;  // Rounding took a value out of the file's range.
  }
}

io::Array with_numbers_of(const std::vector<Field>& kinds, const io::Elements& elements,
                          const io::NoteHandler& note) {
  const std::vector<Field> own = fields_of(elements.type);
  std::vector<Field> values = own;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (normalised_step(own[i].scalar) != 0 && !holds_levels_of(kinds[i], own[i])) {
      values[i].scalar = Scalar::kDouble;
    }
  }
  if (values == own) {
    return converted(elements, kinds, note);
  }
  const io::Array reals = converted(elements, values, note);
  return converted({reals.bytes.data(), reals.type, reals.shape}, kinds, note);
}

}  // namespace runnel::tool
