#pragma once

// The CPU backend's products of a matrix and a vector. They take checked operands with no empty axis,
// of which `out` overlaps no other. The order of the additions depends only on the shapes.

#include <runnel/algebra.hpp>

namespace runnel::algorithms {

void native_matvec(const AnyStream& matrix, const AnyStream& x, const AnyStream& out);
void native_matvec(const CsrMatrix& matrix, const AnyStream& x, const AnyStream& out);

}  // namespace runnel::algorithms
