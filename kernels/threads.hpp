#pragma once

// oneTBB for the algorithms' native forms, behind one function because its templates compile slowly.

#include <cstddef>
#include <functional>

namespace runnel::algorithms {

/// Calls `task` with each number below `count`, on any threads and in any order. Tasks may nest.
void run_tasks(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace runnel::algorithms
