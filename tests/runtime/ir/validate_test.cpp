#include <runnel/error.hpp>

#include "runtime/plan/pass_kernel.hpp"
#include "tests/runtime/ir/kernels.hpp"

using namespace runnel;
using namespace runnel::ir;
using enum Op;

namespace {

constexpr std::int32_t kIn = 0;
constexpr std::int32_t kOut = 1;
constexpr std::int32_t kTable = 2;

// The values that every kernel of these tests starts with.
constexpr Value kReal = 0;
constexpr Value kWhole = 1;
constexpr Value kTruth = 2;
constexpr Value kNext = 3;

Instruction make(Op op, Type type = Type::kVoid, std::initializer_list<Value> operands = {},
                 std::int32_t slot = 0, std::int32_t part = 0) {
  Instruction instruction{.op = op, .type = type, .slot = slot, .component = part};
  std::copy(operands.begin(), operands.end(), instruction.args.begin());
  return instruction;
}

ir::Kernel kernel_with(std::initializer_list<Instruction> code) {
  ir::Kernel kernel{.signature = {.name = "k"},
                    .code = {make(kInput, Type::kFloat), make(kPosition, Type::kInt, {}, kDomain),
                             make(kLt, Type::kBool, {kReal, kReal})},
                    .variables = {Type::kFloat},
                    .arrays = {{Type::kInt, 4}}};
  const ElementType real = ElementType::vector(Scalar::kFloat);
  declare(kernel, "x", ParameterKind::kInput, real);
  declare(kernel, "r", ParameterKind::kOutput, real);
  declare(kernel, "table", ParameterKind::kGather, real, 2);
  kernel.code.insert(kernel.code.end(), code);
  return kernel;
}

void refused(const char* rule, std::initializer_list<Instruction> code) {
  CHECK_THROWS_WITH_AS(validate(kernel_with(code)), doctest::Contains(rule), Error);
}

const Instruction kBeginIf = make(kIf, Type::kVoid, {kTruth});
const Instruction kTest = make(kWhile, Type::kVoid, {kTruth});
const Instruction kNegate = make(kNeg, Type::kFloat, {kReal});
const Instruction kWrite = make(kOutput, Type::kVoid, {kReal}, kOut);

}  // namespace

TEST_CASE("the validator refuses operands that are not visible") {
  refused("instruction 3: an operand is not visible", {make(kNeg, Type::kFloat, {kNext})});
  refused("not visible", {kBeginIf, kNegate, make(kEndIf), make(kNeg, Type::kFloat, {kNext + 1})});
  refused("not visible",
          {kBeginIf, kNegate, make(kElse), make(kNeg, Type::kFloat, {kNext + 1}), make(kEndIf)});
  refused("not visible",
          {make(kLoop), kNegate, kTest, make(kEndLoop), make(kNeg, Type::kFloat, {kNext + 1})});
  refused("not visible", {kWrite, make(kNeg, Type::kFloat, {kNext})});
}

TEST_CASE("the validator refuses wrong types") {
  refused("wrong operand type", {make(kAdd, Type::kFloat, {kReal, kWhole})});
  refused("wrong operand type", {make(kIf, Type::kVoid, {kWhole}), make(kEndIf)});
  refused("wrong operand type", {make(kStore, Type::kVoid, {kWhole})});
  refused("wrong result type", {make(kLt, Type::kFloat, {kReal, kReal})});
  refused("wrong number of operands", {make(kAdd, Type::kFloat, {kReal})});
  refused("wrong number of operands", {make(kGather, Type::kFloat, {kWhole}, kTable)});
  refused("does not take this type", {make(kAnd, Type::kFloat, {kReal, kReal})});
  refused("does not take this type", {make(kAdd, Type::kBool, {kTruth, kTruth})});
  refused("changes the size", {make(kBitcast, Type::kDouble, {kReal})});
  refused("does not fit its type", {{.op = kConstant, .type = Type::kBool, .bits = 2}});
}

TEST_CASE("the validator refuses wrong uses of parameters and arrays") {
  refused("wrong kind of parameter", {make(kOutput, Type::kVoid, {kReal}, kIn)});
  refused("wrong kind of parameter", {make(kInput, Type::kFloat, {}, kTable)});
  refused("out of range", {make(kInput, Type::kFloat, {}, kTable + 1)});
  refused("out of range", {make(kInput, Type::kFloat, {}, kIn, 1)});
  refused("out of range", {make(kLoad, Type::kFloat, {}, 1)});
  refused("no such axis", {make(kPosition, Type::kInt, {}, kDomain, kMaxRank)});
  refused("written twice", {kWrite, kWrite});
  refused("written inside a block", {kBeginIf, kWrite, make(kEndIf)});
  refused("nested or repeated",
          {make(kDiscard, Type::kVoid, {kTruth}), make(kDiscard, Type::kVoid, {kTruth})});
  refused("shared arrays", {make(kArrayAtomic, Type::kInt, {kWhole, kWhole, kWhole})});
  refused("needs a work group", {make(kBarrier)});
}

TEST_CASE("the validator refuses blocks that do not nest") {
  refused("not closed", {kBeginIf});
  refused("out of place", {make(kEndIf)});
  refused("out of place", {kBeginIf, make(kElse), make(kElse), make(kEndIf)});
  refused("out of place", {make(kLoop), make(kEndLoop)});
  refused("out of place", {make(kLoop), kTest, kTest, make(kEndLoop)});
  refused("out of place", {make(kLoop), kBeginIf, kTest, make(kEndIf), make(kEndLoop)});
}

TEST_CASE("a valid kernel and its listing") {
  const ir::Kernel kernel = kernel_with({{.op = kConstant, .type = Type::kInt, .bits = UINT32_MAX},
                                         make(kLoop),
                                         make(kLoad, Type::kFloat),
                                         kTest,
                                         kBeginIf,
                                         make(kGather, Type::kFloat, {kWhole, kNext}, kTable),
                                         make(kStore, Type::kVoid, {8}),
                                         make(kElse),
                                         make(kArrayStore, Type::kVoid, {kNext, kWhole}),
                                         make(kEndIf),
                                         make(kEndLoop),
                                         kWrite});
  CHECK_NOTHROW(validate(kernel));
  CHECK(dump(kernel) == R"(kernel void k(float x<>, out float r<>, float table[][])
  array a0: int[4]
  %0: float = input x.0
  %1: int = position domain.0
  %2: bool = lt %0 %0
  %3: int = constant -1
  loop
    %5: float = load v0
    while %2
    if %2
      %8: float = gather table.0 %1 %3
      store v0 %8
    else
      array_store a0 %3 %1
    end_if
  end_loop
  output r.0 %0
)");
}
