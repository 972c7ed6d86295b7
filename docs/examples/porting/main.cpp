#include <brook/brook.hpp>

#include "built/tone.hpp"

float brightest(brook::stream image);

int main() {
  const Pixel pixels[4] = {
      {float3(1, 0, 0), 1}, {float3(0, 1, 0), 1}, {float3(1, 1, 0), 1}, {float3(1, 2, 4), 0.5F}};
  const brook::stream image = brook::stream::create<Pixel>(2, 2);
  const brook::stream result = brook::stream::create<float>(2, 2);
  streamRead(image, pixels);
  expose(2, image, result);

  float values[4];
  streamWrite(result, values);
  printf("brightest %.2f\n", brightest(result));
  printf("%.2f %.2f %.2f %.2f\n", values[0], values[1], values[2], values[3]);
}
