#pragma once

// Transforms on a device, compared with FFTW's in double.

#include <cstdint>
#include <map>
#include <runnel/fft.hpp>
#include <string>
#include <vector>

namespace runnel::test {

/// The numbers of all elements, in order.
using Numbers = std::vector<double>;

[[nodiscard]] AnyStream stream_of(const Device& device, Scalar scalar, int parts, const Shape& shape,
                                  const Numbers& numbers);
/// Of numbers between -1 and 1.
[[nodiscard]] AnyStream noise(const Device& device, Scalar scalar, int parts, const Shape& shape,
                              std::uint64_t seed);
[[nodiscard]] Numbers numbers_of(const AnyStream& stream);

/// The root of the mean squared difference, over that of `expected`. Not a number if the sizes differ.
[[nodiscard]] double relative_error(const Numbers& actual, const Numbers& expected);

struct Case {
  Shape signal;
  std::vector<int> axes{};  ///< All, if empty.
  int parts = 2;            ///< Of the signal.
  bool inverse = false;
  Scalar scalar = Scalar::kFloat;
  FftNorm norm = FftNorm::kBackward;
  bool half_storage = false;

  [[nodiscard]] Shape spectrum() const;
  /// 5e-7 for smooth lengths and 2e-6 for others in float; 2e-3 in half.
  [[nodiscard]] double tolerance() const;
  /// By FFTW.
  [[nodiscard]] Numbers answer(Numbers input) const;
};

/// Transforms noise, and checks the error, which it also returns.
double check_case(const Device& device, const Case& given);

/// Fixes tunables by their names, for as long as it lives.
class Pinned {
 public:
  Pinned(Device device, std::map<std::string, int> values);
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned();

 private:
  Device device_;
};

/// Fragment, compute and the CPU, of those that RUNNEL_TEST_BACKENDS allows.
[[nodiscard]] std::vector<Device> fft_devices();

/// Radices whose shaders compile quickly, and which many lengths share.
[[nodiscard]] inline std::map<std::string, int> small_radices() { return {{"fft.radix", 4}}; }

}  // namespace runnel::test
