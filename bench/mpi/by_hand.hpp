#pragma once

// The same programs in plain MPI, with loops fused by hand.
#include <functional>
#include <vector>

namespace by_hand {

/// Gives the best milliseconds of `work(turn)`. `reset` runs before each round.
using Stopwatch =
    std::function<double(const std::function<void(int turn)>& work, const std::function<void()>& reset)>;

struct Heat {
  int depth, height, width, steps;
  float (*diffusivity)(int turn);
};
struct Cg {
  int side, iterations;
  float (*diagonal)(int turn);
};

// Each rank passes all of the input, and gets all of the result in its place. They return the milliseconds.
double heat(const Heat& problem, std::vector<float>& field, const Stopwatch& stopwatch);
double cg(const Cg& problem, std::vector<float>& field, const Stopwatch& stopwatch);

}  // namespace by_hand
