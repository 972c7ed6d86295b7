#pragma once

#include <memory>
#include <mutex>
#include <runnel/module.hpp>
#include <string>
#include <vector>

#include "runtime/language/unit.hpp"
#include "runtime/support/memo.hpp"

namespace runnel::detail {

struct ModuleState {
  static constexpr std::size_t kRememberedSpecialisations = 256;

  std::shared_ptr<const language::Compiled> compiled;
  std::vector<Kernel> kernels;
  std::vector<Kernel> operators;  ///< Those that cannot be launched.
  std::string warnings;

  mutable std::mutex mutex;
  mutable Memo<Module> specialised{kRememberedSpecialisations};
};

[[nodiscard]] Module module_of(language::Unit unit);

}  // namespace runnel::detail
