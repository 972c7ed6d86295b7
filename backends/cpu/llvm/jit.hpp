#pragma once

#include <memory>
#include <string>

#include "backends/cpu/abi.hpp"
#include "backends/cpu/llvm/library.hpp"
#include "backends/cpu/machine.hpp"
#include "runtime/support/cache.hpp"

namespace runnel::cpu {

/// Turns LLVM's assembly language into code in this process. Objects are kept in the disk cache.
class Jit {
 public:
  /// Throws DeviceError if there is no LLVM.
  Jit(Machine machine, const std::string& cache_dir);

  [[nodiscard]] const Machine& machine() const { return machine_; }

  /// `source` defines @entry. The code stays loaded while the result lives. Throws DeviceError.
  [[nodiscard]] std::shared_ptr<Entry> load(const std::string& source) const;

 private:
  [[nodiscard]] std::string compile(const Llvm& api, const std::string& source) const;

  Machine machine_;
  std::string model_;
  std::string features_;
  Cache cache_;
};

}  // namespace runnel::cpu
