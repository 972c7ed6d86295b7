#pragma once

#include "tools/runnel/apply/chain.hpp"

namespace runnel::tool {

/// Compiles the kernels, reads the input files, and checks every name, type, shape and output file. It opens
/// no device and changes no file. Throws Error, which names the step.
[[nodiscard]] Chain plan_chain(const ApplyRequest& request);

}  // namespace runnel::tool
