#pragma once

#include <string_view>

namespace runnel::language {

/// The text of a kernel header that needs no include folder, such as "runnel/random.brh". Empty for any
/// other.
[[nodiscard]] std::string_view library_header(std::string_view name);

}  // namespace runnel::language
