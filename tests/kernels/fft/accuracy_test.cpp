// Large radices take a software driver about a second each to compile. So the GL backends get a seeded
// sample, which --rand-seed moves, and the cases named "in full" do everything.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tests/kernels/fft/reference.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

constexpr FftNorm kNorms[] = {FftNorm::kBackward, FftNorm::kForward, FftNorm::kOrtho};

/// Complex and real, there and back.
void check_kinds(const Device& device, const Shape& shape, const std::vector<int>& axes) {
  for (const int parts : {2, 1}) {
    for (const bool inverse : {false, true}) {
      check_case(device, {shape, axes, parts, inverse, Scalar::kFloat, kNorms[shape[shape.rank() - 1] % 3]});
    }
  }
}

Random seeded(std::uint64_t seed) { return Random(seed + doctest::getContextOptions()->rand_seed); }

/// Powers of two, smooth sizes, primes, odd real sizes and unequal sides.
const std::vector<Case>& large_cases() {
  static const std::vector<Case> cases = {
      {{128}},
      {{4096}, {}, 1},
      {{1 << 17}, {}, 2, true},
      {{1 << 20}},
      {{1 << 20}, {}, 1, true},
      {{1000}},
      {{44100}, {}, 1},
      {{531441}},
      {{390625}, {}, 2, true},
      {{823543}},
      {{257}},
      {{1021}, {}, 2, true},
      {{65537}},
      {{1048573}},
      {{2 * 10007}, {}, 1},
      {{2 * 10007}, {}, 1, true},
      {{3375}, {}, 1},
      {{10007}, {}, 1, true},
      {{1024, 1024}},
      {{1080, 1920}, {}, 1},
      {{101, 250}, {}, 1, true},
      {{20, 33, 64}},
      {{17, 8, 45}, {}, 1},
  };
  return cases;
}

/// Any rank, axes, kind, storage and normalisation.
Case random_case(Random& random, const Device& device, const std::vector<int>& lengths) {
  std::vector<std::int64_t> extents(random.between(1, 4));
  Case result;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const bool transformed = random.chance(0.6) || (result.axes.empty() && axis + 1 == extents.size());
    extents[axis] = transformed ? random.pick(lengths) : random.between(1, 5);
    if (transformed) {
      result.axes.insert(random.chance(0.8) ? result.axes.end() : result.axes.begin(),
                         static_cast<int>(axis));
    }
  }
  result.signal = Shape(extents);
  result.parts = 1 << random.between(0, 2);
  result.inverse = random.chance(0.5);
  result.norm = random.pick(kNorms);
  if (random.chance(0.2) && offers(device, "double")) {
    result.scalar = Scalar::kDouble;
  } else if (random.chance(0.3)) {
    result.scalar = random.chance(0.5) ? Scalar::kHalf : Scalar::kFloat;
    result.half_storage = true;
    result.norm = FftNorm::kOrtho;
  }
  return result;
}

TEST_CASE("every length to 64 agrees with FFTW on the CPU, and a sample of them on GL" * kOldestGl) {
  for (const Device& device : fft_devices()) {
    Random random = seeded(1);
    const Pinned pinned(device, small_radices());
    for (int i = 0; i < (is_gl(device) ? 3 : 64); ++i) {
      check_kinds(device, {3, is_gl(device) ? random.between(1, 64) : i + 1}, {1});
    }
  }
}

TEST_CASE("large sizes agree with FFTW on the CPU, and a sample of them on GL") {
  for (const Device& device : fft_devices()) {
    Random random = seeded(2);
    for (const Case& each : is_gl(device) ? std::vector{random.pick(large_cases())} : large_cases()) {
      check_case(device, each);
    }
  }
}

TEST_CASE("the CPU's native code is right for any axes, vector width and radix") {
  const Device device = interpreter_device();
  Random random = seeded(3);
  for (int round = 0; round < 150; ++round) {
    const Pinned pinned(device,
                        {{"fft.width", 1 + round % 2}, {"fft.cpu_radix", round % 3 == 0 ? 64 : 4096}});
    const Case each = random_case(random, device, {1, 2, 3, 4, 6, 7, 8, 11, 16, 22, 35, 37, 96, 300});
    const double elements = std::accumulate(each.signal.begin(), each.signal.end(), 1.0, std::multiplies());
    if (elements < 10'000) {
      check_case(device, each);
    }
  }
}

TEST_CASE("dual, half and double transforms agree with FFTW" * kOldestGl) {
  for (const Device& device : fft_devices()) {
    const Pinned pinned(device, small_radices());
    check_case(device, {{4, 16}, {1}, 4});
    check_case(device, {{4, 32}, {1}, 1, false, Scalar::kHalf, FftNorm::kBackward, true});
    if (offers(device, "double")) {
      check_case(device, {{11, 2}, {0}, 2, true, Scalar::kDouble});
    } else {
      const auto doubles = device.stream<std::complex<double>>({4});
      CHECK_THROWS_WITH_AS((void)fft(doubles), doctest::Contains("double"), DeviceError);
    }
  }
}

TEST_CASE("half storage does not overflow on a bright picture") {
  for (const Device& device : fft_devices()) {
    const Pinned pinned(device, small_radices());
    const Stream<float> picture = device.upload(std::vector<float>(64 * 32, 1000), {64, 32});
    const auto spectrum = rfftn(picture, {.half_storage = true});
    CHECK(spectrum.to_vector()[0].real() == doctest::Approx(1000 * 64 * 32).epsilon(2e-3));
    CHECK(relative_error(numbers_of(irfftn(spectrum, {}, {.half_storage = true})), numbers_of(picture)) <=
          2e-3);
  }
}

TEST_CASE("every setup transforms, hardware's passes in shared memory among them") {
  for (const Setup& setup : setups()) {
    INFO(setup.name);
    const bool as_hardware = setup.name == "compute, hardware schedules";
    const Pinned pinned(setup.device, as_hardware ? std::map<std::string, int>() : small_radices());
    check_case(setup.device, {{4, 8}, {}, 1});
    if (as_hardware) {
      const auto line = setup.device.stream<std::complex<float>>({2, 64});
      CHECK(FftPlan(line, line, FftDirection::kForward, {.axes = {1}}).passes().at(0).description ==
            "axis 1: radix 64 in shared memory, width 1");
      check_case(setup.device, {{2, 64}, {1}});
      check_case(setup.device, {{19, 6}, {0}, 2, true});
    }
  }
}

TEST_CASE("butterflies of three stages in shared memory agree with FFTW") {
  const auto setup = std::ranges::find(setups(), "compute, hardware schedules", &Setup::name);
  if (setup == setups().end()) {
    return skip("there is no compute backend");
  }
  if (is_too_slow(setup->device)) {
    return;
  }
  check_case(setup->device, {{3, 4096}, {1}});
  check_case(setup->device, {{1024, 5}, {0}, 2, true});
  check_case(setup->device, {{2, 2 * 630}, {1}, 1});
  check_case(setup->device, {{2, 251}, {1}});
}

TEST_CASE("in full: the forms for hardware, at many lengths" * kLong) {
  const auto setup = std::ranges::find(setups(), "compute, hardware schedules", &Setup::name);
  REQUIRE(setup != setups().end());
  for (const int length : {18, 49, 100, 243, 343, 512, 1000, 2048, 2401, 3072, 4099, 8192, 1 << 17}) {
    check_case(setup->device, {{3, length}, {1}});
    check_case(setup->device, {{length, 3}, {0}, 2, true});
  }
  check_case(setup->device, {{2, 2048}, {1}, 4});
  check_case(setup->device, {{2, 2048}, {1}, 2, false, Scalar::kDouble});
  check_case(setup->device, {{512, 6}, {}, 1, false, Scalar::kHalf, FftNorm::kBackward, true});
}

TEST_CASE("in full: every length to 64" * kLong) {
  for (const Device& device : fft_devices()) {
    for (int length = 1; length <= 64; ++length) {
      check_kinds(device, {3, length}, {1});
    }
  }
}

TEST_CASE("in full: large sizes" * kLong) {
  for (const Device& device : fft_devices()) {
    std::map<double, double> worst;  // By tolerance.
    for (const Case& each : large_cases()) {
      worst[each.tolerance()] = std::max(worst[each.tolerance()], check_case(device, each));
    }
    for (const Case& each : {Case{{1024, 1024}, {}, 2, false, Scalar::kHalf, FftNorm::kOrtho, true},
                             Case{{65537}, {}, 2, false, Scalar::kDouble}}) {
      worst[each.tolerance()] = check_case(device, each);
    }
    for (const auto& [tolerance, error] : worst) {
      fmt::print("{}: at most {:.1e} where {:.0e} is allowed\n", label(device), error, tolerance);
    }
  }
}

TEST_CASE("in full: the largest radices of compute, and whatever its tuner chooses" * kLong) {
  const Device device = Device::open({.backend = Backend::kCompute});
  {
    const Pinned pinned(device, {{"fft.radix", 64}, {"fft.width", 1}});
    check_case(device, {{2, 64 * 35}, {1}});
  }
  {
    const Pinned pinned(device, {{"fft.radix", 16}, {"fft.shared_radix", 256}, {"fft.group_size", 128}});
    check_case(device, {{256 * 120}, {}, 2, true});
  }
  const auto rows = device.stream<std::complex<float>>({256, 16});
  CHECK(
      tune_fft(rows, rows, FftDirection::kForward, {.axes = {1}}, {.max_seconds = 8, .save = false}).trials >
      0);
  check_case(device, {{256, 16}, {1}});
}

TEST_CASE("in full: random cases under every setup and tunable" * kLong) {
  for_each_setup(4, [](const Device& device, Random& random) {
    const Pinned pinned(device, {{"fft.radix", 4 << random.between(0, 1)},
                                 {"fft.shared_radix", random.pick(std::vector{0, 64, 256})},
                                 {"fft.gather_radix", 2 << random.between(0, 2)},
                                 {"fft.width", random.between(1, 2)},
                                 {"fft.group_size", 32 << random.between(0, 2)}});
    Case each;
    do {  // The smallest setups bind only a few thousand elements.
      each = random_case(random, device, {1, 2, 6, 7, 11, 16, 22, 45, 128});
    } while (std::accumulate(each.signal.begin(), each.signal.end(), 1.0, std::multiplies()) > 500);
    check_case(device, each);
  });
}

}  // namespace
}  // namespace runnel::test
