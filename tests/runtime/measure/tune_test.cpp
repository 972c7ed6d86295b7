#include <doctest/doctest.h>

#include <bit>
#include <nlohmann/json.hpp>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/calls/access.hpp"
#include "runtime/measure/choices.hpp"
#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

const Module& tuning_kernels() {
  static const Module module = compile(R"(
    kernel void twice(float x<>, out float r<>) { r = 2.0f * x; }
    reduce void sum(float v<>, reduce float total<>) { total += v; })");
  return module;
}

ScheduleQuery query_for(const char* name, std::int64_t elements) {
  const detail::KernelState& kernel = detail::Access::state(tuning_kernels()[name]);
  return {&kernel.code, kernel.fingerprint, elements};
}

Schedule schedule_on(const Device& device, const char* name, std::int64_t elements) {
  return detail::Access::state(device).schedule_for(query_for(name, elements));
}

Device open_software_gl(const Workspace& workspace, Backend backend = Backend::kAuto) {
  return Device::open(
      {.backend = backend, .device = "pipe", .limits = "none", .cache_dir = workspace.path("cache")});
}

std::string tuning_file_of(const Device& device) {
  return tuning_path(device.info(), detail::Access::state(device).settings());
}

TEST_CASE("a tunable has a default for each kind of device, and its tuned value is saved") {
  const Workspace workspace;
  const Tunable tile{.name = "test.tile", .hardware = 1, .software = 2, .cpu = 3, .trials = {2, 8, 16}};
  const Tunable inner{.name = "test.inner", .trials = {0, 5}};
  CHECK(scheduled(interpreter_device(), tile, 100) == 3);
  const Device device = open_software_gl(workspace);
  CHECK(scheduled(device, tile, 100) == 2);

  // The second tunable shows only once the first has changed.
  const auto work = [&] {
    const int naps = scheduled(device, tile, 100) != 8 ? 2 : scheduled(device, inner, 100) != 5 ? 1 : 0;
    std::this_thread::sleep_for(naps * std::chrono::milliseconds(40));
  };
  const Tuning tuning = tune(device, work, {.max_seconds = 600});
  CHECK(tuning.kernels.size() == 2);

  const Device reopened = open_software_gl(workspace);
  CHECK(scheduled(reopened, tile, 128) == 8);
  CHECK(scheduled(reopened, inner, 128) == 5);
  CHECK(scheduled(reopened, tile, 129) == 2);
  CHECK(scheduled(reopened, {.name = tile.name, .software = 4, .trials = {4, 16}}, 128) == 4);
}

TEST_CASE("tuning finds the one fast schedule, and the device keeps it") {
  const Device device = interpreter_device();
  const Stream<float> ones = device.upload(std::vector<float>(100, 1));
  float total = 0;
  const auto work = [&] {
    tuning_kernels()["sum"](ones, total);
    if (schedule_on(device, "sum", 100).fan_in != 64) {
      std::this_thread::sleep_for(std::chrono::milliseconds(40));
    }
  };
  const Tuning tuning = tune(device, work, {.max_seconds = 600, .save = false});
  REQUIRE(tuning.kernels.size() == 1);
  CHECK(tuning.kernels[0].name == "sum");
  CHECK(tuning.kernels[0].schedule == "fan_in=64");
  CHECK(tuning.complete);
  CHECK(tuning.tuned_seconds < tuning.default_seconds);
  CHECK(total == 100);
  CHECK(schedule_on(device, "sum", 128).fan_in == 64);
  CHECK(schedule_on(device, "sum", 129) == Schedule{});

  SUBCASE("also when a later tuning fails or has no time") {
    CHECK_THROWS_AS(tune(device, [] { throw std::logic_error("ours"); }, {.save = false}), std::logic_error);
    CHECK_THROWS_AS(tune(device, [] {}, {.save = false}), ArgumentError);
    const Stream<float> few = ones.view({0}, {5});
    const Tuning hurried =
        tune(device, [&] { tuning_kernels()["sum"](few, total); }, {.max_seconds = 0, .save = false});
    CHECK(hurried.trials == 0);
    CHECK_FALSE(hurried.complete);
    CHECK(schedule_on(device, "sum", 100).fan_in == 64);
  }
}

TEST_CASE("every schedule that tuning may choose gives the same result") {
  const Workspace workspace;
  const Device device = open_software_gl(workspace);
  const Module module = compile(R"(
    kernel void halvings(int x<>, out int r<>) { int v = x; r = 0; while (v > 0) { v = v / 2; r++; } }
    reduce void sum(int v<>, reduce int total<>) { total += v; })");
  const std::vector<int> values = random_values(37 * 301, /*seed=*/3, 0, 1000);
  int expected = 0;
  for (const int value : values) {
    expected += std::bit_width(static_cast<unsigned>(value));
  }
  const Stream<int> x = device.upload(values, {37, 301});
  const Stream<int> r = device.stream<int>(x.shape());
  const auto check = [&](const Schedule& schedule) {
    CAPTURE(describe(schedule));
    detail::Access::state(device).schedule_chooser() = [=](const ScheduleQuery&) { return schedule; };
    int total = 0;
    module["halvings"](x, r);
    module["sum"](r, total);
    CHECK(total == expected);
  };
  for (const Backend backend : device.info().backends) {
    for (const Storage storage : device.info().storages) {
      check({backend, storage});
    }
    for (const Knob& knob : all_knobs()) {
      for (const std::int32_t value : knob.values) {
        Schedule schedule{backend};
        schedule.*knob.field = value;
        check(schedule);
      }
    }
  }
}

TEST_CASE("auto uses saved choices, and a named backend does not") {
  const Workspace workspace;
  const Device first = open_software_gl(workspace);
  const Backend other = first.info().backends.back();
  const Schedule chosen = {.backend = other, .storage = Storage::kRect, .lanes = 2};
  save_choices(tuning_file_of(first), first.info(),
               {{{key_of(query_for("twice", 1000)), {"twice", chosen}}}});
  save_choices(tuning_file_of(first), first.info(),
               {{{key_of(query_for("sum", 10)), {"sum", {.fan_in = 16}}}}});

  SUBCASE("as saved") {}
  SUBCASE("as an editor resaves them") {
    std::string text = "\xEF\xBB\xBF";
    for (const char c : nlohmann::json::parse(read_file(tuning_file_of(first))).dump(1, '\t')) {
      text += c == '\n' ? "\r\n" : std::string(1, c);
    }
    write_file(tuning_file_of(first), text);
  }
  const Device second = open_software_gl(workspace);
  CHECK(schedule_on(second, "twice", 600) == chosen);
  CHECK(schedule_on(second, "sum", 16).fan_in == 16);
  CHECK(schedule_on(second, "twice", 16) == Schedule{});
  CHECK(schedule_on(open_software_gl(workspace, other), "twice", 600) == Schedule{});
}

TEST_CASE("a tuning file of version 1 opens whole, whichever release wrote it") {
  DeviceInfo device = open_software_gl(Workspace()).info();
  device.name = "A device";
  device.api = "OpenGL 4.5";
  device.driver = "A driver";
  const Choices choices = load_choices(source_path("tests/runtime/measure/tuning_version_1.json"), device);
  std::map<std::string, std::string> found;
  for (const auto& [key, choice] : choices.by_key) {
    found[choice.name] = describe(choice.schedule);
  }
  CHECK(found == std::map<std::string, std::string>{
                     {"sum", "backend=fragment storage=2d fan_in=256 lanes=2 walk=8 group_size=64 unroll=4"},
                     {"scan.walk", "value=64"}});
  CHECK(choices.by_key.contains({fingerprint_of_tunable("scan.walk"), 4096}));
}

TEST_CASE("a stale or damaged tuning file gives the defaults") {
  const Workspace workspace;
  const Device first = open_software_gl(workspace);
  const std::string path = tuning_file_of(first);
  save_choices(path, first.info(), {{{key_of(query_for("twice", 8)), {"twice", {.lanes = 2}}}}});
  const std::string good = read_file(path);
  REQUIRE(load_choices(path, first.info()).by_key.size() == 1);

  const std::pair<const char*, nlohmann::json> edits[] = {{"/version", 2},
                                                          {"/driver", "an older driver"},
                                                          {"/kernels", 7},
                                                          {"/kernels/0/lanes", 4294967298},
                                                          {"/kernels/0/walk", -1},
                                                          {"/kernels/0/value", 1e30},
                                                          {"/kernels/0/value", 4294967298},
                                                          {"/kernels/0/value", 0.5},
                                                          {"/kernels/0/elements_up_to", -1},
                                                          {"/kernels/0/elements_up_to", 1e30},
                                                          {"/kernels/0/backend", "cpu"},
                                                          {"/kernels/0/storage", "tape"},
                                                          {"/kernels/0/fingerprint", "?"}};
  for (const auto& [pointer, value] : edits) {
    nlohmann::json document = nlohmann::json::parse(good);
    document[nlohmann::json::json_pointer(pointer)] = value;
    write_file(path, document.dump());
    INFO(document.dump());
    CHECK(load_choices(path, first.info()).by_key.empty());
  }
  write_file(path, "{\"format\":" + std::string(200'000, '[') + std::string(200'000, ']') + "}");
  CHECK(load_choices(path, first.info()).by_key.empty());
  for (std::size_t size = 0; size + 2 < good.size(); size += 17) {
    write_file(path, good.substr(0, size));
    CHECK(load_choices(path, first.info()).by_key.empty());
  }
}

}  // namespace
}  // namespace runnel::test
