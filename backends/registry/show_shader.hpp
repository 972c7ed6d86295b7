#pragma once

#include <runnel/options.hpp>
#include <string>

#include "runtime/ir/ir.hpp"

namespace runnel {

/// The GLSL that a kernel becomes for a typical launch on OpenGL 4.5 hardware. Needs no device.
/// Throws DeviceError if the backend cannot run the kernel.
[[nodiscard]] std::string show_shader(const ir::Kernel& source, Backend backend);

}  // namespace runnel
