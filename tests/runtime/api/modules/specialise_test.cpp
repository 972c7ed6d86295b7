#include <cstdint>
#include <runnel/module.hpp>
#include <vector>

#include "runtime/calls/access.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"

namespace runnel::test {
namespace {

constexpr std::string_view kGeneric = R"(extern typedef T;
extern const int kWidth = 2, kTwice = 2 * kWidth;
extern kernel T combine(T a, T b);
typedef struct { T value; int index; } Ranked;
kernel void fold(T values[], out T r<>) {
  T window[kWidth];
  [unroll] for (int i = 0; i < kWidth; i++) window[i] = values[kWidth * instance().x + i];
  r = window[0];
  for (int i = 1; i < kWidth; i++) r = combine(r, window[i]);
}
kernel void rank(T v<>, out Ranked r<>) {
  T zero;
  r.value = instance().x == 0 ? zero : v;
  r.index = instance().x + 100 * sizeof(Ranked);
}
kernel void sizes(out int2 r<>) { r = int2(kWidth, kTwice); }
[unchecked] extern reduce void total(T v<>, reduce T so_far<>);
)";

constexpr std::string_view kOperators = R"(typedef struct { uchar tag; float2 at; } Mark;
kernel int digits(int a, int b) { return 10 * a + b; }
kernel void digits_out(out int r<>, int a<>, int b<>) { r = 10 * a + b; }
[unchecked] reduce void digits_reduce(int v<>, reduce int r<>) { r = 10 * r + v; }
kernel Mark join(Mark a, Mark b) { a.tag += b.tag; a.at.y = b.at.x; return a; }
kernel float halve(float v) { return v / 2; }
kernel void shy(int a<>, int b<>, out int r<>) { if (a < b) discard; r = a; }
kernel float height(Mark marks[], int i) { return marks[i].at[1]; }
)";

struct Mark {
  std::uint8_t tag;
  float x, y;
  bool operator==(const Mark&) const = default;
};

const Module& generic() {
  static const Module module = compile(kGeneric, {.name = "generic.br"});
  return module;
}

const Module& operators() {
  static const Module module = compile(kOperators, {.name = "operators.br"});
  return module;
}

const ir::Kernel& code_of(const Kernel& kernel) { return detail::Access::state(kernel).code; }

TEST_CASE("an operator gives its result by return, by an output or as a reduction") {
  const Device device = interpreter_device();
  for (const char* name : {"digits", "digits_out", "digits_reduce"}) {
    CAPTURE(name);
    const Module module = generic().specialise(Specialisation()
                                                   .type<int>("T")
                                                   .constant("kWidth", 3)
                                                   .kernel("combine", operators()[name])
                                                   .kernel("total", operators()[name]));
    const Stream<int> folded = device.stream<int>({2});
    module["fold"](device.upload(std::vector{1, 2, 3, 4, 5, 6}), folded);
    CHECK(folded.to_vector() == std::vector{123, 456});
    int total = 0;
    module["total"](folded, total);
    CHECK(total == 1686);
  }
}

TEST_CASE("a struct known only by its layout is copied, zeroed, nested and passed to operators") {
  struct Ranked {
    Mark value;
    int index;
    bool operator==(const Ranked&) const = default;
  };
  const Module module =
      generic().specialise(Specialisation().type<Mark>("T").kernel("combine", operators()["join"]));
  for (const Device& device : test_devices()) {
    CAPTURE(label(device));
    const Stream<Mark> joined = device.stream<Mark>({2});
    module["fold"](device.upload(std::vector<Mark>{{1, 2, 3}, {4, 5, 6}, {200, 8, 9}, {100, 11, 12}}),
                   joined);
    CHECK(joined.to_vector() == std::vector<Mark>{{5, 2, 5}, {44, 8, 11}});
    const Stream<Ranked> ranked = device.stream<Ranked>({2});
    module["rank"](joined, ranked);
    CHECK(ranked.to_vector() == std::vector<Ranked>{{{}, 1600}, {{44, 8, 11}, 1601}});
  }
}

TEST_CASE("externs have defaults, take arrays, and can be given in steps") {
  const Device device = interpreter_device();
  const Stream<int2> sizes = device.stream<int2>({1});
  generic()["sizes"](sizes);
  CHECK(sizes.to_vector()[0].y == 4);
  generic().specialise(Specialisation().constant("kWidth", 5))["sizes"](sizes);
  CHECK(sizes.to_vector()[0].y == 10);

  const Module module = compile(R"(
    extern typedef T = float;
    extern const float kGain = 0.5;
    extern const bool kNegate = false;
    extern kernel float load(T items[], int i) { return items[i]; }
    kernel void apply(T items[], out float r<>) {
      r = kGain * load(items, instance().x);
      if (kNegate) r = -r;
    })");
  const Stream<float> r = device.stream<float>({1});
  module["apply"](device.upload(std::vector{8.0F}), r);
  CHECK(r.to_vector()[0] == 4);
  const Module marks =
      module.specialise(Specialisation().type<Mark>("T").kernel("load", operators()["height"]));
  marks.specialise(Specialisation().constant("kGain", 3).constant("kNegate", true))["apply"](
      device.upload(std::vector<Mark>{{1, 2, 7}}), r);
  CHECK(r.to_vector()[0] == -21);
}

TEST_CASE("a specialisation is remembered, and outlives its operator's module") {
  const auto make = [](int width) {
    return generic().specialise(
        Specialisation().type<int>("T").constant("kWidth", width).kernel("combine", operators()["digits"]));
  };
  CHECK(&code_of(make(3)["fold"]) == &code_of(make(3)["fold"]));
  CHECK(&code_of(make(3)["fold"]) != &code_of(make(4)["fold"]));

  const Device device = interpreter_device();
  for (int factor = 1; factor <= 20; ++factor) {  // Freed modules leave their addresses to later ones.
    const Module module = generic().specialise(Specialisation().type<int>("T").kernel(
        "combine",
        compile("kernel int f(int a, int b) { return a + b * " + std::to_string(factor) + "; }")["f"]));
    const Stream<int> r = device.stream<int>({1});
    module.specialise(Specialisation().constant("kWidth", 2))["fold"](device.upload(std::vector{1, 2}), r);
    CHECK(r.to_vector()[0] == 1 + 2 * factor);
  }
}

TEST_CASE("a loop may walk the kernels of a module that has no name") {
  static_assert(!std::is_reference_v<decltype(Module().kernels())>);
  std::string names;
  for (const Kernel& kernel :
       compile("kernel void a(out int r<>) {} kernel void b(out int r<>) {}").kernels()) {
    names += kernel.name();
  }
  CHECK(names == "ab");
}

TEST_CASE("the manual's generic kernel runs as it says") {
  const Module module = compile(manual_block("language.md", "## Specialisation"));
  const Module pooling = module.specialise(
      Specialisation().type<float>("T").constant("kWidth", 2).kernel("combine", module["larger"]));
  const Device device = interpreter_device();
  const Stream<float> maxima = device.stream<float>({2});
  pooling["pool"](device.upload(std::vector<float>{1, 5, 4, 2}), maxima);
  CHECK(maxima.to_vector() == std::vector<float>{5, 4});
}

TEST_CASE("errors name the extern and its line") {
  const auto refused = [](const Specialisation& values) {
    return failure_of([&] { return generic().specialise(values)["fold"]; });
  };
  const auto with = [](const char* name) {
    return Specialisation().type<int>("T").kernel("combine", operators()[name]);
  };
  check_mentions(refused({}), "kernel 'fold' needs the extern 'T' (generic.br:1), which has no value");
  check_mentions(refused(Specialisation().type<int>("T")), "the extern 'combine' (generic.br:3)");
  check_mentions(refused(Specialisation().type<int>("U")),
                 "no extern 'U'; it has T, kWidth, kTwice, combine");
  check_mentions(refused(Specialisation().constant("T", 1)),
                 "generic.br:1:16: error: the extern 'T' is a type, but was given a constant");
  check_mentions(refused(Specialisation().type("T", {})), "the extern 'T' was given an invalid layout");
  check_mentions(refused(Specialisation().constant("kWidth", 1.5)),
                 "generic.br:2:18: error: the extern 'kWidth' is 'int', but was given the floating-point");
  check_mentions(refused(Specialisation().constant("kWidth", std::int64_t{1} << 31)), "out-of-range value");
  check_mentions(refused(with("digits").constant("kWidth", 0)), "an array's length must be from 1");
  check_mentions(refused(with("halve")),
                 "generic.br:3:17: error: the extern 'combine' takes (int, int) and gives (int), but 'halve' "
                 "takes (float) and gives (float)");
  check_mentions(refused(with("shy")), "the extern 'combine' cannot be 'shy': it may discard");

  const Stream<float> stream = interpreter_device().stream<float>({1});
  check_mentions(failure_of<ArgumentError>([&] { operators()["halve"](stream); }),
                 "'halve' cannot be launched");
  check_mentions(
      failure_of([] { return compile("extern typedef T;\nkernel void f(out T r<>) { r = typo; }"); }),
      "2:32: error: 'typo' is not declared");
  CHECK(generic().warnings().empty());
}

TEST_CASE("generic code is not faulted for what an extern's value would settle") {
  const Module module = compile(R"(
    extern typedef T;
    extern const int kN;
    struct Tile { T items[kN]; int count; };
    kernel T first(struct Tile tile) { const int last = kN - 1; T copy[last + 1]; return tile.items[3]; }
    Attribute[GroupSize(kN, 1, 1)]
    kernel void reverse(T v<>, out T r<>) {
      shared T all[kN];
      int table[kN] = {1, 2, 3};
      all[instanceInGroup().x] = v;
      syncGroup();
      r = all[kN - 1 - instanceInGroup().x];
    }
    reduce void keep(float v<>, reduce T r<>) { r = v; })");
  CHECK(module.kernels().empty());
  CHECK(module.warnings().empty());
  const Device device = interpreter_device();
  const Stream<float> r = device.upload(std::vector<float>{1, 2, 3, 4});
  module.specialise(Specialisation().type<float>("T").constant("kN", 4))["reverse"](r, r);
  CHECK(r.to_vector() == std::vector<float>{4, 3, 2, 1});
}

TEST_CASE("unrolled loops leave no loop and no array") {
  const Module module = compile(R"(
    #define SORT(UNROLL, N)                                                      \
      int a[N];                                                                  \
      UNROLL for (int i = 0; i < N; i++) a[i] = keys[i];                         \
      UNROLL for (int i = 1; i < N; i++)                                         \
        UNROLL for (int j = i; j > 0; j--) {                                     \
          if (a[j - 1] <= a[j]) break;                                           \
          int moved = a[j]; a[j] = a[j - 1]; a[j - 1] = moved;                   \
        }                                                                        \
      int k;                                                                     \
      UNROLL for (k = 0; k < N && k < instance().x; k++) { if (k == 2) continue; r = r * 3 + a[k]; } \
      r += k;
    kernel void unrolled(int keys[], out int r<>) { SORT([unroll], 40) }
    kernel void rolled(int keys[], out int r<>) { SORT(, 40) }
    kernel void automatic(int keys[], out int r<>) {
      int a[8];
      for (int i = 0; i < 8; i++) a[i + 1] = keys[i];
      for (int i = 0; i < 10; i++) r = r * 3 + a[i];
    })");
  for (const char* name : {"unrolled", "automatic"}) {
    CHECK(code_of(module[name]).arrays.empty());
    CHECK(!code_of(module[name]).contains(ir::Op::kLoop));
  }
  CHECK(!code_of(module["rolled"]).arrays.empty());

  const Device device = interpreter_device();
  std::vector<int> values(40);
  for (int i = 0; i < 40; ++i) {
    values[i] = i * 17 % 23;
  }
  const auto run = [&](const char* name) {
    const Stream<int> r = device.stream<int>({45});
    module[name](device.upload(values), r);
    return r.to_vector();
  };
  CHECK(run("unrolled") == run("rolled"));
  int expected = 0;
  for (int i = 1; i < 10; ++i) {  // The write past the end is dropped, and the reads there are clamped.
    expected = expected * 3 + values[std::min(i, 7) - 1];
  }
  CHECK(run("automatic")[0] == expected);
  check_mentions(
      failure_of([] {
        return compile("kernel void f(int n, out int r<>) {\n[unroll] for (int i = 0; i < n; i++) r++; }");
      }),
      "2:10: error: this loop cannot be unrolled");
}

}  // namespace
}  // namespace runnel::test
