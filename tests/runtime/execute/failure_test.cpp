#include <new>
#include <optional>

#include "runtime/measure/instruments.hpp"
#include "tests/support/recorded.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

const Kernel& failure_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void broken(float x<>, out float r<>) { r = x - 7; }
    kernel void next(float x<>, out float r<>) { r = x + 1; }
    kernel void twice(float x<>, out float r<>) { r = 2 * x; }
    kernel void sometimes(float x<>, out float r<>) { if (x > 1) r = x; }
    reduce void sum(float x<>, reduce float total<>) { total += x; }
  )");
  return module[name];
}

/// Makes one chosen step of a driver fail.
struct Fault {
  void step() {
    if (steps_left-- == 0) {
      host_memory ? throw std::bad_alloc() : throw DeviceError("out of memory");
    }
  }

  int steps_left = -1;
  bool host_memory = false;
};

class FaultyProgram final : public Program {
 public:
  FaultyProgram(std::unique_ptr<Program> program, Fault& fault)
      : program_(std::move(program)), fault_(fault) {}

  [[nodiscard]] Placement placement() const override { return program_->placement(); }
  void run(const Pass& pass) override {
    fault_.step();
    program_->run(pass);
  }

 private:
  std::unique_ptr<Program> program_;
  Fault& fault_;
};

/// The interpreter, except that it follows a Fault and cannot compile the kernel "broken".
class FaultyDriver final : public Driver {
 public:
  explicit FaultyDriver(Fault& fault) : fault_(fault) {}

  [[nodiscard]] const DeviceInfo& info() const override { return real_->info(); }
  [[nodiscard]] runnel::Capabilities capabilities(Backend backend) const override {
    return real_->capabilities(backend);
  }
  [[nodiscard]] Preferences preferences(Backend backend) const override {
    return {.storage = real_->preferences(backend).storage};
  }
  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& code) const override {
    return real_->refusal(backend, code);
  }
  [[nodiscard]] std::unique_ptr<Program> compile(Backend backend, const ir::Kernel& code) override {
    if (code.signature.name.find("broken") != std::string::npos) {
      throw DeviceError("the compiler gave up");
    }
    fault_.step();
    return std::make_unique<FaultyProgram>(real_->compile(backend, code), fault_);
  }
  void wait() override {}

  [[nodiscard]] SlabLimits slab_limits(Storage storage) const override { return real_->slab_limits(storage); }
  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override {
    fault_.step();
    return real_->allocate(shape);
  }
  void clear(Slab& slab) override { real_->clear(slab); }
  void upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) override {
    real_->upload(slab, rect, data, row_bytes);
  }
  void download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) override {
    real_->download(slab, rect, data, row_bytes);
  }
  void copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) override {
    fault_.step();
    real_->copy(from, rect, to, x, y);
  }

 private:
  std::unique_ptr<Driver> real_ = make_interpreter();
  Fault& fault_;
};

struct Failing {
  Fault fault;
  Device device = make_device(std::make_unique<FaultyDriver>(fault), {.backend = Backend::kCpu});
  Stream<float> x = device.upload(ramp(4));
  Stream<float> t = device.stream<float>({4});
  Stream<float> r = device.stream<float>({4});
};

/// The stream's values, or the message of its LaunchError.
struct Outcome {
  explicit Outcome(const Stream<float>& stream) {
    try {
      values = stream.to_vector();
    } catch (const LaunchError& error) {
      message = error.what();
    }
  }

  Floats values;
  std::string message;
};

constexpr std::string_view kBroken = "kernel 'broken' failed on the cpu backend: the compiler gave up";

}  // namespace

TEST_CASE_FIXTURE(Failing, "a failure passes to its dependants and to nothing else") {
  const Stream<float> other = device.stream<float>({4});
  failure_kernel("next")(x, x);
  failure_kernel("broken")(x, t);
  failure_kernel("next")(t, r);
  failure_kernel("twice")(x, other);
  CHECK(Outcome(r).message == kBroken);
  CHECK(Outcome(t).message == kBroken);
  CHECK(x.to_vector() == Floats{1, 2, 3, 4});
  CHECK(other.to_vector() == Floats{2, 4, 6, 8});
  float total = 5;
  CHECK_THROWS_AS(failure_kernel("sum")(r, total), LaunchError);
  CHECK(total == 5);
}

TEST_CASE_FIXTURE(Failing, "an event fails only with what it stands for") {
  const Event before = device.event();
  failure_kernel("broken")(x, t);
  const Event after = device.event();
  Floats good(4);
  Floats bad(4, -1);
  const Event unrelated = x.download_async(good);
  const Event dependent = t.download_async(bad);
  t.upload_async(ramp(4)).wait();  // Clears the stream's failure, but not the download's.
  before.wait();
  unrelated.wait();
  CHECK(good == ramp(4));
  CHECK(t.to_vector() == ramp(4));
  CHECK(dependent.ready());
  CHECK_THROWS_WITH_AS(dependent.wait(), kBroken.data(), LaunchError);
  CHECK_THROWS_AS(dependent.wait(), LaunchError);
  CHECK_THROWS_AS(after.wait(), LaunchError);
  CHECK(bad == Floats(4, -1));
  CHECK_NOTHROW(device.event().wait());
}

TEST_CASE_FIXTURE(Failing, "finish reports a failure once, even if its stream is gone") {
  failure_kernel("broken")(x, device.stream<float>({4}));
  CHECK_THROWS_WITH_AS(device.finish(), kBroken.data(), LaunchError);
  CHECK_NOTHROW(device.finish());
}

TEST_CASE_FIXTURE(Failing, "a failed launch spoils only what it was to write, and recover brings that back") {
  failure_kernel("broken")(x.view({1}, {2}), x.view({1}, {2}));
  CHECK(Outcome(x.view({2}, {4})).values == Floats{2, 3});
  CHECK(Outcome(x).message == kBroken);
  failure_kernel("next")(x.view({0}, {1}), r.view({0}, {1}));
  CHECK(Outcome(r).values == Floats{1, 0, 0, 0});
  CHECK(x.recover());
  CHECK(Outcome(x).values == ramp(4));
}

TEST_CASE_FIXTURE(Failing, "an overwrite clears the failure of the elements that it covers") {
  failure_kernel("broken")(x, t);
  SUBCASE("a kernel") {
    failure_kernel("next")(x, t);
    CHECK(Outcome(t).values == Floats{1, 2, 3, 4});
  }
  SUBCASE("an upload") {
    t.upload(ramp(4));
    CHECK(Outcome(t).values == ramp(4));
  }
  SUBCASE("a view") {
    failure_kernel("next")(x.view({0}, {2}), t.view({0}, {2}));
    CHECK(Outcome(t).message == kBroken);
    CHECK(Outcome(t.view({0}, {2})).values == Floats{1, 2});
    t.view({2}, {4}).upload(ramp(2));
    CHECK(Outcome(t).values == Floats{1, 2, 0, 1});
  }
  SUBCASE("a kernel that keeps old values") {
    failure_kernel("sometimes")(x, t);
    CHECK(Outcome(t).message == kBroken);
  }
}

TEST_CASE("whichever step of a driver fails, each stream holds its value or an error") {
  for (const bool host_memory : {false, true}) {
    int errors = 0;
    for (int step = 0;; ++step) {
      INFO("step ", step, ", host memory: ", host_memory);
      Failing on;
      const Stream<float> wide = on.device.upload(ramp(6));
      on.fault = {step, host_memory};
      failure_kernel("next")(on.x, on.x);
      failure_kernel("twice")(on.x, wide.view({1}, {5}));
      failure_kernel("next")(on.t, on.r);
      failure_kernel("next")(on.r, on.r);
      CHECK_NOTHROW(on.device.flush());
      const bool has_struck = std::exchange(on.fault.steps_left, -1) < 0;
      for (const auto& [stream, expected] :
           {std::pair{on.x, Floats{1, 2, 3, 4}}, std::pair{wide, Floats{0, 2, 4, 6, 8, 5}},
            std::pair{on.r, Floats{2, 2, 2, 2}}}) {
        const Outcome outcome(stream);
        CHECK((outcome.values == expected || !outcome.message.empty()));
        errors += outcome.message.empty() ? 0 : 1;
      }
      if (!has_struck) {
        break;
      }
    }
    CHECK(errors > 0);
  }
}
