#pragma once

// What is wrong with a chain's files and pipes, found before it runs. Both throw Error, which names the step.

#include "tools/runnel/apply/chain.hpp"

namespace runnel::tool {

/// Before any file is read.
void check_input_files(const Chain& chain, bool dry_run);

/// Once the results have their types and shapes. It looks at the name of every frame.
void check_output_files(const Chain& chain, bool dry_run);

}  // namespace runnel::tool
