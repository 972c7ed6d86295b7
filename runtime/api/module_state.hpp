#pragma once

#include <memory>
#include <mutex>
#include <runnel/module.hpp>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/language/unit.hpp"
#include "runtime/support/memo.hpp"

namespace runnel::detail {

struct ModuleState {
  static constexpr std::size_t kRememberedSpecialisations = 256;

  std::shared_ptr<const language::Compiled> compiled;
  std::vector<Kernel> kernels;
  std::vector<Kernel> operators;  ///< Those that cannot be launched.
  std::unordered_map<std::string_view, const Kernel*> by_name;
  std::string warnings;

  mutable std::mutex mutex;
  mutable Memo<Module> specialised{kRememberedSpecialisations};
};

[[nodiscard]] Module module_of(language::Unit unit);

/// To CompileOptions::warn, or else to standard error.
void deliver_warnings(const std::string& warnings, const CompileOptions& options);

}  // namespace runnel::detail
