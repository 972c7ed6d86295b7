// Each form of a file gives what the clean one does, through every way in.

#include <fmt/format.h>

#include <algorithm>
#include <runnel/module.hpp>
#include <runnel/shader.hpp>

#include "runtime/language/source/source.hpp"
#include "runtime/measure/choices.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/failures.hpp"
#include "tests/tools/input/saved.hpp"
#include "tools/runnel/bench/report.hpp"

namespace runnel::test {
namespace {

constexpr std::string_view kCleanKernel =
    "// NOTE\n"
    "#define GAIN \\\n"
    "  2.5f\n"
    "kernel void scale(float x<>, out float r<>) {\n"
    "  r = x * GAIN;  // NOTE\n"
    "  r += __LINE__; /* NOTE */\n"
    "}\n";

constexpr std::string_view kCleanShader =
    "#version 330  // NOTE\n"
    "#define GAIN \\\n"
    "  2.5\n"
    "out float r;  // NOTE\n"
    "void main() {  // NOTE\n"
    "  r = GAIN * __LINE__; /* NOTE */\n"
    "}\n";

TEST_CASE("a kernel is the same as a string, a file, a header and a preamble, however it was saved") {
  const Workspace workspace;
  const std::string path = workspace.path("k.brh");
  // A saved module holds each token with its file and line.
  const std::string expected = compile(kCleanKernel, {.name = path}).to_bytes();
  check_mentions(expected, "r += 6");
  const std::string as_preamble = compile("", {.preamble = std::string(kCleanKernel)}).to_bytes();
  for (const Saved& saved : resaved_source(kCleanKernel)) {
    CAPTURE(saved.form);
    workspace.write("k.brh", saved.bytes);
    CHECK(compile(saved.bytes, {.name = path}).to_bytes() == expected);
    CHECK(compile_file(path).to_bytes() == expected);
    CHECK(compile("#include \"k.brh\"", {.name = workspace.path("main.br")}).to_bytes() == expected);
    CHECK(compile("", {.preamble = saved.bytes}).to_bytes() == as_preamble);
  }
}

TEST_CASE("decoding keeps what host code prints, and what continues a line") {
  const auto decoded = [](std::string_view bytes) { return language::normalize_source("k.br", bytes); };
  CHECK(decoded("puts(\"\xE9\"); // \xE9\r\n") == "puts(\"\xE9\"); // \xE9\n");
  CHECK(decoded("puts(\"\xE9\\\n\");") == "puts(\"\xE9\\\n\");");
  CHECK(decoded("// \xD6\xD0\\\n// a\\\n") == "// \xD6\xD0 \n// a\\\n");
  CHECK(decoded(utf16(u"\uFEFF\u00E9\u20AC\U0001F600", "", true)) == "\u00E9\u20AC\U0001F600");
}

TEST_CASE("wide text that is broken or has no mark gets a message with the file and the cause") {
  const auto said = [](const std::string& bytes) {
    return failure_of<CompileError>([&] { return compile(bytes, {.name = "k.br"}); });
  };
  for (const bool big_endian : {false, true}) {
    check_mentions(said(utf16(u"", kCleanKernel, big_endian)), "k.br: error: it starts with a null byte");
    check_mentions(said(utf16(std::u16string{0xFEFF, 0xD800}, kCleanKernel, big_endian)),
                   "k.br: error: it is marked as UTF-16, but byte 2 is not");
  }
  check_mentions(
      failure_of([] { return module_from_bytes(utf16(u"", compile(kCleanKernel).to_bytes(), false)); }),
      "save it as UTF-8");
}

TEST_CASE("a raw shader and its headers keep their lines, however they were saved") {
  const Workspace workspace;
  const ScopedVariable cache("RUNNEL_CACHE_DIR", workspace.path("cache").c_str());
  const std::string path = workspace.path("s.frag");
  for (const Saved& saved : resaved_source(kCleanShader)) {
    CAPTURE(saved.form);
    workspace.write("s.frag", saved.bytes);
    CHECK(compile_shader_file(path).parameters().size() == 1);
  }
  for (const Saved& saved : resaved_source(replaced(kCleanShader, "__LINE__", "wrong"))) {
    CAPTURE(saved.form);
    workspace.write("s.frag", saved.bytes);
    check_mentions(failure_of([&] { return compile_shader_file(path); }), "s.frag:6: error: 'wrong'");
    check_mentions(failure_of([&] {
                     return compile_shader(ShaderStage::kFragment, "#include \"s.frag\"",
                                           {.include_dirs = {workspace.path("")}});
                   }),
                   "s.frag:6: error: 'wrong'");
  }
}

TEST_CASE("the commands read a kernel however it was saved") {
  const Workspace workspace;
  const std::string brcc = build_path("bin/brcc");
  workspace.write("k.br", std::string(kCleanKernel));
  const std::string listing = workspace.runnel({"compile", "k.br", "--emit", "header"}).out;
  check_mentions(listing, "r += 6");
  for (const Saved& saved : resaved_source(kCleanKernel)) {
    CAPTURE(saved.form);
    workspace.write("k.br", saved.bytes);
    CHECK(workspace.runnel({"compile", "k.br", "--emit", "header"}).out == listing);
  }
  for (const Saved& saved : resaved_source(replaced(kCleanKernel, "__LINE__", "wrong"))) {
    CAPTURE(saved.form);
    workspace.write("k.br", saved.bytes);
    check_mentions(workspace.run({brcc, "k.br"}).err, "k.br:6:");
    for (const char* command : {"check", "apply", "bench"}) {
      check_mentions(workspace.runnel({command, "k.br"}).err, "k.br:6:");
    }
  }
  workspace.write("k.br", utf16(u"\uFEFF", replaced(kCleanKernel, "\n", "\r"), true));
  CHECK(workspace.runnel({"apply", "k.br", "x=2:2..2", "r=-", "--backend", "fragment"}).out == "[11 11]\n");
}

TEST_CASE("host code and its headers reach the C++ compiler on their own lines, however they were saved") {
  const Workspace workspace;
  constexpr std::string_view kHeader = "// NOTE\n  + __LINE__ * \\\n  10  // NOTE\n  + 1\n";
  std::string program =
      "#include <stdio.h>\nint other(void);\nint plain(void);\nint first(void);\nint main(void) {\n";
  std::string expected;
  int count = 0;
  for (const Saved& saved : resaved_source(kHeader)) {
    workspace.write(fmt::format("src/{}.h", ++count), saved.bytes);
    program += fmt::format("printf(\"%d \",  // \xD5\\\n#include \"{}.h\"\n);\n", count);
    expected += "21 ";
  }
  workspace.write("src/main.br",
                  program + "printf(\"%d %d %d %d\", __LINE__, other(), plain(), first()); }\x1A");
  workspace.write("src/value.h", "#define VALUE 100\n");
  const std::string body =
      "#include \"value.h\"\r\n// NOTE\r\nint NAME(void) { return VALUE + __LINE__; }\r\n";
  workspace.write("src/other.cpp", replaced(replaced(body, "NAME", "other"), "NOTE", "\xD5\\"));
  workspace.write(
      "src/plain.c",
      utf16(u"\uFEFF", replaced(body, "NAME(void)", "plain(void) __asm__(\"_Z5plainv\"); int plain(void)"),
            true));
  workspace.write("src/first.bri", utf16(u"\uFEFF", replaced(body, "NAME", "first"), false));
  const CommandResult result = workspace.runnel(
      {"run", "src/main.br", "src/other.cpp", "src/plain.c", "src/first.bri"}, {"CXXFLAGS=-O0"});
  INFO(result.err);
  CHECK(result.out == fmt::format("{}{} 103 103 103", expected, 6 + 3 * count));
}

TEST_CASE("a saved module loads after an editor or Git has saved it again") {
  const std::string bytes = compile(kCleanKernel).to_bytes();
  for (const Saved& saved : resaved_text(bytes)) {
    CAPTURE(saved.form);
    CHECK(module_from_bytes(saved.bytes).to_bytes() == bytes);
  }
}

TEST_CASE("tuning files and reports load after an editor has saved them again") {
  const Workspace workspace;
  const std::string path = workspace.path("kept.json");
  const auto edited = [&] {
    const std::string text = workspace.read("kept.json");
    REQUIRE(std::ranges::all_of(text,
                                [](char c) { return (c & 0x80) == 0; }));  // So any 8-bit encoding keeps it.
    return resaved_text("// Kept by hand.\n" +
                        replaced(replaced(text, "\"compute\"", "\"Compute\""), "  ", "\t"));
  };

  const DeviceInfo device{.name = "Carte graphique\u00AE", .backends = {Backend::kCompute}};
  const ChoiceKey key{0xFEDCBA9876543210, 1024};
  const Schedule schedule{.backend = Backend::kCompute, .lanes = 2};
  save_choices(path, device, {{{key, {"twice", schedule}}}});
  for (const Saved& saved : edited()) {
    CAPTURE(saved.form);
    workspace.write("kept.json", saved.bytes);
    CHECK(load_choices(path, device).by_key[key].schedule == schedule);
  }

  const std::string report = tool::to_json({.devices = {{.name = device.name, .copy_bandwidth = 1234.5}}});
  workspace.write("kept.json", report);
  for (const Saved& saved : edited()) {
    CAPTURE(saved.form);
    workspace.write("kept.json", saved.bytes);
    CHECK(tool::to_json(tool::read_report(path)) == report);
  }
}

}  // namespace
}  // namespace runnel::test
