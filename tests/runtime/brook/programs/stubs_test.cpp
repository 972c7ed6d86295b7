#include "built/shared_kernels.hpp"
#include "tests/runtime/brook/programs/checks.hpp"

// As C++ files of different releases declare them.
void by_reference(const float2& k, brook::stream r);
extern "C" void with_c_linkage(const float& k, brook::stream r);
void by_value(float2 k, int n, brook::stream r);
void capped_top(float cap, brook::stream v, float& top);

TEST_CASE("stubs that are declared by hand link in both forms") {
  const brook::stream pair = brook::stream::create<float2>(1);
  by_reference(float2(1, 2), pair);
  CHECK(floats_of(pair) == Floats{1, 2});
  by_value(float2(1, 2), 3, pair);
  CHECK(floats_of(pair) == Floats{3, 6});

  const brook::stream values = brook::stream::create<float>(3);
  with_c_linkage(4, values);
  CHECK(floats_of(values) == Floats{4, 4, 4});
  fill(values, {1, 9, 2});
  float top = 0;
  capped_top(5, values, top);
  CHECK(top == 5);
}

TEST_CASE("a translated header gives C++ its structs and kernels") {
  const brook::stream spans = brook::stream::create<Span>(1, 2);
  const brook::stream widths = brook::stream::create<float>(1, 2);
  fill(spans, {1, 4, 2, 3});
  span_width(spans, widths);
  CHECK(floats_of(widths) == Floats{3, 1});
}
