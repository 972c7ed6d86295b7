#pragma once

#include <memory>

#include "backends/cpu/toolchain.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::cpu {

/// A program that runs over a HostDriver's allocations, on as many threads as are worth it.
[[nodiscard]] std::unique_ptr<Program> make_program(const Toolchain& toolchain, const ir::Kernel& kernel);

/// The most threads that a pass uses.
[[nodiscard]] int thread_count();

}  // namespace runnel::cpu
