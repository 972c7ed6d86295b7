#pragma once

// The CPU's form of butterflies and untangling.

#include "kernels/fft/pass.hpp"
#include "kernels/fft/tables.hpp"

namespace runnel::fourier {

[[nodiscard]] Pass native_pass(const Step& step);

/// A forward transform in double, for tables. The length is smooth.
void transform_on_host(Table& values);

}  // namespace runnel::fourier
