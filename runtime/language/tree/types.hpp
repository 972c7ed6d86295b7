#pragma once

#include <cstdint>
#include <runnel/element_type.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::language {

struct Type;

struct Field {
  std::string_view name;
  const Type* type = nullptr;
  int first_component = 0;
  std::uint32_t offset = 0;
};

/// Number types, matrices and structs exist once each, so their addresses can be compared.
struct Type {
  enum class Kind : std::uint8_t {
    kError,  ///< Of something already reported, about which nothing more is said.
    kVoid,
    kNumber,  ///< A scalar or a vector.
    kMatrix,  ///< `length` rows, each an `element`.
    kStruct,
    kArray,
    kGrid,  ///< A gather, scatter or constant array parameter.
  };

  Kind kind = Kind::kError;
  std::string name;
  int components = 0;  ///< How many numbers it holds in all: a vector's width.
  Scalar scalar = Scalar::kFloat;
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
  std::vector<Field> fields{};
  const Type* element = nullptr;  ///< Of an array, a grid or a matrix.
  int length = 0;                 ///< Of an array or a matrix.
  int rank = 0;                   ///< Of an array, counting the arrays inside it, or of a grid.
  int depth = 0;                  ///< How deeply types are nested in it.
  std::unordered_map<std::string_view, std::size_t> field_numbers{};

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] bool is_number() const { return kind == Kind::kNumber; }
  [[nodiscard]] bool is_matrix() const { return kind == Kind::kMatrix; }
  [[nodiscard]] bool is_scalar() const { return is_number() && components == 1; }
  /// What a number is computed as.
  [[nodiscard]] ir::Type value_type() const { return ir::value_type(scalar); }
  [[nodiscard]] bool is_real() const { return is_number() && ir::is_real(value_type()); }
  /// What is left of an array or a grid after all its subscripts.
  [[nodiscard]] const Type* innermost() const;

  /// Null if it has none of this name.
  [[nodiscard]] const Field* find_field(std::string_view field_name) const;
  /// Lays a field out after the others, as C does. Vectors are aligned like their components.
  void add_field(std::string_view field_name, const Type* type);
};

[[nodiscard]] const Type* error_type();
[[nodiscard]] const Type* void_type();
[[nodiscard]] const Type* number_type(Scalar scalar, int width = 1);
/// Of floats or doubles, with 2 to 4 rows and columns.
[[nodiscard]] const Type* matrix_type(Scalar scalar, int rows, int columns);
[[nodiscard]] Type array_of(const Type* element, int length);
[[nodiscard]] Type grid_of(const Type* element, int rank);

/// The type that a word such as "float3" or "void" names, or null.
[[nodiscard]] const Type* find_builtin_type(std::string_view name);

/// The same for a word such as "float3x3".
[[nodiscard]] const Type* find_matrix_type(std::string_view name);

/// Whether two matrices have as many rows, and as many columns.
[[nodiscard]] inline bool have_one_shape(const Type* a, const Type* b) {
  return a->length == b->length && a->components == b->components;
}

/// Whether C or BrookGPU reserves the word. The language's other words give way to declarations.
[[nodiscard]] bool is_reserved_word(std::string_view word);

/// The scalar in which arithmetic on these is done: int, uint, long, ulong, float or double.
[[nodiscard]] Scalar common_scalar(Scalar a, Scalar b);

[[nodiscard]] ElementType element_type_of(const Type& type);

/// Each vector or scalar inside a type, with its path, such as "ray.origin", "corners[2]" or
/// "turn.rows[0]", by which Brook host code names it.
[[nodiscard]] std::vector<std::pair<std::string, ElementType>> leaves_of(const Type& type);

}  // namespace runnel::language
