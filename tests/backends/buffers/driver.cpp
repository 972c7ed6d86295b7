#include "tests/backends/buffers/driver.hpp"

#include "tests/support/interpreter.hpp"

namespace runnel::test::buffers {
namespace {

/// Passes run in the tests' interpreter.
class BufferDriver final : public Driver {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] Capabilities capabilities(Backend /*backend*/) const override {
    return {.scatter = true, .narrow_stores = true, .group_size = 128, .shared_bytes = 16384};
  }
  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& /*kernel*/) const override {
    return backend == Backend::kCompute ? "" : "this device only dispatches";
  }
  [[nodiscard]] std::unique_ptr<Program> compile(Backend backend, const ir::Kernel& kernel) override {
    return machine_->compile(backend, kernel);
  }
  void wait() override {}

  [[nodiscard]] SlabLimits slab_limits(Storage storage) const override {
    return machine_->slab_limits(storage);
  }
  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override {
    return machine_->allocate(shape);
  }
  void clear(Slab& slab) override { machine_->clear(slab); }
  void upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) override {
    machine_->upload(slab, rect, data, row_bytes);
  }
  void download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) override {
    machine_->download(slab, rect, data, row_bytes);
  }
  void copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) override {
    machine_->copy(from, rect, to, x, y);
  }

 private:
  std::unique_ptr<Driver> machine_ = make_interpreter();
  DeviceInfo info_{.name = "buffers only", .backends = {Backend::kCompute}, .storages = {Storage::kBuffer}};
};

class BufferCandidate final : public Candidate {
 public:
  [[nodiscard]] DeviceClass device_class() const override { return DeviceClass::kGpu; }
  [[nodiscard]] std::string label() const override { return "buffers only"; }
  [[nodiscard]] std::unique_ptr<Driver> open(const Settings& /*settings*/) const override {
    return std::make_unique<BufferDriver>();
  }
};

}  // namespace

void add_candidates(Candidates& candidates) { candidates.push_back(std::make_unique<BufferCandidate>()); }

}  // namespace runnel::test::buffers
