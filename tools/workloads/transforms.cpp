#include <runnel/fft.hpp>

#include "tools/workloads/workloads.hpp"

namespace runnel::workloads {
namespace {

/// A forward transform over both axes, of noise with one or two numbers in an element.
template <typename T>
Problem transform(int side) {
  constexpr bool kReal = std::is_same_v<T, float>;
  Array signal{"signal", Role::kInput, element_type<T>(), {side, side}};
  signal.bytes.resize(signal.size_bytes());
  Noise noise;
  for (float& number :
       std::span(reinterpret_cast<float*>(signal.bytes.data()), signal.size_bytes() / sizeof(float))) {
    number = 2 * noise() - 1;
  }
  const Array spectrum{
      "spectrum", Role::kOutput, element_type<float2>(), {side, kReal ? side / 2 + 1 : side}};
  return {.module = {},
          .arrays = {std::move(signal), spectrum},
          .calls = {},
          .algorithm = [](std::span<AnyStream> streams) {
            streams[1] = kReal ? rfftn(Stream<T>(streams[0])) : fftn(Stream<T>(streams[0]));
          }};
}

constexpr Workload kTransforms[] = {{"fft", 1024, transform<std::complex<float>>},
                                    {"rfft", 1024, transform<float>}};

}  // namespace

std::span<const Workload> transform_workloads() { return kTransforms; }

}  // namespace runnel::workloads
