// The part of GlDriver that depends on shader generation.

#include <fmt/core.h>

#include <runnel/error.hpp>

#include "backends/gl/driver.hpp"

namespace runnel::gl {

std::string GlDriver::refusal(Backend backend, const ir::Kernel& /*kernel*/) const {
  return fmt::format("this build has no {} backend", to_string(backend));
}

std::unique_ptr<Program> GlDriver::compile(Backend backend, const ir::Kernel& kernel) {
  throw DeviceError(refusal(backend, kernel));
}

}  // namespace runnel::gl
