#include <cstdint>
#include <runnel/runnel.hpp>
#include <vector>

int main() {
  const runnel::Device device = runnel::Device::open();
  const runnel::Kernel resize = runnel::compile(R"(
    kernel void resize(image2d source, out image2d target) {
      int2 pixel = instance().xy;
      float2 centre = (pixel + 0.5) / extentof(target).xy;
      write(target, pixel, sample(source, centre, LINEAR | CLAMP));
    }
  )")["resize"];

  // Two rows of two BGR pixels, black and red. Each row is padded to 8 bytes.
  const std::vector<std::uint8_t> bitmap{0, 0, 0, 0, 0, 255, 0, 0, 0, 0, 0, 0, 0, 255, 0, 0};
  const runnel::Image source(device, {.order = runnel::ChannelOrder::kBgr, .srgb = true}, {2, 2});
  source.upload(bitmap, {.row = 8});

  const runnel::Image target(device, {.order = runnel::ChannelOrder::kRgba, .srgb = true}, {1, 1});
  resize(source, target);

  std::vector<std::uint8_t> pixel(4);
  target.download(pixel);
  return pixel == std::vector<std::uint8_t>{188, 0, 0, 255} ? 0 : 1;  // Half the light of 255.
}
