#include "runtime/ir/passes/widen.hpp"

#include <stdexcept>
#include <string>

#include "runtime/ir/interpret.hpp"
#include "tests/runtime/ir/kernels.hpp"
#include "tests/support/random.hpp"

using namespace runnel;
using namespace runnel::test;
using ir::Op;

namespace {

using Words = std::vector<std::uint64_t>;

constexpr int kWidth = 4;
constexpr std::uint64_t kConstant = 6;
/// An input with which the loops below would not end.
constexpr std::uint64_t kEndless = UINT32_MAX;

ir::Kernel widenable(const std::string& body) {
  return kernel_of("kernel void k(int n, int x<>, int g[], out int r<>) { r = 1; " + body + "}");
}

/// Element e reads component e of the input, and writes that of the output.
ir::Kernel widened(const ir::Kernel& source, int existing, int unroll) {
  ir::Kernel wide{.signature = source.signature};
  for (Parameter& parameter : wide.signature.parameters) {
    parameter.type = ElementType::vector(Scalar::kInt32, kWidth);
  }
  ir::Builder b(wide);
  ir::Widening widening{.masked_unroll = unroll, .shared_unroll = unroll};
  for (int element = 0; element < kWidth; ++element) {
    widening.exists.push_back(b.boolean(element < existing));
  }
  ir::widen(b, source, widening, [&](ir::Instruction instruction, int element) {
    if (instruction.op == Op::kInput || instruction.op == Op::kOutput) {
      instruction.component = element;
    }
    return std::optional(b.emit(instruction));
  });
  ir::remove_dead_code(wide);
  ir::validate(wide);
  return wide;
}

Words run(const ir::Kernel& kernel, const Words& inputs) {
  Words outputs(inputs.size());
  int accesses = 0;
  ir::interpret(kernel, [&](const ir::Instruction& access, std::span<const std::uint64_t> operands) {
    if (++accesses > 100'000) {
      throw std::runtime_error("a loop does not end");
    }
    switch (access.op) {
      case Op::kInput:
        return inputs[access.component];
      case Op::kGather:
        return (operands[0] * 5 + 3) % 7;
      case Op::kOutput:
        return outputs[access.component] = operands[0];
      default:
        return kConstant;
    }
  });
  return outputs;
}

// Every loop gathers, so that `run` notices one that does not end.
constexpr const char* kBodies[] = {
    "if (x & 1) r = g[x]; else r = g[n] + 9;",
    "for (int i = 0; i != x; i++) r = r * 3 + g[i];",
    "for (int i = 0; i < n; i++) r = r * 3 + g[i] * x;",
    "int i = 0; while (i != x) { r += g[i]; i++; } r = r * 100 + i;",
    "int i = 0; do { r += g[i]; } while (i++ < x);",
    "for (int i = 0; i < n; i++) { if (g[i] == x) break; if (g[i] < x) continue; r = r * 2 + i; }",
    "for (int i = 0; i < n; i++) { if (g[i + 1] == x) return; r += i; } r = -r;",
    "int t = n; if (x > 3) { t = g[t]; r = t; } else { r = t + g[0]; }",
    "int t = 0; for (int i = 0; i < n; i++) { r = r * 2 + t; if (g[i] < x) t = g[i + 1]; }",
    "int t = 0; for (int a = 0; a < n; a++) { for (int b = 0; b < x; b++) { t++; r += g[t]; } }",
    "for (int a = 0; a != x; a++) { int t = 0; for (int b = 0; b < a; b++) t += g[b]; r = r * 2 + t; }",
    "if (x > 99) { for (int i = 0; i != -n; i++) r += g[i]; }",
    "if (x > 2) { if (n > 1) r = g[1]; else r = g[2]; for (int i = 0; i < n; i++) r += g[i]; }",
    "int a[4]; for (int i = 0; i < x; i++) { if (g[i] > 2) a[i & 3] += i; } r = a[x & 3] * 50 + a[1];",
    "switch (x) { case 1: r = g[1]; case 2: r += g[2]; break; case 5: r = 50; break; default: r = g[r]; }",
};

}  // namespace

TEST_CASE("a widened kernel computes what the plain one does for each element that exists") {
  Random random(1);
  for (const char* body : kBodies) {
    const ir::Kernel plain = widenable(body);
    for (const int unroll : {1, 3}) {
      for (const int existing : {kWidth, 2}) {
        INFO(std::string(body), ", unrolled ", unroll, " times, ", existing, " elements");
        const ir::Kernel wide = widened(plain, existing, unroll);
        for (int round = 0; round < 20; ++round) {
          Words inputs(kWidth, kEndless);
          Words expected;
          for (int element = 0; element < existing; ++element) {
            inputs[element] = random.between(0, 8);
            expected.push_back(run(plain, {inputs[element]})[0]);
          }
          Words found = run(wide, inputs);
          found.resize(existing);
          REQUIRE(found == expected);
        }
      }
    }
  }
}

TEST_CASE("neighbours share a loop and its gathers where those do not depend on the element") {
  const ir::Kernel shared = widenable("for (int i = 0; i < n; i++) r += g[i] * x;");
  CHECK(ir::loop_traits(shared).shares_gathers);
  CHECK_FALSE(ir::loop_traits(shared).diverges);
  CHECK(count_of(widened(shared, kWidth, 1), Op::kGather) == 1);

  const ir::Kernel own = widenable("for (int i = x; i < n; i++) r += g[i];");
  CHECK_FALSE(ir::loop_traits(own).shares_gathers);
  CHECK(ir::loop_traits(own).diverges);
  CHECK(count_of(widened(own, kWidth, 1), Op::kGather) == kWidth);
}
