#pragma once

// The built-in functions whose types follow from the shapes of matrices. A matrix's values go row by row.

#include "runtime/language/builtins/builtins.hpp"
#include "runtime/language/tree/types.hpp"

namespace runnel::language {

struct MatrixFunction {
  std::string_view name;
  std::size_t inputs = 1;
  std::string_view needs;  ///< Completes "it needs".
  /// Null if it takes no operands of these types, which are matrices or vectors of one scalar.
  const Type* (*result_type)(std::span<const Type* const> operands) = nullptr;
  /// `first` is the type of the first operand.
  Values (*expand)(ir::Builder& builder, std::span<const Values> operands, const Type& first) = nullptr;
};

[[nodiscard]] std::span<const MatrixFunction> matrix_functions();

/// Null if there is none.
[[nodiscard]] const MatrixFunction* find_matrix_function(std::string_view name);

}  // namespace runnel::language
