#pragma once

#include "kernels/fft/pass.hpp"

namespace runnel::fourier {

/// The passes of a transform on one device, and the streams between them.
class Program {
 public:
  /// With `in_place`, the output of a run may be a stream that it reads.
  Program(Device device, Problem problem, const Choices& choices, bool in_place);

  /// The streams fit the problem. `other` counts only if that has a product.
  void run(const AnyStream& input, const AnyStream& other, const AnyStream& output) const;
  /// One pass alone, on whatever the one before it left.
  void run_pass(std::size_t index, const AnyStream& input, const AnyStream& other,
                const AnyStream& output) const;

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] std::size_t memory() const { return memory_; }

 private:
  /// One that the pass which writes it does not also read.
  AnyStream scratch_for(const Format& format);

  Device device_;
  Problem problem_;
  std::vector<Step> steps_;
  std::vector<Pass> passes_;
  std::vector<AnyStream> scratch_;
  std::vector<AnyStream> targets_;  ///< Of every pass but the last, and of a lone pass that runs in place.
  std::size_t memory_ = 0;
};

/// Transforms into a new stream, with one of the device's recent programs if it has one that fits.
[[nodiscard]] AnyStream transformed(const AnyStream& input, const AnyStream& other, const Format& output,
                                    FftDirection direction, const FftOptions& options);

}  // namespace runnel::fourier
