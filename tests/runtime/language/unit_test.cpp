#include <algorithm>
#include <cstddef>
#include <runnel/element_traits.hpp>

#include "runtime/language/source/lexer.hpp"
#include "tests/runtime/language/compiling.hpp"
#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

using language::Unit;

constexpr std::string_view kProgram = R"br(#include <stdio.h>
#define TWICE(v) ((v) + (v))
#if __has_include(<vector>) && SOME_VERSION(3)
#error for the host's compiler to judge
#endif
extern "C" {
typedef struct Ray_t { float3 origin; uchar2 tags[2]; } Ray;
}
typedef struct { char *name; } HostOnly;
typedef float Row[SIZE_FROM_A_HEADER];
typedef float Column[SIZE_FROM_A_HEADER];
typedef float4 quad;
template <typename T> struct Box { T kernel, reduce; };
static kernel make_kernel(int reduce) { typedef int Local; return kernel * TWICE(1, 2); }
void __show_cpu_inner(float v) { printf("kernel void no(float v<>) {"); }
kernel void later(float a<>, out float b<>);
kernel float helper(float v) { return TWICE(v); }
#if 0
kernel void retired(not even Brook) { }
#endif
void kernel trace(Ray ray<>, float table[ROWS], out float r<>) {
  if (r > 0) show("%f", r);
  r = helper(ray.origin.x) - -table[ray.tags[1].y];
}
int main() { float s<4>; return 0; }
)br";

std::string_view text_of(const Unit& unit, const language::TextRange& range) {
  return std::string_view(unit.text).substr(range.begin, range.end - range.begin);
}

TEST_CASE("a program's kernels and types are found among any host code") {
  const Unit unit = unit_of(kProgram, SourceKind::kProgram);
  REQUIRE(unit.kernels.size() == 1);
  REQUIRE(unit.declarations.size() == 4);
  const auto& kernels = unit.declarations;
  CHECK(text_of(unit, kernels[0].range) == "kernel void later(float a<>, out float b<>);");
  CHECK((kernels[0].launchable && !kernels[0].defined));
  CHECK(text_of(unit, kernels[1].range) == "kernel float helper(float v) { return TWICE(v); }");
  CHECK((!kernels[1].launchable && kernels[1].defined));
  CHECK(text_of(unit, kernels[2].range) == "kernel void retired(not even Brook) { }");
  CHECK_FALSE(kernels[2].active);
  CHECK(text_of(unit, kernels[3].range).starts_with("void kernel trace("));
  CHECK(kernels[3].signature.parameters[0].type_name == "Ray");

  REQUIRE(unit.types.size() == 2);
  const ElementType pair = ElementType::vector(Scalar::kUint8, 2);
  CHECK(text_of(unit, unit.types[0].range).ends_with("} Ray;"));
  CHECK(unit.types[0].is_struct);
  CHECK(unit.types[0].fields ==
        decltype(unit.types[0].fields){
            {"origin", ElementType::vector(Scalar::kFloat, 3)}, {"tags[0]", pair}, {"tags[1]", pair}});
  CHECK((unit.types[1].name == "quad" && !unit.types[1].is_struct && unit.types[1].fields[0].first.empty()));
}

TEST_CASE("the kernel text compiles to the same kernels, with no host code") {
  const Unit unit = unit_of(kProgram, SourceKind::kProgram, {.name = "odd \"name\\\n.br"});
  const Unit again = unit_of(unit.kernel_text);
  CHECK(listing(again) == listing(unit));
  CHECK(again.warnings.empty());
  CHECK(unit.kernel_text.find("quad") == std::string::npos);
}

TEST_CASE("a type whose size only the host knows is never guessed") {
  CHECK(headlines("typedef float A[N];\ntypedef float B[N];\ntypedef float C[f(1)];\n"
                  "kernel void k(out float r<>) { B b; C c; r = 0; }",
                  SourceKind::kProgram) ==
        "4:32: error: kernels cannot use the type 'B'\n4:37: error: kernels cannot use the type 'C'");
}

TEST_CASE("a struct has the layout that C gives it") {
  struct Inner {
    std::int8_t tag;
    double weight;
  };
  struct Outer {
    uchar3 colour;
    float4 position;
    Inner inner[2];
    std::int16_t count;
    bool alive;
  };
  const Unit unit = unit_of(R"(
    struct Inner { char tag; double weight; };
    typedef struct { uchar3 colour; float4 position; struct Inner inner[2]; short int count; bool alive; } Outer;
    kernel void k(Outer a<>, out Outer r<>) { r = a; })");
  CHECK(unit.kernels[0].parameters()[0].type == element_type<Outer>());
}

TEST_CASE("the dialect decides what sizes in brackets mean") {
  using enum ParameterKind;
  const auto kinds = [](Dialect dialect) {
    const Unit unit = unit_of(
        "kernel void k(float a[3][2], const float b[3][2], float c[3][], float d[408][320], "
        "iter float e<>, out unsigned int4 f[]) { f[0] = 0; }",
        SourceKind::kKernels, {.dialect = dialect});
    CHECK(unit.kernels[0].parameters()[1].extents == Shape(3, 2));
    CHECK(unit.kernels[0].parameters()[5].type == ElementType::vector(Scalar::kUint32, 4));
    std::vector<ParameterKind> result;
    for (const Parameter& parameter : unit.kernels[0].parameters()) {
      result.push_back(parameter.kind);
    }
    return result;
  };
  CHECK(kinds(Dialect::kBrook) ==
        std::vector{kGather, kConstantArray, kGather, kGather, kIterator, kScatter});
  CHECK(kinds(Dialect::kBrookPlus) ==
        std::vector{kConstantArray, kConstantArray, kGather, kGather, kIterator, kScatter});
}

TEST_CASE("words that BrookGPU lacks give way to the user's declarations") {
  CHECK(messages(R"(
    typedef float2 uint;
    kernel float instance(float v) { return v; }
    kernel float half(float v) { return v / 2; }
    kernel void step(float shared<>, float bool, uint Attribute, out float input<>) {
      float int2 = half(shared), length = length(Attribute), true = 2, push = 1;
      input = instance(int2) * (bool) + step(length, true) + push;
    })")
            .empty());
}

TEST_CASE("a plain loop needs no flags") {
  const Unit unit =
      unit_of("kernel void k(int n<>, out int r<>) { for (int i = 0; i < n; i++) r += i * r; }");
  CHECK(std::ranges::count(unit.kernels[0].variables, ir::Type::kBool) == 0);
  CHECK_FALSE(unit.kernels[0].contains(ir::Op::kIf));
}

TEST_CASE("damaged source gives valid kernels or a CompileError") {
  const std::string source = std::string(kProgram) + R"(
    typedef float2 Pair[2];
    kernel void put(int i, float4 v, out float4 to[], out float o<>) { if (i < 0) discard; to[i].xy = v; o = indexof(o).x; }
    Attribute[GroupSize(4, 1, 1)] kernel void group(const int w[2][2], Pair p<>, out int h[], out float4 s[], out float r<>) {
      shared int t[4]; float4 a[] = {{1, 2}, 3.0}; double d = 0.1 * w[1][0]; Ray ray = {1, 2, 3};
      switch (instanceInGroup().x) { case 1: atomicAdd(t[h[0]], 1); default: break; }
      do { syncGroup(); r += d > 1 ? modf(p[1].y, a[h[1]].x) : ray.tags[t[0]][t[1]]; } while (--d > 0);
      put(extentof(s).x, (float4)r, s, r);
    }
    kernel void keep(float v<>, vout[1] float o<>) { o = v; push(o); }
    reduce void sum(float v<>, reduce float t<>) { t += v; })";
  REQUIRE(unit_of(source, SourceKind::kProgram).kernels.size() == 5);
  const std::vector<language::RawToken> tokens = language::lex(source);
  Random random(11);
  int accepted = 0;
  constexpr int kRounds = 3000;
  for (int round = 0; round < kRounds; ++round) {
    const language::RawToken victim = random.pick(tokens);
    language::RawToken donor = random.pick(tokens);
    while (round % 2 == 0 && donor.kind != victim.kind) {
      donor = random.pick(tokens);
    }
    std::string damaged = source;
    damaged.replace(victim.offset, victim.text.size(), round % 7 == 0 ? "" : donor.text);
    CAPTURE(damaged);
    std::string said;
    REQUIRE_NOTHROW(said = messages(damaged, SourceKind::kProgram));
    accepted += said.find("error:") == std::string::npos ? 1 : 0;
  }
  CHECK(accepted > kRounds / 10);
  CHECK(accepted < kRounds * 9 / 10);
}

}  // namespace
}  // namespace runnel::test
