#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "runtime/stream/numbers.hpp"
#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tools/runnel/bench/report.hpp"
#include "tools/workloads/problem.hpp"

namespace runnel::test {
namespace {

using nlohmann::json;

constexpr const char* kLookup = R"(
kernel void lookup(float2 gain, int index<>, float table[], out float r<>) { r = gain.x * table[index] + gain.y; }
kernel void unstable(float x<>, out float r<>) { r = frac(sin(x) * 1e7f); }
)";

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

tool::Entry entry_of(const char* backend, double seconds) {
  return {.backend = backend, .kernel = {.median = seconds, .samples = std::vector<double>(7, seconds)}};
}

TEST_CASE("a verdict takes each backend's best storage, and crossovers need clear winners") {
  std::vector<tool::Case> cases = {
      {.workload = "a",
       .shape = "1",
       .entries = {entry_of("fragment", 9), entry_of("fragment", 1), entry_of("compute", 2)}},
      {.workload = "a", .shape = "2", .entries = {entry_of("fragment", 100), entry_of("compute", 99)}},
      {.workload = "a",
       .shape = "3",
       .entries = {entry_of("fragment", 9), entry_of("compute", 3), entry_of("cpu", 1)}},
      {.workload = "b", .shape = "1", .entries = {entry_of("fragment", 1), entry_of("compute", 3)}}};
  std::for_each(cases.begin(), cases.end(), tool::judge);
  CHECK(cases[0].gl.fastest == "fragment");
  CHECK(cases[0].gl.ratio == 2);
  CHECK_FALSE(cases[1].gl.clear);
  CHECK(cases[2].overall.fastest == "cpu");
  const std::vector<tool::Crossover> crossovers = tool::find_crossovers(cases);
  REQUIRE(crossovers.size() == 1);
  CHECK(crossovers[0].below + crossovers[0].below_shape + crossovers[0].above + crossovers[0].above_shape ==
        "fragment1compute3");

  cases[3].entries[0].agrees = false;
  tool::judge(cases[3]);
  CHECK(cases[3].gl.fastest.empty());
}

TEST_CASE("results agree within rounding, and integers exactly") {
  const auto difference = [](Scalar scalar, double a, double b) {
    std::vector<workloads::Array> arrays(2, {.type = ElementType::vector(scalar),
                                             .shape = {1},
                                             .bytes = std::vector<std::byte>(size_of(scalar))});
    store_number(scalar, a, arrays[0].bytes.data());
    store_number(scalar, b, arrays[1].bytes.data());
    return workloads::compare({&arrays[0], 1}, {&arrays[1], 1});
  };
  const auto differing = [&](Scalar scalar, double a, double b) {
    return difference(scalar, a, b).differing;
  };
  CHECK(difference(Scalar::kFloat, 1, NAN).largest == INFINITY);
  CHECK(differing(Scalar::kFloat, 1, 1.0005) == 0);
  CHECK(differing(Scalar::kFloat, 1, 1.002) == 1);
  CHECK(differing(Scalar::kFloat, NAN, NAN) == 0);
  CHECK(differing(Scalar::kFloat, 1, NAN) == 1);
  CHECK(differing(Scalar::kFloat, INFINITY, 1) == 1);
  CHECK(differing(Scalar::kInt32, 1000000, 1000001) == 1);
  CHECK(differing(Scalar::kUnorm8, 0.5, 0.504) == 0);
  CHECK(differing(Scalar::kUnorm8, 0.5, 0.51) == 1);
}

TEST_CASE("bench times the user's kernel everywhere, and writes its reports") {
  if (!can_test(Api::kGles)) {
    return;
  }
  const Workspace workspace;
  workspace.write("k.br", kLookup);
  const CommandResult result = workspace.runnel(
      {"bench", "k.br", "--kernel", "lookup", "--shape", "32x16,8x16", "gain=2,1", "table=50:-1..1",
       "index=0..49", "--seconds", "0.01", "--json", "a.json", "--html", "a.html"},
      {"RUNNEL_API=gles", "RUNNEL_DEVICE=pipe"});
  INFO(result.out, result.err);
  REQUIRE(result.status == 0);
  json report = json::parse(workspace.read("a.json"));
  CHECK(report["version"] == 2);
  CHECK(result.out.starts_with(report["devices"][0]["name"].get<std::string>()));
  CHECK(contains(result.out, "software driver"));
  CHECK(contains(report["unsupported"].dump(), "fragment rect"));
  REQUIRE(report["cases"].size() == 2);
  CHECK(report["cases"][0]["shape"] == "8x16");
  CHECK(report["cases"][0]["bytes"] == 4 * (128 + 50 + 128));
  CHECK(report["cases"][0]["entries"].size() == 5);
  for (const json& entry : report["cases"][0]["entries"]) {
    CHECK(entry["agrees"] == true);
    CHECK(entry["kernel"]["samples"].size() >= 7);
    CHECK(entry["copy_share"] > 0);
  }
  CHECK(contains(report["shaders"]["lookup"]["lookup (compute)"].get<std::string>(), "local_size_x"));
  CHECK(contains(workspace.read("a.html"), "Chart.js v"));

  for (json& entry : report["cases"][1]["entries"]) {
    entry["kernel"]["median"] = 1000;
    entry["kernel"]["samples"] = std::vector<double>(7, 1000);
  }
  workspace.write("b.json", report.dump());
  const std::string comparison = workspace.runnel({"bench", "--compare", "a.json", "b.json"}).out;
  CHECK(occurrences(comparison, "1.00  within the noise\n") == 3);
  CHECK(occurrences(comparison, "0.00  A\n") == 3);
  report["version"] = 3;
  workspace.write("b.json", report.dump());
  CHECK(contains(workspace.runnel({"bench", "--compare", "a.json", "b.json"}).err, "is version 3"));
  CHECK(contains(workspace.runnel({"bench", "--compare", "a.json", "k.br"}).err, "not a report"));
}

TEST_CASE("a report of version 1 opens whole") {
  const std::string path = source_path("tests/tools/commands/bench_version_1.json");
  json saved = json::parse(read_file(path)).flatten();
  REQUIRE(saved["/version"] == 1);
  saved.erase("/version");
  const json read = json::parse(tool::to_json(tool::read_report(path))).flatten();
  for (const auto& item : saved.items()) {
    CHECK_MESSAGE(read.value(item.key(), json("missing")) == item.value(), item.key());
  }
  CHECK(contains(Workspace().runnel({"bench", "--compare", path, path}).out, "within the noise"));
}

TEST_CASE("bench compares transforms on fragment and compute") {
  const CommandResult result =
      Workspace().runnel({"bench", "--workload", "rfft", "--shape", "8x8", "--backend", "compute,fragment",
                          "--storage", "2d", "--seconds", "0.01"});
  INFO(result.out, result.err);
  CHECK(result.status == 0);
  CHECK(contains(result.out, "rfft 8x8, in milliseconds"));
  CHECK_FALSE(contains(result.out, "cannot"));
}

TEST_CASE("bench runs a built-in workload with tuned schedules") {
  const CommandResult result =
      Workspace().runnel({"bench", "--workload", "sum", "--shape", "64x64", "--backend", "compute,fragment",
                          "--storage", "2d", "--tune", "--seconds", "0.1"});
  INFO(result.out, result.err);
  CHECK(result.status == 0);
  CHECK(contains(result.out, "sum 64x64, in milliseconds"));
  CHECK(contains(result.out, "best schedule"));
}

TEST_CASE("bench names no winner when the backends disagree") {
  const Workspace workspace;
  workspace.write("k.br", kLookup);
  std::vector<std::string> words = {"bench",  "k.br",      "--kernel",  "unstable",    "--shape",
                                    "4096",   "x=1..1000", "--backend", "compute,cpu", "--storage",
                                    "buffer", "--seconds", "0.01"};
  const CommandResult result = workspace.runnel(words);
  CHECK(result.status == 1);
  CHECK(contains(result.out, "DISAGREES"));
  CHECK(contains(result.out, "the results differ"));
  words.insert(words.end(), {"--allow-differing", "100"});
  CHECK(workspace.runnel(words).status == 0);
}

TEST_CASE("bench explains a request that it cannot meet") {
  const Workspace workspace;
  workspace.write("k.br", kLookup);
  const std::pair<std::vector<std::string>, std::string> cases[] = {
      {{"gian=2"}, "kernel void lookup(float2 gain"},
      {{"gain=1,2,3"}, "takes 2 number(s), not 3"},
      {{"gain=two"}, "'two' is not a number"},
      {{"index=0..1.5"}, "1.5 does not fit 'index'"},
      {{"index=9..1"}, "runs backwards"},
      {{"table=4x4"}, "'table' has 1 axes"},
      {{"r=0..1"}, "is an output"},
      {{"--shape", "8x"}, "not a shape"},
      {{"--shape", "0x8"}, "not a shape"},
      {{"--shape", "1e9x1e9"}, "more than"},
      {{"--backend", "metal"}, "fragment, compute, cpu"},
      {{"--json", "absent/a.json"}, "cannot write"}};
  for (const auto& [more, message] : cases) {
    std::vector<std::string> words = {"bench", "k.br", "--kernel", "lookup"};
    words.insert(words.end(), more.begin(), more.end());
    const CommandResult result = workspace.runnel(words);
    INFO(words.back(), ": ", result.err);
    CHECK(result.status == 1);
    CHECK(contains(result.err, message));
  }
  CHECK(contains(workspace.runnel({"bench", "k.br"}).err, "lookup, unstable"));
  CHECK(contains(workspace.runnel({"bench", "--workload", "sundial"}).err, "saxpy, chain"));
  CHECK(contains(workspace.runnel({"bench", "--shape", "100x100"}).err, "power of two"));
}

TEST_CASE("names stay text in the page") {
  const std::string name = "</script><script>/*CHARTS*/";
  const std::string page = tool::to_html({.devices = {{.name = name}}});
  const std::size_t begin = page.find('>', page.find("id=\"report\"")) + 1;
  CHECK(json::parse(page.substr(begin, page.find("</script>", begin) - begin))["devices"][0]["name"] == name);
}

TEST_CASE("what tune saves steers a program, and a damaged file costs one warning") {
  const Workspace workspace;
  const std::string program = source_path("docs/examples/smooth.br");
  const std::vector<std::string> software = {"RUNNEL_DEVICE=pipe"};
  const CommandResult tuned =
      workspace.runnel({"tune", program, "--shape", "5", "--seconds", "0.1"}, software);
  INFO(tuned.out, tuned.err);
  REQUIRE(tuned.status == 0);
  const std::size_t begin = tuned.out.find(workspace.path(""));
  const std::string path = tuned.out.substr(begin, tuned.out.size() - begin - 1);

  json file = json::parse(read_file(path));
  for (const std::string backend : {"fragment", "compute"}) {
    if (!offers(Device::open({.backend = Backend::kAuto, .device = "pipe"}), backend)) {
      continue;
    }
    file["kernels"][0]["backend"] = backend;
    write_file(path, file.dump());
    const CommandResult result = workspace.runnel({"run", "--profile", program}, software);
    CHECK(result.out == "3.0 5.0 5.0 5.0 3.0\n");
    CHECK(contains(result.err, backend + std::string(9 - backend.size(), ' ') + "smooth\n"));
  }
  write_file(path, "{");
  const CommandResult result = workspace.runnel({"run", source_path("docs/examples/smooth.br")}, software);
  CHECK(result.out == "3.0 5.0 5.0 5.0 3.0\n");
  CHECK(occurrences(result.err, "ignoring the tuning file") == 1);
}

TEST_CASE("a profile and a trace account for each pass and transfer") {
  const Workspace workspace;
  workspace.write("loop.br", R"(
    kernel void step_on(float x<>, out float r<>) { r = x + 1.0f; }
    int main(void) {
      float host[8] = {0}, s<8>;
      int i;
      streamRead(s, host);
      for (i = 0; i < 3; i++) step_on(s, s);
      streamWrite(s, host);
      printf("%g", host[7]);
      exit(4);
    })");
  const CommandResult result = workspace.runnel({"run", "loop.br", "--profile", "--backend", "compute"},
                                                {"RUNNEL_FUSION=0", "RUNNEL_TRACE=a trace.json"});
  INFO(result.err);
  CHECK(result.status == 4);
  CHECK(result.out == "3");
  const std::size_t row_end = result.err.find("compute  step_on\n");
  REQUIRE(row_end != std::string::npos);
  CHECK(result.err.substr(result.err.rfind('\n', row_end) + 18, 8) == "       3");
  CHECK(contains(result.err, "(upload)"));

  std::string names;
  double end = 0;
  for (const json& event : json::parse(workspace.read("a trace.json"))) {
    if (event["ph"] == "X" && event["cat"] != "compile") {
      names += event["name"].get<std::string>() + ' ';
      CHECK(event["args"]["elements"] == 8);
      CHECK(event["ts"] >= end - 0.01);
      end = event["ts"].get<double>() + event["dur"].get<double>();
    }
  }
  CHECK(names == "upload step_on step_on step_on download ");
  CHECK(contains(workspace.read("a trace.json"), "compile step_on"));
  CHECK(contains(workspace.runnel({"run", "loop.br"}, {"RUNNEL_TRACE=absent/t.json"}).err,
                 "RUNNEL_TRACE: cannot write"));
}

}  // namespace
}  // namespace runnel::test
