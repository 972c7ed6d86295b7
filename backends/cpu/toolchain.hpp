#pragma once

// Turns generated source into code that is loaded into this process.

#include <memory>
#include <string>

#include "backends/cpu/prelude/abi.hpp"
#include "runtime/support/cache.hpp"
#include "runtime/support/process.hpp"

namespace runnel::cpu {

class Toolchain {
 public:
  /// Throws DeviceError if there is no compiler.
  explicit Toolchain(const std::string& cache_dir);

  [[nodiscard]] const std::string& compiler() const { return compiler_.command.front(); }
  [[nodiscard]] const std::string& processor() const { return processor_.name; }

  /// The code stays loaded while the result lives. Throws DeviceError with the compiler's output.
  [[nodiscard]] std::shared_ptr<const Entry> load(const std::string& source) const;

 private:
  struct Processor {
    std::string name = "host processor";
    std::string identity;  ///< Differs where code for one may not run on the other.
  };

  [[nodiscard]] static Processor find_processor();
  void compile(const std::string& source, const std::string& library) const;

  HostCompiler compiler_;
  Processor processor_ = find_processor();
  Cache cache_;
};

}  // namespace runnel::cpu
