#include <algorithm>
#include <numeric>

#include "backends/cpu/abi.hpp"
#include "backends/cpu/codegen/body.hpp"
#include "backends/cpu/codegen/lowering.hpp"
#include "backends/cpu/codegen/source.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::cpu {
namespace {

/// A vector of partial results.
struct Nodes {
  Terms components;
  std::vector<int> numbers;  ///< By lane: its place among those of its level.
};

class TreeWriter {
 public:
  TreeWriter(const ir::Kernel& kernel, const Machine& machine, const Assumptions& assumptions)
      : kernel_(kernel),
        assumptions_(assumptions),
        lanes_(kernel.uses(ir::Type::kDouble) ? std::max(machine.lanes / 2, 4) : machine.lanes),
        f_(machine.has_mask_registers) {
    for (std::int32_t slot = 0; slot < std::ssize(kernel.parameters()); ++slot) {
      const ParameterKind kind = kernel.parameters()[slot].kind;
      input_ = kind == ParameterKind::kInput ? slot : input_;
      output_ = kind == ParameterKind::kOutput ? slot : output_;
    }
  }

  Source run() {
    constexpr std::int64_t kCheapOperator = 16;
    const bool is_cheap = ir::cost(kernel_) + std::ssize(type().components) <= kCheapOperator &&
                          !kernel_.contains(ir::Op::kLoop);
    const int fan_in = is_cheap ? 8 : 2;
    const int block = fan_in * lanes_;
    const Term count = f_.argument("span", offsetof(Span, end), kInt32);
    const Term whole =
        f_.binary("and", f_.argument("span", offsetof(Span, begin), kInt32), is_cheap ? -block : 0);
    if (is_cheap) {
      f_.count(f_.constant(kInt32, 0), whole, block,
               [&](const Term& x) { write_block(x, fan_in, std::nullopt); });
    }
    f_.count(whole, count, block, [&](const Term& x) { write_block(x, fan_in, f_.binary("sub", count, x)); });
    return {f_.text(), f_.workspace_bytes() + kReadPadding, fan_in};
  }

 private:
  [[nodiscard]] const ElementType& type() const { return kernel_.parameters()[input_].type; }

  /// `left` is how many elements exist from x on, if that may be less than a block.
  void write_block(const Term& x, int fan_in, const std::optional<Term>& left) {
    std::vector<Nodes> level(fan_in);
    for (int i = 0; i < fan_in; ++i) {
      Term start = f_.constant(kInt32, std::int64_t{i} * lanes_);
      if (left) {
        start = f_.intrinsic("smin", {start, *left});
      }
      const Term position[] = {f_.binary("add", x, start)};
      level[i] = {read_run(f_, element_address(f_, input_, type().size, position), lanes_, type().size,
                           type().components),
                  std::vector<int>(lanes_)};
      std::iota(level[i].numbers.begin(), level[i].numbers.end(), i * lanes_);
    }
    for (int span = 1; span < fan_in; span *= 2) {
      for (int i = 0; i < fan_in / span / 2; ++i) {
        level[i] = combine(level[2 * static_cast<std::size_t>(i)], level[2 * i + 1], span,
                           left ? std::optional(x) : std::nullopt);
      }
    }
    Terms totals;
    for (const Term& component : level[0].components) {
      const std::vector<int>& numbers = level[0].numbers;
      totals.push_back(f_.shuffle(component, component, lanes_, [&](int lane) {
        return static_cast<int>(std::ranges::find(numbers, lane) - numbers.begin());
      }));
    }
    const Term position[] = {f_.binary("udiv", x, fan_in)};
    const Term target = element_address(f_, output_, type().size, position);
    for (const Packed& run : pack_elements(f_, type(), totals)) {
      f_.store(run.value, f_.offset(target, run.offset));
    }
  }

  /// Joins each even node of two vectors to the next. Each stands for `span` elements. With `x`, which is
  /// where the block starts, the next may not exist.
  Nodes combine(const Nodes& a, const Nodes& b, int span, const std::optional<Term>& x) {
    std::vector<int> numbers = a.numbers;
    numbers.insert(numbers.end(), b.numbers.begin(), b.numbers.end());
    std::vector<int> evens;
    for (int at = 0; at < 2 * lanes_; ++at) {
      if (numbers[at] % 2 == 0) {
        evens.push_back(at);
      }
    }
    // These pairs lie within blocks of 16 bytes, where shuffles are cheapest.
    if (const int block = kernel_.uses(ir::Type::kDouble) ? 2 : 4; span < block) {
      std::ranges::stable_sort(evens, {}, [&](int at) { return at % lanes_ / block; });
    }
    Nodes result;
    std::vector<int> odds;
    std::vector<int> starts;
    for (const int at : evens) {
      odds.push_back(static_cast<int>(std::ranges::find(numbers, numbers[at] + 1) - numbers.begin()));
      starts.push_back((numbers[at] + 1) * span);
      result.numbers.push_back(numbers[at] / 2);
    }
    const auto picked = [&](std::size_t component, const std::vector<int>& picks) {
      return f_.shuffle(a.components[component], b.components[component], lanes_,
                        [&](int lane) { return picks[lane]; });
    };
    Step step{.lanes = lanes_};
    if (x) {
      const auto field = [&](std::size_t at) { return f_.splat(f_.argument("span", at, kInt32), lanes_); };
      const Term places = f_.binary("add", Function::list(starts), f_.splat(*x, lanes_));
      step.mask =
          f_.compare("slt", f_.binary("and", places, field(offsetof(Span, y))), field(offsetof(Span, width)));
    }
    Body body(f_, kernel_, step, assumptions_);
    body.on_input = [&](const ir::Instruction& read) {
      return picked(read.component, read.bits == kEarlierOperand ? evens : odds);
    };
    body.write();
    result.components = body.results();
    for (std::size_t i = 0; step.mask && i < result.components.size(); ++i) {
      result.components[i] = f_.select(*step.mask, result.components[i], picked(i, evens));
    }
    return result;
  }

  const ir::Kernel& kernel_;
  const Assumptions& assumptions_;
  int lanes_;
  Function f_;
  std::int32_t input_ = 0;
  std::int32_t output_ = 0;
};

}  // namespace

Source tree_source(const ir::Kernel& reduction, const Machine& machine, Assumptions assumptions) {
  assumptions.has_fma = machine.has_fma;
  return TreeWriter(lowered_for(machine, reduction), machine, assumptions).run();
}

}  // namespace runnel::cpu
