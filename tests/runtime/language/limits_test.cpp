// Each limit of docs/reliability.md, from both sides.

#include <fmt/format.h>
#include <pthread.h>

#include <filesystem>
#include <functional>

#include "runtime/language/compiled.hpp"
#include "runtime/language/host/program.hpp"
#include "runtime/language/host/translate.hpp"
#include "runtime/language/marked.hpp"
#include "tests/runtime/language/compiling.hpp"
#include "tests/support/command.hpp"

namespace runnel::test {
namespace {

using SourceOfSize = std::function<std::string(int size)>;

/// `{0}` counts from 1, and `{1}` from 0.
std::string numbered(std::string_view pattern, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) {
    text += fmt::format(fmt::runtime(pattern), i, i - 1);
  }
  return text;
}

std::string with_body(const std::string& body, std::string_view name = "k") {
  return fmt::format("kernel void {}(float x<>, out float r<>) {{ r = 0; {} }}\n", name, body);
}

std::string nested(std::string_view open, std::string_view inner, std::string_view close, int depth) {
  return repeated(open, depth) + std::string(inner) + repeated(close, depth);
}

/// f(n) has 2^n operations.
std::string doubling_kernels(int last) {
  return "kernel float f0(float v) { return v * v; }\n" +
         numbered("kernel float f{0}(float v) {{ return f{1}(f{1}(v)); }}\n", last);
}

void check_refusal(const std::string& said, std::string_view refusal) {
  CAPTURE(said.substr(0, 500));
  CHECK(said.find(refusal) != std::string::npos);
  CHECK(said.size() < 20'000);
}

void check_limit(const SourceOfSize& source, int accepted, int refused, std::string_view refusal,
                 SourceKind kind = SourceKind::kKernels) {
  CAPTURE(refusal);
  CHECK(messages(source(accepted), kind).substr(0, 500) == "");
  check_refusal(messages(source(refused), kind), refusal);
}

void check_depth_limits() {
  const std::string_view too_deep = "this is nested more than 256 deep";
  check_limit([](int n) { return with_body("r = " + nested("(", "x", ")", n) + ";"); }, 253, 254, too_deep);
  check_limit([](int n) { return with_body("r = " + nested("- ", "x", "", n) + ";"); }, 253, 5000, too_deep);
  check_limit([](int n) { return with_body("r = " + nested("1 || x < x + x * abs(", "x", ")", n) + ";"); },
              120, 5000, too_deep);
  check_limit([](int n) { return with_body(nested("{", ";", "}", n)); }, 255, 256, too_deep);
  check_limit([](int n) { return with_body(nested("while (r < x) ", "r++;", "", n)); }, 254, 255, too_deep);
  check_limit([](int n) { return with_body(numbered("if (x < {0}) r = {0}; else ", n) + ";"); }, 253, 254,
              too_deep);
  check_limit([](int n) { return nested("#if 1\n", "", "#endif\n", n); }, 256, 257,
              "conditionals are nested more than 256 deep");
  check_limit([](int n) { return "#if " + nested("(", "1", ")", n) + "\n#endif"; }, 256, 257,
              "this condition is nested more than 256 deep");
  check_limit([](int n) { return "#define F(v) v\n" + nested("F(", ";", ")", n); }, 255, 256,
              "macro calls are nested more than 256 deep");
  check_limit([](int n) { return "typedef float T0;" + numbered("typedef struct {{ T{1} m; }} T{0};", n); },
              64, 65, "nested at most 64 deep");
  check_limit([](int n) { return "typedef float T0;" + numbered("typedef T{1} T{0}[1];", n); }, 64, 65,
              "types are nested more than 64 deep");
  check_limit([](int n) { return with_body("r = x" + repeated(" + x", n) + ";"); }, 996, 997,
              "chained more than 1000 deep");
  check_limit(
      [](int n) {
        return "kernel float f0(float v) { return v; }" +
               numbered("kernel float f{0}(float v) {{ return f{1}(v); }}", n) +
               with_body(fmt::format("r = f{}(x);", n));
      },
      330, 333, "chained more than 1000 deep");
  check_limit(
      [](int n) {
        return with_body(
            nested("[unroll] for (int i = 0; i < 100 && x > i; i++) if (i == 99) ", "r = x;", "", n));
      },
      10, 11, "branches and loops more than 1000 deep");
}

TEST_CASE("nesting is accepted up to its limits, even on a thread with a small stack") {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
  const auto work = [](void*) -> void* {
    check_depth_limits();
    const language::Unit unit = unit_of(with_body("r = x" + repeated(" / x", 996) + ";"));
    CHECK(language::marked_kernel({unit.compiled, &unit.compiled->tree.functions[0]})->points.size() >= 996);
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, work, nullptr) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_CASE("a source is accepted up to its limits on bytes and tokens") {
  check_limit([](int n) { return std::string(n, ' '); }, 64 << 20, (64 << 20) + 1, "larger than 64 MiB");
  check_limit([](int n) { return std::string(n, ';'); }, 4'000'000, 4'000'001, "more than 4000000 tokens");
  check_limit([](int n) { return "kernel void k() {" + std::string(n - 7, ';') + "}"; }, 1'000'000, 1'000'001,
              "the kernels and types have more than 1000000 tokens");
  check_limit([](int n) { return with_body("", std::string(n, 'k')); }, 1024, 1025,
              "at most 1024 characters");
}

TEST_CASE("a huge file is refused without being read to its end") {
  const Workspace workspace;
  workspace.write("huge.h", "");
  std::filesystem::resize_file(workspace.path("huge.h"), std::uint64_t{1} << 36);
  const auto refusal = doctest::Contains("larger than 64 MiB");
  const CompileOptions options{.name = workspace.path("k.br")};
  CHECK_THROWS_WITH_AS((void)compile_file(workspace.path("huge.h")), refusal, CompileError);
  CHECK_THROWS_WITH_AS((void)compile("#include \"huge.h\"", options), refusal, CompileError);
  CHECK_THROWS_WITH_AS((void)language::compile_program("#include \"huge.h\"", options), refusal,
                       CompileError);
}

TEST_CASE("macros are accepted up to their limits") {
  const auto doubled = [](const std::string& text, int n) {
    return fmt::format("#define M0 {}\n{}", text, numbered("#define M{0} M{1} M{1}\n", n));
  };
  const std::string_view too_many = "macros expand to more than 4000000 tokens";
  check_limit([&](int n) { return doubled(";", n) + fmt::format("M{}", n); }, 18, 40, too_many);
  check_limit([&](int n) { return doubled(std::string(1 << 20, 'a'), n) + fmt::format("M{}", n); }, 6, 15,
              too_many, SourceKind::kProgram);
  check_limit([](int n) { return "#define F(a" + numbered(", a{0}", n - 1) + ")"; }, 256, 257,
              "at most 256 parameters");
  check_limit(
      [&](int n) {
        return doubled("printf(\"" + std::string(1 << 20, 'a') + "\");", n) +
               with_body(fmt::format("M{}", n));
      },
      4, 6, "larger than 64 MiB once macros are expanded");
  const auto named = [](int n) { return "#line 1 \"" + std::string(n, 'a') + "\"\n"; };
  check_limit(named, 4096, 4097, "a file name may have at most 4096 bytes");
  check_limit([&](int n) { return named(4096) + repeated("#line 1\n", n); }, 16'000, 17'000,
              "larger than 64 MiB");
}

TEST_CASE("includes are accepted up to their limits, also where headers are pasted into a program") {
  const Workspace workspace;
  for (int i = 1; i <= 65; ++i) {
    workspace.write(fmt::format("deep{}.h", i),
                    i == 1 ? with_body("") : fmt::format("#include \"deep{}.h\"\n", i - 1));
    const std::string twice = repeated(fmt::format("#include \"wide{}.h\"\n", i - 1), 2);
    workspace.write(fmt::format("wide{}.h", i), i == 1 ? "kernel void p();" : twice);
  }
  workspace.write("once.h", "#pragma once\n");
  const CompileOptions options{.name = workspace.path("k.br")};
  const auto as_program = [&](const std::string& source) -> std::string {
    try {
      return language::compile_program(source, options).warnings;
    } catch (const CompileError& error) {
      return error.what();
    }
  };
  const auto as_kernels = [&](const std::string& source) {
    return messages(source, SourceKind::kKernels, options);
  };
  for (const auto& said :
       std::vector<std::function<std::string(const std::string&)>>{as_program, as_kernels}) {
    CHECK(said("#include \"deep64.h\"") == "");
    check_refusal(said("#include \"deep65.h\""), "includes are nested more than 64 deep");
    CHECK(said(repeated("#include \"once.h\"\n", 20'000)) == "");
    check_refusal(said(repeated("#include \"once.h\"\n", 20'001)), "included more than 20000 times");
    check_refusal(said("#include \"wide40.h\""), "included more than 20000 times");
  }
}

TEST_CASE("types are accepted up to their limits") {
  check_limit([](int n) { return fmt::format("typedef struct {{ float m[{}]; }} T;", n); }, 4096, 4097,
              "at most 4096 numbers");
  check_limit([](int n) { return with_body(fmt::format("float4 a[{}];", n)); }, 16'384, 16'385,
              "at most 65536 numbers");
  check_limit([](int n) { return fmt::format("kernel void k(const float a[{}]) {{}}", n); }, 4096, 4097,
              "at most 4096 elements");
  const std::string big = "typedef struct { float4 m[1000]; } T;";
  check_limit([&](int n) { return big + numbered("typedef T T{0};", n - 1); }, 250, 251,
              "more than 1000000 numbers in all");
  check_limit([&](int n) { return big + numbered("kernel void k{0}(T a) {{}}", n - 1); }, 250, 251,
              "more than 1000000 numbers in all");
}

TEST_CASE("inlined code is accepted up to its limits") {
  const std::string_view too_large = "'k' has more than 1000000 operations once its sub-kernels are inlined";
  check_limit([](int n) { return doubling_kernels(n) + with_body(fmt::format("r = f{}(x);", n)); }, 16, 17,
              too_large);
  check_refusal(messages(doubling_kernels(40) + with_body("r = f40(1);")), too_large);
  check_limit(
      [](int n) {
        return doubling_kernels(14) +
               numbered("kernel void k{0}(float x<>, out float r<>) {{ r = f14(x); }}", n);
      },
      13, 14, "the module has more than 2000000 operations");
}

TEST_CASE("a saved module is made of at most 256 modules") {
  const Module generic = compile("extern kernel float f(float v); kernel float g(float v) { return v; }");
  Module module = generic;
  const auto wrap = [&] { module = generic.specialise(Specialisation().kernel("f", module["g"])); };
  for (int units = 1; units < 256; ++units) {
    wrap();
  }
  CHECK(module_from_bytes(module.to_bytes()).to_bytes() == module.to_bytes());
  wrap();
  CHECK_THROWS_WITH_AS((void)module.to_bytes(), doctest::Contains("more than 256 modules"), Error);
}

// A search for each item through all the others would take these many minutes.
TEST_CASE("long lists of anything compile, or fail with few errors") {
  const int n = 20'000;
  const std::string locals = numbered("float a{0} = x;", n);
  for (const std::string& source :
       {with_body("float a0 = 0;" + locals + "while (r < x) {" + numbered("a{1} = a{0};", n) + "r += a0; }"),
        with_body(locals + numbered("while (a{0} < 9) a{0} += r;", n) + numbered("r += a{0};", n))}) {
    CHECK(messages(source) == "");
  }
  for (const std::string& source :
       {with_body(locals + "abs(x" + numbered(", b{0}", n) + ");"), repeated("#endif\n", n),
        repeated("\xC2\xA0", n), with_body(repeated("x = 1;\n", 100))}) {
    check_refusal(messages(source), "stopped after 20 errors");
  }
  const std::string host = "#if 0\n\"" + repeated("\\\"", 50 * n) + "\n#endif\nint main() { float v = 0" +
                           repeated(" + v * v", 5 * n) + "; float s<4>; }";
  CHECK(contains(language::translate(language::compile_program(host, {}), {"k.br", "k"}).source,
                 "::brook::stream"));
}

}  // namespace
}  // namespace runnel::test
