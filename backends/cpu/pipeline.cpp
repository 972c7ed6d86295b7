#include <algorithm>

#include "backends/cpu/program.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/threads.hpp"

namespace runnel::cpu {
namespace {

class TileRunner {
 public:
  explicit TileRunner(const Pipeline& pipeline) : pipeline_(pipeline), prepared_(pipeline.stages.size()) {
    for (std::size_t stage = 0; stage < prepared_.size(); ++stage) {
      program(stage).prepare(pipeline.stages[stage].pass, true, prepared_[stage]);
      bytes_ = std::max(bytes_, prepared_[stage].workspace_bytes);
    }
    for (const Pipeline::Intermediate& intermediate : pipeline.intermediates) {
      offsets_.push_back(bytes_ = ceil_div(bytes_, kCacheLine) * kCacheLine);
      bytes_ +=
          (pipeline.tile_rows + intermediate.halo.before + intermediate.halo.after) * intermediate.row_bytes +
          kReadPadding;
    }
  }

  void run() {
    const int threads = thread_count();
    const Scratch memory(pipeline_.stages.front().pass.pool, threads, bytes_);
    std::vector<std::vector<Prepared>> copies(threads, prepared_);
    share_out(ceil_div(pipeline_.rows, pipeline_.tile_rows), 1,
              [&](std::int64_t first, std::int64_t end, int thread) {
                for (std::int64_t tile = first; tile < end; ++tile) {
                  run_tile(static_cast<std::int32_t>(tile * pipeline_.tile_rows), copies[thread],
                           memory.share(thread));
                }
              });
  }

 private:
  [[nodiscard]] NativeProgram& program(std::size_t stage) const {
    return static_cast<NativeProgram&>(*pipeline_.stages[stage].program);
  }

  [[nodiscard]] std::pair<std::int32_t, std::int32_t> rows_around(std::int32_t top, Halo halo) const {
    return {std::max(top - halo.before, 0), std::min(top + pipeline_.tile_rows + halo.after, pipeline_.rows)};
  }

  void run_tile(std::int32_t top, std::vector<Prepared>& own, std::byte* memory) const {
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      const Pipeline::Intermediate& intermediate = pipeline_.intermediates[i];
      const auto [first, end] = rows_around(top, intermediate.halo);
      for (const auto& [stage, slot] : intermediate.uses) {
        View& view = own[stage].views[slot];
        view.data = memory + offsets_[i] - first * intermediate.row_bytes;
        view.first[intermediate.axis] = first;
        view.last[intermediate.axis] = end - 1;
      }
    }
    for (std::size_t i = 0; i < own.size(); ++i) {
      const Pipeline::Stage& stage = pipeline_.stages[i];
      const auto [first, end] = rows_around(top, stage.halo);
      const std::int64_t per_row =
          volume(stage.pass.domain) / ceil_div(pipeline_.rows, stage.rows_per_result);
      program(i).run_range(own[i], own[i].views, first / stage.rows_per_result * per_row,
                           ceil_div(end, stage.rows_per_result) * per_row, memory);
    }
  }

  const Pipeline& pipeline_;
  std::vector<Prepared> prepared_;
  std::vector<std::int64_t> offsets_;  ///< Of each intermediate in a thread's memory, after its workspace.
  std::int64_t bytes_ = 0;
};

}  // namespace

void run_pipeline(const Pipeline& pipeline) { TileRunner(pipeline).run(); }

}  // namespace runnel::cpu
