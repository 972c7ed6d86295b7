#include "tests/support/skip.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <runnel/error.hpp>
#include <set>

#include "tests/support/command.hpp"

namespace runnel::test {
namespace {

struct Skips {
  std::mutex mutex;
  std::set<std::string> parts;
  unsigned cases = 0;
  bool all = false;
  bool is_selection_empty = false;
};

Skips& skips() {
  static Skips so_far;
  return so_far;
}

std::string on_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::optional<Device> open_or(const DeviceOptions& options, void (*note)(const std::string&)) {
  try {
    return Device::open(options);
  } catch (const DeviceError& error) {
    note(error.what());
    return std::nullopt;
  }
}

class SkipListener final : public doctest::IReporter {
 public:
  explicit SkipListener(const doctest::ContextOptions& /*options*/) {}

  void test_run_end(const doctest::TestRunStats& run) override {
    skips().is_selection_empty = run.numTestCasesPassingFilters == 0;
    skips().all =
        skips().cases >= run.numTestCasesPassingFilters || (run.numAsserts == 0 && !skips().parts.empty());
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData& /*test*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*stats*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}
};

REGISTER_LISTENER("skips", 1, SkipListener);

}  // namespace

void skip(const std::string& reason) {
  const std::lock_guard lock(skips().mutex);
  ++skips().cases;
  fmt::print("skipped: {}\n", on_one_line(reason));
}

void skip_part(const std::string& reason) {
  const std::lock_guard lock(skips().mutex);
  if (skips().parts.insert(reason).second) {
    fmt::print("skipped in part: {}\n", on_one_line(reason));
  }
}

std::optional<Device> open_or_skip(const DeviceOptions& options) { return open_or(options, skip); }

std::optional<Device> open_or_skip_part(const DeviceOptions& options) { return open_or(options, skip_part); }

bool can_test(Api api) {
  static std::map<Api, bool> known;
  if (!known.contains(api)) {
    known[api] = open_or_skip_part({.backend = Backend::kFragment, .api = api}).has_value();
  }
  return known[api];
}

bool none_was_selected() { return skips().is_selection_empty; }

bool all_were_skipped() { return skips().all; }

bool lacks_compiler() {
  const bool lacks = !Workspace().run({"sh", "-c", "command -v c++"}).out.starts_with('/');
  if (lacks) {
    skip("there is no C++ compiler");
  }
  return lacks;
}

}  // namespace runnel::test
