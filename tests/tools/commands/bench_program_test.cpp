#include <doctest/doctest.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/support/command.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tools/runnel/bench/program/findings.hpp"

namespace runnel::test {
namespace {

/// Its argument picks a habit.
constexpr const char* kMoodyProgram = R"(
#include <unistd.h>
#include <chrono>
#include <cstdio>
#include <runnel/runnel.hpp>

int main(int, char** argv) {
  const std::string mood = argv[1];
  const auto device = runnel::Device::open(mood == "stubborn" ? runnel::DeviceOptions{.backend = runnel::Backend::kCpu, .device = "", .storage = runnel::Storage::kAuto}
                                                              : runnel::DeviceOptions{});
  const auto module = runnel::compile(
      "kernel void start(out float r<>) { r = instance().x % 97; }"
      "kernel void shift(float by, float x<>, out float r<>) { r = x + (instance().x == 700 ? by : 0); }"
      "kernel void twice(float x<>, out float r<>) { r = 2 * x; }");
  const bool is_cpu = device.backend() == runnel::Backend::kCpu;
  const float by = mood == "partial" ? 50 * is_cpu : (mood == "restless" ? getpid() % 1000 * 1000 : 0);
  const auto x = device.stream<float>({1000});
  module["start"](x);
  const auto spectrum = runnel::rfft(x.view({0}, {64}));
  module["shift"](by, x, x);
  module["twice"](x, x);
  const auto order = runnel::argsort(x);
  std::printf("%g %u\n", x.to_vector()[5], order.to_vector()[5]);
  if (mood == "failing" && is_cpu) {
    std::puts("out of luck");
    return 3;
  }
  if (mood == "hanging") pause();
  if (mood == "abrupt") _exit(0);
}
)";

const Workspace& moody_workspace() {
  static const Workspace workspace;
  workspace.write("moody.cpp", kMoodyProgram);
  return workspace;
}

CommandResult bench_mood(const std::string& mood, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"bench", "moody.cpp", "--storage", "2d", "--seconds", "0.01"});
  options.insert(options.end(), {"--", mood});
  return moody_workspace().runnel(options);
}

bool has_three_backends() {
  const bool has_all =
      std::ranges::count_if(test_devices(), [](const Device& device) { return !is_too_slow(device); }) >= 3;
  if (!has_all) {
    skip("it needs all three backends");
  }
  return has_all;
}

void check_report_of_sound_program() {
  const CommandResult result = bench_mood("sound", {"--json", "r.json", "--html", "r.html"});
  INFO(result.out, result.err);
  REQUIRE(result.status == 0);
  CHECK(contains(result.out, "Fragment or compute? "));
  CHECK(contains(result.out, "agrees in all runs: 2 value(s)"));
  const nlohmann::json program = nlohmann::json::parse(moody_workspace().read("r.json"))["programs"][0];
  REQUIRE(program["entries"].size() == 3);
  for (const nlohmann::json& entry : program["entries"]) {
    CHECK(entry["whole"]["samples"].size() >= 5);
    CHECK(entry["plan"][0]["call"].get<std::string>().starts_with("start"));
    CHECK(entry["plan"].back()["call"] == "argsort");
    CHECK(entry["plan"].back()["backend"] == entry["backend"]);
  }
  CHECK(contains(moody_workspace().read("r.html"), "Fragment or compute? "));
  CHECK(moody_workspace().runnel({"bench", "r.json"}).out == result.out);
  CHECK(
      contains(moody_workspace().runnel({"bench", "--compare", "r.json", "r.json"}).out, "moody.cpp sound"));
}

void check_no_verdict(const CommandResult& result, std::initializer_list<const char*> parts) {
  INFO(result.out, result.err);
  CHECK(result.status == 1);
  CHECK(contains(result.out, "No verdict. "));
  CHECK_FALSE(contains(result.out, "times as fast"));
  for (const char* part : parts) {
    CHECK_MESSAGE(contains(result.out, part), std::string(part));
  }
}

TEST_CASE("bench gives a sound program a verdict, and says what is wrong with any other") {
  if (!has_three_backends()) {
    return;
  }
  check_report_of_sound_program();
  check_no_verdict(bench_mood("partial"), {"fragment 2d and cpu host differ in readback 1",
                                           "first part at call 3, 'shift'", "at [700]: 21 and 71"});
  check_no_verdict(bench_mood("restless"), {"not repeatable", "call 3, 'shift'"});
  check_no_verdict(bench_mood("failing"), {"On cpu host, the program ended with status 3", "out of luck"});
  check_no_verdict(bench_mood("hanging", {"--timeout", "0.5"}), {"had not ended after 0.5 s"});
  check_no_verdict(bench_mood("abrupt"), {"left no record"});
  check_no_verdict(bench_mood("stubborn"), {"chose the cpu backend by itself"});
  check_no_verdict(moody_workspace().runnel({"bench", "--backend", "cpu", "--", "true"}),
                   {"opened no device"});
}

TEST_CASE("bench and tune take a Brook program") {
  if (!has_three_backends()) {
    return;
  }
  const Workspace workspace;
  const std::string program = source_path("docs/examples/smooth.br");
  const CommandResult measured = workspace.runnel(
      {"bench", program, "--storage", "buffer", "--backend", "compute,cpu", "--seconds", "0.01"});
  CHECK_MESSAGE(contains(measured.out, "GL or the CPU? "), measured.out, measured.err);
  const CommandResult tuned =
      workspace.runnel({"tune", program, "--backend", "compute", "--seconds", "0.01"});
  INFO(tuned.out, tuned.err);
  REQUIRE(tuned.status == 0);
  CHECK(contains(tuned.out, "the defaults"));
  CHECK(contains(tuned.out, "Saved in") != contains(tuned.out, "Nothing is clearly faster"));
  const CommandResult saved = workspace.run({"sh", "-c", "cat .cache/tuning/*"});
  CHECK(nlohmann::json::parse(saved.out)["kernels"][0]["name"] == "smooth");
}

TEST_CASE("tune does not claim to have tuned a backend that has no choices") {
  const CommandResult result =
      Workspace().runnel({"tune", "--workload", "saxpy", "--shape", "64x64", "--backend", "cpu"});
  CHECK(contains(result.out, "no choices to try"));
  CHECK_FALSE(contains(result.out, "Saved"));
}

tool::ProgramEntry entry_with_calls(const char* backend,
                                    std::initializer_list<std::pair<const char*, double>> calls) {
  const auto steady = [](double seconds) {
    return Timing{.median = seconds, .samples = std::vector(5, seconds)};
  };
  tool::ProgramEntry entry{backend, "2d"};
  for (const auto& [call, seconds] : calls) {
    entry.plan.push_back({.call = call, .time = steady(seconds)});
    entry.parts.kernels += seconds;
  }
  entry.whole = entry.work = steady(entry.parts.kernels);
  return entry;
}

TEST_CASE("calls that share a pass are judged together, and a mix takes each from its winner") {
  tool::ProgramCase program{.entries = {entry_with_calls("fragment", {{"a + b", 1}, {"b", 1}, {"c", 9}}),
                                        entry_with_calls("compute", {{"a", 2}, {"b", 2}, {"c", 3}}),
                                        entry_with_calls("cpu", {{"a + b + c", 1}})}};
  tool::judge_program(program, {.devices = {{}}});
  REQUIRE(program.calls.size() == 2);
  CHECK(program.calls[0].call == "a + b");
  CHECK(program.calls[0].gl.fastest == "fragment");
  CHECK(program.calls[0].gl.ratio == 2);
  CHECK(program.calls[0].overall.fastest.empty());
  CHECK(program.mix.entries == std::map<std::string, std::size_t>{{"a + b", 0}, {"c", 1}});
  tool::write_answer(program);
  CHECK(program.answer[0] ==
        "Fragment or compute? Compute runs the program 1.57 times as fast as fragment. It gains most in "
        "kernels: 7000 ms "
        "against 11000, and there in 'c', with 3000 ms against 9000.");
}

}  // namespace
}  // namespace runnel::test
