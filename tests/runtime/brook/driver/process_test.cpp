// What takes a process of its own: exits, variables, plug-ins and shared libraries.

#include "runtime/support/process.hpp"

#include <fmt/format.h>

#include "runtime/support/sanitizers.hpp"
#include "tests/runtime/brook/driver/brcc.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

TEST_CASE("the headers and generated code compile cleanly from C++98 to C++20") {
  const Workspace workspace;
  constexpr const char* kSource = R"(
    typedef struct Pair { float a; int b; } Pair;
    kernel void k(float4 c, Pair p<>, out float r<>) { r = c.x + p.a; }
    reduce void sum(float a<>, reduce float t<>) { t += a; }
    float f() { Pair p<2>; float r<2>; float t; k(float4(1, 2, 3, 4), p, r); sum(r, t); return t; }
  )";
  workspace.write("k.br", kSource);
  output_of(brcc(workspace, {"-o", "gpu", "k.br"}));
  output_of(brcc(workspace, {"-o", "plus", "--dialect", "brook+", "k.br"}));
  workspace.write("gpu_user.cpp",
                  "#include <brook/brt.hpp>\nstd::vector<float, brallocator<float> > v(1);\n");
  workspace.write("plus_user.cpp", "#include \"plus.h\"\n#include <brook/brook.h>\nStream<Pair>* s;\n");
  for (const std::string compiler : {"g++", "clang++"}) {
    if (find_program(compiler).empty()) {
      skip_part("there is no " + compiler);
      continue;
    }
    for (const std::string standard : {"-std=c++98", "-std=c++20"}) {
      INFO(compiler, " ", standard);
      output_of(
          workspace.run({compiler, standard, "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I",
                         build_path("include"), "gpu.cpp", "plus.cpp", "gpu_user.cpp", "plus_user.cpp"}));
    }
  }
}

TEST_CASE("a program prints streams, follows the variables, and exits with 1 on a failure") {
  const Workspace workspace;
  workspace.write("p.br", std::string(kCopyKernel) + R"(
    int main(int argc, char** argv) {
      float values[] = {1.005f, -1e-7f, -1 / floor(.5), sqrt(-1.0)};
      float s<2, 2>;
      float2 pairs<2>;
      streamRead(s, values);
      streamRead(pairs, values);
      printf("%s\n", s->isCPU() ? "cpu" : "gl");
      if (argc > 2) {
        const unsigned int extents[] = {2, 2};
        brook::stream table(extents, 2, brook::getStreamType((float*)0), true);
        streamRead(table, values);
        copy(table, s);
        printf("read");
        copy(s, table.domain(int2(0, 0), int2(2, 2)));
      }
      if (argc > 1) {
        streamPrint(s);
        streamPrint(pairs, 1);
        for (const char** name = brook::runtimeTargets(); *name; ++name) printf("%s ", *name);
        copy(s, s.domain(int2(0, 0), int2(3, 3)));
        printf("not reached");
      }
      return 0;
    })");
  output_of(brcc(workspace, {"p.br"}));
  link_cpp(workspace, {"p.cpp", "-o", "p"});

  const CommandResult failed = workspace.run({"./p", "more"}, {"BRT_RUNTIME=ogl"});
  CHECK(failed.status == 1);
  CHECK(failed.out.starts_with("gl\n1.00 0.00 \ninf NaN \n{1.00, 0.00}{inf, NaN}\ncpu ogl:0 "));
  CHECK_FALSE(contains(failed.out, "not reached"));
  CHECK(contains(failed.err, "{3, 3}"));

  const CommandResult refused = workspace.run({"./p", "read", "only"}, {"BRT_RUNTIME=ogl"});
  CHECK(refused.out == "gl\nread");
  CHECK(contains(refused.err, "read-only"));

  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"BRT_RUNTIME=cpu"}, "cpu\n"},
      {{"BRT_RUNTIME=CAL\r"}, "gl\n"},
      {{"BRT_RUNTIME=dx9:0"}, "gl\n"},
      {{"BRT_RUNTIME=gles2", "BRT_ADAPTER=0"}, "gl\n"},
      {{"BRT_RUNTIME=cpu", "RUNNEL_BACKEND=fragment"}, "gl\n"},
      {{"BRT_RUNTIME=ogl", "BRT_ADAPTER=99", "RUNNEL_BACKEND=cpu"}, "cpu\n"},
      {{"BRT_RUNTIME=ogl", "BRT_ADAPTER=99"}, "there is no adapter 99"},
      {{"BRT_RUNTIME=ogl:99999999999999999999"}, "there is no adapter 9999"},
      {{"BRT_RUNTIME=cuda"}, "cpu, ogl, gles, dx9, ctm or cal"},
  };
  for (const auto& each : cases) {
    const CommandResult result = workspace.run({"./p"}, each.first);
    INFO(each.first.back(), ": ", result.err);
    CHECK(contains(result.status == 0 ? result.out : result.err, each.second));
  }
}

TEST_CASE("plug-ins come and go, and share streams and the library") {
  const Workspace workspace;
  for (const int factor : {2, 5}) {
    // Both have a kernel of one name, and use it while they load and unload.
    workspace.write("plugin.br", fmt::format(R"(
      static kernel void scale(float a<>, out float b<>) {{ b = a * {}; }}
      static float own<1>;
      static struct Life {{ Life() {{ scale(own, own); }} ~Life() {{ scale(own, own); brook::finish(); }} }} life;
      extern "C" void apply(void** slot, float* value) {{
        if (!*slot) {{
          float fresh<1>;
          streamRead(fresh, value);
          *slot = new brook::stream(fresh);
        }}
        brook::stream& s = *(brook::stream*)*slot;
        scale(s, s);
        streamWrite(s, value);
      }})",
                                             factor));
    output_of(brcc(workspace, {"plugin.br"}));
    link_cpp(workspace, {"-shared", "-fPIC", "plugin.cpp", "-o", fmt::format("times{}.so", factor)});
  }
  workspace.write("host.cpp", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char** argv) {
      void* slot = 0;
      float value = 1;
      for (int i = 1; i < argc; ++i) {
        void* plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        ((void (*)(void**, float*))dlsym(plugin, "apply"))(&slot, &value);
        printf("%g ", value);
        if (i + 1 < argc) dlclose(plugin);
      }
    })");
  std::vector<std::string> words = sanitizer_flags();  // A sanitizer's runtime belongs in the program itself.
  words.insert(words.end(), {"host.cpp", "-o", "host", "-ldl"});
  output_of(compile_cpp(workspace, words));
  for (const std::string backend : {"fragment", "cpu"}) {
    if (backend == "fragment" && gl_is_zink()) {
      skip_part("zink over lavapipe cannot compile while a plug-in is being loaded");
      continue;
    }
    CHECK(output_of(workspace.run({"./host", "./times2.so", "./times5.so", "./times2.so"},
                                  {"RUNNEL_BACKEND=" + backend})) == "2 10 20 ");
  }
}

}  // namespace
}  // namespace runnel::test
