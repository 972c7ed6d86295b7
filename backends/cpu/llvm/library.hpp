#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace runnel::cpu {

/// LLVM is opened at run time, as EGL is. So building needs none of it, and a program that keeps to GL never
/// loads it.
struct Llvm {
  using Handle = void*;

  std::string name;  ///< Of its file.
#define LLVM_FUNCTION(result, function, parameters) \
  result(*function) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
#include "backends/cpu/llvm/functions.def"
};

/// Opens it once for the process. Throws DeviceError, which says what to install.
[[nodiscard]] const Llvm& llvm();

}  // namespace runnel::cpu
