// Not inline, because old makefiles build with -ffast-math, which would fold these to constants.

#include <brook/gpu.hpp>
#include <cmath>

float finite_float(double value) { return std::isfinite(value) ? 1 : 0; }
float isinf_float(double value) { return std::isinf(value) ? 1 : 0; }
float isnan_float(double value) { return std::isnan(value) ? 1 : 0; }
