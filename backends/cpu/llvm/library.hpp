#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "runtime/support/exit.hpp"

namespace runnel::cpu {

/// LLVM is opened at run time, as EGL is. So building needs none of it, and a program that keeps to GL never
/// loads it.
struct Llvm {
  using Handle = void*;

  std::string name;  ///< Of its file.
  Handle library = nullptr;
#define LLVM_FUNCTION(result, function, parameters) \
  result(*function) parameters = nullptr;  // NOLINT(bugprone-macro-parentheses)
#include "backends/cpu/llvm/functions.def"
};

/// An LLVM that this thread may call while the lease lives. `exit` waits for that before it destroys the
/// static objects of the process's LLVM. Later leases get a second copy, so static destructors can still
/// compile.
class LlvmLease {
 public:
  /// Opens it if need be. Throws DeviceError, which says what to install.
  LlvmLease();

  [[nodiscard]] const Llvm& api() const { return *api_; }
  [[nodiscard]] bool is_second_copy() const { return !delay_; }

 private:
  std::optional<ExitDelay> delay_{std::in_place};
  const Llvm* api_ = nullptr;
};

}  // namespace runnel::cpu
