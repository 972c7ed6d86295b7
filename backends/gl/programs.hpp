#pragma once

#include <string>

#include "backends/gl/capabilities.hpp"
#include "runtime/ir/ir.hpp"

namespace runnel::gl {

/// Driver::refusal, for a device with these capabilities.
[[nodiscard]] std::string refusal_of(const Capabilities& caps, Backend backend, const ir::Kernel& kernel);

/// A pass kernel in the form that the device's shaders are made from.
[[nodiscard]] ir::Kernel prepared_for(const Capabilities& caps, const ir::Kernel& kernel);

}  // namespace runnel::gl
