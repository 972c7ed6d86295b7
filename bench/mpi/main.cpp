// The whole programs `heat` and `cg` over MPI: unchanged on Runnel, or with halos exchanged by hand.
// usage: mpirun -n N runnel-bench-mpi heat|cg|heat-by-hand|cg-by-hand [ROUNDS]

#include <cstdio>
#include <runnel/mpi.hpp>

#include "bench/mpi/by_hand.hpp"

#define RACE_ON_RUNNEL
#include "bench/race/workloads/cg.hpp"
#include "bench/race/workloads/heat.hpp"

namespace {

/// It waits for all ranks before and after each round.
by_hand::Stopwatch stopwatch_of(const race::Bench& bench) {
  return [&bench](const std::function<void(int)>& work, const std::function<void()>& reset) {
    return bench.best(work, reset);
  };
}

race::Result heat_by_hand(const race::Bench& bench) {
  using namespace race::heat;
  race::Floats u = initial();
  const double ms = by_hand::heat({kDepth, kHeight, kWidth, kSteps, diffusivity}, u, stopwatch_of(bench));
  return {ms, race::checksum(u)};
}

race::Result cg_by_hand(const race::Bench& bench) {
  using namespace race::cg;
  race::Floats x = right_side();
  const double ms = by_hand::cg({kSide, kIterations, diagonal}, x, stopwatch_of(bench));
  return {ms, race::checksum(x)};
}

}  // namespace

int main(int argc, char** argv) {
  runnel::mpi::detail::spread_program();
  const race::Workload workloads[] = {{"heat", race::heat::run},
                                      {"cg", race::cg::run},
                                      {"heat-by-hand", heat_by_hand},
                                      {"cg-by-hand", cg_by_hand}};
  return race::run_program(workloads, argc, argv);
}
