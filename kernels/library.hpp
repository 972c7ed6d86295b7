#pragma once

// The kernel sources under this folder, which the build embeds.

#include <string_view>

namespace runnel {

/// The text of a file such as "scan/scan.br". Empty if there is none.
[[nodiscard]] std::string_view library_source(std::string_view path);

}  // namespace runnel
