#pragma once

// How a test says what it could not check. `tools/check --drivers` counts these lines.

#include <optional>
#include <runnel/device.hpp>
#include <string>

namespace runnel::test {

/// The running case can check nothing, and is about to return. CTest counts it as skipped.
void skip(const std::string& reason);
/// It leaves something out and goes on. If it then checks nothing at all, it too counts as skipped.
void skip_part(const std::string& reason);

/// Calls `skip`, and returns nothing, if this machine has no such device.
[[nodiscard]] std::optional<Device> open_or_skip(const DeviceOptions& options);
/// The same with `skip_part`.
[[nodiscard]] std::optional<Device> open_or_skip_part(const DeviceOptions& options);

/// Whether a driver offers the API. Calls `skip_part` if none does.
[[nodiscard]] bool can_test(Api api);

/// These two answer once the cases of this process have run.
[[nodiscard]] bool none_was_selected();
[[nodiscard]] bool all_were_skipped();

/// Whether this machine has no C++ compiler for the CPU backend and `runnel run`. That skips the case.
[[nodiscard]] bool lacks_compiler();

}  // namespace runnel::test
