#include "bench/algorithms/scan_peers.hpp"

#include <execution>
#include <memory>
#include <numeric>

#ifdef RUNNEL_BENCH_OPENCL
#include <boost/compute/algorithm/exclusive_scan.hpp>
#include <boost/compute/container/vector.hpp>
#endif

namespace runnel::bench {
namespace {

using Words = std::vector<std::uint32_t>;

}  // namespace

std::vector<Entry> scan_peers(const Bench& bench, const std::vector<std::uint32_t>& values) {
  const auto is_scan = [&values](const Words& found) {
    Words expected(values.size());
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), 0U);
    return found == expected;
  };
  std::vector<Entry> entries;
  if (bench.wants_column("Parallel std")) {
    const auto out = std::make_shared<Words>(values.size());
    entries.push_back({"Parallel std",
                       [&values, out] {
                         std::exclusive_scan(std::execution::par, values.begin(), values.end(), out->begin(),
                                             0U);
                       },
                       [=] { return is_scan(*out); }});
  }
#ifdef RUNNEL_BENCH_OPENCL
  if (bench.wants_column("Boost.Compute")) {
    namespace compute = boost::compute;
    using DeviceWords = compute::vector<std::uint32_t>;
    compute::command_queue& queue = compute::system::default_queue();
    const auto in = std::make_shared<DeviceWords>(values.begin(), values.end(), queue);
    const auto out = std::make_shared<DeviceWords>(values.size(), queue.get_context());
    entries.push_back({"Boost.Compute",
                       [&queue, in, out] {
                         compute::exclusive_scan(in->begin(), in->end(), out->begin(), queue);
                         queue.finish();
                       },
                       [&queue, out, is_scan] {
                         Words found(out->size());
                         compute::copy(out->begin(), out->end(), found.begin(), queue);
                         return is_scan(found);
                       }});
  }
#endif
  return entries;
}

}  // namespace runnel::bench
