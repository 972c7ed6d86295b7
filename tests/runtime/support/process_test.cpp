#include "runtime/support/process.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <runnel/error.hpp>

#include "tests/support/environment.hpp"

namespace runnel {
namespace {

TEST_CASE("a child gets its arguments as they are") {
  const std::string text = "a b; $HOME `id` \"*\"";
  const ProcessResult result = run_process({"printf", "%s", text}, ProcessOutput::kCapture);
  CHECK(result.status == 0);
  CHECK(result.output == text);
}

TEST_CASE("a child's status, signal and errors come back") {
  const ProcessResult failed = run_process({"sh", "-c", "echo no >&2; exit 3"}, ProcessOutput::kCapture);
  CHECK(failed.status == 3);
  CHECK(failed.output == "no\n");
  const ProcessResult killed = run_process({"sh", "-c", "kill -TERM $$"});
  CHECK(killed.signal == SIGTERM);
  CHECK(killed.status == 128 + SIGTERM);
}

TEST_CASE("a program that cannot start is an error") {
  CHECK_THROWS_WITH_AS((void)run_process({"/no/such/program"}, ProcessOutput::kCapture),
                       "cannot run '/no/such/program': No such file or directory", Error);
}

TEST_CASE("CXX chooses the compiler, and is never passed over") {
  const test::ScopedVariable with_flag("CXX", "sh  -e");
  CHECK(find_host_compiler().command == std::vector<std::string>{find_program("sh"), "-e"});
  const test::ScopedVariable missing("CXX", "no-such-compiler");
  CHECK_THROWS_WITH_AS((void)find_host_compiler(), doctest::Contains("no-such-compiler"), Error);
}

}  // namespace
}  // namespace runnel
