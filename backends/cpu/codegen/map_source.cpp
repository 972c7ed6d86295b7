#include <fmt/format.h>

#include <algorithm>

#include "backends/cpu/abi.hpp"
#include "backends/cpu/codegen/body.hpp"
#include "backends/cpu/codegen/lowering.hpp"
#include "backends/cpu/codegen/source.hpp"
#include "backends/cpu/rewrite/interior.hpp"
#include "runtime/ir/passes/widen.hpp"
#include "runtime/stream/box.hpp"

namespace runnel::cpu {
namespace {

/// How many vectors advance together, so that the processor overlaps their chains of operations.
int vectors_per_step(const ir::Kernel& kernel, const Machine& machine) {
  constexpr std::int64_t kShortKernel = 48;        // The processor overlaps whole steps of these.
  constexpr std::int64_t kMostRepeatedCost = 600;  // Keeps compiles short.
  constexpr std::int64_t kSmallLoop = 100;
  constexpr std::uint32_t kWidestElement = 16;  // Four vectors of these fit the padding.
  const std::int64_t cost = ir::cost(kernel);
  const bool has_loops = kernel.contains(ir::Op::kLoop);
  const auto is_wide = [&](const Parameter& parameter) {
    return parameter.kind != ParameterKind::kConstant && parameter.kind != ParameterKind::kGather &&
           parameter.type.size > kWidestElement;
  };
  if (kernel.group_size > 0 || !kernel.arrays.empty() || cost > kMostRepeatedCost ||
      std::ranges::any_of(kernel.parameters(), is_wide) ||
      (!has_loops && (cost < kShortKernel || kernel.uses(ir::Type::kDouble)))) {
    return 1;
  }
  if (!has_loops || cost >= (machine.has_mask_registers ? 2 * kSmallLoop : kSmallLoop)) {
    return 2;
  }
  // More vectors share a loop's scalar work. If lanes leave it apart, they also need registers for masks.
  return machine.has_mask_registers || !ir::loop_traits(kernel).diverges ? 4 : 2;
}

class MapWriter {
 public:
  MapWriter(const ir::Kernel& kernel, const Machine& machine, const Assumptions& assumptions)
      : kernel_(kernel), machine_(machine), assumptions_(assumptions) {}

  Source run() {
    position_[2] = span(offsetof(Span, z));
    position_[3] = span(offsetof(Span, w));
    f_.count(span(offsetof(Span, y)), span(offsetof(Span, end_y)), 1, [&](const Term& y) {
      position_[1] = y;
      if (kernel_.group_size > 0) {
        f_.count(begin_, end_, kernel_.group_size, [&](const Term& x) { write_group(x); });
      } else if (const std::optional<Interior> interior = find_interior(kernel_)) {
        write_row_with(*interior);
      } else {
        write_steps(begin_, end_, lanes_for(kernel_));
      }
    });
    return {f_.text(), f_.workspace_bytes() + kReadPadding};
  }

 private:
  Term span(std::size_t field) { return f_.argument("span", field, kInt32); }

  [[nodiscard]] int lanes_for(const ir::Kernel& kernel) const {
    return std::min(machine_.lanes * vectors_per_step(kernel, machine_), assumptions_.most_lanes);
  }

  Step step_at(const Term& x, int lanes, const std::optional<Term>& end) {
    Step step{.lanes = lanes, .position = position_, .local_id = f_.constant(kInt32, 0)};
    step.position[0] = x;
    if (end) {
      const Term count = f_.intrinsic("smin", {f_.binary("sub", *end, x), f_.constant(kInt32, lanes)});
      step.count = count;
      step.mask = f_.compare("slt", Function::ramp(lanes), f_.splat(count, lanes));
    }
    return step;
  }

  void write_step(const ir::Kernel& kernel, const Step& step) {
    Body body(f_, kernel, step, assumptions_);
    body.write();
    body.write_outputs();
  }

  void write_steps(const Term& begin, const Term& end, int lanes) {
    f_.count(begin, end, lanes, [&](const Term& x) { write_step(kernel_, step_at(x, lanes, end)); });
  }

  // Single vectors take the edges, with one copy of their code for both.
  void write_row_with(const Interior& interior) {
    const Step at_zero = step_at(f_.constant(kInt32, 0), 0, std::nullopt);
    Body bounds(f_, interior.bounds, at_zero, assumptions_);
    bounds.write();
    const Terms limits = bounds.results();
    const int lanes = lanes_for(interior.kernel);
    const Term last_start = f_.binary("sub", f_.intrinsic("smin", {limits[1], end_}), lanes - 1);
    const Term next = f_.variable(kInt32);
    const Label again = f_.label();
    const Label done = f_.label();
    f_.store(begin_, next);
    f_.jump(again);
    f_.begin(again);
    const Term first = f_.load(kInt32, next);
    f_.count(first, f_.select(f_.compare("sge", first, limits[0]), last_start, first), lanes,
             [&](const Term& x) {
               write_step(interior.kernel, step_at(x, lanes, std::nullopt));
               f_.store(f_.binary("add", x, lanes), next);
             });
    const Term x = f_.load(kInt32, next);
    f_.if_else(f_.compare("slt", x, end_), Function::Odds::kEven,
               [&] { write_step(kernel_, step_at(x, machine_.lanes, end_)); });
    const Term after = f_.binary("add", x, machine_.lanes);
    f_.store(after, next);
    f_.branch(f_.compare("slt", after, end_), again, done);
    f_.begin(done);
  }

  // A work group is a few steps, which take turns. At a barrier a step notes in its frame where it goes on.
  void write_group(const Term& first) {
    std::vector<std::int64_t> shared;
    for (const ir::Array& array : kernel_.arrays) {
      shared.push_back(array.shared ? f_.reserve(array.bytes()) : 0);
      if (array.shared) {
        f_.clear_bytes(f_.workspace(shared.back()), array.bytes());
      }
    }
    const int lanes = machine_.lanes;
    const Term frames = f_.variable(kPointer);
    const Term frame_size = f_.variable(kInt32);
    const Term any_waits = f_.variable(kInt32);
    const Term is_first_round = f_.variable(kInt32);
    const Label set_up = f_.label();
    const Label round = f_.label();
    const Label done = f_.label();
    std::int64_t frame_bytes = 0;
    f_.store(f_.constant(kInt32, -1), is_first_round);
    f_.jump(set_up);
    f_.begin(round);
    f_.store(f_.constant(kInt32, 0), any_waits);
    f_.count(
        f_.constant(kInt32, 0), f_.constant(kInt32, kernel_.group_size), lanes, [&](const Term& local_id) {
          const std::optional<Term> end = kernel_.group_size % lanes == 0
                                              ? std::nullopt
                                              : std::optional(f_.binary("add", first, kernel_.group_size));
          Step step = step_at(f_.binary("add", first, local_id), lanes, end);
          step.local_id = local_id;
          const Term frame =
              f_.offset(f_.load(kPointer, frames),
                        f_.binary("mul", f_.binary("udiv", local_id, lanes), f_.load(kInt32, frame_size)));
          step.frame = frame;
          frame_bytes = write_turn(step, frame, shared, f_.load(kInt32, is_first_round), any_waits);
        });
    f_.store(f_.constant(kInt32, 0), is_first_round);
    f_.branch(f_.load(kInt32, any_waits), round, done);
    f_.begin(set_up);  // Only now is a frame's size known.
    f_.store(f_.workspace(f_.reserve(frame_bytes * ceil_div(kernel_.group_size, lanes))), frames);
    f_.store(f_.constant(kInt32, frame_bytes), frame_size);
    f_.jump(round);
    f_.begin(done);
  }

  /// Runs a step up to its next barrier. Returns the size of its frame.
  std::int64_t write_turn(const Step& step, const Term& frame, std::span<const std::int64_t> shared,
                          const Term& is_first_round, const Term& any_waits) {
    constexpr int kFinished = -1;
    const Label dispatch = f_.label();
    const Label start = f_.label();
    const Label done = f_.label();
    std::string cases = fmt::format("i32 0, label %{}", start);
    Body body(f_, kernel_, step, assumptions_, shared);
    body.on_barrier = [&](int number, const Label& resume) {
      f_.store(f_.constant(kInt32, number), frame);
      f_.store(f_.constant(kInt32, -1), any_waits);
      f_.jump(done);
      cases += fmt::format(" i32 {}, label %{}", number, resume);
    };
    f_.jump(dispatch);
    f_.begin(start);
    body.write();
    body.write_outputs();
    f_.store(f_.constant(kInt32, kFinished), frame);
    f_.jump(done);
    f_.begin(dispatch);
    const Term resume = f_.select(is_first_round, f_.constant(kInt32, 0), f_.load(kInt32, frame));
    f_.line(fmt::format("switch {}, label %{} [{}]", resume.text(), done, cases));
    f_.begin(done);
    return body.frame_bytes();
  }

  const ir::Kernel& kernel_;
  const Machine& machine_;
  const Assumptions& assumptions_;
  Function f_{machine_.has_mask_registers};
  Term begin_ = span(offsetof(Span, begin));
  Term end_ = span(offsetof(Span, end));
  std::array<Term, kMaxRank> position_{};
};

}  // namespace

Source map_source(const ir::Kernel& kernel, const Machine& machine, Assumptions assumptions) {
  assumptions.has_fma = machine.has_fma;
  assumptions.permuted_lanes = machine.permuted_lanes;
  return MapWriter(lowered_for(machine, kernel), machine, assumptions).run();
}

}  // namespace runnel::cpu
