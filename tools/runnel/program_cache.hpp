#pragma once

// The cache holds two entries per program. The recipe's lists the files of its last build, and the
// program's own key covers the recipe and the contents of those files.
#include <string>

#include "runtime/support/cache.hpp"
#include "tools/runnel/commands.hpp"

namespace runnel::tool {

/// Throws CompileError with the diagnostics.
[[nodiscard]] CachedFile find_or_build(const RunRequest& request, const std::string& cache_dir);

/// The same with MPI's compiler, and with every device spread over the ranks. Of the ranks that share a
/// cache, one builds while the others wait.
[[nodiscard]] CachedFile find_or_build_for_mpi(RunRequest request, const std::string& cache_dir);

}  // namespace runnel::tool
