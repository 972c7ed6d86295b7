// Adds bloom to a picture, by convolving its bright parts with the glare of a lens.
//
//   bloom OUTPUT.png [INPUT.png]
//
// The output shows the picture before and after. Without an input, it first draws night.png beside the
// output.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <runnel/fft.hpp>
#include <runnel/io.hpp>
#include <runnel/module.hpp>
#include <vector>

namespace {

using runnel::float3;
using runnel::float4;
using runnel::Stream;

constexpr int kReach = 64;
constexpr int kGlareSide = 2 * kReach + 1;

constexpr const char* kKernels = R"(
  kernel float hashed(int2 cell) {
    uint bits = cell.x * 374761393u + cell.y * 668265263u;
    return ((bits ^ bits >> 13) * 1274126177u >> 8) / 16777216.0;
  }

  kernel float3 disc(float2 p, float2 centre, float radius, float3 colour) {
    return colour * saturate(radius + 0.5 - distance(p, centre));
  }

  // Houses under a moon, with three lamps and a neon ring.
  kernel void night(out float3 colour<>) {
    int2 pixel = instance().xy;
    float2 p = pixel;
    colour = lerp(float3(0.02, 0.03, 0.10), float3(0.16, 0.10, 0.22), p.y / 192);
    colour += disc(p, float2(262, 36), 8, float3(1.0, 1.0, 0.9));
    if (p.y > 70 + 60 * hashed(int2(pixel.x / 40, 7))) {
      bool window = pixel.x % 10 / 3 == 1 && pixel.y % 12 < 4 && pixel.y < 160 && hashed(pixel / int2(10, 12)) > 0.8;
      colour = window ? float3(0.95, 0.72, 0.30) : float3(0.04, 0.04, 0.06);
    }
    colour += float3(1.0, 0.15, 0.6) * saturate(1.4 - abs(distance(p, float2(70, 48)) - 15));
    for (int lamp = 0; lamp < 3; lamp++) {
      colour += disc(p, float2(60 + 100 * lamp, 172), 3, lamp == 1 ? float3(0.3, 1.0, 1.0) : float3(1.0, 0.9, 0.7));
    }
  }

  // As a float4, a pixel is two complex numbers: red + i green, and blue. A real glare keeps them apart.
  kernel void highlights(float3 colour<>, out float4 light<>) {
    light = float4(5 * pow(saturate(colour), 6.6), 0);
  }

  // A halo and six spikes.
  kernel void glare(int reach, out float4 weight<>) {
    float2 p = instance().xy - reach;
    float r = length(p);
    float spikes = pow(abs(cos(3 * atan2(p.y, p.x) + 0.6)), 2 + r * r / 6);
    float w = (0.012 / pow(1 + r * r / 16, 1.2) + 0.003 * spikes * exp(-r / 14)) * saturate(1 - r / reach);
    weight = float4(w, 0, w, 0);
  }

  kernel void combine(float3 colour<>, float4 bloom<>, out float3 result<>) {
    result = pow(saturate(pow(saturate(colour), 2.2) + bloom.xyz), 1 / 2.2);
  }
)";

/// Compares the red of the pixel with the most bloom with the sum that defines it.
bool is_right(const Stream<float4>& light, const Stream<float4>& glare, const Stream<float4>& bloom) {
  const std::vector<float4> lights = light.to_vector();
  const std::vector<float4> weights = glare.to_vector();
  const std::vector<float4> blooms = bloom.to_vector();
  const auto at = std::ranges::max_element(blooms, {}, &float4::x) - blooms.begin();
  const std::int64_t columns = light.shape()[1];
  double sum = 0;
  for (int tap = 0; tap < kGlareSide * kGlareSide; ++tap) {
    const std::int64_t y = at / columns + kReach - tap / kGlareSide;
    const std::int64_t x = at % columns + kReach - tap % kGlareSide;
    if (y >= 0 && y < light.shape()[0] && x >= 0 && x < columns) {
      sum += weights[tap].x * lights[y * columns + x].x;
    }
  }
  std::printf("the strongest bloom is %.5f; a direct sum gives %.5f\n", blooms[at].x, sum);
  return std::abs(blooms[at].x - sum) <= 1e-4 * (sum + 1);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) {
    std::fputs("usage: bloom OUTPUT.png [INPUT.png]\n", stderr);
    return 2;
  }
  const runnel::Device device = runnel::Device::open();
  const runnel::Module kernels = runnel::compile(kKernels);
  const std::string input =
      argc == 3 ? argv[2] : std::filesystem::path(argv[1]).replace_filename("night.png");
  if (argc == 2) {
    const auto scene = device.stream<float3>({192, 320});
    kernels["night"](scene);
    runnel::io::save(input, scene);
  }

  const Stream<float3> picture = runnel::io::load<float3>(device, input);
  const auto light = device.stream<float4>(picture.shape());
  const auto glare = device.stream<float4>({kGlareSide, kGlareSide});
  kernels["highlights"](picture, light);
  kernels["glare"](kReach, glare);
  const Stream<float4> bloom = runnel::convolve(light, glare, {.mode = runnel::ConvolutionMode::kSame});

  const std::int64_t rows = picture.shape()[0];
  const std::int64_t columns = picture.shape()[1];
  const auto both = device.stream<float3>({rows, 2 * columns});
  both.view({0, 0}, {rows, columns}).copy_from(picture);
  kernels["combine"](picture, bloom, both.view({0, columns}, {rows, 2 * columns}));
  runnel::io::save(argv[1], both);
  return is_right(light, glare, bloom) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bloom: %s\n", error.what());
  return 1;
}
