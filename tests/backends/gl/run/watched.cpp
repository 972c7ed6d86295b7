#include "tests/backends/gl/run/watched.hpp"

#include <algorithm>
#include <utility>

#include "runtime/measure/instruments.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/strict_gl.hpp"

namespace runnel::test {
namespace {

GlCalls counted;
int launches_since_flush = 0;

void note_launch() {
  ++counted.launches;
  counted.most_launches_per_flush = std::max(counted.most_launches_per_flush, ++launches_since_flush);
}

void note_flush() {
  ++counted.flushes;
  launches_since_flush = 0;
}

void watch_sources(PFNGLSHADERSOURCEPROC& function) {
  static PFNGLSHADERSOURCEPROC real = nullptr;
  real = std::exchange(
      function, [](GLuint shader, GLsizei count, const GLchar* const* texts, const GLint* lengths) {
        const auto lines = static_cast<int>(std::ranges::count(std::string_view(texts[0]), '\n'));
        counted.most_shader_lines = std::max(counted.most_shader_lines, lines);
        real(shader, count, texts, lengths);
      });
}

template <int GlCalls::*kCount>
void note() {
  ++(counted.*kCount);
}

template <void (*kNote)(), typename Result, typename... Arguments>
void watch(Result (*&function)(Arguments...)) {
  static Result (*real)(Arguments...) = nullptr;
  if (function != nullptr) {
    real = std::exchange(function, [](Arguments... arguments) {
      kNote();
      return real(arguments...);
    });
  }
}

}  // namespace

GlCalls calls_during(const Device& device, const std::function<void()>& work) {
  device.finish();
  counted = {};
  launches_since_flush = 0;
  work();
  device.finish();
  return counted;
}

Device open_watched(const DeviceOptions& options, bool hardware_schedules) {
  Settings settings = resolve_settings(options);
  settings.limits.hardware_schedules = hardware_schedules;
  std::unique_ptr<gl::GlDriver> driver = open_gl(settings);
  auto& functions = const_cast<gl::Functions&>(driver->state().gl());
  watch<note_launch>(functions.DrawArrays);
  watch<note_launch>(functions.DispatchCompute);
  watch<note_flush>(functions.Flush);
  watch<note<&GlCalls::array_textures>>(functions.TexStorage3D);
  watch<note<&GlCalls::array_textures>>(functions.TexImage3D);
  watch<note<&GlCalls::copies>>(functions.CopyBufferSubData);
  watch<note<&GlCalls::copies>>(functions.CopyImageSubData);
  watch<note<&GlCalls::copies>>(functions.CopyTexSubImage2D);
  watch<note<&GlCalls::copies>>(functions.TexSubImage2D);
  watch<note<&GlCalls::copies>>(functions.CopyTexSubImage3D);
  watch<note<&GlCalls::copies>>(functions.TexSubImage3D);
  watch<note<&GlCalls::copies>>(functions.ReadPixels);
  watch<note<&GlCalls::clears>>(functions.ClearBufferData);
  watch<note<&GlCalls::clears>>(functions.ClearBufferuiv);
  watch<note<&GlCalls::barriers>>(functions.MemoryBarrier);
  watch<note<&GlCalls::error_queries>>(functions.GetError);
  watch_sources(functions.ShaderSource);
  Device device = make_device(std::move(driver), settings);
  watch_calls(device);
  return device;
}

std::vector<Backend> gl_backends() {
  std::vector<Backend> backends;
  for (const Device& device : test_devices()) {
    if (is_gl(device)) {
      backends.push_back(device.backend());
    }
  }
  return backends;
}

}  // namespace runnel::test
