#include "runtime/language/host/translate.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "runtime/language/host/host_text.hpp"
#include "tests/runtime/brook/driver/brcc.hpp"
#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

using namespace language;

/// The translation without its preamble.
std::string host_code_of(const std::string& source, Dialect dialect = Dialect::kBrook) {
  const Unit unit = compile_unit(source, SourceKind::kProgram, {.name = "t.br", .dialect = dialect});
  const std::string text = translate(unit, {.file = "t.br", .prefix = "t", .dialect = dialect}).source;
  constexpr std::string_view kStart = "\n#line 1 \"t.br\"\n";
  return text.substr(text.find(kStart) + kStart.size());
}

TEST_CASE("C and C++ that only resemble Brook pass through unchanged") {
  for (const std::string source : {
           "int f() { return a < b, c > d; }",
           "void f() { if (x) y = 1; else a < b, c > (d); }",
           "void f() { g(a * b < c, d > e); int out = 1, iter = 2; h(out, iter < 3); }",
           "std::vector<int> v; void f(const vector<int>, std::map<int, pair<A, B>>);",
           "template <class T> struct A; template <> struct A<int>; extern template class A<long>;",
           "struct D : public A<int>, private B<int> {}; using C = A<>;",
           "void f() { auto* p = new A<int>; throw E<int>(); x.template get<0>(); }",
           "#define DECLARE(n) float n<4>;\nconst char* s = \"float t<2>;\"; // float u<2>;",
           "double d = 08.5 + 0x89 + 0777 + 1089;",
       }) {
    CHECK(host_code_of(source) == source + "\n");
  }
}

TEST_CASE("declarations without extents become plain handles") {
  CHECK(host_code_of("extern float s<2>;") == "extern ::brook::stream  s;\n");
  CHECK(host_code_of("void f(float<>, out float b<>);") == "void f(::brook::stream , ::brook::stream  b);\n");
  CHECK(host_code_of("void f(iter float2 i<>);") == "void f(const ::brook::iter&  i);\n");
  CHECK(host_code_of("void f(unsigned int4 a<>);", Dialect::kBrookPlus) ==
        "void f(::brook::Stream<uint4>  a);\n");
}

TEST_CASE("a malformed stream declaration is refused at its place") {
  const std::pair<const char*, const char*> cases[] = {
      {"float s<1, 2, 3, 4, 5>;", "one to four extents"},
      {"float s<2, >;", "one to four extents"},
      {"float s<2> = 1;", "cannot have an initial value"},
      {"iter float s<2>;", "needs a range"},
      {"iter float s<2> = iter(1);", "needs a range"},
      {"iter float s<> = iter(0, 1);", "one to four extents"},
  };
  for (const auto& each : cases) {
    const std::string source = std::string("void f() {\n") + each.first + "\n}";
    CAPTURE(source);
    CHECK_THROWS_WITH_AS(host_code_of(source), doctest::Contains(each.second), CompileError);
    CHECK_THROWS_WITH_AS(host_code_of(source), doctest::Contains("t.br:2:"), CompileError);
  }
  CHECK_THROWS_WITH_AS(host_code_of("iter float s<2> = iter(0, 1);", Dialect::kBrookPlus),
                       doctest::Contains("no iterator"), CompileError);
}

TEST_CASE("any soup of host tokens keeps its line count or is refused") {
  constexpr const char* kWords[] = {"float", "iter", "unsigned", "int4", "static", "s", "T",
                                    "<",     ">",    ">=",       ",",    ";",      "(", ")",
                                    "*",     "=",    "2",        "09",   "{",      "}", "\n"};
  Random random(3);
  int translated = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string source;
    for (int i = 0; i < 24; ++i) {
      source.append(random.pick(kWords)).append(" ");
    }
    CAPTURE(source);
    try {
      const std::string result = host_code_of(source);
      CHECK(std::ranges::count(result, '\n') == std::ranges::count(source, '\n') + 1);
      translated += result != source + "\n" ? 1 : 0;
    } catch (const CompileError& error) {
      CHECK(contains(error.what(), "t.br:"));
    }
  }
  CHECK(translated > 100);
}

TEST_CASE("a string literal gives the C++ compiler back every byte") {
  std::string bytes = "?\?/ ?\?\?= \\\" 1";
  for (int code = 255; code >= 0; --code) {
    bytes += {static_cast<char>(code), '7'};
  }
  const Workspace workspace;
  workspace.write("p.cpp", "#include <stdio.h>\nconst char s[] = " + string_literal(bytes) +
                               ";\nint main() { fwrite(s, 1, sizeof s - 1, stdout); }\n");
  output_of(compile_cpp(workspace, {"-std=c++98", "p.cpp", "-o", "p"}));
  CHECK(output_of(workspace.run({"./p"})) == bytes);
}

}  // namespace
}  // namespace runnel::test
