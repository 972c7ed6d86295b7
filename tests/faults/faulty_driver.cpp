#include "tests/faults/faulty_driver.hpp"

#include <doctest/doctest.h>

#include <set>
#include <utility>

#include "backends/registry/registry.hpp"
#include "runtime/measure/instruments.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel::test {

class FaultyBackend::WrappedProgram final : public Program {
 public:
  WrappedProgram(FaultyBackend& backend, Program& real, const ir::Kernel& kernel)
      : backend_(backend),
        real_(real),
        parameters_(kernel.parameters()),
        scatters_(find_parameter(kernel, ParameterKind::kScatter) >= 0) {}

  [[nodiscard]] Placement placement() const override { return real_.placement(); }

  void run(const Pass& pass) override {
    if (backend_.fault == Fault::kBriefShortage && !scatters_ && backend_.fuse.burns()) {
      throw OutOfMemoryError("no memory for a pass");
    }
    if (backend_.fault != Fault::kAnyCall || !backend_.fuse.burns()) {
      return real_.run(pass);
    }
    for (std::size_t slot = 0; slot < parameters_.size() && !placement().in_place; ++slot) {
      if (is_written(parameters_[slot].kind)) {
        backend_.real_->clear(pass.bindings[slot].allocation->slab(0, 0));
      }
    }
    throw DeviceError("a pass failed");
  }

 private:
  FaultyBackend& backend_;
  Program& real_;
  std::vector<Parameter> parameters_;
  bool scatters_;
};

class FaultyBackend::Wrapper final : public Driver {
 public:
  explicit Wrapper(FaultyBackend& backend) : backend_(backend), real_(*backend.real_) {}

  [[nodiscard]] const DeviceInfo& info() const override { return real_.info(); }
  [[nodiscard]] runnel::Capabilities capabilities(Backend backend) const override {
    return real_.capabilities(backend);
  }
  [[nodiscard]] Preferences preferences(Backend backend) const override {
    return {.storage = real_.preferences(backend).storage};
  }
  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& kernel) const override {
    return real_.refusal(backend, kernel);
  }
  [[nodiscard]] SlabLimits slab_limits(Storage storage) const override { return real_.slab_limits(storage); }
  [[nodiscard]] bool copies_on_host() const override { return real_.copies_on_host(); }
  void require_alive() const override { real_.require_alive(); }
  void leave() noexcept override { real_.leave(); }

  void enter() override {
    step();
    real_.enter();
  }

  [[nodiscard]] std::unique_ptr<Program> compile(Backend backend, const ir::Kernel& kernel) override {
    step();
    step_in_shortage();
    std::unique_ptr<Program>& program = backend_.programs_[fingerprint(kernel)];
    if (!program) {
      program = real_.compile(backend, kernel);
    }
    return std::make_unique<WrappedProgram>(backend_, *program, kernel);
  }

  void wait() override {
    step();
    real_.wait();
  }

  [[nodiscard]] Fence fence() override {
    step();
    return real_.fence();
  }

  [[nodiscard]] bool passed(Fence fence, bool block) override {
    step();
    return real_.passed(fence, block);
  }

  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override {
    step();
    step_in_shortage();
    if (backend_.fault == Fault::kLastingShortage && (backend_.fuse.has_blown || backend_.fuse.burns())) {
      throw OutOfMemoryError("no memory for a slab");
    }
    std::unique_ptr<Slab> slab = real_.allocate(shape);
    mapped_staging_.erase(slab.get());  // An earlier one had this address.
    return slab;
  }

  void clear(Slab& slab) override {
    step();
    step_in_shortage();
    real_.clear(slab);
  }

  void upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) override {
    step(&slab);
    step_in_shortage();
    real_.upload(slab, rect, data, row_bytes);
  }

  void download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) override {
    step();
    step_in_shortage();
    real_.download(slab, rect, data, row_bytes);
  }

  void copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) override {
    CHECK_FALSE((mapped_staging_.contains(&from) || mapped_staging_.contains(&to)));
    step(&to);
    step_in_shortage();
    real_.copy(from, rect, to, x, y);
  }

  [[nodiscard]] std::byte* map(Slab& slab) override {
    step();
    step_in_shortage();
    std::byte* bytes = real_.map(slab);
    if (bytes != nullptr && slab.shape().staging) {
      CHECK(mapped_staging_.insert(&slab).second);
    }
    return bytes;
  }

  void unmap(Slab& slab) override {
    step();
    mapped_staging_.erase(&slab);
    real_.unmap(slab);
  }

  [[nodiscard]] std::unique_ptr<Slab> borrow(const SlabShape& shape, std::byte* data) override {
    return real_.borrow(shape, data);
  }

 private:
  void step(Slab* written = nullptr) {
    if (backend_.fault == Fault::kAnyCall && backend_.fuse.burns()) {
      if (written != nullptr) {
        real_.clear(*written);
      }
      throw DeviceError("a call failed");
    }
  }

  void step_in_shortage() {
    if (backend_.fault == Fault::kBriefShortage && backend_.fuse.burns()) {
      throw OutOfMemoryError("no memory");
    }
  }

  FaultyBackend& backend_;
  Driver& real_;
  std::set<const Slab*> mapped_staging_;
};

FaultyBackend::FaultyBackend(std::unique_ptr<Driver> real, Settings settings)
    : real_(std::move(real)), settings_(std::move(settings)) {}

FaultyBackend::~FaultyBackend() {
  try {
    real_->enter();
    programs_.clear();
    real_->leave();
  } catch (const DeviceError&) {
    programs_.clear();
  }
}

Device FaultyBackend::open() { return make_device(std::make_unique<Wrapper>(*this), settings_); }

std::unique_ptr<Driver> open_real_driver(const Settings& settings) {
  std::string reasons;
  for (const std::unique_ptr<Candidate>& candidate : find_candidates(registered_backends())) {
    try {
      return candidate->open(settings);
    } catch (const DeviceError& error) {
      reasons += std::string("\n") + error.what();
    }
  }
  throw DeviceError("no device opens:" + reasons);
}

}  // namespace runnel::test
