// Running out of memory, and not running out of it.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <runnel/runnel.hpp>
#include <runnel/shader.hpp>
#include <stdexcept>

#include "backends/cpu/host_memory.hpp"
#include "runtime/measure/instruments.hpp"
#include "tests/faults/faulty_driver.hpp"
#include "tests/faults/gl_hooks.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

// A sanitizer's allocator takes the place of the C library's. NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace runnel::test {
namespace {

/// The interpreter, with room for so many bytes of slabs.
class CrampedDriver final : public cpu::HostDriver {
 public:
  explicit CrampedDriver(std::int64_t room) : room_(room) {}

  [[nodiscard]] const DeviceInfo& info() const override { return real_->info(); }
  [[nodiscard]] std::string refusal(Backend /*backend*/, const ir::Kernel& /*kernel*/) const override {
    return "";
  }
  [[nodiscard]] std::unique_ptr<Program> compile(Backend backend, const ir::Kernel& kernel) override {
    return real_->compile(backend, kernel);
  }
  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override {
    if (shape.bytes() > room_) {
      throw OutOfMemoryError("the device is out of memory");
    }
    return std::make_unique<CountedSlab>(shape, room_);
  }

 private:
  class CountedSlab final : public cpu::HostSlab {
   public:
    CountedSlab(const SlabShape& shape, std::int64_t& room) : HostSlab(shape), room_(room) {
      room_ -= shape.bytes();
    }
    ~CountedSlab() override { room_ += shape().bytes(); }

   private:
    std::int64_t& room_;
  };

  std::unique_ptr<Driver> real_ = make_interpreter();
  std::int64_t room_;
};

TEST_CASE("a full device frees its spare storage, then throws, and keeps its streams") {
  const Device device =
      make_device(std::make_unique<CrampedDriver>(1000 * sizeof(int)), {.backend = Backend::kCpu});
  const std::vector<int> ones(400, 1);
  const Stream<int> kept = device.upload(ones);
  (void)device.upload(std::vector<int>(500));  // Its storage goes to the pool.
  Stream<int> second = device.upload(std::vector<int>(600, 2));
  CHECK_THROWS_WITH_AS((void)device.upload(std::vector{3}), doctest::Contains("out of memory"), DeviceError);

  const Stream<int> result = device.stream<int>({400});
  result.copy_from(kept);
  CHECK_THROWS_WITH_AS(device.finish(), doctest::Contains("out of memory"), LaunchError);
  CHECK_THROWS_AS((void)result.to_vector(), LaunchError);
  CHECK(kept.to_vector() == ones);
  CHECK(second.to_vector() == std::vector<int>(600, 2));
  second = {};
  result.copy_from(kept);
  CHECK(result.to_vector() == ones);
}

TEST_CASE("a full device drops the caches of libraries, unless they are in use") {
  struct Table {
    explicit Table(const Device& own) : values(own.upload(std::vector<int>(600, 4))) {}
    Stream<int> values;
  };
  const Device device =
      make_device(std::make_unique<CrampedDriver>(1000 * sizeof(int)), {.backend = Backend::kCpu});
  const std::vector<int> large(700, 1);
  (void)device_local<Table>(device);
  CHECK(device.upload(large).to_vector() == large);
  const std::shared_ptr<Table> in_use = device_local<Table>(device);
  CHECK_THROWS_AS((void)device.upload(large), DeviceError);
  CHECK(in_use->values.to_vector() == std::vector<int>(600, 4));
}

TEST_CASE("a stream that the system has no room for is an error") {
  const Device device = Device::open({.backend = Backend::kCpu});
  const AnyStream vast = device.stream(ElementType{{{Scalar::kUint32, 0}}, 1U << 30}, {1 << 30});
  CHECK_THROWS_WITH_AS((void)map_write(vast), doctest::Contains("out of memory"), DeviceError);
}

TEST_CASE("an exception that ends a write-only mapping leaves an error, not half a stream") {
  const Stream<int> stream = interpreter_device().upload(std::vector{1, 2});
  const auto interrupt = [](const Mapping<int>& mapping) {
    mapping[{0}] = 5;
    throw std::runtime_error("interrupted");
  };
  CHECK_THROWS_AS(interrupt(map_read_write(stream)), std::runtime_error);
  CHECK(stream.to_vector() == std::vector{5, 2});
  CHECK_THROWS_AS(interrupt(map_write(stream)), std::runtime_error);
  CHECK_THROWS_WITH_AS((void)stream.to_vector(), doctest::Contains("an exception ended"), LaunchError);
}

std::int64_t heap_bytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes());
  }
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

int soak_rounds(int usual) {
  const char* rounds = std::getenv("RUNNEL_TEST_ROUNDS");
  return rounds != nullptr ? std::stoi(rounds) : usual;
}

/// Checks that the last third of the rounds peaks no higher than the first two, give or take `slack` bytes.
/// With `hooks`, it checks the count of GL objects too.
void check_flat(int rounds, std::int64_t slack, const std::function<void(int)>& round,
                const GlHooks* hooks = nullptr) {
  struct Peak {
    std::int64_t bytes = 0;
    int objects = 0;
  };
  Peak thirds[3];
  for (int i = 0; i < rounds; ++i) {
    round(i);
    if (i % std::max(rounds / 300, 1) == 0) {
      Peak& peak = thirds[i * 3 / rounds];
      peak = {std::max(peak.bytes, heap_bytes()),
              std::max(peak.objects, hooks != nullptr ? hooks->live_objects : 0)};
    }
  }
  MESSAGE(fmt::format("{} rounds peak at {}, {} and {} KiB, and at {}, {} and {} GL objects", rounds,
                      thirds[0].bytes >> 10, thirds[1].bytes >> 10, thirds[2].bytes >> 10, thirds[0].objects,
                      thirds[1].objects, thirds[2].objects));
  CHECK(thirds[2].bytes <= thirds[1].bytes + slack);
  if (hooks != nullptr) {
    CHECK(thirds[2].objects > 0);
    CHECK(thirds[2].objects <= std::max(thirds[0].objects, thirds[1].objects) + 8);
  }
}

constexpr const char* kSoakSource = R"(
  extern const int kStep = 1;
  kernel void add(int x<>, out int r<>) { r = x + kStep; }
  reduce void total(int x<>, reduce int r<>) { r += x; })";

/// Goes through more shapes than the pool keeps. Returns whether the result was right.
bool soak_round(const Device& device, const Module& module, int round) {
  const std::vector<int> ones(std::size_t{4} * (1 + round % 100), 1);
  const Stream<int> x = device.upload(ones);
  const Stream<int> r = device.stream<int>(x.shape());
  module["add"](x, r);
  std::vector<int> result(ones.size());
  switch (round % 7) {
    case 0:
      return map_read(r)[{3}] == 2;
    case 1:
      r.download_async(result).wait();
      return result[3] == 2;
    case 2:
      (void)r.download_async(result);
      (void)device.timed_event();
      (void)x.upload_async(ones);
      return true;
    case 3:
      stream_over(device, result).copy_from(r);
      return result[3] == 2;
    case 4:
      module["total"](r.view({0}, {4}), result[0]);
      return result[0] == 8;
    default:
      return r.to_vector()[3] == 2;
  }
}

TEST_CASE("soak: rounds of making, running and destroying streams keep memory and GL objects flat" *
          kThorough) {
  for (const Backend backend : {Backend::kFragment, Backend::kCompute, Backend::kCpu}) {
    INFO(std::string(to_string(backend)));
    Settings settings = resolve_settings({.backend = backend});
    settings.limits.hardware_schedules = backend == Backend::kFragment;
    GlHooks hooks(/*only_counts=*/true);
    const auto open = [&] {
      std::unique_ptr<Driver> driver = open_real_driver(settings);
      if (backend != Backend::kCpu) {
        hooks.install(*driver);
      }
      return make_device(std::move(driver), settings);
    };
    // A device deletes the objects that it made before the hooks saw it, so an unused one counts below zero.
    (void)open();
    const auto after_unused = std::exchange(hooks.live_objects, 0);
    {
      const Device device = open();
      Module module = compile(kSoakSource);
      int wrong = 0;
      const auto round = [&](int i) {
        module = i % 50 == 0 ? compile(kSoakSource) : module;
        wrong += soak_round(device, module, i) ? 0 : 1;
      };
      // zink takes another 2 MiB whenever more of its batches are under way than ever before.
      check_flat(soak_rounds(2100), device.name().starts_with("zink") ? 8 << 20 : 32 << 10, round,
                 backend != Backend::kCpu ? &hooks : nullptr);
      CHECK(wrong == 0);
    }
    CHECK(hooks.live_objects == after_unused);
  }
}

TEST_CASE("soak: a device and a module forget old kernels" * kThorough) {
  const Device device = interpreter_device();
  const Module module =
      compile("extern const int kStep; kernel void add(int x<>, out int r<>) { r = x + kStep; }");
  const Stream<int> x = device.upload(std::vector{0});
  int wrong = 0;
  const auto round = [&](int i) {
    const Stream<int> r = device.stream<int>({1});
    module.specialise(Specialisation().constant("kStep", i + 2))["add"](x, r);
    wrong += r.to_vector()[0] == i + 2 ? 0 : 1;
  };
  // Each third fills the largest memo at least once.
  check_flat(soak_rounds(3300), 512 << 10, round);
  CHECK(wrong == 0);
}

TEST_CASE("a GL device forgets old programs and raw shaders" * kLong) {
  const Settings settings = resolve_settings({.backend = Backend::kFragment});
  GlHooks hooks;
  std::unique_ptr<Driver> driver = open_real_driver(settings);
  hooks.install(*driver);
  const Device device = make_device(std::move(driver), settings);
  const Module module = compile(kSoakSource);
  int wrong = 0;
  const auto round = [&](int i) {
    const Stream<int> r = device.stream<int>({1});
    compile_shader(ShaderStage::kFragment,
                   fmt::format("out int r; void main() {{ r = {}; }}", i))({{"r", r}});
    module.specialise(Specialisation().constant("kStep", i + 2))["add"](r, r);
    wrong += r.to_vector()[0] == 2 * i + 2 ? 0 : 1;
  };
  check_flat(3300, 2 << 20, round, &hooks);
  CHECK(wrong == 0);
}

TEST_CASE("soak: streams outlive their device's handle, and take the device with them" * kThorough) {
  const Kernel add = compile(kSoakSource)["add"];
  const auto round = [&](int i) {
    const Backend backends[] = {Backend::kFragment, Backend::kCompute, Backend::kCpu};
    const Stream<int> stream = Device::open({.backend = backends[i % 3]}).upload(std::vector{i});
    add(stream, stream);
    CHECK(stream.to_vector()[0] == i + 1);
    add(stream, stream);
  };
  check_flat(soak_rounds(3600) / 100, 64 << 10, round);
}

}  // namespace
}  // namespace runnel::test
