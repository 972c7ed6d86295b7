#include "runtime/language/builtins/matrix_functions.hpp"

#include <algorithm>
#include <utility>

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

/// Brings the largest number of each row near 1 by a power of two, and then that of each column. Returns the
/// factors of the rows and of the columns.
std::pair<ir::Numbers, ir::Numbers> equilibrate(Rows& rows) {
  const ir::Number model = rows[0][0];
  const ir::Number lowest = ir::largest_exponent(ir::Numbers{model.like(0)});
  ir::Numbers row_factors;
  ir::Numbers column_exponents(rows.size(), lowest);
  for (const ir::Numbers& row : rows) {
    const ir::Number exponent = ir::largest_exponent(row);
    row_factors.push_back(power_of_two(model, -exponent));
    for (std::size_t column = 0; column < row.size(); ++column) {
      column_exponents[column] =
          max(column_exponents[column], ir::largest_exponent({&row[column], 1}) - exponent);
    }
  }
  ir::Numbers column_factors;
  for (std::size_t column = 0; column < rows.size(); ++column) {
    column_factors.push_back(power_of_two(model, -column_exponents[column]));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row][column] = rows[row][column] * column_factors[column] * row_factors[row];
    }
  }
  return {row_factors, column_factors};
}

// Unscaled, the determinant of a 4 x 4 of floats would leave their range once its numbers pass 10^10 or
// 10^-10.
Values inverse(ir::Builder& builder, std::span<const Values> operands, const Type& first) {
  Rows rows = rows_of(builder, operands[0], first.length);
  const ir::Numbers ones(rows.size(), rows[0][0].like(1));
  const auto [row_factors, column_factors] =
      builder.float_mode() == ir::kFastFloats ? std::pair(ones, ones) : equilibrate(rows);
  const ir::Number reciprocal = 1 / expanded_determinant(rows);
  Values result;
  for (int i = 0; i < first.length; ++i) {
    for (int j = 0; j < first.length; ++j) {
      const ir::Number minor = expanded_determinant(without(rows, j, i));
      result.push_back(
          (minor * ((i + j) % 2 == 0 ? reciprocal : -reciprocal) * row_factors[j] * column_factors[i]).value);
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
