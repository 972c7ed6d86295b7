#include <doctest/doctest.h>

#include "runtime/plan/storage_plan.hpp"
#include "tests/runtime/plan/launches.hpp"

namespace runnel::test {
namespace {

LayoutRules roomy_rules() {
  LayoutRules rules;
  rules.slabs.fill({.max_width = 4096, .max_height = 4096, .max_bytes = 1 << 28});
  return rules;
}

TEST_CASE("an output's storage is recycled only if it is whole and unread") {
  const View a = floats(64), b = floats(64);
  const auto kind = [](const Launch& launch) {
    return choose_destination(launch, 1, {}, 1, roomy_rules()).kind;
  };
  CHECK(kind(negation(a, b)) == Destination::Kind::kRecycled);
  CHECK(kind(negation(a, a)) == Destination::Kind::kTemporary);
  CHECK(kind(negation(slice(a, 0, 8), slice(b, 8, 16))) == Destination::Kind::kTemporary);
}

TEST_CASE("lanes are the least of what the program, the schedule and the settings allow") {
  Launch launch = negation(floats(64), floats(64));
  LayoutRules rules = roomy_rules();
  CHECK(choose_form(launch, {.max_lanes = 16}, rules).lanes == 4);
  CHECK(choose_form(launch, {.max_lanes = 2}, rules).lanes == 2);
  launch.schedule.lanes = 3;
  CHECK(choose_form(launch, {.max_lanes = 16}, rules).lanes == 2);
  rules.packing = false;
  CHECK(choose_form(launch, {.max_lanes = 16}, rules).lanes == 1);
}

}  // namespace

}  // namespace runnel::test
