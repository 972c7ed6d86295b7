#pragma once

// What the front end refuses, so that no source can exhaust time, memory or the stack.

#include <cstddef>

namespace runnel::language {

inline constexpr std::size_t kMaxSourceBytes = std::size_t{64} << 20;  ///< With all included files.
inline constexpr std::size_t kMaxExpandedTokens = 4'000'000;
inline constexpr int kMaxIncludeDepth = 64;
inline constexpr std::size_t kMaxInclusions = 20'000;
inline constexpr int kMaxNesting = 256;     ///< Of brackets, statements, macro arguments and types.
inline constexpr int kMaxTreeDepth = 1000;  ///< Of a kernel's syntax, through its sub-kernels.
inline constexpr std::size_t kMaxInlinedSize = 1'000'000;  ///< In scalar operations.
inline constexpr int kMaxElementComponents = 4096;
inline constexpr int kMaxArrayComponents = 65'536;
inline constexpr int kMaxConstantArrayLength = 4096;
inline constexpr int kMaxGroupSize = 1024;
inline constexpr int kMaxUnrolledPasses = 4096;
inline constexpr int kMaxUnrolledExits = 128;  ///< Run-time tests in one unrolled loop, which nest.
inline constexpr int kMaxPrintedNumbers = 32;
inline constexpr int kMaxErrors = 20;
inline constexpr int kMaxWarnings = 100;

}  // namespace runnel::language
