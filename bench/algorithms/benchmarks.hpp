#pragma once

// Each prints its own tables.

#include "bench/support/table.hpp"

namespace runnel::bench {

void scan_benchmarks(const Bench& bench);
void sort_benchmarks(const Bench& bench);
void algebra_benchmarks(const Bench& bench);

}  // namespace runnel::bench
