#include "runtime/ir/passes/expand_functions.hpp"

#include <algorithm>
#include <map>

#include "runtime/ir/passes/replace.hpp"
#include "runtime/ir/recipes/exponentials.hpp"
#include "runtime/ir/recipes/trigonometry.hpp"

namespace runnel::ir {
namespace {

bool has_fast_form(const Instruction& call) {
  constexpr Op kOffered[] = {Op::kExp, Op::kExp2, Op::kLog, Op::kLog2,
                             Op::kSin, Op::kCos,  Op::kTan, Op::kPow};
  return call.component == kFastFloats && call.type == Type::kFloat &&
         std::ranges::count(kOffered, call.op) > 0;
}

class FunctionExpander {
 public:
  explicit FunctionExpander(MulAdd device) : device_(device) {}

  Number expand(FunctionOp op, Number x, Number y) {
    switch (op) {
      using enum FunctionOp;
      // clang-format off
      case kExp: return exp(x);
      case kExp2: return exp2(x);
      case kExpm1: return expm1(x);
      case kLog: return log(x);
      case kLog2: return log2(x);
      case kLog10: return log10(x);
      case kLog1p: return log1p(x);
      case kSinh: return sinh(x);
      case kCosh: return cosh(x);
      case kTanh: return tanh(x);
      case kAsin: return asin(x);
      case kAcos: return acos(x);
      case kCbrt: return cbrt(x, device_);
      case kErf: return erf(x, device_);
      case kErfc: return erfc(x, device_);
      case kSin: return sin(angle_of(x));
      case kCos: return cos(angle_of(x));
      case kTan: return tan(angle_of(x));
      case kAtan: return atan2(x, x.like(1));
      case kAtan2: return atan2(x, y);
      case kPow: break;
        // clang-format on
    }
    return pow(x, y, device_);
  }

 private:
  /// A sine and a cosine that follow each other share their work.
  const Angle& angle_of(Number x) {
    if (const auto known = angles_.find({x.value, x.builder->block_start()}); known != angles_.end()) {
      return known->second;
    }
    const Angle angle = reduce_angle(x, device_);
    return angles_.insert_or_assign({x.value, x.builder->block_start()}, angle).first->second;
  }

  MulAdd device_;
  std::map<std::pair<Value, Value>, Angle> angles_;
};

std::optional<Number> made_good(Builder& b, const Instruction& step, const FloatTraits& device) {
  const Number x{&b, step.args[0]};
  const Number y{&b, step.args[1]};
  const Number z{&b, step.args[2]};
  if (step.op == Op::kFma) {
    return device.mul_add == MulAdd::kFused ? mul_add(x, y, z) : emulated_fma(x, y, z);
  }
  if (step.op == Op::kDiv && !device.divides_exactly && step.component != kFastFloats) {
    return refined_quotient(x, y, device.mul_add);
  }
  if (step.type == Type::kDouble && !device.rounds_doubles &&
      (step.op == Op::kTrunc || step.op == Op::kCeil || step.op == Op::kFloor)) {
    return copy_sign(step.op == Op::kTrunc ? abs(x).apply(Op::kFloor) : x.apply(step.op), x);
  }
  const bool compares = step.type == Type::kBool && step.operands().size() == 2;
  if (compares && step.component == kPreciseFloats && !device.compares_denormals) {
    return comparison_with_denormals(step.op, x, y);
  }
  return std::nullopt;
}

}  // namespace

Kernel with_functions_expanded(const Kernel& kernel, const FloatTraits& device) {
  if (!kernel.uses(Type::kFloat) && !kernel.uses(Type::kDouble)) {
    return kernel;
  }
  FunctionExpander functions(device.mul_add);
  Kernel result =
      with_replacements(kernel, [&](Builder& b, const Instruction& call, Value) -> std::optional<Value> {
        if (!has(call.op, kFunction) || device.calls_functions ||
            (device.has_fast_functions && has_fast_form(call))) {
          return std::nullopt;
        }
        return functions.expand(static_cast<FunctionOp>(call.op), {&b, call.args[0]}, {&b, call.args[1]})
            .value;
      });
  result = with_replacements(result, [&](Builder& b, const Instruction& step, Value) -> std::optional<Value> {
    const bool is_on_reals = is_arithmetic(step.op) && is_real(b.type_of(step.args[0]));
    const std::optional<Number> better = is_on_reals ? made_good(b, step, device) : std::nullopt;
    return better ? std::optional(better->value) : std::nullopt;
  });
  if (device.mul_add == MulAdd::kFused || !result.contains(Op::kMulAdd)) {
    return result;
  }
  return with_replacements(result, [](Builder& b, const Instruction& step, Value) -> std::optional<Value> {
    if (step.op != Op::kMulAdd) {
      return std::nullopt;
    }
    const Value product = b.emit(Op::kMul, step.type, 0, step.component, {step.args[0], step.args[1]});
    return b.emit(Op::kAdd, step.type, 0, step.component, {product, step.args[2]});
  });
}

}  // namespace runnel::ir
