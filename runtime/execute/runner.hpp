#pragma once

#include "runtime/execute/residency.hpp"
#include "runtime/plan/storage_plan.hpp"

namespace runnel {

/// Carries out launches as passes over allocations. Every member, the destructor too, needs the driver
/// entered.
class Runner {
 public:
  /// Streams that no kernel has written yet are laid out to suit `reader`.
  Runner(Driver& driver, const Settings& settings, Backend reader, PassKernels& kernels,
         const Observers& observers);

  /// Throws Error if the launch fails. What it reads is then intact, unless it scatters to it or the
  /// error is a PartlyWrittenError.
  void run(const Launch& launch);
  /// Valid until the next call, unless the caller keeps a copy.
  [[nodiscard]] const std::shared_ptr<Program>& shared_program(const PassKernel& kernel, Backend backend);
  [[nodiscard]] Program& program_for(const PassKernel& kernel, Backend backend) {
    return *shared_program(kernel, backend);
  }

  [[nodiscard]] Driver& driver() { return driver_; }
  [[nodiscard]] Backend reader() const { return reader_; }
  [[nodiscard]] PassKernels& kernels() { return kernels_; }
  [[nodiscard]] const Observers& observers() const { return observers_; }
  [[nodiscard]] const LayoutRules& layouts() const { return layouts_; }
  [[nodiscard]] Pool& pool() { return pool_; }
  [[nodiscard]] Residency& residency() { return residency_; }

 private:
  /// Runs a launch whose outputs include views as one pass that scatters to them, if it can.
  [[nodiscard]] bool try_in_views(const Launch& launch);
  void run_pass(const Launch& launch, std::int32_t lanes);
  /// Binds a scatter array to a buffer that only this parameter sees. Returns storage that the pass still
  /// reads or, if the stream is pinned, the buffer that stands in for it.
  [[nodiscard]] Pool::Loan bind_scatter(const Launch& launch, std::size_t slot, std::span<Binding> bindings);
  /// Makes what a pass wrote to `written` the view's value.
  void keep_result(const Launch& launch, std::size_t slot, Pool::Loan& written);

  Driver& driver_;
  Backend reader_;
  PassKernels& kernels_;
  const Observers& observers_;
  LayoutRules layouts_;
  Pool pool_;
  Residency residency_{*this};
  Memo<std::shared_ptr<Program>> programs_{256};
};

}  // namespace runnel
