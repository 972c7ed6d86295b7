// Compares views, expressions and axis options with NumPy itself. --rand-seed=N moves the seeds.

#include "tests/support/numpy.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <runnel/capabilities.hpp>

#include "tests/kernels/numpy/program.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

void compare_with_numpy(const std::string& group, int rounds) {
  constexpr int kThoroughRounds = 25;
  const Workspace workspace;
  const std::optional<std::string> python = python_with_numpy(workspace);
  if (!python) {
    return skip("no Python interpreter has NumPy");
  }
  const bool is_thorough = std::getenv("RUNNEL_TEST_THOROUGH") != nullptr;
  const CommandResult printed = workspace.run({*python, source_path("tests/kernels/numpy/cases.py"), group,
                                               std::to_string(doctest::getContextOptions()->rand_seed),
                                               std::to_string(is_thorough ? kThoroughRounds : rounds)});
  REQUIRE_MESSAGE(printed.status == 0, printed.err);
  const std::vector<ArrayProgram> programs = parse_programs(printed.out);
  REQUIRE_FALSE(programs.empty());
  for (const Device& device : test_devices()) {
    for (const ArrayProgram& program : programs) {
      INFO(label(device), '\n', program.listing);
      if (contains(program.listing, "double") && !capabilities(device).doubles) {
        skip_part("the device has no doubles");
      } else {
        CHECK_NOTHROW(run_program(device, program));
      }
    }
  }
}

TEST_CASE("expressions and assignments on views") { compare_with_numpy("expressions", 2); }
TEST_CASE("reductions and scans along an axis") { compare_with_numpy("reductions", 1); }
TEST_CASE("sorts along an axis") { compare_with_numpy("sorts", 2); }
TEST_CASE("gathers and scatters along an axis") { compare_with_numpy("indices", 1); }
TEST_CASE("batched and transposed products") { compare_with_numpy("products", 3); }

}  // namespace
}  // namespace runnel::test
