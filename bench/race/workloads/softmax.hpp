// Reduce each row, then map: softmax with a temperature, over a batch of 1,000 classes.
#pragma once

#include "bench/race/harness.hpp"

namespace race::softmax {

constexpr int kRows = 12000, kColumns = 1000;
inline Floats scores() { return noise(kRows * kColumns, 1, -4, 4); }
inline float sharpness(int turn) { return 1 + 0.125F * turn; }

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel void exponentiate(float sharpness, float logit<>, float peak[], out float e<>) {
    e = exp(sharpness * (logit - peak[instance().y]));
  }

  kernel void share(float e<>, float total[], out float p<>) { p = e / total[instance().y]; }
)";

inline Result run(const Bench& bench) {
  const runnel::Device& device = bench.device;
  const runnel::Module module = runnel::compile(kKernels);
  const runnel::Shape shape{kRows, kColumns};
  const auto logits = device.upload(scores(), shape);
  const auto probabilities = device.stream<float>(shape);

  const double ms = bench.best([&](int turn) {
    const auto e = device.stream<float>(shape);
    module["exponentiate"](sharpness(turn), logits, runnel::max(logits, -1), e);
    module["share"](e, runnel::sum(e, -1), probabilities);
  });
  return {ms, checksum(probabilities.to_vector())};
}

#else

inline void softmax(float sharpness, const float* logits, float* probabilities) {
#pragma omp parallel for
  for (int row = 0; row < kRows; row++) {
    const float* in = logits + row * kColumns;
    float* out = probabilities + row * kColumns;
    float peak = in[0], total = 0;
    for (int i = 0; i < kColumns; i++) {
      peak = std::fmax(peak, in[i]);
    }
    for (int i = 0; i < kColumns; i++) {
      out[i] = std::exp(sharpness * (in[i] - peak));
      total += out[i];
    }
    for (int i = 0; i < kColumns; i++) {
      out[i] /= total;
    }
  }
}

inline Result run(const Bench& bench) {
  const Floats logits = scores();
  Floats probabilities(logits.size());
  const double ms =
      bench.best([&](int turn) { softmax(sharpness(turn), logits.data(), probabilities.data()); });
  return {ms, checksum(probabilities)};
}

#endif

}  // namespace race::softmax
