#pragma once

#include "tools/runnel/bench/program/command.hpp"

namespace runnel::tool {

/// Saves the backend and the storage of each of the program's kernels on the best GL device.
void tune_program(const ProgramCommand& command, const TuneRequest& request);

}  // namespace runnel::tool
