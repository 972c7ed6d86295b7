// Accumulators, matrices and the library's headers, as host code reaches them.

#include "tests/runtime/brook/driver/brcc.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

constexpr const char* kSpinKernels = R"(
#include <runnel/random.brh>
typedef struct { int tag; float2x2 turn; } Frame;
kernel void spin(Frame f, float2x2 m<>, out float2x2 r<>, reduce(+) float sum<>, reduce(max) int top<>) {
  RandomSource source = random_source(0, 0);
  r = mul(f.turn, m);
  sum = r[0][1];
  top = f.tag + instance().x + (random_bits(source) == 0x6627e8d5u);
}
)";

TEST_CASE("a program of either dialect has accumulators, matrices and random numbers") {
  if (lacks_compiler()) {
    return;
  }
  const Workspace workspace;
  workspace.write("p.br", std::string("#include <stdio.h>\n") + kSpinKernels + R"(
int main() {
  float2x2 m<2>, host[2] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
  float2x2 r<2>;
  float sums<2>;
  int tops<1>;
  Frame f = {10, {0, 1, 1, 0}};
  float sum, each[2];
  int top;
  streamRead(m, host);
  spin(f, m, r, sum, top);
  spin(f, m, r, sums, tops);
  streamWrite(r, host);
  streamWrite(sums, each);
  printf("%g %d %g %g\n", sum, top, each[1], host[1][1][0]);
  return 0;
})");
  for (const char* dialect : {"brook", "brook+"}) {
    CHECK(output_of(workspace.runnel({"run", "p.br", "--dialect", dialect})) == "12 12 8 5\n");
  }
}

TEST_CASE("a Brook+ domain picks the inputs of an accumulator, whatever the shape of its result") {
  if (lacks_compiler()) {
    return;
  }
  const Workspace workspace;
  workspace.write("p.br", R"(
kernel void sum(reduce(+) int total<>, int x<>) { total = x; }
int main() {
  int x<4>, total<1>;
  int host[] = {1, 2, 4, 8};
  streamRead(x, host);
  sum.domainOffset(uint4(1, 0, 0, 0));
  sum(total, x);
  streamWrite(total, host);
  return host[0];
})");
  CHECK(workspace.runnel({"run", "p.br", "--dialect", "brook+"}).status == 14);
}

TEST_CASE("a program keeps a matrix type that only its host code has") {
  if (lacks_compiler()) {
    return;
  }
  const Workspace workspace;
  workspace.write("maths.h", "struct float4x4 { int own; };\n");
  workspace.write("p.br", std::string("#include \"maths.h\"\nclass float3x3 { public: int own; };\n") +
                              kCopyKernel +
                              "int main() { float4x4 a = {1}; float3x3 b = {1}; return a.own - b.own; }");
  CHECK(workspace.runnel({"run", "p.br"}).status == 0);
}

TEST_CASE("a generated header takes a variable or a stream for each accumulator") {
  if (lacks_compiler()) {
    return;
  }
  const Workspace workspace;
  workspace.write("k.br", kSpinKernels);
  output_of(workspace.runnel({"compile", "k.br", "--emit", "header", "-o", "k.hpp"}));
  workspace.write("main.cpp", R"(#include <cstdio>
#include <runnel/device.hpp>
#include "k.hpp"
struct Frame { int tag; runnel::float2x2 turn; };
template <typename Sum>
constexpr bool kTakes = requires(runnel::Stream<runnel::float2x2> m, Sum sum, int top) {
  k_kernels::spin(Frame{}, m, m, sum, top);
};
static_assert(kTakes<float> && !kTakes<double> && !kTakes<const float> && !kTakes<runnel::Stream<int>>);
int main() {
  const auto device = runnel::Device::open();
  const auto m = device.upload(std::vector<runnel::float2x2>{{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}});
  const auto sums = device.stream<float>({2});
  int top = 0;
  k_kernels::spin(Frame{10, {{0, 1}, {1, 0}}}, m, m, sums, top);
  std::printf("%g %d", sums.to_vector()[1], top);
})");
  link_cpp(workspace, {"-std=c++20", "main.cpp", "-o", "main", "-lrunnel"});
  CHECK(output_of(workspace.run({workspace.path("main")})) == "8 12");
}

}  // namespace
}  // namespace runnel::test
