// docs/contributing.md lists the environment variables that choose the cases.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <optional>

#include "tests/differential/replay.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

constexpr std::uint64_t kPlansPerModule = 2;
constexpr int kMostFailures = 5;

constexpr Tolerance kCpuTolerance{.relative = 4 * 0x1p-23};
/// The widest of the bounds in docs/language.md.
constexpr Tolerance kGlTolerance{.relative = 3e-5, .absolute = 1e-6};

struct Contender {
  std::string name;
  Device device;
  Tolerance tolerance;
};

std::vector<Contender> open_contenders() {
  std::vector<Contender> contenders;
  for (const Device& device : test_devices()) {
    if (label(device) == "interpreter") {
      contenders.push_back({"the interpreter with fusion", interpreter_device(true), {}});
      continue;
    }
    const Backend backend = device.backend();
    for (const bool fusion : {false, true}) {
      contenders.push_back({fmt::format("{} {} fusion", label(device), fusion ? "with" : "without"),
                            Device::open({.backend = backend, .fusion = fusion}),
                            backend == Backend::kCpu ? kCpuTolerance : kGlTolerance});
    }
  }
  return contenders;
}

std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

/// One line for each contender that differs from the reference.
std::string differences(const Sequence& sequence, const Module& module, const Device& reference,
                        const std::vector<Contender>& contenders) {
  const std::vector<Observation> expected = replay(sequence, module, reference);
  std::string report;
  for (const auto& [name, device, tolerance] : contenders) {
    std::string difference;
    try {
      difference = first_difference(replay(sequence, module, device), expected, tolerance);
    } catch (const Error& error) {
      difference = error.what();
    }
    report += difference.empty() ? "" : fmt::format("{}: {}\n", name, difference);
  }
  return report;
}

/// Cases in a row share their kernels and shapes, as compiles take most of the time.
struct Batch {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t per_module = 1;
  std::uint64_t per_shape = 1;
};

void run_batch(const Batch& batch, const std::vector<Contender>& contenders) {
  REQUIRE(batch.per_module > 0);
  REQUIRE(batch.per_shape > 0);
  REQUIRE_FALSE(contenders.empty());
  const Device reference = interpreter_device(false);
  std::optional<Module> module;
  int failures = 0;
  for (std::uint64_t seed = batch.first; seed < batch.first + batch.count; ++seed) {
    const std::uint64_t module_seed = seed / batch.per_module;
    const std::uint64_t shape_seed = seed / batch.per_shape;
    const RandomModule generated = random_module(module_seed);
    const Sequence sequence = random_sequence(
        generated, {module_seed * kPlansPerModule + shape_seed % kPlansPerModule, shape_seed, seed});
    INFO(fmt::format(
        "RUNNEL_DIFFERENTIAL_FIRST={} RUNNEL_DIFFERENTIAL_COUNT=1 RUNNEL_DIFFERENTIAL_PER_MODULE={} "
        "RUNNEL_DIFFERENTIAL_PER_SHAPE={} test_differential -tc='random*'\n{}{}",
        seed, batch.per_module, batch.per_shape, generated.source, to_string(sequence)));
    if (!module || seed % batch.per_module == 0) {
      module = compile(generated.source);
    }
    const std::string report = differences(sequence, *module, reference, contenders);
    CHECK_MESSAGE(report.empty(), report);
    failures += report.empty() ? 0 : 1;
    if (failures == kMostFailures) {
      FAIL("stopped after too many failures");
    }
  }
}

TEST_CASE("random kernels and call sequences give the interpreter's results on every backend") {
  run_batch({.first = setting("RUNNEL_DIFFERENTIAL_FIRST", 0),
             .count = setting("RUNNEL_DIFFERENTIAL_COUNT", 60),
             .per_module = setting("RUNNEL_DIFFERENTIAL_PER_MODULE", 30),
             .per_shape = setting("RUNNEL_DIFFERENTIAL_PER_SHAPE", 10)},
            open_contenders());
}

TEST_CASE("fusion changes no result in many more random modules") {
  run_batch({.count = 400, .per_module = 2}, {{"the interpreter with fusion", interpreter_device(true), {}}});
}

TEST_CASE("every backend is among the devices that the tests run on" *
          doctest::skip(std::getenv("RUNNEL_TEST_BACKENDS") != nullptr)) {
  if (lacks_compiler()) {
    return;
  }
  std::string labels;
  for (const Device& device : test_devices()) {
    labels += label(device) + ' ';
  }
  CHECK(labels == "interpreter fragment compute cpu ");
}

TEST_CASE("the comparison notices one changed bit, and allows only the tolerance") {
  const std::vector<std::byte> one{std::byte{0}, std::byte{0}, std::byte{0x80}, std::byte{0x3F}};
  std::vector<std::byte> next = one;
  next[0] = std::byte{1};
  const Kind exact{"float"};
  const Kind inexact{.name = "float", .exact = false};
  CHECK(first_difference({{0, exact, one}}, {{0, exact, one}}, {}).empty());
  CHECK_FALSE(first_difference({{0, exact, next}}, {{0, exact, one}}, kGlTolerance).empty());
  CHECK(first_difference({{0, inexact, next}}, {{0, inexact, one}}, kCpuTolerance).empty());
  next[0] = std::byte{5};
  CHECK_FALSE(first_difference({{0, inexact, next}}, {{0, inexact, one}}, kCpuTolerance).empty());
}

}  // namespace
}  // namespace runnel::test
