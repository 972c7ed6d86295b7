#pragma once

// The kernel sources under this folder, which the build embeds.

#include <runnel/module.hpp>
#include <string_view>

namespace runnel {

/// The text of a file such as "scan/serial.br". Empty if there is none.
[[nodiscard]] std::string_view library_source(std::string_view path);

/// That file, compiled once. It may include the others by paths from its own folder or from this
/// one. Its kernels are exempt from DeviceOptions::check.
[[nodiscard]] const Module& library_module(std::string_view path);

}  // namespace runnel
