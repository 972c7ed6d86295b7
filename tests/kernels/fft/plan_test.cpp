#include <doctest/doctest.h>

#include <algorithm>
#include <thread>

#include "backends/shader/spirv.hpp"
#include "kernels/fft/radices.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/scratch_folder.hpp"
#include "tests/kernels/fft/reference.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

using doctest::Contains;
using enum FftDirection;
using Number = std::complex<float>;

AnyStream complex_noise(const Device& device, const Shape& shape, std::uint64_t seed = 1) {
  return noise(device, Scalar::kFloat, 2, shape, seed);
}

bool holds_transform(const AnyStream& output, const Numbers& input, const Case& given) {
  return relative_error(numbers_of(output), given.answer(input)) <= given.tolerance();
}

TEST_CASE("a plan leaves its streams alone, and then runs without compiling, in place or not") {
  for (const Device& device : fft_devices()) {
    const Pinned pinned(device, small_radices());
    for (const Case& given : {Case{{3, 4}, {1}}, Case{{4, 16}}}) {
      INFO(label(device), ", ", to_string(given.signal));
      const AnyStream input = complex_noise(device, given.signal);
      const AnyStream output = complex_noise(device, given.signal, 2);
      const Numbers signal = numbers_of(input);
      const Numbers before = numbers_of(output);
      const FftPlan plan(input, output, kForward, {.axes = given.axes});
      CHECK(numbers_of(input) == signal);
      CHECK(numbers_of(output) == before);

      const int programs = shader::shader_counts().driver_compiles + shader::shader_counts().binaries_loaded;
      plan(input, output);
      CHECK(holds_transform(output, signal, given));
      CHECK(numbers_of(input) == signal);
      plan(input, input);
      CHECK(holds_transform(input, signal, given));
      const Numbers spectrum = numbers_of(output);
      plan(output, output);
      CHECK(holds_transform(output, spectrum, given));
      CHECK(shader::shader_counts().driver_compiles + shader::shader_counts().binaries_loaded == programs);
    }
  }
}

TEST_CASE("a plan allocates only when it is made, and the functions reuse theirs") {
  const auto counts = std::make_shared<InterpreterCounts>();
  const Device device = interpreter_device(true, counts);
  const Stream<Number> data(complex_noise(device, {11, 16}));
  for (const std::vector<int>& axes : {std::vector{1}, std::vector{0, 1}}) {
    const FftPlan plan(data, data, kForward, {.axes = axes, .norm = FftNorm::kOrtho});
    const int allocations = counts->allocations;
    const int compiles = counts->compiles;
    for (int run = 0; run < 3; ++run) {
      plan(data, data);
    }
    device.finish();
    CHECK(counts->allocations == allocations);
    CHECK(counts->compiles == compiles);
  }

  // Held results take fresh storage, so scratch that was made again would show as more.
  std::vector<Stream<Number>> results = {fftn(data), fftn(data), fftn(data)};
  const int allocations = counts->allocations;
  results.push_back(fftn(data));
  CHECK(counts->allocations == allocations + 1);
}

TEST_CASE("the plans that the functions keep do not keep their device open") {
  std::weak_ptr<detail::DeviceState> state;
  {
    const auto data = interpreter_device().stream<Number>({8, 8});
    state = detail::Access::state(fftn(data)).device;
    CHECK_FALSE(state.expired());
  }
  CHECK(state.expired());
}

TEST_CASE("a plan reports its passes, cost and memory") {
  const Device device = Device::open({.backend = Backend::kFragment});
  const auto data = device.stream<Number>({4, 16});
  const FftPlan plan(data, data, kForward);
  REQUIRE(plan.passes().size() == 3);
  CHECK(plan.passes()[1].description == "axis 1: radix 4 by gathers, width 2");
  CHECK(plan.passes()[2].axis == 0);
  CHECK(plan.passes()[2].radix == 4);
  CHECK(plan.cost().flops == 5 * 64 * 6);
  CHECK(plan.cost().bytes == 3 * 2 * 64 * sizeof(Number));
  CHECK(plan.memory() > 2 * 64 * sizeof(Number));
  CHECK(plan.memory() < 3 * 64 * sizeof(Number));
}

TEST_CASE("a plan refuses streams that do not fit, and changes nothing") {
  const Device device = interpreter_device();
  const AnyStream data = complex_noise(device, {2, 6});
  const Numbers before = numbers_of(data);
  const auto reals = device.stream<float>({2, 6});
  CHECK_THROWS_WITH_AS(FftPlan(reals, data, kForward), Contains("{2, 4}, not {2, 6}"), ShapeError);
  CHECK_THROWS_WITH_AS(FftPlan(data, reals, kForward), Contains("2 numbers per element"), ArgumentError);
  CHECK_THROWS_WITH_AS(FftPlan(data, device.stream<double2>({2, 6}), kForward), Contains("both or neither"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(FftPlan(data, {}, kForward), Contains("output is a null"), ArgumentError);

  const FftPlan plan(data, data, kForward);
  CHECK_THROWS_WITH_AS(plan(data.view({0, 0}, {2, 5}), data), Contains("given {2, 5}"), ShapeError);
  CHECK_THROWS_WITH_AS(plan(device.stream<half2>({2, 6}), data), Contains("given half2"), ArgumentError);
  CHECK_THROWS_WITH_AS(plan(complex_noise(interpreter_device(), {2, 6}), data), Contains("another device"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(plan(data, data, data), Contains("one input"), ArgumentError);
  CHECK_THROWS_WITH_AS(plan(data, data.read_only()), Contains("read-only"), ArgumentError);
  const FftPlan product(data, data, kInverseProduct, {.axes = {1}});
  CHECK_THROWS_WITH_AS(product(data, data), Contains("two spectra"), ArgumentError);
  CHECK_THROWS_WITH_AS(product(data, data.view({0, 0}, {2, 1}), data), Contains("second spectrum"),
                       ShapeError);
  CHECK(numbers_of(data) == before);
}

TEST_CASE("a plan transforms between overlapping views, and touches nothing around them") {
  for (const Device& device : fft_devices()) {
    INFO(label(device));
    const Pinned pinned(device, small_radices());
    const AnyStream whole = complex_noise(device, {6, 9});
    const AnyStream input = whole.view({0, 1}, {4, 5});
    const AnyStream output = whole.view({1, 3}, {5, 7});
    const Numbers signal = numbers_of(input);
    Numbers expected = numbers_of(whole);
    FftPlan(input, output, kForward)(input, output);
    CHECK(holds_transform(output, signal, {{4, 4}}));
    const Numbers spectrum = numbers_of(output);
    for (int row = 0; row < 4; ++row) {
      std::copy_n(&spectrum[8 * row], 8, &expected[2 * (9 * (row + 1) + 3)]);
    }
    CHECK(numbers_of(whole) == expected);
  }
}

TEST_CASE("a failed input spoils one result, and not the plan") {
  const Device device = Device::open({.backend = Backend::kCompute});
  const Pinned pinned(device, small_radices());
  const AnyStream good = complex_noise(device, {4, 16});
  const AnyStream bad = complex_noise(device, {4, 16});
  const AnyStream output = complex_noise(device, {4, 16});
  const FftPlan plan(good, output, kForward);
  detail::Access::view(bad).lose("an earlier kernel failed");
  plan(bad, output);
  CHECK_THROWS_WITH_AS((void)numbers_of(output), Contains("an earlier kernel"), LaunchError);
  plan(bad, output);
  plan(good, output);
  CHECK(holds_transform(output, numbers_of(good), {{4, 16}}));
}

TEST_CASE("threads may share a plan") {
  for (const Device& device : fft_devices()) {
    const Pinned pinned(device, small_radices());
    const AnyStream inputs[] = {complex_noise(device, {4, 16}, 1), complex_noise(device, {4, 16}, 2)};
    const AnyStream outputs[] = {complex_noise(device, {4, 16}), complex_noise(device, {4, 16})};
    const FftPlan plan(inputs[0], outputs[0], kForward);
    const Numbers answers[] = {Case{{4, 16}}.answer(numbers_of(inputs[0])),
                               Case{{4, 16}}.answer(numbers_of(inputs[1]))};
    std::atomic<int> wrong = 0;
    const auto work = [&](int i) {
      for (int run = 0; run < 50; ++run) {
        plan(inputs[i], outputs[i]);
        wrong += relative_error(numbers_of(outputs[i]), answers[i]) <= 5e-7 ? 0 : 1;
      }
    };
    std::thread other(work, 1);
    work(0);
    other.join();
    CHECK(wrong == 0);
  }
}

TEST_CASE("every split multiplies out to its length, in radices that its form can take") {
  using fourier::Form;
  for (const fourier::Choices& choices : {fourier::Choices{Form::kRegisters, 4},
                                          {Form::kRegisters, 64},
                                          {Form::kRegisters, 16, 4096, 1, 256, {1024, 49152}},
                                          {Form::kGather, 2},
                                          {Form::kNative, 64}}) {
    for (int length = 1; length <= 2048; ++length) {
      if (!fourier::is_smooth(length)) {
        continue;
      }
      int product = 1;
      bool allowed = true;
      for (const int radix : fourier::split(length, {.point_bytes = 8}, choices)) {
        product *= radix;
        allowed = allowed && radix <= std::max({choices.radix, choices.shared_radix, 7});
      }
      if (product != length || !allowed) {
        FAIL("length ", length, " with radices up to ", choices.radix);
      }
    }
  }
  CHECK(fourier::split(1024, {.point_bytes = 8}, {Form::kRegisters, 16}) == std::vector{16, 8, 8});
  CHECK(fourier::quick_length(2042) == 2048);
  CHECK(fourier::quick_length(2062) == 2560);
}

TEST_CASE("the tuner searches a transform's tunables, and keeps them in the tuning file") {
  const ScratchFolder folder;
  for (const Backend backend : {Backend::kFragment, Backend::kCpu}) {
    const Device device = Device::open({.backend = backend, .cache_dir = folder.path()});
    const AnyStream data = complex_noise(device, {4, 16});
    const Numbers signal = numbers_of(data);
    const Tuning tuning = tune_fft(data, data, kForward, {.axes = {1}}, {.max_seconds = 1});
    CHECK(tuning.trials > 0);
    CHECK(std::ranges::count(tuning.kernels, "fft.width", &TunedKernel::name) == 1);
    CHECK(read_file(tuning.file).find(backend == Backend::kCpu ? "fft.cpu_radix" : "fft.gather_radix") !=
          std::string::npos);
    CHECK(numbers_of(data) == signal);
    check_case(device, {{4, 16}, {1}});
  }
}

}  // namespace
}  // namespace runnel::test
