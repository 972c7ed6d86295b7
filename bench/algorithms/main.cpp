// Times the ready algorithms on each backend beside their peers, and checks every result.

#include <fmt/format.h>

#include <exception>

#include "bench/algorithms/benchmarks.hpp"

namespace runnel::bench {
namespace {

void run_all(const Bench& bench) {
  scan_benchmarks(bench);
  sort_benchmarks(bench);
  algebra_benchmarks(bench);
}

}  // namespace
}  // namespace runnel::bench

int main(int argc, char** argv) try {
  runnel::bench::run_all(runnel::bench::start("runnel-bench-algorithms", {argv + 1, argv + argc}));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
