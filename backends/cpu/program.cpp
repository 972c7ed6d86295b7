#include "backends/cpu/program.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <new>

#include "backends/cpu/host_memory.hpp"
#include "backends/cpu/schedule.hpp"
#include "backends/cpu/source.hpp"
#include "runtime/ir/passes/subgroups.hpp"

namespace runnel::cpu {
namespace {

View view_of(const Binding& binding) {
  View view{.data = reinterpret_cast<char*>(address_of(*binding.allocation, binding.box.origin))};
  std::int64_t stride = 1;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    view.extent[axis] = binding.box.extents[axis];
    view.stride[axis] = static_cast<int>(stride);
    stride *= binding.allocation->layout.extents[axis];
  }
  return view;
}

/// Whether a view's elements follow each other in memory without a gap.
bool is_dense(const View& view) {
  std::int64_t elements = 1;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (view.extent[axis] > 1 && view.stride[axis] != elements) {
      return false;
    }
    elements *= view.extent[axis];
  }
  return true;
}

/// Scratch memory for one task. It is not kept for the thread, since the main thread's variables die before
/// static destructors run, and since one kernel with large arrays would hold its memory for good.
class TaskWorkspace {
 public:
  explicit TaskWorkspace(std::size_t bytes) {
    if (bytes > sizeof small_) {
      large_ = std::make_unique_for_overwrite<CacheLine[]>(ceil_div(bytes, sizeof(CacheLine)));
    } else {
      std::memset(small_, 0, bytes);  // Idle lanes compute on what lies here, and denormals are slow.
    }
  }

  [[nodiscard]] void* data() { return large_ ? large_.get() : small_; }

 private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  CacheLine small_[64];
  std::unique_ptr<CacheLine[]> large_;
};

/// Makes stores that bypassed the cache visible to other threads.
void finish_streaming() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

class NativeProgram final : public Program {
 public:
  NativeProgram(const Toolchain& toolchain, const ir::Kernel& kernel)
      : toolchain_(toolchain),
        kernel_(kernel),
        entry_(toolchain.load(generate_source(kernel))),
        knows_its_place_(kernel.contains(ir::Op::kPosition) || kernel.group_size > 0),
        element_cost_(element_cost(kernel)) {}

  [[nodiscard]] Placement placement() const override { return {.in_place = true}; }

  void run(const Pass& pass) override {
    std::vector<View> views(kernel_.parameters().size());
    bool flatten = !knows_its_place_;
    bool padded = true;
    std::int64_t output_bytes = 0;
    for (std::size_t slot = 0; slot < views.size(); ++slot) {
      const ParameterKind kind = kernel_.parameters()[slot].kind;
      if (kind != ParameterKind::kConstant) {
        views[slot] = view_of(pass.bindings[slot]);
      }
      if (kind == ParameterKind::kInput || kind == ParameterKind::kGather) {
        padded = padded && static_cast<HostSlab&>(pass.bindings[slot].allocation->slab(0, 0)).is_padded();
      }
      flatten = flatten && (kind != ParameterKind::kInput || is_dense(views[slot]));
      output_bytes +=
          kind == ParameterKind::kOutput ? volume(pass.domain) * kernel_.parameters()[slot].type.size : 0;
    }
    Arguments arguments{.views = views.data(),
                        .constants = pass.constants.data(),
                        .streaming = output_bytes >= kStreamingBytes};
    std::copy(pass.domain.begin(), pass.domain.end(), arguments.domain);
    if (!padded && !exact_entry_) {
      exact_entry_ = toolchain_.load("#define RUNNEL_EXACT_READS true\n" + generate_source(kernel_));
    }
    running_ = padded ? entry_.get() : exact_entry_.get();
    try {
      run_domain(arguments, flatten ? Coordinates{static_cast<std::int32_t>(volume(pass.domain)), 1, 1, 1}
                                    : pass.domain);
    } catch (const std::bad_alloc&) {
      throw PartlyWrittenError("out of memory for its local arrays");
    }
  }

 private:
  void run_domain(const Arguments& arguments, const Coordinates& domain) const {
    const std::int64_t steps = volume({ceil_div(domain[0], entry_->step), domain[1], domain[2], domain[3]});
    const std::int64_t steps_per_task = ceil_div(kTaskCost, element_cost_ * entry_->step);
    if (steps <= steps_per_task) {
      return run_steps(arguments, domain, 0, steps);
    }
    // The caller may itself be a task of the pool, and holds the device's lock. So while it waits,
    // it must not take up other tasks, nor be cancelled along with them.
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context context(tbb::task_group_context::isolated);
      tbb::parallel_for(
          tbb::blocked_range<std::int64_t>(0, steps, steps_per_task),
          [&](const auto& range) { run_steps(arguments, domain, range.begin(), range.end()); }, context);
    });
  }

  /// Steps are numbered row after row.
  void run_steps(const Arguments& arguments, const Coordinates& domain, std::int64_t first,
                 std::int64_t last) const {
    TaskWorkspace workspace(entry_->workspace_bytes);
    const std::int64_t step = entry_->step;
    const std::int64_t row_steps = ceil_div<std::int64_t>(domain[0], step);
    const auto number = static_cast<int>(first / row_steps);
    Row row{.begin = static_cast<int>(first % row_steps * step),
            .y = number % domain[1],
            .z = number / domain[1] % domain[2],
            .w = number / domain[1] / domain[2]};
    for (std::int64_t left = last - first + first % row_steps; left > 0; left -= row_steps) {
      row.end = static_cast<int>(std::min<std::int64_t>(left * step, domain[0]));
      running_->run(arguments, row, workspace.data());
      row.begin = 0;
      if (++row.y == domain[1]) {
        row.y = 0;
        row.z = (row.z + 1) % domain[2];
        row.w += row.z == 0 ? 1 : 0;
      }
    }
    if (arguments.streaming) {
      finish_streaming();
    }
  }

  const Toolchain& toolchain_;
  ir::Kernel kernel_;
  std::shared_ptr<const Entry> entry_;
  std::shared_ptr<const Entry> exact_entry_;  ///< The same steps, with no read beyond an element.
  const Entry* running_ = nullptr;
  bool knows_its_place_;
  std::int64_t element_cost_;
};

}  // namespace

std::unique_ptr<Program> make_program(const Toolchain& toolchain, const ir::Kernel& kernel) {
  return std::make_unique<NativeProgram>(toolchain, ir::without_subgroups(kernel));
}

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace runnel::cpu
