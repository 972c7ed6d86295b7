#include "tools/runnel/arguments/input_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/io/stored.hpp"
#include "runtime/language/compiled.hpp"
#include "tools/runnel/arguments/binding.hpp"
#include "tools/runnel/arguments/values.hpp"

namespace runnel::tool {
namespace {

void add_names(const language::Type& type, const std::string& path, std::vector<std::string>& names) {
  using Kind = language::Type::Kind;
  if (type.is(Kind::kStruct)) {
    for (const language::Field& field : type.fields) {
      add_names(*field.type, fmt::format("{}{}{}", path, path.empty() ? "" : ".", field.name), names);
    }
  } else if (type.is(Kind::kArray) || type.is_matrix()) {
    for (int i = 0; i < type.length; ++i) {
      add_names(*type.element, fmt::format("{}[{}]", path, i), names);
    }
  } else if (type.is_scalar()) {
    names.push_back(path);
  } else {
    for (int i = 0; i < type.components; ++i) {
      names.push_back(fmt::format("{}[{}]", path, i));
    }
  }
}

int picture_bits(const io::Stored& stored) {
  return stored.picture ? static_cast<int>(8 * stored.fields[0].size()) : 0;
}

/// An image takes 1 to 4 channels. A picture that is only read keeps its own bits, as it would in an
/// application.
std::optional<ElementType> type_for(const Parameter& parameter, const io::Stored& stored) {
  if (parameter.type.components.empty()) {
    return std::nullopt;
  }
  if (!parameter.image) {
    return parameter.type;
  }
  const Scalar scalar = parameter.type.components[0].scalar;
  if (stored.picture) {
    const Scalar own = picture_bits(stored) == 16 ? Scalar::kUnorm16 : Scalar::kUnorm8;
    return ElementType::vector(holds_integers(scalar) || is_result(parameter) ? scalar : own, 4);
  }
  const std::int64_t items =
      std::ssize(stored.extents) > parameter.rank ? std::min<std::int64_t>(stored.extents.back(), 4) : 1;
  return ElementType::vector(
      scalar, static_cast<int>(std::clamp<std::int64_t>(items * std::ssize(stored.fields), 1, 4)));
}

/// The file's field for each number of an element. One that takes in the last axis repeats the fields.
std::vector<Field> fields_in_element_order(const std::vector<Field>& stored, const FileData& data) {
  std::vector<Field> fields = fields_of(data.type);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const bool is_named = i < data.names.size() && data.names[i] != data.stored_names[i];
    fields[i] = is_named
                    ? stored[std::ranges::find(data.stored_names, data.names[i]) - data.stored_names.begin()]
                    : stored[i % stored.size()];
  }
  return fields;
}

}  // namespace

std::vector<std::vector<std::string>> number_names(const language::Unit& unit, const Signature& signature) {
  std::vector<std::vector<std::string>> names(signature.parameters.size());
  const auto function =
      std::ranges::find_if(unit.compiled->tree.functions, [&](const language::Function& each) {
        return each.name == signature.name && each.body != nullptr && each.parameters.size() == names.size();
      });
  for (std::size_t i = 0; function != unit.compiled->tree.functions.end() && i < names.size(); ++i) {
    if (!signature.parameters[i].image) {  // An image's channels depend on the file.
      add_names(*function->parameters[i]->type->innermost(), "", names[i]);
    }
  }
  return names;
}

FileData read_input(const Parameter& parameter, const std::vector<std::string>& names,
                    const std::string& file, const io::NoteHandler& note) {
  FileData data;
  std::vector<Field> stored_fields;
  const auto choose_type = [&](const io::Stored& stored) {
    data.picture_bits = picture_bits(stored);
    data.has_palette = !stored.palette.empty();
    data.stored_names = stored.names;
    stored_fields = stored.fields;
    return type_for(parameter, stored);
  };
  try {
    static_cast<io::Array&>(data) = io::read_as(file, {.note = note, .names = names}, choose_type);
  } catch (const io::FileError& error) {
    throw io::FileError(fmt::format("parameter '{}': {}", parameter.name, error.what()));
  }
  data.stored_numbers = fields_in_element_order(stored_fields, data);
  data.shape = shape_for(parameter, data, file);
  return data;
}

Shape shape_for(const Parameter& parameter, const io::Array& data, const std::string& origin) {
  const auto refuse = [&](const std::string& wanted) {
    throw ArgumentError(fmt::format("'{}' {}, but '{}' holds {} of {}", parameter.name, wanted, origin,
                                    shape_text(data.shape), to_string(data.type)));
  };
  if (is_constant(parameter)) {
    const Shape wanted = parameter.kind == ParameterKind::kConstant ? Shape(1) : parameter.extents;
    if (squeezed(data.shape, 1) != squeezed(wanted, 1) && data.shape != Shape(workloads::count_of(wanted))) {
      refuse("takes " + shape_text(wanted));
    }
  } else if (parameter.rank == 1 && is_result(parameter)) {
    return {workloads::count_of(data.shape)};
  } else if (parameter.rank > 0) {
    if (squeezed(data.shape, parameter.rank).rank() > parameter.rank) {
      refuse(fmt::format("has {} {}", parameter.rank, parameter.rank == 1 ? "axis" : "axes"));
    }
    return squeezed(data.shape, parameter.rank);
  }
  return data.shape;
}

Shape squeezed(const Shape& shape, int rank) {
  std::vector<std::int64_t> extents(shape.begin(), shape.end());
  for (std::size_t axis = extents.size(); axis-- > 0 && std::ssize(extents) > rank;) {
    if (extents[axis] == 1) {
      extents.erase(extents.begin() + static_cast<std::ptrdiff_t>(axis));
    }
  }
  return Shape(extents);
}

}  // namespace runnel::tool
