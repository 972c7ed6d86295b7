#include "runtime/language/source/operators.hpp"

#include <utility>

namespace runnel::language {
namespace {

using enum BinaryOperator::Family;
using ir::Op;

constexpr BinaryOperator kOperators[] = {
    {"||", 1, kLogical, Op::kOr},          {"&&", 2, kLogical, Op::kAnd},
    {"|", 3, kBitwise, Op::kOr},           {"^", 4, kBitwise, Op::kXor},
    {"&", 5, kBitwise, Op::kAnd},          {"==", 6, kComparison, Op::kEq},
    {"!=", 6, kComparison, Op::kNe},       {"<", 7, kComparison, Op::kLt},
    {"<=", 7, kComparison, Op::kLe},       {">", 7, kComparison, Op::kLt, true},
    {">=", 7, kComparison, Op::kLe, true}, {"<<", 8, kShift, Op::kShl},
    {">>", 8, kShift, Op::kShr},           {"+", 9, kArithmetic, Op::kAdd},
    {"-", 9, kArithmetic, Op::kSub},       {"*", 10, kArithmetic, Op::kMul},
    {"/", 10, kArithmetic, Op::kDiv},      {"%", 10, kArithmetic, Op::kRem},
};

std::uint64_t fold_bits(Op op, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  switch (op) {
    case Op::kAdd:
      return x + y;
    case Op::kSub:
      return x - y;
    case Op::kMul:
      return x * y;
    case Op::kDiv:
      return b == 0 ? 0 : b == -1 ? 0 - x : a / b;
    case Op::kRem:
      return x - fold_bits(Op::kDiv, a, b) * y;
    case Op::kAnd:
      return x & y;
    case Op::kOr:
      return x | y;
    case Op::kXor:
      return x ^ y;
    case Op::kShl:
      return x << (y % 64);
    case Op::kShr:
      return a >> (y % 64);
    case Op::kEq:
      return a == b;
    case Op::kNe:
      return a != b;
    case Op::kLt:
      return a < b;
    default:
      return a <= b;
  }
}

}  // namespace

std::int64_t BinaryOperator::fold(std::int64_t left, std::int64_t right) const {
  if (swapped) {
    std::swap(left, right);
  }
  return static_cast<std::int64_t>(family == kLogical ? fold_bits(op, left != 0, right != 0)
                                                      : fold_bits(op, left, right));
}

const BinaryOperator* find_binary_operator(std::string_view spelling) {
  for (const BinaryOperator& candidate : kOperators) {
    if (candidate.spelling == spelling) {
      return &candidate;
    }
  }
  return nullptr;
}

const BinaryOperator* find_compound_operator(std::string_view spelling) {
  if (!spelling.ends_with('=')) {
    return nullptr;
  }
  const BinaryOperator* found = find_binary_operator(spelling.substr(0, spelling.size() - 1));
  return found != nullptr && found->family != kComparison ? found : nullptr;
}

}  // namespace runnel::language
