// The workloads in plain C++ with OpenMP.
#include "bench/race/workloads.hpp"

int main(int argc, char** argv) { return race::run_program(race::kWorkloads, argc, argv); }
