#include "runtime/language/preprocess/preprocessor.hpp"

#include <filesystem>

#include "runtime/support/files.hpp"
#include "runtime/support/scratch_folder.hpp"
#include "tests/runtime/language/compiling.hpp"

namespace runnel::test {
namespace {

std::string expanded(std::string_view source, const CompileOptions& options = {}) {
  const language::Source sources[] = {{options.name, source}};
  language::TextStore store;
  language::Diagnostics diagnostics;
  std::string text;
  for (const auto& token :
       language::preprocess(sources, SourceKind::kKernels, options, store, diagnostics).tokens) {
    text.append(text.empty() ? "" : " ").append(token.text);
  }
  return diagnostics.render() + text;
}

TEST_CASE("macros expand as in C") {
  constexpr struct {
    const char* why;
    const char* source;
    const char* expected;
  } kCases[] = {
      {"a space before '(' makes it an object", "#define A (x) x\nA", "( x ) x"},
      {"brackets protect commas", "#define F(a, b) b a\nF((1, 2), 3)", "3 ( 1 , 2 )"},
      {"a name with no call stays", "#define F(a) a\nF + F(1)", "F + 1"},
      {"a macro does not expand inside itself", "#define A B A\n#define B A\nA", "A A"},
      {"nor later, as an argument", "#define A A x\n#define F(v) v\nF(F(A))", "A x"},
      {"arguments may use the same macro", "#define F(v) [v]\nF(F(1))", "[ [ 1 ] ]"},
      {"an expansion may take arguments that follow it", "#define G F\n#define F(v) v v\nG\n(2)", "2 2"},
      {"pasting takes arguments unexpanded",
       "#define N 4\n#define P(a, b) a##b\n#define Q(a, b) P(a, b)\nP(float, N) Q(float, N)",
       "floatN float4"},
      {"pasting an empty argument", "#define P(a, b, c) x a##b##c\nP(, , 1) P(1, , 2) P(, , )", "x 1 x 12 x"},
      {"making a string", "#define S(v) #v\nS(a+b  \"c\")", R"("a+b \"c\"")"},
      {"variable arguments", "#define F(a, ...) f(a, ##__VA_ARGS__)\nF(1) F(1, 2, 3)",
       "f ( 1 ) f ( 1 , 2 , 3 )"},
      {"no arguments", "#define F() 7\nF()", "7"},
      {"redefinition", "#define A 1\nA\n#undef A\nA\n#define A 2\nA", "1 A 2"},
      {"the line number", "\n#line 40\n__LINE__", "40"},
      {"the first true arm", "#if 0\na\n#elif 2 > 1\nb\n#elif 1\nc\n#else\nd\n#endif", "b"},
      {"anything may stand in a dead arm", "#if 0\n#if (\n#junk it's\n#else\nx\n#endif\n#endif\ny", "y"},
      {"defined", "#define A B\n#if defined A && !defined(B) && B == 0\nx\n#endif\n#ifndef A\ny\n#endif",
       "x"},
      {"C's precedence",
       "#if 1 + 2 * 3 == 7 && (1 << 40) > 0 && -7 / 2 == -3 && (0 ? 1 / 0 : 'a') == 97\nx\n#endif", "x"},
  };
  for (const auto& entry : kCases) {
    CAPTURE(entry.why);
    CHECK(expanded(entry.source) == entry.expected);
  }
  CHECK(expanded("A B F(3)", {.defines = {"A", "B=x=2", "F(v)=v*v"}}) == "1 x = 2 3 * 3");
}

TEST_CASE("#elifdef, which compilers read differently, is an error where it could matter") {
  CHECK(messages("#ifdef A\n#elifdef B\n#endif\n").find("#elif defined(NAME)") != std::string::npos);
  CHECK(messages("#if 0\n#ifdef A\n#elifdef B\n#endif\n#endif\n").empty());
}

TEST_CASE("headers are found beside their includer, then in the include folders") {
  const ScratchFolder folder;
  const std::string root = (std::filesystem::path(folder.path()) / "caf\xC3\xA9 'x'").string();
  std::filesystem::create_directories(root + "/lib");
  write_file(root + "/a.h", "\xEF\xBB\xBFnear\r\n");
  write_file(root + "/lib/a.h", "far");
  write_file(root + "/lib/b.h", "#pragma once\n#include \"a.h\"\n");
  write_file(root + "/self.h", "#include \"self.h\"\n");
  write_file(root + "/k.h", "typedef float2 Point;\nkernel void copy(Point p<>, out Point r<>) { r = p; }\n");
  const CompileOptions options{.name = root + "/main.br", .include_dirs = {root + "/lib"}};

  CHECK(expanded("#include \"a.h\"\n#include <a.h>\n", options) == "near far");
  CHECK(expanded("#include \"b.h\"\n#include \"lib\\b.h\"\n", options) == "far");
  CHECK(expanded("#import \"a.h\"\n#import \"lib/../a.h\"\n#include \"a.h\"\n", options) == "near");
  CHECK(expanded("#define H \"a.h\"\n#include H\nH", options) == "near \"a.h\"");
  CHECK(messages("#include \"self.h\"", SourceKind::kKernels, options).find("self.h' includes itself") !=
        std::string::npos);

  const language::Unit unit =
      unit_of("#include \"k.h\"\n#include \"gone.h\"\n#include <stdio.h>\n", SourceKind::kProgram, options);
  CHECK(unit.included_files == std::vector{root + "/k.h"});
  CHECK(unit.kernels.size() == 1);
  CHECK(unit.declarations.empty());
  CHECK(unit.types.empty());
  CHECK(listing(unit_of(unit.kernel_text)) == listing(unit));
}

}  // namespace
}  // namespace runnel::test
