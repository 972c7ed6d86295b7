#include "backends/cpu/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "backends/cpu/host_memory.hpp"
#include "backends/cpu/llvm/library.hpp"
#include "backends/cpu/program.hpp"
#include "backends/cpu/threads.hpp"

namespace runnel::cpu {
namespace {

std::string backend_refusal(Backend backend) {
  if (backend == Backend::kAuto || backend == Backend::kCpu) {
    return "";
  }
  return fmt::format("the {} backend needs a GL device, and this is the processor", to_string(backend));
}

/// Each thread holds the local arrays of a whole work group, or of one step of a row.
std::string array_refusal(const ir::Kernel& kernel) {
  constexpr std::int64_t kMostMebibytes = 256;
  constexpr std::int32_t kWidestStep = 32;
  std::int64_t bytes = 0;
  for (const ir::Array& array : kernel.arrays) {
    const std::int64_t copies = array.shared ? 1 : std::max(kernel.group_size, kWidestStep);
    bytes += copies * array.bytes();
  }
  if (bytes <= kMostMebibytes << 20) {
    return "";
  }
  return fmt::format(
      "its local arrays take {} MiB on each thread, and {} are allowed; use smaller arrays or groups",
      bytes >> 20, kMostMebibytes);
}

class NativeDriver final : public HostDriver {
 public:
  NativeDriver(const Settings& settings, const Machine& machine)
      : jit_(machine, settings.cache_dir),
        info_{.name = processor_name(),
              .driver = LlvmLease().api().name,
              .api = "native",
              .backends = {Backend::kCpu},
              .storages = {Storage::kBuffer},
              .features = {{.name = "cpu"}, {.name = "buffer"}, {.name = "double"}, {.name = "scatter"}},
              .limits = {{"threads", thread_count()}, {"elements", kMaxElements}}} {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& kernel) const override {
    const std::string reason = backend_refusal(backend);
    return reason.empty() ? array_refusal(kernel) : reason;
  }

  [[nodiscard]] std::unique_ptr<Program> compile(Backend /*backend*/, const ir::Kernel& kernel) override {
    return kernel.signature.reduction ? make_reduction_program(jit_, kernel) : make_map_program(jit_, kernel);
  }

  [[nodiscard]] Preferences preferences(Backend /*backend*/) const override {
    return {.reduces_runs = true, .pipeline_threads = threads_};
  }
  void run(const Pipeline& pipeline) override { run_pipeline(pipeline); }

 private:
  Jit jit_;
  int threads_ = thread_count();
  DeviceInfo info_;
};

class CpuCandidate final : public Candidate {
 public:
  [[nodiscard]] DeviceClass device_class() const override { return DeviceClass::kCpu; }
  [[nodiscard]] std::string label() const override { return "CPU"; }
  [[nodiscard]] std::unique_ptr<Driver> open(const Settings& settings) const override {
    return open_driver(settings);
  }
};

}  // namespace

std::unique_ptr<Driver> open_driver(const Settings& settings, const Machine& machine) {
  if (const std::string refusal = backend_refusal(settings.backend); !refusal.empty()) {
    throw DeviceError(refusal);
  }
  return std::make_unique<NativeDriver>(settings, machine);
}

void add_candidates(Candidates& candidates) { candidates.push_back(std::make_unique<CpuCandidate>()); }

}  // namespace runnel::cpu
