#pragma once

#include <memory>

namespace runnel::language {

struct Compiled;
struct Function;

/// A kernel's checked syntax, with what keeps it alive.
struct Definition {
  std::shared_ptr<const Compiled> unit;
  const Function* function = nullptr;
};

}  // namespace runnel::language
