#pragma once

#include <functional>

#include "kernels/fft/steps.hpp"

namespace runnel::fourier {

/// A step with its code and tables.
struct Pass {
  /// `other` counts only if the step multiplies. The target shares no element with the two.
  std::function<void(const AnyStream& source, const AnyStream& other, const AnyStream& target)> run;
  std::size_t table_bytes = 0;
};

/// For every step but the CPU's butterflies and untangling.
[[nodiscard]] Pass kernel_pass(const Device& device, const Step& step, const Problem& problem);

/// A new stream with the source at `offset` in it, amid zeros. What does not fit is left out.
[[nodiscard]] AnyStream placed(const AnyStream& source, const Format& format, const Index& offset);

/// The four numbers of a kernel's vector: x first, and `rest` on the axes that are not there.
[[nodiscard]] int4 x_first_vector(const Axes& axes, int rest);

}  // namespace runnel::fourier
