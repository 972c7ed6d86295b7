#pragma once

#include <memory>

#include "backends/mpi/conference.hpp"
#include "backends/mpi/local_device.hpp"

namespace runnel::ranks {

/// Runs a kernel's passes over the ranks. A domain of `least_split` elements or more is shared out.
[[nodiscard]] std::unique_ptr<Program> make_spread_program(Conference& conference, LocalDevice& device,
                                                           Backend backend, const ir::Kernel& kernel,
                                                           std::int64_t least_split);

}  // namespace runnel::ranks
