#pragma once

// What the front end refuses, so that no source can exhaust time, memory or the stack. The table in
// docs/reliability.md states each of these.

#include <cstddef>

namespace runnel::language {

// Text, with all included files.
inline constexpr std::size_t kMaxSourceBytes = std::size_t{64} << 20;
inline constexpr std::size_t kMaxSourceTokens = 4'000'000;
inline constexpr std::size_t kMaxExpandedTokens = 4'000'000;
inline constexpr std::size_t kMaxKernelTokens = 1'000'000;  ///< In all kernels and types, once expanded.
inline constexpr std::size_t kMaxWordLength = 1024;         ///< Of a name or a number in those.
inline constexpr std::size_t kMaxPathLength = 4096;         ///< In a `#line`.
inline constexpr std::size_t kMaxMacroParameters = 256;
inline constexpr int kMaxIncludeDepth = 64;
inline constexpr std::size_t kMaxInclusions = 20'000;

// Depth.
inline constexpr int kMaxNesting = 256;  ///< Of brackets, statements, conditionals and macro arguments.
inline constexpr int kMaxTypeDepth = 64;
inline constexpr int kMaxTreeDepth = 1000;  ///< Of a kernel's syntax and of its blocks, through sub-kernels.

// Types.
inline constexpr int kMaxElementComponents = 4096;
inline constexpr int kMaxArrayComponents = 65'536;
inline constexpr int kMaxConstantArrayLength = 4096;
inline constexpr std::size_t kMaxDeclaredComponents = 1'000'000;  ///< In all types and parameters.

// Code.
inline constexpr std::size_t kMaxInlinedSize = 1'000'000;  ///< Of a kernel, in scalar operations.
inline constexpr std::size_t kMaxModuleSize = 2'000'000;   ///< The same for all kernels together.
inline constexpr std::size_t kMaxTableChoice = 1024;  ///< The numbers that a run-time index chooses among.
inline constexpr std::size_t kMaxOverloads = 64;
inline constexpr int kMaxGroupSize = 1024;
inline constexpr int kMaxUnrolledPasses = 4096;
inline constexpr int kMaxUnrolledExits = 128;  ///< Run-time tests in one unrolled loop, which nest.
inline constexpr int kMaxPrintedNumbers = 32;
inline constexpr std::size_t kMaxSavedUnits =
    256;  ///< A saved module and those that its operators come from.

// Diagnostics.
inline constexpr int kMaxErrors = 20;
inline constexpr int kMaxWarnings = 100;

}  // namespace runnel::language
