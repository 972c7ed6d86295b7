#include "runtime/language/tree/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace runnel::language {
namespace {

constexpr int kMaxWidth = 4;
constexpr int kScalarCount = static_cast<int>(Scalar::kUint64) + 1;

constexpr std::string_view kReservedWords[] = {
    "auto",     "break",  "case",   "char",   "const",  "continue", "default", "do",    "double",   "else",
    "enum",     "extern", "float",  "for",    "goto",   "if",       "int",     "long",  "register", "return",
    "short",    "signed", "sizeof", "static", "struct", "switch",   "typedef", "union", "unsigned", "void",
    "volatile", "while",  "float2", "float3", "float4", "double2",  "indexof"};

/// In the order of Scalar, then of width.
const std::vector<Type>& number_types() {
  static const auto* const types = [] {
    auto* all = new std::vector<Type>;  // Never freed, so that static destructors may compile.
    for (int index = 0; index < kScalarCount; ++index) {
      const auto scalar = static_cast<Scalar>(index);
      for (int width = 1; width <= kMaxWidth; ++width) {
        const ElementType element = ElementType::vector(scalar, width);
        const std::string name = ir::is_long(ir::value_type(scalar))
                                     ? fmt::format("{}{}", ir::name_of(ir::value_type(scalar)),
                                                   width > 1 ? std::to_string(width) : "")
                                     : to_string(element);
        all->push_back({Type::Kind::kNumber, name, width, scalar, element.size, size_of(scalar)});
      }
    }
    return all;
  }();
  return *types;
}

/// Those of floats and then of doubles, in the order of rows and then of columns.
const std::vector<Type>& matrix_types() {
  static const auto* const types = [] {
    auto* all = new std::vector<Type>;  // Never freed, like the numbers.
    for (const Scalar scalar : {Scalar::kFloat, Scalar::kDouble}) {
      for (int rows = 2; rows <= kMaxWidth; ++rows) {
        for (int columns = 2; columns <= kMaxWidth; ++columns) {
          Type& matrix = all->emplace_back(array_of(number_type(scalar, columns), rows));
          matrix.kind = Type::Kind::kMatrix;
          matrix.name = fmt::format("{}{}x{}", number_type(scalar)->name, rows, columns);
          matrix.scalar = scalar;
          matrix.rank = 0;
        }
      }
    }
    return all;
  }();
  return *types;
}

std::uint32_t round_up(std::uint32_t size, std::uint32_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

void append_components(const Type& type, std::uint32_t offset, std::vector<Component>& components,
                       bool is_member = false) {
  const std::size_t first = components.size();
  if (type.is_number()) {
    for (const Component& component : ElementType::vector(type.scalar, type.components).components) {
      components.push_back({component.scalar, offset + component.offset, component.upper});
    }
  }
  for (const Field& field : type.fields) {
    append_components(*field.type, offset + field.offset, components, true);
  }
  for (int i = 0; i < type.length; ++i) {
    append_components(*type.element, offset + i * type.element->size, components, true);
  }
  const bool holds_only_scalars = std::cmp_equal(type.components, type.fields.size() + type.length);
  for (std::size_t i = first + 1;
       is_member && (type.is_number() || holds_only_scalars) && i < components.size(); ++i) {
    components[i].continues_member = true;
  }
}

void append_leaves(const Type& type, const std::string& path,
                   std::vector<std::pair<std::string, ElementType>>& leaves) {
  if (type.is_number()) {
    leaves.emplace_back(path, element_type_of(type));
  }
  for (const Field& field : type.fields) {
    append_leaves(*field.type, fmt::format("{}{}{}", path, path.empty() ? "" : ".", field.name), leaves);
  }
  const std::string array = type.is_matrix() ? path + (path.empty() ? "rows" : ".rows") : path;
  for (int i = 0; i < type.length; ++i) {
    append_leaves(*type.element, fmt::format("{}[{}]", array, i), leaves);
  }
}

}  // namespace

const Type* Type::innermost() const {
  const Type* type = this;
  for (int axis = 0; is(Kind::kArray) && axis < rank; ++axis) {
    type = type->element;
  }
  return is(Kind::kGrid) ? element : type;
}

const Field* Type::find_field(std::string_view field_name) const {
  const auto found = field_numbers.find(field_name);
  return found == field_numbers.end() ? nullptr : &fields[found->second];
}

void Type::add_field(std::string_view field_name, const Type* type) {
  field_numbers.emplace(field_name, fields.size());
  const std::uint32_t end = fields.empty() ? 0 : fields.back().offset + fields.back().type->size;
  fields.push_back({field_name, type, components, round_up(end, type->alignment)});
  components += type->components;
  alignment = std::max(alignment, type->alignment);
  size = round_up(fields.back().offset + type->size, alignment);
  depth = std::max(depth, type->depth + 1);
}

const Type* error_type() {
  static const auto* const type = new Type{Type::Kind::kError, "?"};
  return type;
}

const Type* void_type() {
  static const auto* const type = new Type{Type::Kind::kVoid, "void"};
  return type;
}

const Type* number_type(Scalar scalar, int width) {
  return &number_types()[static_cast<int>(scalar) * kMaxWidth + width - 1];
}

const Type* matrix_type(Scalar scalar, int rows, int columns) {
  constexpr int kSizes = kMaxWidth - 1;
  return &matrix_types()[((scalar == Scalar::kDouble ? kSizes : 0) + rows - 2) * kSizes + columns - 2];
}

Type array_of(const Type* element, int length) {
  std::string name = element->name;
  name.insert(std::min(name.find('['), name.size()), fmt::format("[{}]", length));
  return {.kind = Type::Kind::kArray,
          .name = std::move(name),
          .components = element->components * length,
          .size = element->size * length,
          .alignment = element->alignment,
          .element = element,
          .length = length,
          .rank = element->rank + 1,
          .depth = element->depth + 1};
}

Type grid_of(const Type* element, int rank) {
  Type grid{.kind = Type::Kind::kGrid, .name = element->name, .element = element, .rank = rank};
  for (int axis = 0; axis < rank; ++axis) {
    grid.name += "[]";
  }
  return grid;
}

const Type* find_builtin_type(std::string_view name) {
  static const auto* const by_name = [] {
    auto* map = new std::unordered_map<std::string_view, const Type*>{{"void", void_type()}};
    for (const Type& type : number_types()) {
      map->emplace(type.name, &type);
    }
    return map;
  }();
  const auto found = by_name->find(name);
  return found == by_name->end() ? nullptr : found->second;
}

const Type* find_matrix_type(std::string_view name) {
  const auto found = std::ranges::find(matrix_types(), name, &Type::name);
  return found == matrix_types().end() ? nullptr : &*found;
}

bool is_reserved_word(std::string_view word) {
  return std::ranges::find(kReservedWords, word) != std::end(kReservedWords);
}

Scalar common_scalar(Scalar a, Scalar b) {
  const auto either = [&](ir::Type type) { return ir::value_type(a) == type || ir::value_type(b) == type; };
  if (either(ir::Type::kDouble)) {
    return Scalar::kDouble;
  }
  if (either(ir::Type::kFloat)) {
    return Scalar::kFloat;
  }
  if (either(ir::Type::kUlong) || either(ir::Type::kLong)) {
    return either(ir::Type::kUlong) ? Scalar::kUint64 : Scalar::kInt64;
  }
  return a == Scalar::kUint32 || b == Scalar::kUint32 ? Scalar::kUint32 : Scalar::kInt32;
}

ElementType element_type_of(const Type& type) {
  ElementType element{{}, type.size};
  append_components(type, 0, element.components);
  return element;
}

std::vector<std::pair<std::string, ElementType>> leaves_of(const Type& type) {
  std::vector<std::pair<std::string, ElementType>> leaves;
  append_leaves(type, "", leaves);
  return leaves;
}

}  // namespace runnel::language
