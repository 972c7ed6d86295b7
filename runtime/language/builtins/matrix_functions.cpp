#include "runtime/language/builtins/matrix_functions.hpp"

#include <algorithm>

#include "runtime/ir/recipes/reals.hpp"

namespace runnel::language {
namespace {

using OperandTypes = std::span<const Type* const>;
using Rows = std::vector<ir::Numbers>;

/// A vector counts as one row.
int columns_of(const Type& type) { return type.is_matrix() ? type.element->components : type.components; }
bool is_square(const Type* type) { return type->is_matrix() && type->length == columns_of(*type); }

Rows rows_of(ir::Builder& builder, const Values& values, int columns) {
  Rows rows(values.size() / columns);
  for (std::size_t i = 0; i < values.size(); ++i) {
    rows[i / columns].push_back({&builder, values[i]});
  }
  return rows;
}

const Type* product_type(OperandTypes types) {
  const Type* left = types[0];
  const Type* right = types[1];
  if (!right->is_matrix()) {
    return left->is_matrix() && columns_of(*left) == right->components
               ? number_type(left->scalar, left->length)
               : nullptr;
  }
  if (columns_of(*left) != right->length) {
    return nullptr;
  }
  return left->is_matrix() ? matrix_type(left->scalar, left->length, columns_of(*right)) : right->element;
}

const Type* outer_type(OperandTypes types) {
  return types[0]->is_number() && types[1]->is_number()
             ? matrix_type(types[0]->scalar, types[0]->components, types[1]->components)
             : nullptr;
}

const Type* transposed_type(OperandTypes types) {
  return types[0]->is_matrix() ? matrix_type(types[0]->scalar, columns_of(*types[0]), types[0]->length)
                               : nullptr;
}

const Type* scalar_of_square(OperandTypes types) {
  return is_square(types[0]) ? number_type(types[0]->scalar) : nullptr;
}

const Type* same_square(OperandTypes types) { return is_square(types[0]) ? types[0] : nullptr; }

/// Each result sums `terms` products.
Values product_of_rows(ir::Builder& builder, std::span<const Values> operands, int terms) {
  const Rows right = rows_of(builder, operands[1], static_cast<int>(operands[1].size()) / terms);
  Values product;
  for (const ir::Numbers& row : rows_of(builder, operands[0], terms)) {
    for (std::size_t column = 0; column < right[0].size(); ++column) {
      ir::Number sum = row[0] * right[0][column];
      for (int term = 1; term < terms; ++term) {
        sum = sum + row[term] * right[term][column];
      }
      product.push_back(sum.value);
    }
  }
  return product;
}

Values matrix_product(ir::Builder& builder, std::span<const Values> operands, const Type& first) {
  return product_of_rows(builder, operands, columns_of(first));
}

Values outer_product(ir::Builder& builder, std::span<const Values> operands, const Type& /*first*/) {
  return product_of_rows(builder, operands, 1);
}

Values transposed(ir::Builder& /*builder*/, std::span<const Values> operands, const Type& first) {
  Values result;
  for (int column = 0; column < columns_of(first); ++column) {
    for (int row = 0; row < first.length; ++row) {
      result.push_back(operands[0][row * columns_of(first) + column]);
    }
  }
  return result;
}

Values trace(ir::Builder& builder, std::span<const Values> operands, const Type& first) {
  ir::Value sum = operands[0][0];
  for (int i = 1; i < first.length; ++i) {
    sum = builder.add(sum, operands[0][i * first.length + i]);
  }
  return {sum};
}

Rows without(Rows rows, int row, int column) {
  rows.erase(rows.begin() + row);
  for (ir::Numbers& rest : rows) {
    rest.erase(rest.begin() + column);
  }
  return rows;
}

/// Along the first row. The builder merges the minors that recur.
ir::Number expanded_determinant(const Rows& rows) {
  if (rows.size() == 1) {
    return rows[0][0];
  }
  ir::Number sum = rows[0][0] * expanded_determinant(without(rows, 0, 0));
  for (int column = 1; column < std::ssize(rows); ++column) {
    const ir::Number term = rows[0][column] * expanded_determinant(without(rows, 0, column));
    sum = column % 2 == 0 ? sum + term : sum - term;
  }
  return sum;
}

Values determinant(ir::Builder& builder, std::span<const Values> operands, const Type& first) {
  return {expanded_determinant(rows_of(builder, operands[0], first.length)).value};
}

// The determinant of a 4 x 4 of floats leaves their range once its numbers pass 10^10 or 10^-10. So each row
// is first brought near 1 by a power of two, which the same column of the result then needs too.
Values inverse(ir::Builder& builder, std::span<const Values> operands, const Type& first) {
  Rows rows = rows_of(builder, operands[0], first.length);
  ir::Numbers factors;
  for (ir::Numbers& row : rows) {
    const bool scales = builder.float_mode() != ir::kFastFloats;
    factors.push_back(scales ? power_of_two(row[0], -ir::largest_exponent(row)) : row[0].like(1));
    for (ir::Number& number : row) {
      number = number * factors.back();
    }
  }
  const ir::Number reciprocal = 1 / expanded_determinant(rows);
  Values result;
  for (int i = 0; i < first.length; ++i) {
    for (int j = 0; j < first.length; ++j) {
      const ir::Number minor = expanded_determinant(without(rows, j, i));
      result.push_back((minor * ((i + j) % 2 == 0 ? reciprocal : -reciprocal) * factors[j]).value);
    }
  }
  return result;
}

constexpr MatrixFunction kMatrixFunctions[] = {
    {"mul", 2, "a matrix and a matrix or a vector, with a row of the first as long as a column of the second",
     product_type, matrix_product},
    {"outer", 2, "two vectors", outer_type, outer_product},
    {"transpose", 1, "a matrix", transposed_type, transposed},
    {"trace", 1, "a square matrix", scalar_of_square, trace},
    {"determinant", 1, "a square matrix", scalar_of_square, determinant},
    {"inverse", 1, "a square matrix", same_square, inverse},
};

}  // namespace

std::span<const MatrixFunction> matrix_functions() { return kMatrixFunctions; }

const MatrixFunction* find_matrix_function(std::string_view name) {
  const auto* found = std::ranges::find(kMatrixFunctions, name, &MatrixFunction::name);
  return found == std::end(kMatrixFunctions) ? nullptr : found;
}

}  // namespace runnel::language
