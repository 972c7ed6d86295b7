#pragma once

// Reading the files that a command is given.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/language/unit.hpp"

namespace runnel::tool {

enum class FileKind : std::uint8_t { kBrook, kCpp, kC, kObject };

/// By the name's ending, in any letter case. Throws ArgumentError for one that is not known.
[[nodiscard]] FileKind kind_of(const std::string& path);

/// The path in a form that a compiler cannot take for an option.
[[nodiscard]] std::string as_operand(const std::string& path);

/// The operand that gives this file to the host's compiler: its own path or, if the compiler would
/// misread it, the normalised `copy` that this writes.
[[nodiscard]] std::string readable_by_compiler(const std::string& path, const std::string& copy);

/// The host compiler's -I and -D flags for these options.
[[nodiscard]] std::vector<std::string> preprocessor_flags(const CompileOptions& options);

/// Compiles the kernels of a Brook file and prints its warnings. A `.bri` or `.brhi` file goes
/// through the host's preprocessor first, as it does in BrookGPU's makefiles.
[[nodiscard]] language::Unit load_unit(const std::string& path, const CompileOptions& options);

/// The same, under Brook's rules if the file has host code or is Brook+.
[[nodiscard]] language::Unit load_program_or_kernels(const std::string& path, CompileOptions options);

/// The kernel of this name, or the only one if `name` is empty. Throws ArgumentError, listing them.
[[nodiscard]] const ir::Kernel& find_kernel(const language::Unit& unit, const std::string& path,
                                            const std::string& name);

/// To standard error, ending in one newline unless empty.
void print_diagnostics(std::string_view text);

}  // namespace runnel::tool
