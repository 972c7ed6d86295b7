// The workloads on Runnel. RUNNEL_BACKEND chooses the backend.
#define RACE_ON_RUNNEL
#include "bench/race/workloads.hpp"

int main(int argc, char** argv) { return race::run_program(race::kWorkloads, argc, argv); }
