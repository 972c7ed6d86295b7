#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/execute/call_log.hpp"
#include "runtime/execute/device_locals.hpp"
#include "runtime/execute/runner.hpp"
#include "runtime/plan/pipelines.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/stream/transfer.hpp"

namespace runnel::detail {

class Transfers;

/// What a call came to. See calls/known_calls.hpp.
struct KnownCall {
  Launch launch;  ///< Without its streams, and with only the constants that describe shapes.
  std::int64_t elements = 0;
  std::vector<std::pair<std::size_t, std::size_t>> streams{};  ///< Its slots, and the argument for each.
};

/// What the handles to one device share: its driver and its queue of recorded launches.
/// Hold `lock()` for all but the const members.
class DeviceState {
 public:
  DeviceState(std::unique_ptr<Driver> driver, Settings settings, int index);
  DeviceState(const DeviceState&) = delete;
  DeviceState& operator=(const DeviceState&) = delete;
  ~DeviceState();

  /// Recursive, because reductions and `vout` are built from ordinary calls.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Backend default_backend() const;

  [[nodiscard]] Capabilities capabilities(Backend backend) const { return driver_->capabilities(backend); }
  /// Needs no lock.
  [[nodiscard]] DeviceLocals& locals() { return locals_; }

  [[nodiscard]] PassKernels& kernels() { return kernels_; }
  [[nodiscard]] Memo<KnownCall>& known_calls() { return known_calls_; }
  [[nodiscard]] SpareLaunches& spares() { return spares_; }
  [[nodiscard]] Observers& observers() { return observers_; }
  [[nodiscard]] CallLog& call_log() { return *call_log_; }
  [[nodiscard]] ScheduleChooser& schedule_chooser() { return schedule_chooser_; }
  [[nodiscard]] Schedule schedule_for(const ScheduleQuery& query) const;

  /// The backend that will run a kernel. One that is named is never swapped for another.
  /// Throws DeviceError if it cannot run it.
  [[nodiscard]] Backend choose_backend(const PassKernel& kernel, Backend named, Backend suggested);

  /// Those of the backend that `choose_backend` would try first.
  [[nodiscard]] Preferences preferences(Backend named, Backend suggested) const;

  /// Queues a launch, and flushes if the queue is then full.
  void record(Launch&& launch);
  void flush();
  /// Throws LaunchError for the first failure that has not been reported.
  void finish();

  void upload(const View& view, const std::byte* first, const HostStrides& strides);
  /// Throws LaunchError if an element holds a failure.
  void download(const View& view, std::byte* first, const HostStrides& strides);

  /// Events, asynchronous transfers, mappings and streams over host memory.
  [[nodiscard]] Transfers& transfers() { return *transfers_; }
  /// For use with the driver entered.
  [[nodiscard]] Runner& runner() { return *runner_; }  // NOLINT(bugprone-unchecked-optional-access)
  [[nodiscard]] std::shared_ptr<Failure> first_unreported();
  /// Leaves a failure for `finish` to report.
  void note_failure(std::shared_ptr<Failure> failure);

  /// Runs `work` with the driver entered, and leaves the queue alone.
  template <typename Work>
  auto with_driver_only(Work work) {
    const Entered entered(*this);
    return work(*driver_);
  }

  /// Runs the queue, and then `work` with the driver entered.
  template <typename Work>
  auto with_driver(Work work) {
    const Entered entered(*this);
    run_queue();
    return work(*driver_);
  }

 private:
  class Entered {
   public:
    explicit Entered(DeviceState& device) : device_(device) { device.driver_->enter(); }
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered();

   private:
    DeviceState& device_;
  };

  [[nodiscard]] const std::string& refusal(const PassKernel& kernel, Backend backend) const;
  void run_queue();
  void run_plan(std::vector<Step>& plan, std::span<PlannedPipeline> pipelines, std::vector<Launch>& launches);
  void run_step(Step& step, std::vector<Launch>& launches);
  /// Hands the storage of the step's temporaries to later steps.
  void retire(Step& step, std::vector<Launch>& launches);
  /// These two return false if the launches must run one by one after all.
  [[nodiscard]] bool try_pipeline(Pipeline& pipeline, std::span<Step> steps, std::vector<Launch>& launches);
  [[nodiscard]] bool try_fused(const Launch& launch, std::span<const Launch> parts);
  /// A failure, its own or of what it reads, passes to everything that it writes.
  void run_alone(const Launch& launch);
  void fail(const Launch& launch, const std::exception& error);
  /// `parts` are the recorded launches that it stands for.
  void execute(const Launch& launch, std::span<const Launch> parts);

  std::recursive_mutex mutex_;
  std::unique_ptr<Driver> driver_;
  Settings settings_;
  const DeviceInfo& info_;
  DeviceLocals locals_;
  PassKernels kernels_;
  Memo<KnownCall> known_calls_{256};
  SpareLaunches spares_;
  Planner planner_{kernels_, spares_};
  Observers observers_;
  std::shared_ptr<CallLog> call_log_ = std::make_shared<CallLog>(*this);
  ScheduleChooser schedule_chooser_;
  std::optional<Runner> runner_;
  std::vector<Launch> queue_;
  // Empty between flushes. They keep their capacity for the next.
  std::vector<Launch> last_queue_;
  std::vector<Step> last_plan_;
  std::unique_ptr<Transfers> transfers_;
  std::vector<std::shared_ptr<Failure>> unreported_;
};

/// Throws LaunchError unless `failure` is null, and so reports it.
void throw_if_failed(const std::shared_ptr<Failure>& failure);

}  // namespace runnel::detail
