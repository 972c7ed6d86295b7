#pragma once

// The kernel language's types, as the host's C++ names and lays them out.

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "runtime/language/host/host_text.hpp"

namespace runnel::language {

/// Whether `unsigned` may stand before this name in Brook although not in C++: "int4", "char2".
[[nodiscard]] bool is_signed_vector(std::string_view name);
/// Whether a name is one of the language's own numbers or vectors.
[[nodiscard]] bool is_number(std::string_view name);

/// A type as Brook spells it, in C++: "unsigned int4" becomes "uint4".
[[nodiscard]] std::string host_type_name(std::string_view spelling);

/// One line that tells the Brook library where the host's compiler puts each field of a struct.
[[nodiscard]] std::string measured_layout(const TypeDeclaration& type);

/// Guarded lines that give a struct from a header the kernel compiler's layout.
[[nodiscard]] std::string assumed_layout(const Parameter& parameter);

/// The tags and typedef names of the structs that a text defines.
[[nodiscard]] std::set<std::string, std::less<>> struct_names(std::string_view text);

/// The types that Unit::kernel_text declares, each with its declaration there, which needs no macros.
[[nodiscard]] std::map<std::string_view, std::shared_ptr<const std::string>> expanded_typedefs(
    std::span<const RawToken> kernel_tokens);

/// Using-declarations for the types that BrookGPU lacks and that the file uses without declaring them.
[[nodiscard]] std::string extra_types(const HostText& host, const Unit& unit);

/// The same for the matrices that its kernels use. Any other of those names is left to the program.
[[nodiscard]] std::string matrix_types_of(const Unit& unit);

}  // namespace runnel::language
