// A program's host code and its kernels read the file alike.

#include "tests/runtime/brook/driver/brcc.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

/// It prints the arm that the kernel took, and then the host's.
std::string program_choosing_on(const std::string& header, const std::string& condition) {
  return "#include <stdio.h>\n#include <" + header + ">\n#if " + condition + R"(
#define ARM 1
#else
#define ARM 2
#endif
kernel void arm(out float r<>) { r = ARM; }
int main() { float s<1>; float r; arm(s); streamWrite(s, &r); printf("%g %d\n", r, ARM); return 0; }
)";
}

TEST_CASE("host and kernels take the same arm of an #if") {
  if (lacks_compiler()) {
    return;
  }
  const Workspace workspace;
  workspace.write("settings/config.h", "#define FAST 3\n");
  workspace.write("own.br", program_choosing_on("config.h", "FAST == 3"));
  CHECK(output_of(workspace.runnel({"run", "own.br", "-I", "settings"})) == "1 1\n");
  workspace.write("system.br", program_choosing_on("limits.h", "INT_MAX > 40000 && defined(__linux__)"));
  CHECK(output_of(workspace.runnel({"run", "system.br"})) == "1 1\n");
}

TEST_CASE("a kernel's condition on a macro of a header that cannot be read is an error") {
  if (lacks_compiler()) {
    return;
  }
  const Workspace workspace;
  workspace.write("hidden/elsewhere.h", "#define FAST 1\n");
  workspace.write("p.br", program_choosing_on("elsewhere.h", "FAST"));
  output_of(brcc(workspace, {"p.br"}));
  const CommandResult result = compile_cpp(workspace, {"-Ihidden", "-fsyntax-only", "p.cpp"});
  CHECK(result.status != 0);
  CHECK_MESSAGE(contains(result.err, "FAST is defined here, but was not when the kernels"), result.err);
  const CommandResult checked = workspace.runnel({"apply", "p.br", "r=1:-"});
  CHECK_MESSAGE(contains(checked.err, "'FAST' may be defined by 'elsewhere.h'"), checked.err);
}

TEST_CASE("a Brook program may widen a vector, count in a reduction and include its own header") {
  if (lacks_compiler()) {
    return;
  }
  const Workspace workspace;
  workspace.write("p.br", R"(#include <stdio.h>
#include "p.h"
kernel void widen(out float4 r<>) { r = float3(1.0f, 2.0f, 3.0f); }
reduce void squares(float v<>, reduce float s<>) { s += v * v; }
int main() {
  unsigned int one = 1;
  brook::Stream<float4> s(1, &one);
  float4 r;
  widen(s);
  s.write(&r);
  printf("%g %g\n", r.z, r.w);
  return 0;
}
)");
  const CommandResult result = workspace.runnel({"run", "--dialect", "brook+", "p.br"});
  CHECK(output_of(result) == "3 3\n");
  CHECK(contains(result.err, "repeating its last component"));
}

}  // namespace
}  // namespace runnel::test
