#pragma once

// A transform as a chain of steps, each of which reads what the one before it wrote.

#include "kernels/fft/problem.hpp"
#include "kernels/fft/radices.hpp"

namespace runnel::fourier {

struct Step {
  enum class Kind : std::uint8_t {
    kButterflies,  ///< A Stockham pass; see pass.brh. A real source or target holds pairs along x.
    kUntangle,     ///< Between the spectrum of such pairs and that of the real signal.
    kConvert,      ///< Between real and complex elements, or storages.
    kMirror,       ///< Completes half of a real signal's spectrum.
    kSample,
  };

  Kind kind = Kind::kConvert;
  Format source{};
  Format target{};
  int axis = -1;
  int length = 0;  ///< Of the transform along that axis, with any padding.
  double scale = 1;
  bool multiplies = false;  ///< By the other spectrum, as it loads.
  bool conjugates_other = false;

  Form form = Form::kNative;
  int radix = 0;
  int span = 1;
  int width = 1;
  int group_size = 0;
  /// On the CPU, a butterfly that is a whole row of real pairs does the untangling too.
  bool untangles = false;
  // An inverse transform is a forward one between two conjugations.
  bool conjugates_source = false;
  bool conjugates_target = false;

  // Bluestein's method: chirp, transform, filter, transform back, and chirp again.
  int unpadded = 0;
  bool chirps_source = false;
  bool filters = false;
  bool turns = false;  ///< After the filter, it also does the first pass of the way back.
  bool chirps_target = false;

  [[nodiscard]] bool along_x() const { return axis == source.shape.rank() - 1; }
  /// How many butterflies there are along each axis.
  [[nodiscard]] Shape butterflies() const;
  [[nodiscard]] FftPass report() const;
};

[[nodiscard]] std::vector<Step> steps_of(const Problem& problem, const Choices& choices);

}  // namespace runnel::fourier
