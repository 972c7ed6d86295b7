#pragma once

#include <memory>

#include "backends/cpu/codegen/source.hpp"
#include "backends/cpu/llvm/jit.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::cpu {

/// Loaded code.
struct Routine {
  std::shared_ptr<Entry> entry;
  std::int64_t workspace_bytes = 0;
  int fan_in = 1;
};

/// A pass that is ready to run, on any threads and in any order.
struct Prepared {
  const Routine* routine = nullptr;
  std::vector<View> views{};
  const std::uint64_t* constants = nullptr;
  Coordinates domain{};  ///< As the routine sees it.
  bool folds_rows = false;
  std::int32_t row_width = 1;        ///< The elements of the pass that are one of the routine's.
  std::int64_t workspace_bytes = 0;  ///< For each thread.
  std::int64_t grain = 1;            ///< The elements that are worth a task, and after which it may be cut.
  bool bypasses_cache = false;
  bool reads_in_place = true;  ///< If not, a reduction copies its input first.
};

/// It compiles when a pass first needs some variant of its code.
class NativeProgram : public Program {
 public:
  [[nodiscard]] Placement placement() const override { return {.in_place = true}; }

  /// `in_tiles` says that it will be cut between the rows of its outermost axis.
  virtual void prepare(const Pass& pass, bool in_tiles, Prepared& prepared) = 0;
  /// The elements of the pass from `first` up to `end`, in C order. `views` are this thread's own.
  virtual void run_range(const Prepared& prepared, std::span<View> views, std::int64_t first,
                         std::int64_t end, std::byte* workspace) const = 0;

  void run(const Pass& pass) override;

 protected:
  NativeProgram(const Jit& jit, ir::Kernel kernel) : jit_(jit), kernel_(std::move(kernel)) {}

  [[nodiscard]] const Jit& jit() const { return jit_; }
  [[nodiscard]] const ir::Kernel& kernel() const { return kernel_; }
  /// Fills in the views and the constants. Returns Assumptions::has_plain_streams.
  bool bind(const Pass& pass, Prepared& prepared) const;
  [[nodiscard]] Routine load(const Pass& pass, const std::function<Source()>& generate) const;

 private:
  const Jit& jit_;
  ir::Kernel kernel_;
  Prepared prepared_;  ///< Kept so that a repeated launch allocates nothing.
};

/// The jit must outlive these.
[[nodiscard]] std::unique_ptr<Program> make_map_program(const Jit& jit, const ir::Kernel& kernel);
[[nodiscard]] std::unique_ptr<Program> make_reduction_program(const Jit& jit, const ir::Kernel& kernel);

void run_pipeline(const Pipeline& pipeline);

}  // namespace runnel::cpu
