#pragma once

// Other libraries' sorts and products, as entries of a table. One that was not built adds none.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "bench/algorithms/table.hpp"

namespace runnel::bench {

template <typename T>
using ResultCheck = std::function<bool(std::span<const T>)>;

/// Each call copies the keys, which must outlive the entry, and sorts the copy.
void add_opencl_sort(std::vector<Entry>& entries, const std::vector<std::uint32_t>& keys,
                     const ResultCheck<std::uint32_t>& is_right);
void add_opencl_sort(std::vector<Entry>& entries, const std::vector<float>& keys,
                     const ResultCheck<float>& is_right);

}  // namespace runnel::bench
