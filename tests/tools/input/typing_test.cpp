// What people paste and type: characters that only look right, and capitals.

#include <fmt/format.h>

#include <runnel/module.hpp>
#include <runnel/shader.hpp>

#include "runtime/backend/settings.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/failures.hpp"

namespace runnel::test {
namespace {

struct Pasted {
  const char* bytes;
  const char* name;
};

constexpr Pasted kPasted[] = {
    {"\u00A0", "no-break space (U+00A0)"},       {"\u201C", "curly double quote (U+201C)"},
    {"\u2019", "curly single quote (U+2019)"},   {"\u2212", "minus sign (U+2212)"},
    {"\u2013", "typographic dash (U+2013)"},     {"\u200B", "zero-width character (U+200B)"},
    {"\u2060", "zero-width character (U+2060)"}, {"\u00AD", "soft hyphen (U+00AD)"},
    {"\uFF08", "full-width bracket (U+FF08)"},
};

TEST_CASE("a pasted character is named wherever it lands in a kernel, a directive or a file with host code") {
  const Workspace workspace;
  workspace.write("gain.h", "#define GAIN 2\n");
  const std::string_view pieces[] = {
      "#include ",    "\"gain.h\"\n#if ",   "GAIN > 1\n", "ker",     "nel void ",  "k",
      "(float x<>, ", "out float r<>) {\n", "r = x ",     "* GAIN;", "}\n#endif\n"};
  for (const Pasted& pasted : kPasted) {
    for (std::size_t place = 1; place < std::size(pieces); ++place) {
      std::string source;
      for (std::size_t i = 0; i < std::size(pieces); ++i) {
        source.append(i == place ? pasted.bytes : "").append(pieces[i]);
      }
      CAPTURE(source);
      const std::string expected = fmt::format("error: stray {}", pasted.name);
      check_mentions(failure_of([&] { return compile(source, {.name = workspace.path("k.br")}); }), expected);
      workspace.write("k.br", source + "int main() { return 0; }\n");
      check_mentions(failure_of([&] { return compile_file(workspace.path("k.br")); }), expected);
    }
  }
}

TEST_CASE("other characters are given by number, and comments, strings and unused arms may hold any") {
  const auto said = [](const std::string& body) {
    return failure_of([&] { return compile("kernel void k(out float r<>) { r = 1;\n" + body + "\n}"); });
  };
  check_mentions(said("float \u03C0;"), ":2:7: error: stray character U+03C0");
  check_mentions(said("r = 2\xA3\xBB"), ":2:6: error: stray byte 0xA3");
  check_mentions(said("\u200Br = 2;"), "it is invisible");
  CHECK(said("printf(\"\u201C\u00A0\u201D\"); // \u2212\n#if 0\n\u201Cold\u00A0\u201D\n#endif") ==
        "no error");
}

TEST_CASE("a pasted character is named in a raw shader") {
  const Workspace workspace;
  const ScopedVariable cache("RUNNEL_CACHE_DIR", workspace.path("cache").c_str());
  const auto said = [](const std::string& line) {
    return failure_of([&] {
      return compile_shader(ShaderStage::kFragment, "out float r;\nvoid main() {\n" + line + "\n}",
                            {.name = "s.frag"});
    });
  };
  for (const Pasted& pasted : kPasted) {
    check_mentions(said(fmt::format("r = {}1.0;", pasted.bytes)),
                   fmt::format("s.frag:3:5: error: stray {}", pasted.name));
  }
  CHECK(said("#if 0\n\u201Cold\u201D\n#endif\nr = 1.0;") == "no error");
}

TEST_CASE("variables and fields ignore letter case, and the carriage return of a file of settings") {
  const ScopedVariable backend("RUNNEL_BACKEND", "Compute\r");
  const ScopedVariable api("RUNNEL_API", "GLES");
  const ScopedVariable storage("RUNNEL_STORAGE", "2D");
  const ScopedVariable shaders("RUNNEL_SHADERS", "SPIRV");
  const ScopedVariable device("RUNNEL_DEVICE", "1\r");
  const Settings settings = resolve_settings({.limits = "TEXTURE=256, Buffer = 4096,ES31-Min"});
  CHECK(settings.backend == Backend::kCompute);
  CHECK(settings.api == Api::kGles);
  CHECK(settings.storage == Storage::k2d);
  CHECK(settings.shaders == Shaders::kSpirv);
  CHECK(settings.device == "1");
  CHECK(settings.limits.texture_side == 256);
  CHECK(settings.limits.buffer_bytes == 4096);
  CHECK(settings.limits.es31_minimum);
}

TEST_CASE("values on a command line ignore letter case, and a pasted character in one is named") {
  const Workspace workspace;
  workspace.write("k.br", "kernel void k(bool on, int n, float a, out float r<>) { r = on * (n + a); }");
  const auto applied = [&](const std::string& a, const std::string& shape) {
    return workspace.runnel({"apply", "k.br", "on=TRUE", "n=0X1F", a, "r=-", "--shape", shape, "--backend",
                             "FRAGMENT", "--dialect", "Brook+"});
  };
  CHECK(applied("a=5E-1F", "1X2").out == "[[31.5 31.5]]\n");
  check_mentions(applied("a=\u22121", "2").err, "minus sign (U+2212)");
  check_mentions(applied("a=1", "1\u00D72").err, "multiplication sign (U+00D7)");
  check_mentions(workspace.runnel({"compile", "k.br", "--emit", "Fragment"}).out, "#version");
  CHECK(workspace.run({build_path("bin/brcc"), "--dialect", "BROOK+", "-x", "k.br"}).status == 0);

  const CommandResult timed = workspace.runnel(
      {"bench", "--workload", "SAXPY", "--shape", "8X8", "--seconds", "0.01", "--storage", "2D"},
      {"RUNNEL_BACKEND=Fragment"});
  check_mentions(timed.out, "saxpy 8x8, in milliseconds");
  check_mentions(timed.out, "  fragment 2d");
  CHECK_FALSE(contains(timed.out, "  cpu "));
}

}  // namespace
}  // namespace runnel::test
