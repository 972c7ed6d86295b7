#include <doctest/doctest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/command.hpp"

namespace runnel::test {
namespace {

CommandResult bench_words(const Workspace& workspace, const std::string& line) {
  std::vector<std::string> words = {"bench", "--storage", "2d", "--seconds", "0.01"};
  std::istringstream text(line);
  for (std::string word; text >> word;) {
    words.push_back(word);
  }
  return workspace.runnel(words);
}

TEST_CASE("bench gives a four-step picture chain a verdict, JSON and HTML") {
  const Workspace workspace;
  std::filesystem::copy(source_path("docs/examples/outline.br"), workspace.path("k.br"));
  std::filesystem::copy(source_path("docs/images/tutorial/lake.png"), workspace.path("in.png"));
  const CommandResult result = bench_words(
      workspace,
      "k.br --kernel luma rgb=in.png y=@grey darkest=@low brightest=@high --then blur radius=1 y=@grey "
      "r=@soft "
      "--then edges y=@soft slope=@slope --then normalise gain=8 low=@low high=@high slope=@slope r=out.png "
      "--json r.json --html r.html");
  INFO(result.out, result.err);
  REQUIRE(result.status == 0);
  CHECK(contains(result.out, "Fragment or compute? "));
  CHECK(contains(result.out, "agrees in all runs: 1 value(s)"));
  const nlohmann::json program = nlohmann::json::parse(workspace.read("r.json"))["programs"][0];
  REQUIRE(program["entries"].size() >= 2);
  for (const nlohmann::json& entry : program["entries"]) {
    CHECK(contains(entry["plan"].back()["call"].get<std::string>(), "edges + normalise"));
  }
  CHECK(contains(workspace.read("r.html"), "Fragment or compute? "));
  CHECK_FALSE(std::filesystem::exists(workspace.path("out.png")));

  const CommandResult piped = bench_words(workspace, "k.br --kernel edges y=- slope=@s --then sum x=@s");
  CHECK(piped.status == 1);
  CHECK_MESSAGE(contains(piped.out + piped.err, "'y' is piped in"), piped.out, piped.err);
}

TEST_CASE("bench takes externs, and numbers for streams, for one kernel") {
  const Workspace workspace;
  workspace.write("k.br",
                  "extern typedef T; kernel void plus(T a<>, T b<>, out T r<>) { r = a + b; }"
                  "reduce void sum(T v<>, reduce T t<>) { t += v; }");
  const auto bytes_moved = [&](const std::string& words) {
    const CommandResult result = bench_words(
        workspace, "k.br T=float2 --shape 4x8 --backend fragment --json r.json --kernel " + words);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return nlohmann::json::parse(workspace.read("r.json"))["cases"][0]["bytes"].get<int>();
  };
  CHECK(bytes_moved("plus a=0.5,1 b=2") == 3 * 32 * 8);
  // A whole number that can be a shape is one.
  CHECK(bytes_moved("plus b=8") == (32 + 8 + 32) * 8);
  CHECK(bytes_moved("sum v=100") == 100 * 8);
}

}  // namespace
}  // namespace runnel::test
