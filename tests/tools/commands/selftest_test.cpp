#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "backends/gl/run/driver.hpp"
#include "runtime/calls/access.hpp"
#include "tests/support/command.hpp"
#include "tests/support/skip.hpp"
#include "tools/runnel/selftest/checks.hpp"

namespace runnel::test {
namespace {

std::vector<tool::Check> all_checks() {
  std::vector<tool::Check> checks = tool::conformance_checks();
  std::ranges::move(tool::numeric_checks(), std::back_inserter(checks));
  std::ranges::move(tool::algorithm_checks(), std::back_inserter(checks));
  return checks;
}

TEST_CASE("selftest passes on each GL backend, and writes its report") {
  for (const std::string backend : {"fragment", "compute"}) {
    const Workspace work;
    const CommandResult result = work.runnel({"selftest", "--backend", backend, "--json", "report.json"});
    INFO(result.out, result.err);
    CHECK(result.status == 0);
    CHECK(contains(result.out, "This device gives right answers"));
    const auto report = nlohmann::json::parse(work.read("report.json"));
    CHECK(report["format"] == "runnel-selftest");
    CHECK(report["version"] == 1);
    CHECK(report["passed"] == true);
    CHECK(report["checks"].size() == all_checks().size() + report["timings"].size());
    CHECK(report["timings"][0]["backend"] == backend);
    CHECK(report["timings"][0]["seconds"] > 0);
  }
}

TEST_CASE("selftest says so when it has tested only the CPU") {
  const Workspace work;
  for (const std::string backend : {"cpu", "fragment"}) {
    const CommandResult result = work.runnel({"selftest", "--backend", backend, "--only", "numerics"});
    CHECK(contains(result.out, "No GL driver was tested") == (backend == "cpu"));
  }
}

TEST_CASE("each check of selftest fails on a driver that drops its launches") {
  const Device device = Device::open({.backend = Backend::kCompute});
  detail::Access::state(device).with_driver_only([](Driver& driver) {
    const_cast<gl::Functions&>(dynamic_cast<gl::GlDriver&>(driver).state().gl()).DispatchCompute =
        [](GLuint, GLuint, GLuint) {};
  });
  for (const tool::Check& check : all_checks()) {
    CAPTURE(check.name);
    const tool::Outcome outcome = tool::outcome_of(check, device);
    if (outcome.status == tool::Outcome::Status::kSkipped) {
      skip_part(outcome.reason);
    } else {
      CHECK(outcome.status == tool::Outcome::Status::kFailed);
    }
  }
}

TEST_CASE("selftest names its groups when nothing matches, and refuses a report that it cannot write") {
  const Workspace work;
  const CommandResult unmatched = work.runnel({"selftest", "--only", "nothing like it"});
  CHECK(unmatched.status != 0);
  CHECK(contains(unmatched.err, "the groups are conformance, numerics, algorithms and speed"));
  const CommandResult unwritable = work.runnel({"selftest", "--json", "missing/report.json"});
  CHECK(unwritable.status != 0);
  CHECK(unwritable.out.empty());
  CHECK(contains(unwritable.err, "cannot write 'missing/report.json'"));
}

}  // namespace
}  // namespace runnel::test
