#pragma once

// Each prints its own tables.

#include "bench/algorithms/table.hpp"

namespace runnel::bench {}  // namespace runnel::bench
