// NumPy's `.npy` format: a magic string, a version, a Python dictionary and the array's bytes.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "runtime/io/field_names.hpp"
#include "runtime/io/formats.hpp"
#include "runtime/io/python_literal.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel::io {
namespace {

constexpr std::uint32_t kMaxHeaderBytes = 1 << 20;
constexpr std::size_t kMaxAxes = 64;
constexpr std::size_t kMaxFields = 4096;
constexpr std::size_t kMaxNameBytes = 4096;
constexpr double kMaxItemBytes = 1 << 19;
constexpr char kHostOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr char kOtherOrder = kHostOrder == '<' ? '>' : '<';

struct TypeCode {
  std::string_view code;
  Scalar scalar;
  bool wide = false;
  bool complex = false;
};

constexpr TypeCode kTypeCodes[] = {
    {"b1", Scalar::kBool},
    {"i1", Scalar::kInt8},
    {"u1", Scalar::kUint8},
    {"i2", Scalar::kInt16},
    {"u2", Scalar::kUint16},
    {"i4", Scalar::kInt32},
    {"u4", Scalar::kUint32},
    {"f2", Scalar::kHalf},
    {"f4", Scalar::kFloat},
    {"f8", Scalar::kDouble},
    {.code = "i8", .scalar = Scalar::kInt32, .wide = true},
    {.code = "u8", .scalar = Scalar::kUint32, .wide = true},
    {.code = "c8", .scalar = Scalar::kFloat, .complex = true},
    {.code = "c16", .scalar = Scalar::kDouble, .complex = true},
};

[[noreturn]] void malformed(std::string_view problem) {
  throw FileError(fmt::format("its header is malformed: {}", problem));
}

[[noreturn]] void refuse_type(std::string_view code) {
  constexpr std::pair<std::string_view, std::string_view> kKinds[] = {
      {"O", "is an object array, whose items are pickled Python objects"},
      {"SUa", "holds strings"},
      {"Mm", "holds dates or durations"},
      {"V", "holds raw bytes"},
      {"fc", "holds floats of extended precision"}};
  for (const auto& [letters, what] : kKinds) {
    if (!code.empty() && letters.find(code[0]) != std::string_view::npos) {
      throw FileError(fmt::format("it {}; save it with a type such as float32 or int32", what));
    }
  }
  malformed("its 'descr' is not a type of NumPy's");
}

Extents extents_in(const Literal& shape) {
  if (shape.kind != Literal::Kind::kSequence || shape.items.size() > kMaxAxes) {
    malformed(fmt::format("a shape is not a tuple of at most {} extents", kMaxAxes));
  }
  Extents extents;
  for (const Literal& extent : shape.items) {
    if (extent.kind != Literal::Kind::kInteger || extent.number < 0) {
      malformed("an extent is negative or not a whole number");
    }
    extents.push_back(extent.number);
  }
  return extents;
}

/// "[1][2]", for the item with this number in an array of this shape.
std::string subscripts_text(std::int64_t item, const Extents& shape) {
  std::string text;
  for (std::size_t axis = shape.size(); axis-- > 0; item /= shape[axis]) {
    text.insert(0, fmt::format("[{}]", item % shape[axis]));
  }
  return text;
}

/// The numbers of one item, as a header's 'descr' lists them.
struct ItemLayout {
  std::vector<Field> fields;
  std::vector<bool> swapped;       ///< For each field.
  std::vector<std::string> paths;  ///< For each field, what follows the name of the item, such as ".x".
  std::uint32_t size = 0;
  bool complex = false;

  explicit ItemLayout(const Literal& descr) {
    if (descr.kind == Literal::Kind::kString) {
      add_number(descr.text);
    } else if (descr.kind == Literal::Kind::kSequence) {
      for (const Literal& member : descr.items) {
        add_member(member.items);
      }
    } else {
      refuse_type("");
    }
  }

 private:
  void add_number(std::string_view code) {
    const bool other_order = code.starts_with(kOtherOrder);
    code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
    if (known == std::end(kTypeCodes)) {
      refuse_type(code);
    }
    complex = known->complex;
    for (int part = 0; part < (complex ? 2 : 1); ++part) {
      fields.push_back({known->scalar, size, known->wide});
      swapped.push_back(other_order);
      paths.push_back(complex ? fmt::format("[{}]", part) : "");
      size += fields.back().size();
    }
  }

  /// `parts` are a name, a type and perhaps a shape. Padding is raw bytes with no name.
  void add_member(const std::vector<Literal>& parts) {
    if (parts.size() != 2 && parts.size() != 3) {
      malformed("a field is not a name, a type and perhaps a shape");
    }
    if (parts[0].text.empty() && parts[0].items.empty() && parts[1].text.starts_with("|V")) {
      const Literal padding = parse_literal(std::string_view(parts[1].text).substr(2));
      require_within_limits(0, static_cast<double>(padding.number));
      size += padding.number;
      return;
    }
    const ItemLayout inner(parts[1]);
    const Extents shape = parts.size() == 3 ? extents_in(parts[2]) : Extents();
    const double count = product(shape);
    const std::string name = path_step(parts[0].items.empty() ? parts[0].text : parts[0].items.back().text);
    require_within_limits(count * static_cast<double>(inner.fields.size()), count * inner.size);
    for (int i = 0; inner.size > 0 && i < count; ++i) {
      for (const Field& field : inner.fields) {
        fields.push_back({field.scalar, size + field.offset, field.wide});
      }
      for (const std::string& rest : inner.paths) {
        paths.push_back(fmt::format(".{}{}{}", name, subscripts_text(i, shape), rest));
        if (paths.back().size() > kMaxNameBytes) {
          throw FileError(fmt::format("a field's name is over the limit of {} bytes", kMaxNameBytes));
        }
      }
      swapped.insert(swapped.end(), inner.swapped.begin(), inner.swapped.end());
      size += inner.size;
    }
  }

  void require_within_limits(double more_fields, double more_bytes) const {
    if (more_bytes < 0 || size + more_bytes > kMaxItemBytes ||
        static_cast<double>(fields.size()) + more_fields > kMaxFields) {
      throw FileError(
          fmt::format("its records are over the limit of {} numbers or {} bytes", kMaxFields, kMaxItemBytes));
    }
  }
};

std::string latin1_to_utf8(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if (c >= 0x80) {
      result += static_cast<char>(0xc0 | c >> 6);
    }
    result += static_cast<char>(c >= 0x80 ? c & 0xbf : c);
  }
  return result;
}

Literal read_header(Input& file) {
  const auto next = [&file](std::size_t count) {
    Bytes bytes;
    file.append_to(bytes, count);
    if (bytes.size() < count) {
      throw FileError("it is truncated: the file ends inside its header");
    }
    return std::string(reinterpret_cast<const char*>(bytes.data()), count);
  };
  const std::string version = next(2);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    throw FileError(fmt::format("it is .npy version {}.{}, and only 1.0, 2.0 and 3.0 are known",
                                static_cast<std::uint8_t>(version[0]),
                                static_cast<std::uint8_t>(version[1])));
  }
  std::uint32_t length = 0;
  int shift = 0;
  for (const unsigned char byte : next(version[0] == 1 ? 2 : 4)) {
    length |= std::uint32_t{byte} << std::exchange(shift, shift + 8);
  }
  if (length > kMaxHeaderBytes) {
    throw FileError(fmt::format("its header claims to be {} bytes long, more than the limit of {}", length,
                                kMaxHeaderBytes));
  }
  return parse_literal(version[0] == 3 ? next(length) : latin1_to_utf8(next(length)));
}

const Literal& entry(const Literal& header, std::string_view key) {
  for (std::size_t i = 0; header.kind == Literal::Kind::kDictionary && i < header.items.size(); i += 2) {
    if (header.items[i].text == key) {
      return header.items[i + 1];
    }
  }
  malformed(fmt::format("it has no '{}'", key));
}

void read_items(Input& file, Stored& array, const LoadOptions& options) {
  const double size = product(array.extents, array.item_size);
  const auto require_bytes = [&](std::uint64_t found) {
    if (static_cast<double>(found) < size) {
      throw FileError(
          fmt::format("it is truncated: its header claims the shape {}, or {:.0f} bytes, but {} follow",
                      tuple_text(array.extents), size, found));
    }
  };
  if (const std::optional<std::uint64_t> left = file.bytes_left()) {
    require_bytes(*left);
  }
  require_within_limit(fmt::format("its header claims the shape {}, or", tuple_text(array.extents)), size,
                       options);
  file.append_to(array.bytes, static_cast<std::uint64_t>(std::min(size, 0x1p63)));
  require_bytes(array.bytes.size());
  if (const std::uint64_t left = file.bytes_left().value_or(0); left > 0) {
    options.note(fmt::format("{} bytes after the array are ignored", left));
  }
}

/// Puts bytes in the host's order, and makes bools 0 or 1.
void normalise_numbers(Stored& array, const std::vector<bool>& swapped) {
  for (std::size_t i = 0; i < array.fields.size(); ++i) {
    const Field& field = array.fields[i];
    const std::uint32_t size = field.size();
    if (field.scalar == Scalar::kBool) {
      for (std::size_t at = field.offset; at < array.bytes.size(); at += array.item_size) {
        array.bytes[at] = std::min(array.bytes[at], std::byte{1});
      }
    } else if (swapped[i]) {
      for (std::size_t at = field.offset; at < array.bytes.size(); at += array.item_size) {
        std::reverse(&array.bytes[at], &array.bytes[at] + size);
      }
    }
  }
}

std::string quoted_code(const Field& field, bool complex = false) {
  // NumPy has no normalised numbers, so they are saved as the floats that kernels see.
  const Scalar scalar = normalised_step(field.scalar) != 0 ? Scalar::kFloat : field.scalar;
  const auto* known = std::ranges::find_if(kTypeCodes, [&](const TypeCode& each) {
    return each.scalar == scalar && each.wide == field.wide && each.complex == complex;
  });
  return fmt::format("'{}{}'", size_of(scalar) == 1 ? '|' : kHostOrder, known->code);
}

/// Without names, the fields are numbered as NumPy would.
std::string fields_descr(const std::vector<Field>& fields, std::vector<std::string> names) {
  if (!names.empty() && names.size() != fields.size()) {
    throw FileError(fmt::format("there are {} names, and an element needs one for each of its {} numbers",
                                names.size(), fields.size()));
  }
  std::vector<std::string> codes;
  for (const Field& field : fields) {
    if (names.size() == codes.size()) {
      names.push_back(fmt::format("f{}", names.size()));
    }
    codes.push_back(quoted_code(field));
  }
  return record_descr(names, codes);
}

std::string npy_header(const std::string& descr, const Extents& extents) {
  constexpr std::size_t kAlignment = 64;
  std::string text =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", descr, tuple_text(extents));
  const bool ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  const bool short_form = ascii && text.size() + kAlignment <= UINT16_MAX;
  const char long_version = ascii ? '\2' : '\3';
  std::string start = std::string(kNpyMagic) + (short_form ? '\1' : long_version) + '\0';
  const std::size_t length_bytes = short_form ? 2 : 4;
  text.append(kAlignment - 1 - (start.size() + length_bytes + text.size()) % kAlignment, ' ').push_back('\n');
  for (std::size_t i = 0; i < length_bytes; ++i) {
    start.push_back(static_cast<char>(text.size() >> (8 * i)));
  }
  return start + text;
}

}  // namespace

Stored read_npy(Input& file, const LoadOptions& options, const std::function<void(Stored&)>& narrow) {
  const Literal header = read_header(file);
  const ItemLayout item(entry(header, "descr"));
  if (item.fields.empty()) {
    throw FileError("its records hold no numbers");
  }
  const Literal& fortran_order = entry(header, "fortran_order");
  if (fortran_order.kind != Literal::Kind::kBool) {
    malformed("its 'fortran_order' is neither True nor False");
  }
  Stored array{item.fields, item.size, extents_in(entry(header, "shape"))};
  array.complex = item.complex;
  for (const std::string& path : item.paths) {
    if (path.starts_with('.')) {
      array.names.push_back(path.substr(1));
    }
  }
  if (narrow && fortran_order.number == 0) {
    narrow(array);
  }
  read_items(file, array, options);
  normalise_numbers(array, item.swapped);
  if (fortran_order.number != 0 && !array.bytes.empty()) {
    Extents steps(array.extents.size(), 1);
    for (std::size_t axis = 1; axis < steps.size(); ++axis) {
      steps[axis] = steps[axis - 1] * array.extents[axis - 1];
    }
    rearrange(array, 0, steps);
  }
  return array;
}

std::string npy_header_of(const Elements& elements, const SaveOptions& options) {
  const std::vector<Field> fields = fields_of(elements.type);
  const Scalar first = fields[0].scalar;
  const bool one_kind = std::ranges::all_of(
      fields, [&](const Field& field) { return quoted_code(field) == quoted_code(fields[0]); });
  Extents extents(elements.shape.begin(), elements.shape.end());

  std::string descr;
  if (options.complex && options.names.empty()) {
    if (!one_kind || fields.size() != 2 || (first != Scalar::kFloat && first != Scalar::kDouble)) {
      throw FileError(fmt::format("complex numbers are float2 or double2, not {}", to_string(elements.type)));
    }
    descr = quoted_code(fields[0], true);
  } else if (one_kind && options.names.empty()) {
    descr = quoted_code(fields[0]);
    if (fields.size() > 1) {
      extents.push_back(std::ssize(fields));
    }
  } else {
    descr = fields_descr(fields, options.names);
  }

  return npy_header(descr, extents);
}

void append_npy_items(std::string& file, const Elements& elements) {
  const std::vector<Field> fields = fields_of(elements.type);
  const auto count = static_cast<std::size_t>(product({elements.shape.begin(), elements.shape.end()}));
  if (is_uniform(elements.type) && normalised_step(fields[0].scalar) == 0) {
    file.append(reinterpret_cast<const char*>(elements.data), count * elements.type.size);
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {  // Leaves out padding, whose bytes mean nothing.
    for (const Field& field : fields) {
      const std::byte* number = elements.data + i * elements.type.size + field.offset;
      if (normalised_step(field.scalar) == 0) {
        file.append(reinterpret_cast<const char*>(number), field.size());
      } else {
        const auto value = static_cast<float>(load_number(field.scalar, number));
        file.append(reinterpret_cast<const char*>(&value), sizeof value);
      }
    }
  }
}

std::string encode_npy(const Elements& elements, const SaveOptions& options) {
  std::string file = npy_header_of(elements, options);
  append_npy_items(file, elements);
  return file;
}

}  // namespace runnel::io
