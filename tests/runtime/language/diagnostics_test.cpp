#include <fmt/format.h>

#include "tests/runtime/language/compiling.hpp"

namespace runnel::test {
namespace {

struct Case {
  const char* source;
  const char* expected;
};

/// The body is on line 3.
std::string in_kernel(std::string_view body) {
  return fmt::format(
      "typedef struct {{ float mass; }} Body; kernel void at(float s<>, float g[], out float2 o<>) {{ o = "
      "indexof(s); }}\n"
      "kernel void k(float x<>, float2 v<>, int n, float g[][], Body b<>, out int h[], out float r<>) {{ r = "
      "0;\n{}\n}}",
      body);
}

TEST_CASE("an error shows its place, what it relates to and a way forward") {
  CHECK(messages("kernel void fade(float src<>, out float dst<>) {\n  src = 0.5f * src;\n}\n") ==
        R"(k.br:2:3: error: cannot assign to input stream 'src'
  1 | kernel void fade(float src<>, out float dst<>) {
    |                        --- declared as an input here
  2 |   src = 0.5f * src;
    |   ^^^
help: assign to an output, or copy 'src' into a local variable
)");
}

TEST_CASE("one run reports each error once, and none that only follows from another") {
  CHECK(messages(R"(kernel void a(float gross<>, out float net<>) {
  flaot t = gross
  net = t + gros + gros;
  for (int i = 0; i < ; i++) { net += 1; }
  float *p = &net; p = sqr(net);
}
kernel void b(float x<> out float r<>) { r = x; }
kernel void c(float x<>, out float r<>) { b(x, r); r = x.y; }
)") == R"(k.br:2:3: error: unknown type 'flaot'
  2 |   flaot t = gross
    |   ^^^^^
help: did you mean 'float'?
k.br:2:13: error: expected ';' after 'gross'
  2 |   flaot t = gross
    |             ^^^^^
k.br:3:13: error: 'gros' is not declared
  3 |   net = t + gros + gros;
    |             ^^^^
help: did you mean 'gross'?
k.br:4:23: error: expected an expression, found ';'
  4 |   for (int i = 0; i < ; i++) { net += 1; }
    |                       ^
k.br:5:9: error: kernels have no pointers or references
  5 |   float *p = &net; p = sqr(net);
    |         ^
help: use a value, an 'out' parameter, or an array with an index
k.br:5:24: error: 'sqr' is neither a kernel nor a built-in function
  5 |   float *p = &net; p = sqr(net);
    |                        ^^^
help: did you mean 'sqrt'?
k.br:7:25: error: expected ',' or ')', found 'out'
  7 | kernel void b(float x<> out float r<>) { r = x; }
    |                         ^^^
k.br:8:58: error: 'float' has no component 'y'
  8 | kernel void c(float x<>, out float r<>) { b(x, r); r = x.y; }
    |                                                          ^
help: a swizzle of it is made of the letters 'x'
)");
}

TEST_CASE("pasted characters are named, and columns count characters") {
  CHECK(messages("kernel void k(out int r<>) {\n\tr =\u00A01;\n/*\u00E9*/ r = \u2018a\u2019;\n}") ==
        "k.br:2:5: error: stray no-break space (U+00A0)\n"
        "  2 | \tr =\u00A01;\n"
        "    | \t   ^\n"
        "help: replace it with a plain space\n"
        "k.br:3:11: error: stray curly single quote (U+2018)\n"
        "  3 | /*\u00E9*/ r = \u2018a\u2019;\n"
        "    |           ^\n"
        "help: replace it with a plain '\n");
}

TEST_CASE("line markers and macros lead to the place that the user wrote") {
  CHECK(messages("# 0 \"<built-in>\"\n#define BAD(v) (v + oops)\n# 99 \"dir/real.bri\" 2\n"
                 "kernel void k(out int r<>) {\n  r = BAD(1);\n}") ==
        R"(dir/real.bri:100:7: error: 'oops' is not declared
  100 |   r = BAD(1);
      |       ^^^^^^
help: declare it, or pass it as a parameter
)");
}

TEST_CASE("a call of a debugging hook is dropped with a warning") {
  CHECK(messages(
            "void __show_cpu_inner(float v);\nkernel void k(out float r<>) {\n  show(r = 1);\n  r += 1;\n}",
            SourceKind::kProgram) ==
        R"(k.br:3:3: warning: this call of the host hook '__show_cpu_inner' is dropped
  3 |   show(r = 1);
    |   ^^^^^^^^^^^
help: kernels cannot run host code; to see a value, write it to an output
)");
}

TEST_CASE("each misuse in a body has its own message") {
  constexpr Case kCases[] = {
      {"float4 w = v;", "3:12: error: cannot convert 'float2' to 'float4'"},
      {"r = b;", "3:5: error: cannot convert 'Body' to 'float'"},
      {"r = b + 1;", "3:5: error: '+' needs a number, not 'Body'"},
      {"r = b.mas;", "3:7: error: 'Body' has no member 'mas'"},
      {"r = x << 1;", "3:5: error: '<<' needs an integer, not 'float'"},
      {"r = g;", "3:5: error: the array 'float[][]' cannot be used as one value"},
      {"r = g[x];", "3:5: error: 'g' has 2 axes, but this gives 1 coordinate"},
      {"r = x[1];", "3:5: error: cannot index a value of type 'float'"},
      {"r = v[2];", "3:7: error: index 2 is outside 'float2'"},
      {"g[v] = 1;", "3:1: error: cannot assign to gather array 'g'"},
      {"const int c = 1; c++;", "3:18: error: cannot assign to constant 'c'"},
      {"r + 1 = 2;", "3:1: error: cannot assign to a constant or a computed value"},
      {"float2 w; w.xx = v;", "3:11: error: cannot assign to a swizzle that repeats a component"},
      {"float3 w = float3(1, 2);", "3:12: error: 'float3' needs 3 components, not 2"},
      {"float2 w = {1, 2, 3};", "3:19: error: too many values for 'float2'"},
      {"float a[n];", "3:9: error: an array's length must be an integer constant"},
      {"float a[300][300];", "3:8: error: an array may hold at most 65536 numbers"},
      {"float r;", "3:7: error: 'r' is declared twice"},
      {"static float s;", "3:1: error: kernels have no static variables"},
      {"r = 20000000000000000000;", "3:5: error: '20000000000000000000' is not a valid number"},
      {"r = 09;", "3:5: error: '09' is not a valid number"},
      {"r = \"a\";", "3:5: error: kernels have no strings"},
      {"goto end;", "3:1: error: kernels have no 'goto' or labels"},
      {"break;", "3:1: error: 'break' is not inside a loop or a 'switch'"},
      {"switch (n) { case 1: continue; }", "3:22: error: 'continue' is not inside a loop"},
      {"switch (x) { case 1: break; }", "3:9: error: 'switch' needs an integer, not 'float'"},
      {"switch (n) { case 2: case 1 + 1: break; }", "3:22: error: this label is used twice"},
      {"for (;;) r += 1;", "3:1: error: this loop never ends"},
      {"return x;", "3:8: error: 'k' is void, so it cannot return a value"},
      {"r = min(x);", "3:5: error: 'min' takes 2 arguments, not 1"},
      {"r = indexof(n).x;", "3:13: error: 'indexof' needs a stream parameter"},
      {"float a[2]; float2 o; at(1, a, o);",
       "3:26: error: 'at' uses the position of 's', so it needs a stream parameter"},
      {"float2 o; at(x, g, o);", "3:17: error: 'at' needs 'float[]' here, not 'float[][]'"},
      {"float a[2]; at(x, a, v);", "3:22: error: cannot assign to input stream 'v'"},
      {"push(r);", "3:6: error: 'push' needs a 'vout' parameter"},
      {"int t; atomicAdd(t, 1);", "3:18: error: atomics work only on shared memory and scatter outputs"},
      {"syncGroup();", "3:1: error: this needs a work group, but 'k' has none"},
      {"if (v > 0) r = 1;", "3:5: warning: this condition is a vector, and holds if any component does"},
  };
  CHECK(messages(in_kernel("")).empty());
  for (const Case& entry : kCases) {
    CAPTURE(std::string(entry.source));
    CHECK(headlines(in_kernel(entry.source)) == entry.expected);
  }
}

TEST_CASE("each misuse at file scope has its own message") {
  constexpr Case kCases[] = {
      {"float f(float v) { return v; }", "1:1: error: expected a kernel or a type, found 'float'"},
      {"kernel float f(float v) { return f(v); }",
       "1:34: error: 'f' calls itself, but kernels cannot recurse"},
      {"kernel void f() { g(); }\nkernel void g() {}",
       "1:19: error: kernel 'g' is not defined before this call"},
      {"kernel void f() {}\nkernel void f( ) {}", "2:13: error: kernel 'f' is defined twice"},
      {"kernel f(out float r<>) { r = 1; }", "1:8: error: 'f' has no result type"},
      {"kernel void f() { if (1) {\nkernel void g() {}", "1:17: error: the body of 'f' is never closed"},
      {"kernel float f() { }", "1:20: error: 'f' never returns a value"},
      {"kernel float f() { discard; }", "1:20: error: only a void map kernel can discard"},
      {"kernel float f(float v) { if (v) return v; }",
       "1:44: warning: 'f' can end without returning a value"},
      {"kernel void f(out float r<>) {}", "1:25: warning: the output 'r' is never written"},
      {"kernel void f(const float w[99][99]) {}",
       "1:27: error: a constant array may hold at most 4096 elements"},
      {"reduce void f(reduce float t<>) {}",
       "1:13: error: a reduction takes exactly one input stream and one 'reduce' parameter"},
      {"reduce void f(int v<>, reduce float t<>) {}",
       "1:37: error: the accumulator is 'float', but the input is 'int'"},
      {"reduce void f(int v<>, reduce int t<>) { t = instance().x; }",
       "1:46: error: a reduction's operands have no position"},
      {"reduce void f(int v<>, reduce int t<>) { t += v * v; }",
       "1:13: warning: 'f' is not associative: the values 1, 9 and 5 give 107 if the first two are combined "
       "first, and 1157 if the last two are"},
      {"Attribute[GroupSize(32, 8, 8)] kernel void f() {}",
       "1:11: error: a group has at most 1024 elements, and this one has 2048"},
      {"Attribute[GroupSize(8, 8)] kernel void f(out int r<>) { if (instance().y < 3) syncGroup(); r = 0; }",
       "1:79: error: some elements of a group of 'f' may not reach this syncGroup"},
      {"Attribute[GroupSize(2048, 1, 1)] kernel void f() {}",
       "1:21: error: a group's size must be from 1 to 1024, not 2048"},
      {"#include \"missing.h\"", "1:1: error: cannot find 'missing.h'"},
      {"#if 1\n", "1:1: error: this conditional has no '#endif'"},
      {"#if 1 +\n#endif", "1:1: error: cannot evaluate the condition of this '#if'"},
      {"#error too small", "1:1: error: #error too small"},
      {"#define F(a, b) a\nkernel int f() { return F(1); }",
       "2:25: error: macro 'F' takes 2 arguments, not 1"},
      {"/* kernel", "1:1: error: this comment never ends"},
  };
  for (const Case& entry : kCases) {
    CAPTURE(std::string(entry.source));
    CHECK(headlines(entry.source) == entry.expected);
  }
}

TEST_CASE("words of other languages get what to write in their place") {
  constexpr Case kCases[] = {{"r = mix(x, x, x);", "help: write lerp(a, b, t)"},
                             {"r = mod(x, 2);", "help: write a - b * floor(a / b)"},
                             {"r = sqrtf(x);", "help: write sqrt,"},
                             {"vec3 p;", "help: write float3"},
                             {"r = threadIdx.x;", "instanceInGroup() is threadIdx"},
                             {"__syncthreads();", "help: write syncGroup()"},
                             {"mat3 m;", "help: write float3x3; unlike in GLSL, it is given row by row"},
                             {"dmat2x4 m;", "help: write double4x2;"},
                             {"r = cuCmulf(x, x);", "help: write cmul(a, b)"},
                             {"r = rand();", "help: #include <runnel/random.brh>"},
                             {"r = philox(n);", "help: #include <runnel/philox.brh>"},
                             {"r = turbulence(n);", "include the header"}};
  for (const Case& entry : kCases) {
    const std::string found = messages(in_kernel(entry.source));
    CHECK_MESSAGE(found.find(entry.expected) != std::string::npos, found);
  }
}

void check_messages(std::span<const Case> cases, SourceKind kind = SourceKind::kKernels) {
  for (const Case& entry : cases) {
    const std::string found = messages(entry.source, kind);
    CHECK_MESSAGE(found.find(entry.expected) != std::string::npos, std::string(entry.source), "\n", found);
  }
}

TEST_CASE("a mistake in an accumulator is named") {
  constexpr Case kCases[] = {
      {"reduce void k(float v<>, reduce float t<>) { t += v * v; }", "reduce(+) float total<>"},
      {"kernel void k(reduce(-) float t<>) { t = 1; }", "'-' cannot combine an accumulator"},
      {"kernel void k(reduce() float t<>) { t = 1; }", "expected an operator or a kernel's name"},
      {"kernel void k(reduce(&) float t<>) { t = 1; }", "'&' cannot combine values of 'float'"},
      {"kernel void k(reduce(+) bool t<>) { t = 1; }", "count in an int"},
      {"kernel void k(reduce(+) int t[]) { t[0] = 1; }", "declare it with <>"},
      {"kernel void k(reduce(+) int t<>) {}", "assign each element's share"},
      {"kernel int k(reduce(+) int t<>) { return t = 1; }", "only a void kernel"},
      {"kernel void k(reduce(+) int t<>, vout[1] int v<>) { t = 1; }", "both an accumulator and a 'vout'"},
      {"reduce void k(int v<>, reduce(+) int t<>) { t = v; }", "start the kernel with 'kernel'"},
      {"kernel int f(int a) { return a; } kernel void k(reduce(f) int t<>) { t = 1; }",
       "'f' cannot combine two of 'int'"},
      {"kernel int f(int a, int b) { return a - b; } kernel void k(reduce(f) int t<>) { t = 1; }",
       "error: 'f' is not associative"},
      {"kernel int f(int a, int b) { return a; } kernel void k(int x<>, reduce(f) int t<>) { if (x) t = 1; }",
       "an element may give 't' no share"},
      {"kernel int f(int a, int b) { return a; }\n"
       "kernel void k(int x<>, reduce(f) int t<>) { t = 1; if (x) discard; }",
       "in place of 'discard'"}};
  check_messages(kCases);
  CHECK(messages("[unchecked] kernel int f(int a, int b) { return a - b; }\n"
                 "kernel void k(int g[], reduce(f) int t<>) { if (g[0]) t = g[1]; else t = g[2]; }")
            .empty());
}

TEST_CASE("a mistake with overloads is named") {
  constexpr Case kCases[] = {
      {"kernel int f(float a) { return 1; } kernel float f(float b<>) { return 2; }", "defined twice"},
      {"kernel int f(float2 a) { return 1; } kernel int f(float3 a) { return 2; }\n"
       "kernel int g() { return f(1.0); }",
       "more than one 'f' takes (float)"},
      {"kernel int f(float a) { return 1; } kernel int f(float2 a) { return 2; }\n"
       "kernel int g(float3 v) { return f(v); }",
       "help: give arguments of the types (float) or (float2)"},
      {"kernel int f(float a) { return 1; } kernel int f(float2 a) { return f(a); }", "calls itself"},
      {"kernel int f(float a) { return 1; } kernel int g(float2 v) { return f(v); }\n"
       "kernel int f(float2 a) { return 2; }",
       "'f(float2)' suits this call better, but is defined below it"},
      {"kernel void k(int x<>, out int r<>) { r = x; } kernel void k(float x<>, out float r<>) { r = x; }",
       "warning: 'k' is overloaded, so the host cannot launch it"}};
  check_messages(kCases);
  std::string many;
  for (int i = 0; i < 65; ++i) {
    many += fmt::format("struct S{0} {{ int a; }}; kernel int f(S{0} s) {{ return s.a; }}\n", i);
  }
  CHECK(headlines(many) == "65:35: error: 'f' has more than 64 overloads");
}

TEST_CASE("a mistake with a matrix or a complex number is named") {
  constexpr Case kCases[] = {{"v = m * v;", "help: write mul(a, b) for the matrix product"},
                             {"m + transpose(m);", "cannot join 'float2x3' and 'float3x2'"},
                             {"mul(m, v);", "'mul' cannot take 'float2x3' and 'float2'"},
                             {"inverse(m);", "help: it needs a square matrix"},
                             {"outer(x, v);", "help: it needs two vectors"},
                             {"m = float2x3(1);", "cannot convert 'int' to 'float2x3'"},
                             {"m = float2x3(v, v, v);", "passes the end of a row"},
                             {"m = float2x3(v, 1);", "needs 6 numbers, not 3"},
                             {"r = m;", "cannot convert 'float2x3' to 'float'"},
                             {"r += m;", "cannot convert 'float2x3' to 'float'"},
                             {"r = m[2][0];", "index 2 is outside 'float2x3'"},
                             {"r = m._11;", "help: write m[row][column]"},
                             {"r = m == m;", "'==' needs a number"},
                             {"cmul(v, m[0]);", "'cmul' needs a complex number, not 'float3'"}};
  for (const Case& entry : kCases) {
    const std::string found = messages(in_kernel(std::string("float2x3 m; ") + entry.source));
    CHECK_MESSAGE(found.find(entry.expected) != std::string::npos, std::string(entry.source), "\n", found);
  }
}

TEST_CASE("a missing header is named where it matters") {
  constexpr Case kInKernels[] = {{"#include <noise.brh>", "cannot find 'noise.brh'"},
                                 {"#include <math.h>", "the maths functions are built in"}};
  check_messages(kInKernels);
  constexpr Case kInPrograms[] = {
      {"#include <noise.brh>\nkernel void k(out float r<>) { r = perlin(1); }\nint main() {}",
       "the header 'noise.brh' was not found, so if it declares 'perlin', add its include folder"},
      {"#include \"body.h\"\nkernel void k(out Body r<>) {}\nint main() {}",
       "the header 'body.h' was not found"}};
  check_messages(kInPrograms, SourceKind::kProgram);
}

TEST_CASE("a run-time index may choose among 1,024 numbers of a table") {
  const auto reading = [](std::string_view extents, std::string_view element) {
    return messages(fmt::format("const int2 t{} = {{1}}; kernel void k(int i<>, out int2 r<>) {{ r = {}; }}",
                                extents, element));
  };
  CHECK(reading("[512]", "t[i]").empty());
  CHECK(reading("[9000]", "t[8999]").empty());
  CHECK(reading("[9][512]", "t[8][i]").empty());
  CHECK(reading("[513]", "t[i]").find("among more than 1024 numbers of a table") != std::string::npos);
  CHECK(reading("[9][512]", "t[i][i]").find("pass it as a gather array") != std::string::npos);
}

TEST_CASE("a mistake in a constant, an enum or an edge rule is named") {
  constexpr Case kCases[] = {
      {"const int a = 1; enum { a };", "'a' is declared twice"},
      {"enum { a = 0.5 };", "must be an integer constant"},
      {"enum { a = 2147483647, b };", "'b' does not fit an int"},
      {"enum class E { a };", "only plain enums"},
      {"const float t[2] = {1, 2, 3};", "too many values"},
      {"const void v = 1; kernel void k(out float r<>) { r = v; }", "cannot have the type 'void'"},
      {"const float t[] = 1;", "needs a length or a list"},
      {"kernel int f() { return 1; } const int a = f();", "only built-in functions"},
      {"const int t[] = {1}; kernel void k(out int r<>) { t[0] = r = 2; }", "cannot assign to a constant"},
      {"kernel void k([wrap] float x<>, out float r<>) { r = x; }", "takes no edge rule"},
      {"kernel void k([wrap] out float s[]) { s[0] = 1; }", "takes no edge rule"},
      {"kernel void k([repeat] float g[], out float r<>) { r = g[0]; }", "no edge rule 'repeat'"}};
  check_messages(kCases);
}

TEST_CASE("a program's constants that kernels cannot use stay the host's") {
  std::string source =
      "const int n = 3; extern const int n, *p; const int seed = rand(); const float half = 1 / 2;\n"
      "const char text[] = \"a\"; enum class E { a }; const int deep = 1";
  for (int i = 0; i < 3000; ++i) {
    source += "+1";
  }
  source += ";\nconst int kept = 2; int main() {}\n";
  CHECK(headlines(source + "kernel int f() { return kept; }", SourceKind::kProgram).empty());
  CHECK(headlines(source + "kernel int f() { return seed; }", SourceKind::kProgram) ==
        "4:25: error: 'seed' belongs to the host code, which kernels cannot see");
}

TEST_CASE("a program's kernels cannot reach into its host code") {
  constexpr Case kCases[] = {
      {"float gain;\nkernel float f() { return gain; }",
       "2:27: error: 'gain' belongs to the host code, which kernels cannot see"},
      {"void log_it(char *s);\nkernel void f() { log_it(\"x\"); }",
       "2:19: error: a kernel cannot call the host function 'log_it'"},
      {"float __g_cpu_inner();\nkernel float f() { return g(); }",
       "2:27: error: a kernel cannot use the result of the host hook '__g_cpu_inner'"},
      {"typedef struct { float *p; } T;\nkernel void f(T t<>) {}",
       "2:15: error: kernels cannot use the type 'T'"},
      {"kernel void f() {\n#if VERSION(2)\n#endif\n}",
       "2:1: error: cannot evaluate the condition of this '#if'"},
  };
  for (const Case& entry : kCases) {
    CAPTURE(std::string(entry.source));
    CHECK(headlines(entry.source, SourceKind::kProgram) == entry.expected);
  }
}

TEST_CASE("differences from BrookGPU are pointed out in programs, where they matter") {
  constexpr Case kCases[] = {
      {"r = 1 / 2;",
       "3:5: warning: this divides integers and drops the remainder; BrookGPU's CPU runtime keeps it"},
      {"r = 1e-7f;",
       "3:5: warning: BrookGPU keeps six decimals and reads '1e-7f' as 0; Runnel keeps its value"},
      {"r = g[v + 0.5f];",
       "3:7: warning: a half in an index rounds down here, but up on BrookGPU's GL runtime"},
      {"r = 4 / 2 + n / 2 + 1e-6f + 0.0f + g[v + 1.0f];", ""},
  };
  for (const Case& entry : kCases) {
    CHECK(headlines(in_kernel(entry.source), SourceKind::kProgram) == entry.expected);
    CHECK(messages(in_kernel(entry.source)).empty());
  }
}

}  // namespace
}  // namespace runnel::test
