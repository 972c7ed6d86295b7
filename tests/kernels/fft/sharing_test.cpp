#include "tests/backends/gl/interop/application.hpp"
#include "tests/kernels/fft/reference.hpp"

namespace runnel::test {
namespace {

TEST_CASE("a plan transforms between the application's textures and ranges of its buffers") {
  for_each_context({Profile::kCore}, {}, [](const Device& device) {
    const Pinned pinned(device, small_radices());
    const Floats pixels = steps(4 * 8, -3, 0.25F);
    const GLuint texture = new_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_R32F, 8, 4, 0, GL_RED, GL_FLOAT, pixels.data());
    const Stream<float> frame = gl::wrap_texture<float>(device, texture);

    // Rows of five points end in the middle of a texel, where the buffer goes on.
    constexpr int kSkipped = 64;
    for (const int rows : {1, 4}) {
      const GLuint buffer = new_buffer(Floats(2 * kSkipped, 77));
      const auto spectrum =
          gl::wrap_buffer<std::complex<float>>(device, buffer, {rows, 5}, kSkipped * sizeof(float));
      const Stream<float> signal = frame.view({0, 0}, {rows, 8});
      FftPlan(signal, spectrum, FftDirection::kForward)(signal, spectrum);
      gl::release(spectrum);
      Floats stored = read_buffer<float>(buffer);
      const auto first = stored.begin() + kSkipped;
      CHECK(relative_error({first, first + 10 * rows}, Case{{rows, 8}, {}, 1}.answer(numbers_of(signal))) <=
            5e-7);
      stored.erase(first, first + 10 * rows);
      CHECK(stored == Floats(stored.size(), 77));
    }

    const auto spectrum = rfftn(frame);
    frame.fill(0);
    FftPlan(spectrum, frame, FftDirection::kInverse)(spectrum, frame);
    gl::release(frame);
    Floats restored(pixels.size());
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RED, GL_FLOAT, restored.data());
    CHECK(relative_error({restored.begin(), restored.end()}, {pixels.begin(), pixels.end()}) <= 5e-7);
  });
}

}  // namespace
}  // namespace runnel::test
