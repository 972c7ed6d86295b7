#include "bench/algorithms/opencl_sort.hpp"

#ifdef RUNNEL_BENCH_OPENCL
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/system.hpp>
#include <memory>
#endif

namespace runnel::bench {
namespace {

template <typename T>
void add_compute_sort([[maybe_unused]] std::vector<Entry>& entries,
                      [[maybe_unused]] const std::vector<T>& keys,
                      [[maybe_unused]] const ResultCheck<T>& is_right) {
#ifdef RUNNEL_BENCH_OPENCL
  namespace compute = boost::compute;
  const auto unsorted = std::make_shared<compute::vector<T>>(keys);
  const auto sorted = std::make_shared<compute::vector<T>>(keys.size());
  const auto restore = [=] {
    compute::copy(unsorted->begin(), unsorted->end(), sorted->begin());
    compute::system::finish();
  };
  const auto call = [=] {
    compute::sort(sorted->begin(), sorted->end());
    compute::system::finish();
  };
  const auto check = [=] {
    std::vector<T> found(sorted->size());
    compute::copy(sorted->begin(), sorted->end(), found.begin());
    return is_right(found);
  };
  entries.push_back({.column = "Boost.Compute", .call = call, .is_right = check, .restore = restore});
#endif
}

}  // namespace

void add_opencl_sort(std::vector<Entry>& entries, const std::vector<std::uint32_t>& keys,
                     const ResultCheck<std::uint32_t>& is_right) {
  add_compute_sort(entries, keys, is_right);
}

void add_opencl_sort(std::vector<Entry>& entries, const std::vector<float>& keys,
                     const ResultCheck<float>& is_right) {
  add_compute_sort(entries, keys, is_right);
}

}  // namespace runnel::bench
