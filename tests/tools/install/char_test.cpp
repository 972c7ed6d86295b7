// Plain char is unsigned on ARM. A flag makes it so here, and tools/scripts/check-arm runs the same programs
// there.

#include "runtime/support/files.hpp"
#include "tests/tools/install/installing.hpp"

namespace runnel::test {
namespace {

TEST_CASE("char streams are signed where the host's char is not") {
  const Workspace workspace;
  for (const char* name : {"char_brook.br", "char_api.cxx"}) {
    std::filesystem::path path = source_path("tests/tools/install/programs/") + name;
    const std::string program = path;
    const std::string expected = read_file(path.replace_extension(".expected"));
    for (const char* backend : {"fragment", "compute", "cpu"}) {
      INFO(program, " on ", std::string(backend));
      CHECK(succeed(workspace, {build_path("bin/runnel"), "run", program, "--backend", backend},
                    {"CXX=c++ -funsigned-char", "CXXFLAGS=-O0 -funsigned-char"}) == expected);
    }
  }
}

TEST_CASE("runnel run gives host code a signed char, whatever the compiler's default") {
  const Workspace workspace;
  workspace.write("sign.br", "int main(void) { char c = -1; return c < 0 ? 0 : 1; }\n");
  succeed(workspace, {build_path("bin/runnel"), "run", "sign.br"}, {"CXX=c++ -funsigned-char"});
}

}  // namespace
}  // namespace runnel::test
