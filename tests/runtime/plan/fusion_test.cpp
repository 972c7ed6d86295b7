#include "runtime/plan/fusion.hpp"

#include <doctest/doctest.h>

#include "tests/runtime/plan/launches.hpp"

namespace runnel::test {
namespace {

std::ptrdiff_t stores_of(const Launch& launch) {
  return std::ranges::count(launch.kernel->code.parameters(), ParameterKind::kOutput, &Parameter::kind);
}

TEST_CASE("a chain of maps is one step, which stores only what can still be read") {
  const View a = floats(64), b = floats(64), c = floats(64);
  std::vector<Launch> queue = {negation(a, b), negation(b, c)};
  PassKernels kernels;
  const std::vector<Step> kept = plan_steps(queue, kernels, true);
  REQUIRE(kept.size() == 1);
  CHECK(stores_of(*kept[0].fused) == 2);

  b.contents->abandoned = true;
  CHECK(stores_of(*plan_steps(queue, kernels, true).at(0).fused) == 1);
  b.contents->sharing.pinned = true;
  CHECK(stores_of(*plan_steps(queue, kernels, true).at(0).fused) == 2);
}

TEST_CASE("a step that ends says why") {
  const View a = floats(64), b = floats(64), c = floats(64);
  PassKernels kernels;
  const auto reason = [&](std::vector<Launch> queue, bool fuse) {
    REQUIRE(plan_steps(queue, kernels, fuse).size() == 2);
    return std::string(queue[0].why_unfused);
  };
  CHECK(reason({negation(a, b), negation(b, c)}, false) == "fusion is off");
  CHECK(reason({negation(slice(a, 0, 8), slice(b, 0, 8)), negation(b, c)}, true) == "a view is written");
  Launch elsewhere = negation(b, c);
  elsewhere.backend = Backend::kCompute;
  CHECK(reason({negation(a, b), elsewhere}, true) == "the next kernel runs on another backend");
}

TEST_CASE("the steps cover a long queue in order") {
  const View streams[] = {floats(64), floats(64)};
  std::vector<Launch> queue;
  queue.reserve(100);
  for (int i = 0; i < 100; ++i) {
    queue.push_back(negation(streams[i % 2], streams[(i + 1) % 2]));
  }
  PassKernels kernels;
  std::size_t covered = 0;
  const std::vector<Step> steps = plan_steps(queue, kernels, true);
  for (const Step& step : steps) {
    CHECK(step.begin == covered);
    covered = step.end;
  }
  CHECK(covered == queue.size());
  CHECK(steps.size() < queue.size() / 4);
}

}  // namespace

}  // namespace runnel::test
