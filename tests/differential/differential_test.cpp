// docs/contributing.md lists the environment variables that choose the cases.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <optional>

#include "tests/differential/replay.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/thread_ranks.hpp"

namespace runnel::test {
namespace {

constexpr std::uint64_t kPlansPerModule = 2;
constexpr int kMostFailures = 5;

/// The widest of the bounds in docs/language.md.
constexpr double kTolerance = 8 * 0x1p-23;

struct Contender {
  std::string name;
  Device device;
  std::optional<Device> unfused{};  ///< It must give the same bits.
};

std::vector<Contender> open_contenders() {
  std::vector<Contender> contenders;
  for (const auto& [name, device] : arithmetic_setups()) {
    contenders.push_back({name, device});
    if (name != "interpreter" && name == label(device)) {
      contenders.back().unfused = Device::open({.backend = device.backend(), .fusion = false});
    }
  }
  return contenders;
}

bool meets(const Device& device, const Needs& needs) {
  return (!needs.doubles || offers(device, "double")) &&
         (!needs.scatter || (offers(device, "scatter") && runs_scatters(device))) &&
         (!needs.groups || device.backend() != Backend::kFragment);
}

std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

/// `expected` is the interpreter's answer, if there is one.
std::string difference_on(const Contender& contender, const Sequence& sequence, const Module& module,
                          const std::vector<Observation>& expected) {
  try {
    const std::vector<Observation> found = replay(sequence, module, contender.device);
    std::string difference = first_difference(found, expected, kTolerance);
    if (difference.empty() && contender.unfused) {
      difference = first_difference(found, replay(sequence, module, *contender.unfused), 0);
      difference += difference.empty() ? "" : " as without fusion";
    }
    return difference;
  } catch (const Error& error) {
    // The least that OpenGL ES allows is too little for some kernels, which are then refused.
    const bool passes_limit =
        contender.name.ends_with("OpenGL ES") && std::string_view(error.what()).ends_with("split the kernel");
    return passes_limit ? "" : error.what();
  }
}

/// The plain backends, and one of the other setups, which take turns.
std::vector<Contender> chosen_for(const RandomModule& module, std::uint64_t turn,
                                  const std::vector<Contender>& contenders) {
  std::vector<Contender> chosen;
  std::vector<Contender> others;
  for (const Contender& contender : contenders) {
    if (meets(contender.device, module.needs)) {
      (contender.name == label(contender.device) ? chosen : others).push_back(contender);
    }
  }
  if (!others.empty()) {
    chosen.push_back(others[turn % others.size()]);
  }
  return chosen;
}

/// Cases in a row share their kernels and shapes, as compiles take most of the time.
struct Batch {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t per_module = 1;
  std::uint64_t per_shape = 1;
  Scale scale = Scale::kSmall;  ///< Large cases would take the interpreter too long.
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
        generated, {module_seed * kPlansPerModule + shape_seed % kPlansPerModule, shape_seed, seed},
        batch.scale);
    INFO(fmt::format(
        "RUNNEL_DIFFERENTIAL_FIRST={} RUNNEL_DIFFERENTIAL_COUNT=1 RUNNEL_DIFFERENTIAL_PER_MODULE={} "
        "RUNNEL_DIFFERENTIAL_PER_SHAPE={} test_differential -tc='random*'\n{}{}",
        seed, batch.per_module, batch.per_shape, generated.source, to_string(sequence)));
    if (!module || seed % batch.per_module == 0) {
      module = compile(generated.source);
    }
    const std::vector<Observation> expected =
        batch.scale == Scale::kSmall ? replay(sequence, *module, reference) : std::vector<Observation>();
    std::string report;
    for (const Contender& contender : chosen_for(generated, module_seed, contenders)) {
      const std::string difference = difference_on(contender, sequence, *module, expected);
      report += difference.empty() ? "" : fmt::format("{}: {}\n", contender.name, difference);
    }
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
             .per_module = setting("RUNNEL_DIFFERENTIAL_PER_MODULE", 15),
             .per_shape = setting("RUNNEL_DIFFERENTIAL_PER_SHAPE", 15)},
            open_contenders());
}

TEST_CASE("fusion changes no result in many more random modules") {
  run_batch({.count = 400, .per_module = 2}, {{"interpreter", interpreter_device(true)}});
}

TEST_CASE("pipelines on the cpu give the same bits as separate passes") {
  if (const std::optional<Device> device = open_or_skip({.backend = Backend::kCpu})) {
    run_batch({.count = setting("RUNNEL_DIFFERENTIAL_COUNT", 30), .per_module = 3, .scale = Scale::kLarge},
              {{"cpu", *device, Device::open({.backend = Backend::kCpu, .fusion = false})}});
  }
}

void run_batch_on_ranks(Backend backend, std::uint64_t count, Scale scale) {
  const std::optional<Device> alone = open_or_skip_part({.backend = backend, .limits = "none"});
  const std::uint64_t first = setting("RUNNEL_DIFFERENTIAL_FIRST", 0);
  const std::uint64_t per_module = backend == Backend::kCpu ? 3 : 15;
  for (std::uint64_t begin = first; alone && begin < first + count; begin += per_module) {
    const RandomModule generated = random_module(begin / per_module);
    if (!meets(*alone, generated.needs)) {
      continue;
    }
    const Module module = compile(generated.source);
    std::vector<std::pair<Sequence, std::vector<Observation>>> cases;
    for (std::uint64_t seed = begin; seed < std::min(begin + per_module, first + count); ++seed) {
      const Sequence sequence =
          random_sequence(generated, {begin, backend == Backend::kCpu ? seed : begin, seed}, scale);
      cases.emplace_back(sequence, replay(sequence, module, *alone));
    }
    for (int ranks = 1; ranks <= 3; ++ranks) {
      const DeviceOptions options{.backend = backend,
                                  .limits = begin / per_module % 2 == 0 ? "split=1" : "split=40"};
      const std::vector<std::string> errors = run_on_ranks(ranks, options, [&](const Device& device) {
        for (const auto& [sequence, expected] : cases) {
          if (const std::string difference = first_difference(replay(sequence, module, device), expected, 0);
              !difference.empty()) {
            throw Error(difference + '\n' + to_string(sequence));
          }
        }
      });
      for (const std::string& error : errors) {
        REQUIRE_MESSAGE(error.empty(), to_string(backend), " on ", ranks, " ranks from seed ", begin, ": ",
                        error, '\n', generated.source);
      }
    }
  }
}

TEST_CASE("one, two and three ranks give the same bits as a plain device") {
  run_batch_on_ranks(Backend::kCpu, setting("RUNNEL_DIFFERENTIAL_COUNT", 30), Scale::kSmall);
  run_batch_on_ranks(Backend::kCpu, setting("RUNNEL_DIFFERENTIAL_COUNT", 30) / 10, Scale::kLarge);
  run_batch_on_ranks(Backend::kCompute, setting("RUNNEL_DIFFERENTIAL_COUNT", 15), Scale::kSmall);
}

TEST_CASE("every backend is among the devices that the tests run on") {
  if (std::getenv("RUNNEL_TEST_BACKENDS") != nullptr) {
    return skip("only some backends were asked for");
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
  CHECK(first_difference({{0, exact, one}}, {{0, exact, one}}, 0).empty());
  CHECK_FALSE(first_difference({{0, exact, next}}, {{0, exact, one}}, kTolerance).empty());
  CHECK(first_difference({{0, inexact, next}}, {{0, inexact, one}}, kTolerance).empty());
  next[0] = std::byte{9};
  CHECK_FALSE(first_difference({{0, inexact, next}}, {{0, inexact, one}}, kTolerance).empty());
}

}  // namespace
}  // namespace runnel::test
