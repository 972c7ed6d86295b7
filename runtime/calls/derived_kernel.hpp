#pragma once

#include <mutex>

#include "runtime/calls/access.hpp"

namespace runnel {

/// Kernels belong to no device, and so neither do those derived from them.
template <typename Make>
std::shared_ptr<const detail::KernelState> derived_kernel(const Key& key, Make make,
                                                          const language::Definition& definition = {}) {
  static auto* const mutex = new std::mutex;  // Never freed, so that static destructors may launch.
  static auto* const memo = new Memo<std::shared_ptr<const detail::KernelState>>(256);
  const std::lock_guard lock(*mutex);
  return memo->get(key, [&] {
    auto state = std::make_shared<detail::KernelState>(make());
    state->definition = definition;
    return state;
  });
}

}  // namespace runnel
