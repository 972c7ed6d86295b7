#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "backends/cpu/program.hpp"
#include "backends/cpu/threads.hpp"

namespace runnel::cpu {
namespace {

/// Each run is taken in blocks whose levels stay in the cache. They are subtrees of the run's one tree.
constexpr std::int64_t kBlock = 4096;

class ReductionProgram final : public NativeProgram {
 public:
  ReductionProgram(const Jit& compiler, const ir::Kernel& code)
      : NativeProgram(compiler, code), cost_(ir::cost(code) + 4) {
    const auto slot_of = [&](ParameterKind kind) {
      return std::ranges::find(code.parameters(), kind, &Parameter::kind) - code.parameters().begin();
    };
    input_ = slot_of(ParameterKind::kInput);
    output_ = slot_of(ParameterKind::kOutput);
    size_ = code.parameters()[input_].type.size;
    constants_ = code.first_constants().back();
  }

  void prepare(const Pass& pass, bool /*in_tiles*/, Prepared& prepared) override {
    const bool is_plain = bind(pass, prepared);
    std::optional<Routine>& routine = routines_[is_plain ? 1 : 0];
    if (!routine) {
      routine =
          load(pass, [&] { return tree_source(kernel(), jit().machine(), {.has_plain_streams = is_plain}); });
    }
    const Runs runs = runs_of(pass.constants);
    const std::int64_t longest = std::min(runs.length, runs.fan_in);
    prepared.routine = &*routine;
    prepared.domain = pass.bindings[input_].box.extents;
    prepared.workspace_bytes = routine->workspace_bytes +
                               (std::min(longest, kBlock) + ceil_div(longest, kBlock)) * size_ +
                               4 * kReadPadding;
    prepared.grain = ceil_div(kTaskCost, cost_ * longest);
  }

  void run_range(const Prepared& prepared, std::span<View> views, std::int64_t first, std::int64_t end,
                 std::byte* workspace) const override {
    const Runs runs = runs_of({prepared.constants, constants_});
    const std::int64_t per_block = ceil_div(runs.length, runs.fan_in);
    View input = views[input_];
    const View output = views[output_];
    std::ranges::transform(prepared.domain, input.last.begin(),
                           [](std::int32_t extent) { return extent - 1; });
    const Worker worker{prepared, views, workspace};
    std::byte* const levels = workspace + prepared.routine->workspace_bytes;
    std::byte* const totals =
        levels + std::min({runs.length, runs.fan_in, kBlock}) * size_ + 2 * kReadPadding;
    for (std::int64_t result = first; result < end; ++result) {
      const std::int64_t skipped = result % per_block * runs.fan_in;
      std::byte* from = element_number(input, result / per_block * runs.length + skipped);
      std::int64_t count = std::min(runs.fan_in, runs.length - skipped);
      if (count > kBlock) {
        for (std::int64_t done = 0; done < count; done += kBlock) {
          std::memcpy(totals + done / kBlock * size_,
                      reduce(worker, from + done * size_, std::min(kBlock, count - done), levels), size_);
        }
        std::memcpy(output.data + result * size_, reduce(worker, totals, ceil_div(count, kBlock), totals),
                    size_);
      } else {
        std::memcpy(output.data + result * size_, reduce(worker, from, count, levels), size_);
      }
    }
    views[input_].data = input.data;
    views[output_].data = output.data;
  }

 private:
  struct Worker {
    const Prepared& prepared;
    std::span<View> views;
    std::byte* workspace;
  };

  /// Returns where the total is.
  const std::byte* reduce(const Worker& worker, std::byte* from, std::int64_t count,
                          std::byte* levels) const {
    const Routine& routine = *worker.prepared.routine;
    if (routines_[0] && &routine == &*routines_[0] && from != levels) {  // The routine reads past the end.
      from = static_cast<std::byte*>(std::memcpy(levels, from, count * size_));
    }
    worker.views[output_].data = levels;
    for (Span span{.end = static_cast<std::int32_t>(count)}; span.end > 1;
         span.end = ceil_div(span.end, routine.fan_in)) {
      worker.views[input_].data = std::exchange(from, levels);
      routine.entry.get()(worker.views.data(), worker.prepared.constants, worker.workspace, &span);
    }
    return from;
  }

  std::int64_t cost_;
  std::size_t input_ = 0;
  std::size_t output_ = 0;
  std::int64_t size_ = 0;
  std::size_t constants_ = 0;
  std::optional<Routine> routines_[2];  ///< By Assumptions::has_plain_streams.
};

}  // namespace

std::unique_ptr<Program> make_reduction_program(const Jit& jit, const ir::Kernel& kernel) {
  return std::make_unique<ReductionProgram>(jit, kernel);
}

}  // namespace runnel::cpu
