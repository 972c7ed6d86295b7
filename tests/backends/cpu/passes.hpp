#pragma once

// Runs pass kernels on a driver directly, without the planner.

#include <cstddef>
#include <cstring>
#include <functional>
#include <optional>
#include <vector>

#include "runtime/backend/driver.hpp"
#include "runtime/ir/builder.hpp"

namespace runnel::test {

/// What a stream parameter is bound to.
struct HostStream {
  Coordinates extents{1, 1, 1, 1};
  std::vector<std::byte> bytes{};  ///< If empty, zeros.
  std::optional<Box> view{};
  bool is_fenced = false;  ///< The driver borrows memory that cannot be read past its end.

  template <typename T>
  [[nodiscard]] static HostStream row_of(const std::vector<T>& values) {
    const auto bytes = std::as_bytes(std::span(values));
    return {{static_cast<std::int32_t>(values.size()), 1, 1, 1}, {bytes.begin(), bytes.end()}};
  }

  template <typename T>
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> result(bytes.size() / sizeof(T));
    std::memcpy(result.data(), bytes.data(), bytes.size());
    return result;
  }
};

/// Returns the parameter's slot.
std::int32_t add_parameter(ir::Kernel& kernel, ParameterKind kind, const ElementType& type, int rank = 0);

/// Takes one stream for each parameter, and returns them as the pass leaves them.
[[nodiscard]] std::vector<HostStream> run_pass(Driver& driver, const ir::Kernel& kernel,
                                               const Coordinates& domain, std::vector<HostStream> streams);

/// Calls `test` with drivers whose code is shaped for AVX2, for AVX-512 and for the oldest processors.
void for_each_machine(const std::function<void(Driver&)>& test);

}  // namespace runnel::test
