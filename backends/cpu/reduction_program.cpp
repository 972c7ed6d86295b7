#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "backends/cpu/program.hpp"
#include "backends/cpu/threads.hpp"

namespace runnel::cpu {
namespace {

/// Each run is taken in blocks whose levels stay in the cache. They are subtrees of the run's one tree.
constexpr std::int64_t kBlock = 4096;
/// Blocks climb their levels side by side, so that the processor overlaps the short ones near the top.
constexpr std::int64_t kBatch = 8;
constexpr std::int64_t kLongestShortRow = kBlock / 4;

/// It may read and write a little more.
void copy_roughly(std::byte* to, const std::byte* from, std::int64_t bytes) {
  constexpr std::int64_t kPiece = 32;
  for (std::int64_t done = 0; done < bytes; done += kPiece) {
    std::memcpy(to + done, from + done, kPiece);
  }
}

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
    prepared.reads_in_place = is_plain;
    prepared.workspace_bytes = routine->workspace_bytes + kBatch * level_bytes() +
                               ceil_div(longest, kBlock) * size_ + 2 * kReadPadding;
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
    const Worker worker{prepared, views, workspace, level_bytes()};
    std::byte* const totals = worker.levels(kBatch);
    if (runs.length <= std::min(runs.fan_in, kLongestShortRow) && prepared.reads_in_place &&
        is_dense(input, kMaxRank)) {
      for (const std::int64_t most = kBlock / runs.length; first < end; first += most) {
        reduce_rows(worker, element_number(input, first * runs.length), std::min(most, end - first),
                    runs.length, output.data + first * size_);
      }
    }
    Batch batch;
    std::int64_t block = first / per_block;
    std::int64_t skipped = first % per_block * runs.fan_in;
    for (std::int64_t result = first; result < end; ++result) {
      std::byte* const from = element_number(input, block * runs.length + skipped);
      std::byte* const to = output.data + result * size_;
      const std::int64_t count = std::min(runs.fan_in, runs.length - skipped);
      if (count > kBlock) {
        for (std::int64_t done = 0; done < count; done += kBlock) {
          add(worker, batch,
              {from + done * size_, std::min(kBlock, count - done), totals + done / kBlock * size_});
        }
        finish(worker, batch);
        for (std::int64_t left = ceil_div(count, kBlock); left > 1;) {
          left = rise(worker, totals, left, totals);
        }
        std::memcpy(to, totals, size_);
      } else {
        add(worker, batch, {from, count, to});
      }
      skipped += runs.fan_in;
      if (skipped >= runs.length) {
        skipped = 0;
        ++block;
      }
    }
    finish(worker, batch);
    views[input_].data = input.data;
    views[output_].data = output.data;
  }

 private:
  struct Worker {
    const Prepared& prepared;
    std::span<View> views;
    std::byte* workspace;
    std::int64_t level_bytes;

    [[nodiscard]] std::byte* levels(std::int64_t tree) const {
      return workspace + prepared.routine->workspace_bytes + tree * level_bytes;
    }
  };

  struct Tree {
    std::byte* nodes = nullptr;
    std::int64_t count = 0;
    std::byte* total = nullptr;
  };

  struct Batch {
    std::array<Tree, kBatch> trees{};
    std::int64_t count = 0;
  };

  [[nodiscard]] std::int64_t level_bytes() const {
    return ceil_div(kBlock * size_ + 2 * kReadPadding, kCacheLine) * kCacheLine;
  }

  /// Computes the next level, and returns its length.
  std::int64_t rise(const Worker& worker, std::byte* nodes, std::int64_t count, std::byte* parents) const {
    const auto all = static_cast<std::int32_t>(count);
    return rise(worker, nodes, {.begin = all, .end = all, .y = -1, .width = all}, parents);
  }

  /// Returns the length of each tree's next level.
  std::int64_t rise(const Worker& worker, std::byte* nodes, const Span& span, std::byte* parents) const {
    const Routine& routine = *worker.prepared.routine;
    worker.views[input_].data = nodes;
    worker.views[output_].data = parents;
    routine.entry.get()(worker.views.data(), worker.prepared.constants, worker.workspace, &span);
    return ((span.width - 1) >> std::countr_zero<unsigned>(routine.fan_in)) + 1;
  }

  /// Rows that follow each other climb their levels in common calls, since the upper ones fill no vectors
  /// alone.
  void reduce_rows(const Worker& worker, std::byte* nodes, std::int64_t rows, std::int64_t count,
                   std::byte* totals) const {
    const std::int64_t fan_in = worker.prepared.routine->fan_in;
    std::int64_t pitch = count;
    for (int turn = 0; count > 1; turn = 1 - turn) {
      std::byte* const parents = worker.levels(turn * kBatch / 2);
      if (count == pitch && count % fan_in == 0) {
        rise(worker, nodes, rows * count, parents);
        pitch = count /= fan_in;
      } else if (pitch >= fan_in && std::has_single_bit<std::uint64_t>(pitch)) {
        count = rise(worker, nodes,
                     {.end = static_cast<std::int32_t>(rows * pitch),
                      .y = static_cast<std::int32_t>(pitch - 1),
                      .width = static_cast<std::int32_t>(count)},
                     parents);
        pitch /= fan_in;
      } else {
        const bool is_long = count > 4 * fan_in;
        const std::int64_t next = is_long ? ceil_div(count, fan_in) : count;
        const auto wider = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max(next, fan_in)));
        for (std::int64_t row = 0; row < rows; ++row) {
          std::byte* const from = nodes + row * pitch * size_;
          std::byte* const to = parents + row * wider * size_;
          is_long ? void(rise(worker, from, count, to)) : copy_roughly(to, from, count * size_);
        }
        count = next;
        pitch = wider;
      }
      nodes = parents;
    }
    for (std::int64_t row = 0; row < (pitch == 1 ? 1 : rows); ++row) {
      std::memcpy(totals + row * size_, nodes + row * pitch * size_, pitch == 1 ? rows * size_ : size_);
    }
  }

  void add(const Worker& worker, Batch& batch, Tree tree) const {
    if (!worker.prepared.reads_in_place) {  // The routine reads past the end.
      tree.nodes =
          static_cast<std::byte*>(std::memcpy(worker.levels(batch.count), tree.nodes, tree.count * size_));
    }
    batch.trees[batch.count++] = tree;
    if (batch.count == kBatch) {
      finish(worker, batch);
    }
  }

  void finish(const Worker& worker, Batch& batch) const {
    for (bool has_risen = true; std::exchange(has_risen, false);) {
      for (std::int64_t i = 0; i < batch.count; ++i) {
        if (Tree& tree = batch.trees[i]; tree.count > 1) {
          tree.count = rise(worker, tree.nodes, tree.count, worker.levels(i));
          tree.nodes = worker.levels(i);
          has_risen = true;
        }
      }
    }
    for (const Tree& tree : std::span(batch.trees).first(std::exchange(batch.count, 0))) {
      std::memcpy(tree.total, tree.nodes, size_);
    }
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
