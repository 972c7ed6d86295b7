#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/measure/choices.hpp"
#include "runtime/measure/watch.hpp"
#include "runtime/support/scratch_folder.hpp"
#include "tools/runnel/bench/program/child.hpp"
#include "tools/runnel/bench/program/command.hpp"
#include "tools/runnel/bench/setups.hpp"

namespace runnel::tool {

enum class Watching : std::uint8_t { kNothing, kTimes, kReadbacks, kCalls };

struct ProgramRun {
  ChildOutcome outcome{};  ///< Its problem ends with the program's last words.
  WatchRecord record{};    ///< Of all its processes.
  std::vector<std::string> value_files{};
  ScratchFolder folder{};
};

/// One way to run a program. It has a cache of its own, so no saved tuning counts and its first run is cold.
class Arena {
 public:
  /// Held to a backend and a kind of storage.
  Arena(const ProgramCommand& command, const Setup& setup);
  /// On a device, as if `choices` were its saved tuning. `backend` may be kAuto.
  Arena(const ProgramCommand& command, const DeviceInfo& device, Backend backend, const Choices& choices);

  [[nodiscard]] ProgramRun run(Watching watching) const;

 private:
  const ProgramCommand* command_;
  ScratchFolder cache_;
  Variables variables_;
};

/// Runs all in interleaved rounds: at least five, and then until each has had `seconds`. Fills in the times
/// of their entries, and stops at the first that gets a problem.
void race_arenas(const std::vector<Arena>& arenas, std::vector<ProgramEntry>& entries, double seconds,
                 bool times_whole);

[[nodiscard]] double compiling_in(const WatchRecord& record);

}  // namespace runnel::tool
