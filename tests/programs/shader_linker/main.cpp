// Links shaders that Mesa captured, on the first GL device. It names each file on standard error first, where
// a driver prints its statistics.

#include <fmt/format.h>

#include <exception>
#include <span>

#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/run/driver.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/support/files.hpp"

namespace {

using namespace runnel;

void link_captured(gl::State& state, const std::string& captured) {
  const bool computes = captured.find("[compute shader]") != std::string::npos;
  const std::size_t start =
      captured.find("#version", captured.find(computes ? "[compute shader]" : "[fragment shader]"));
  const std::string source = captured.substr(start, captured.find("\n[", start) - start);
  const gl::LinkedProgram program(state, computes ? shader::Stage::kCompute : shader::Stage::kFragment,
                                  source, Shaders::kGlsl);
}

}  // namespace

int main(int argc, char** argv) try {
  const Device device = Device::open({.backend = Backend::kCompute});
  fmt::print(stderr, "device: {}\n", device.info().name);
  detail::Access::state(device).with_driver_only([&](Driver& driver) {
    for (const char* path : std::span(argv, argc).subspan(1)) {
      fmt::print(stderr, "shader: {}\n", path);
      link_captured(dynamic_cast<gl::GlDriver&>(driver).state(), read_file(path));
    }
  });
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
