#include <optional>
#include <string>

#include "runtime/ir/analysis/structure.hpp"
#include "runtime/ir/interpret.hpp"
#include "runtime/ir/passes/inliner.hpp"
#include "tests/runtime/ir/kernels.hpp"

using namespace runnel;
using namespace runnel::test;
using ir::Op;

namespace {

constexpr std::int32_t kResult = 4;

ir::Kernel with_body(const std::string& body) {
  return kernel_of("kernel void k(int n, float x<>, int i<>, float g[], out float r<>) {" + body + "}");
}

/// Of the first loop: "exactly N", "at most N" or "unknown".
std::string trips(const std::string& body) {
  const ir::Kernel kernel = with_body(body);
  const auto loop =
      std::find_if(kernel.code.begin(), kernel.code.end(),
                   [](const ir::Instruction& instruction) { return instruction.op == Op::kLoop; });
  REQUIRE(loop != kernel.code.end());
  const std::optional<ir::TripCount> count =
      ir::Structure(kernel).trip_count(static_cast<ir::Value>(loop - kernel.code.begin()), 1000);
  return count ? (count->exact ? "exactly " : "at most ") + std::to_string(count->most) : "unknown";
}

}  // namespace

TEST_CASE("an output that is always written has no input") {
  for (const char* body :
       {"r = x;", "r = 0; r += x;", "if (x > 0) r = 1; else r = 2;", "if (x > 0) r = g[1]; else r = g[2];",
        "r = 0; while (r < x) r += 1;", "if (x > 0) { r = 1; return; } r = 2;"}) {
    CHECK_MESSAGE(!with_body(body).contains(Op::kInput, kResult), std::string(body));
  }
  for (const char* body : {"r += x;", "if (x > 0) r = 1;", "for (int j = 0; j < n; j++) r = x;"}) {
    CHECK_MESSAGE(with_body(body).contains(Op::kInput, kResult), std::string(body));
  }
}

TEST_CASE("what no effect depends on is removed") {
  const ir::Kernel kernel =
      with_body("float a[9]; float s = 0; for (int j = 0; j < n; j++) { s += g[j]; a[j] = s; } r = x;");
  CHECK(kernel.code.size() == 2);
  CHECK(kernel.variables.empty());
  CHECK(kernel.arrays.empty());
}

TEST_CASE("equal work is done once, and constant work never") {
  CHECK(count_of(with_body("r = g[i + 1] * g[2 + i - 1];"), Op::kGather) == 1);
  CHECK(with_body("r = 2 > 1 ? sqrt(4.0) + 7 / 2 : x;").code.size() == 2);
}

TEST_CASE("offsets that a shift or a mask drops make no difference") {
  const auto gathers = [](const std::string& a, const std::string& b) {
    return count_of(with_body("r = g[" + a + "] * g[" + b + "];"), Op::kGather);
  };
  CHECK(gathers("(4 * i + 3) >> 3", "(4 * i) >> 3") == 1);
  CHECK(gathers("(4 * i - 1) & -8", "(4 * i - 4) & -8") == 1);
  CHECK(gathers("(4 * i + 4) >> 3", "(4 * i) >> 3") == 2);
  CHECK(gathers("(4 * i + 2) >> 1", "(4 * i) >> 1") == 2);
  CHECK(gathers("(2 * i + 3) & -4", "(2 * i) & -4") == 2);
}

TEST_CASE("float arithmetic is not regrouped") {
  CHECK(count_of(with_body("r = x + 1 + 2;"), Op::kAdd) == 2);
  CHECK(with_body("r = x + 0;").contains(Op::kAdd));
  CHECK(with_body("r = x * 0;").contains(Op::kMul));
  CHECK(with_body("r = x - x;").contains(Op::kSub));
}

TEST_CASE("an index made of indexof and whole constants stays in integers") {
  CHECK_FALSE(with_body("r = g[indexof(x).x - 1];").contains(Op::kIndex));
  CHECK(with_body("r = g[indexof(x).x - 0.75];").contains(Op::kIndex));
}

TEST_CASE("short branches become selects, and short constant loops unroll") {
  CHECK_FALSE(with_body("if (x > 0) r = 1; else r = x * x;").contains(Op::kIf));
  CHECK(with_body("if (x > 0) r = g[i];").contains(Op::kIf));
  const ir::Kernel nested =
      with_body("for (int a = 0; a < 3; a++) for (int b = 0; b < 2; b++) r += g[a * 2 + b];");
  CHECK_FALSE(nested.contains(Op::kLoop));
  CHECK(count_of(nested, Op::kGather) == 6);
}

TEST_CASE("trip counts") {
  CHECK(trips("for (int j = 0; j < 100; j++) r += x;") == "exactly 100");
  CHECK(trips("for (int j = 200; j >= 0; j -= 3) r += x;") == "exactly 67");
  CHECK(trips("for (float j = 0; j < 50; j += 0.5) r += x;") == "exactly 100");
  CHECK(trips("for (int j = 0; j < 100 && r < x; j++) r += 1;") == "at most 100");
  CHECK(trips("for (int j = 0; j < 1001; j++) r += x;") == "unknown");
  CHECK(trips("for (int j = 0; j < n; j++) r += x;") == "unknown");
  CHECK(trips("for (int j = i; j < 100; j++) r += x;") == "unknown");
  CHECK(trips("for (int j = 0; j != 101; j += 2) r += x;") == "unknown");
  CHECK(trips("for (int j = 0; j < 100; j++) { if (g[j] > 0) j -= (int)g[0]; r += x; }") == "unknown");
  CHECK(trips("int j = 0; if (x > 0) j = (int)g[0]; for (; j < 100; j++) r += x;") == "unknown");
}

TEST_CASE("the passes through all loops add up, and nested ones multiply") {
  const ir::Kernel kernel = with_body(
      "for (int a = 0; a < 100; a++) for (int b = 0; b < 50; b++) r += x;"
      "for (int c = 0; c < 40; c++) r *= x;");
  const ir::Structure structure(kernel);
  CHECK(structure.loop_passes(10'000) == 101 + 101 * 51 + 41);
  CHECK_FALSE(structure.loop_passes(5'000));
}

TEST_CASE("a rewrite may keep a variable of its own across a copied loop") {
  const ir::Kernel source = kernel_of(
      "kernel void k(int n, float x<>, vout[9] float v<>, out int r<>) {"
      "  v = 1; for (int j = 0; j < n; j++) push(v); r = 0; }");
  ir::Kernel copy{.signature = source.signature};
  ir::Builder b(copy);
  const std::int32_t pushes = b.variable(ir::Type::kInt);
  b.store(pushes, b.integer(0));
  ir::inline_code(b, source, [&](ir::Instruction instruction) -> std::optional<ir::Value> {
    if (instruction.op == Op::kPush) {
      b.store(pushes, b.add(b.load(pushes), b.integer(1)));
      return ir::kNone;
    }
    if (instruction.op == Op::kOutput) {
      instruction.args[0] = b.load(pushes);
    }
    return b.emit(instruction);
  });
  std::uint64_t counted = 0;
  ir::interpret(copy, [&](const ir::Instruction& access, std::span<const std::uint64_t> operands) {
    counted = access.op == Op::kOutput ? operands[0] : counted;
    return std::uint64_t{5};
  });
  CHECK(counted == 5);
}
