#pragma once

// Boost.Compute's sort, as an entry of a table. Without RUNNEL_BENCH_OPENCL there is none.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "bench/support/table.hpp"

namespace runnel::bench {

template <typename T>
using ResultCheck = std::function<bool(std::span<const T>)>;

void add_opencl_sort(std::vector<Entry>& entries, const std::vector<std::uint32_t>& keys,
                     const ResultCheck<std::uint32_t>& is_right);
void add_opencl_sort(std::vector<Entry>& entries, const std::vector<float>& keys,
                     const ResultCheck<float>& is_right);

}  // namespace runnel::bench
