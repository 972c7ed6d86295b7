#include "backends/cpu/driver.hpp"

#include <fmt/core.h>

#include <runnel/error.hpp>

#include "backends/cpu/host_memory.hpp"
#include "backends/cpu/program.hpp"

namespace runnel::cpu {
namespace {

std::string backend_refusal(Backend backend) {
  if (backend == Backend::kAuto || backend == Backend::kCpu) {
    return "";
  }
  return fmt::format("the {} backend needs a GL device, and this is the processor", to_string(backend));
}

class NativeDriver final : public HostDriver {
 public:
  explicit NativeDriver(const Settings& settings)
      : toolchain_(settings.cache_dir),
        info_{.name = toolchain_.processor(),
              .driver = toolchain_.compiler(),
              .api = "native",
              .backends = {Backend::kCpu},
              .storages = {Storage::kBuffer},
              .features = {{.name = "cpu"}, {.name = "buffer"}, {.name = "double"}, {.name = "scatter"}},
              .limits = {{"threads", thread_count()}, {"elements", kMaxElements}}} {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& /*kernel*/) const override {
    return backend_refusal(backend);
  }

  [[nodiscard]] std::unique_ptr<Program> compile(Backend /*backend*/, const ir::Kernel& kernel) override {
    return make_program(toolchain_, kernel);
  }

 private:
  Toolchain toolchain_;
  DeviceInfo info_;
};

class Processor final : public Candidate {
 public:
  [[nodiscard]] DeviceClass device_class() const override { return DeviceClass::kCpu; }
  [[nodiscard]] std::string label() const override { return "CPU"; }
  [[nodiscard]] std::unique_ptr<Driver> open(const Settings& settings) const override {
    return open_driver(settings);
  }
};

}  // namespace

std::unique_ptr<Driver> open_driver(const Settings& settings) {
  if (const std::string refusal = backend_refusal(settings.backend); !refusal.empty()) {
    throw DeviceError(refusal);
  }
  return std::make_unique<NativeDriver>(settings);
}

void add_candidates(Candidates& candidates) { candidates.push_back(std::make_unique<Processor>()); }

}  // namespace runnel::cpu
