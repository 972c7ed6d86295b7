#pragma once

// What the algebra's files share. `name` is the algorithm that an error names.

#include <runnel/module.hpp>
#include <string_view>

namespace runnel::algorithms {

/// Requires float, double, int or uint.
void require_arithmetic(std::string_view name, const AnyStream& stream);
/// `role` is such as "the matrix".
void require_rank(std::string_view name, std::string_view role, const AnyStream& stream, int rank);
void require_shape(std::string_view name, std::string_view role, const AnyStream& stream, const Shape& shape);

/// vectors.br, for the elements of a stream.
[[nodiscard]] Module vector_kernels(const AnyStream& stream);

void fill_with_zeros(const AnyStream& stream);

}  // namespace runnel::algorithms
