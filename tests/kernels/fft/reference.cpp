#include "tests/kernels/fft/reference.hpp"

#include <doctest/doctest.h>
#include <fftw3.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <runnel/tunable.hpp>

#include "kernels/fft/program.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/stream/numbers.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

std::size_t elements_in(const Shape& shape) { return fourier::Format{shape}.elements(); }

std::vector<int> axes_of(const Case& given) {
  std::vector<int> axes = given.axes;
  for (int axis = 0; given.axes.empty() && axis < given.signal.rank(); ++axis) {
    axes.push_back(axis);
  }
  return axes;
}

int stride_of(const Shape& shape, int axis, int signals) {
  return axis + 1 == shape.rank() ? signals
                                  : static_cast<int>(shape[axis + 1]) * stride_of(shape, axis + 1, signals);
}

}  // namespace

AnyStream stream_of(const Device& device, Scalar scalar, int parts, const Shape& shape,
                    const Numbers& numbers) {
  AnyStream stream = device.stream(ElementType::vector(scalar, parts), shape);
  REQUIRE(numbers.size() == stream.size() * parts);
  std::vector<std::byte> bytes(numbers.size() * size_of(scalar));
  store_numbers(scalar, numbers, bytes.data(), size_of(scalar));
  stream.upload_bytes(bytes.data());
  return stream;
}

AnyStream noise(const Device& device, Scalar scalar, int parts, const Shape& shape, std::uint64_t seed) {
  return stream_of(device, scalar, parts, shape, random_values<double>(elements_in(shape) * parts, seed));
}

Numbers numbers_of(const AnyStream& stream) {
  const Scalar scalar = stream.type().components[0].scalar;
  std::vector<std::byte> bytes(stream.size() * stream.type().size);
  stream.download_bytes(bytes.data());
  Numbers numbers(bytes.size() / size_of(scalar));
  load_numbers(scalar, bytes.data(), size_of(scalar), numbers);
  return numbers;
}

double relative_error(const Numbers& actual, const Numbers& expected) {
  if (actual.size() != expected.size()) {
    return NAN;
  }
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    size += expected[i] * expected[i];
  }
  return std::sqrt(error / size);
}

Shape Case::spectrum() const {
  Shape shape = signal;
  const int last = axes_of(*this).back();
  shape[last] = parts == 1 ? shape[last] / 2 + 1 : shape[last];
  return shape;
}

double Case::tolerance() const {
  if (scalar == Scalar::kHalf || half_storage) {
    return 2e-3;
  }
  bool smooth = true;
  for (const int axis : axes_of(*this)) {
    smooth = smooth && fourier::is_smooth(signal[axis]);
  }
  return (smooth ? 5e-7 : 2e-6) * (scalar == Scalar::kDouble ? 0x1p-29 : 1);
}

Numbers Case::answer(Numbers input) const {
  const Shape from = inverse ? spectrum() : signal;
  const Shape to = inverse ? signal : spectrum();
  const int signals = parts == 4 ? 2 : 1;
  const auto dimension = [&](int axis) {
    return fftw_iodim{static_cast<int>(signal[axis]), stride_of(from, axis, signals),
                      stride_of(to, axis, signals)};
  };
  const std::vector<int> chosen = axes_of(*this);
  std::vector<fftw_iodim> along;
  std::vector<fftw_iodim> batch = {{signals, 1, 1}};
  double points = 1;
  for (const int axis : chosen) {
    along.push_back(dimension(axis));
    points *= static_cast<double>(signal[axis]);
  }
  for (int axis = 0; axis < signal.rank(); ++axis) {
    if (std::ranges::count(chosen, axis) == 0) {
      batch.push_back(dimension(axis));
    }
  }

  Numbers output(elements_in(to) * (inverse ? parts : std::max(parts, 2)));
  auto* in = reinterpret_cast<fftw_complex*>(input.data());
  auto* out = reinterpret_cast<fftw_complex*>(output.data());
  const auto planned = [&](auto planner, auto... rest) {
    return planner(static_cast<int>(along.size()), along.data(), static_cast<int>(batch.size()), batch.data(),
                   rest..., FFTW_ESTIMATE);
  };
  fftw_plan plan = parts > 1 ? planned(fftw_plan_guru_dft, in, out, inverse ? FFTW_BACKWARD : FFTW_FORWARD)
                   : inverse ? planned(fftw_plan_guru_dft_c2r, in, output.data())
                             : planned(fftw_plan_guru_dft_r2c, input.data(), out);
  REQUIRE(plan != nullptr);
  fftw_execute(plan);
  fftw_destroy_plan(plan);

  const bool divided = norm == (inverse ? FftNorm::kBackward : FftNorm::kForward);
  const double divisor = norm == FftNorm::kOrtho ? std::sqrt(points) : (divided ? points : 1);
  for (double& number : output) {
    number /= divisor;
  }
  return output;
}

double check_case(const Device& device, const Case& given) {
  INFO(fmt::format(
      "{}: {} of {} x {} in {}, axes [{}], norm {}{}", label(device), given.inverse ? "inverse" : "forward",
      given.parts, to_string(ElementType::vector(given.scalar)), to_string(given.signal),
      fmt::join(given.axes, ", "), static_cast<int>(given.norm), given.half_storage ? ", half storage" : ""));
  fourier::Format from{given.signal, given.scalar, given.parts};
  fourier::Format to{given.spectrum(), given.scalar, std::max(given.parts, 2)};
  if (given.inverse) {
    std::swap(from, to);
  }
  const AnyStream input = noise(device, from.scalar, from.parts, from.shape, from.elements());
  const AnyStream output =
      fourier::transformed(input, {}, to, given.inverse ? FftDirection::kInverse : FftDirection::kForward,
                           {given.axes, given.norm, given.half_storage});
  const double error = relative_error(numbers_of(output), given.answer(numbers_of(input)));
  CHECK(error <= given.tolerance());
  return error;
}

Pinned::Pinned(Device device, std::map<std::string, int> values) : device_(std::move(device)) {
  detail::Access::state(device_).schedule_chooser() = [values =
                                                           std::move(values)](const ScheduleQuery& query) {
    const bool pinned = query.tunable != nullptr && values.contains(query.tunable->name);
    return pinned ? Schedule{.value = values.at(query.tunable->name)} : Schedule{};
  };
}

Pinned::~Pinned() { detail::Access::state(device_).schedule_chooser() = nullptr; }

std::vector<Device> fft_devices() {
  std::vector<Device> devices = test_devices();
  std::erase_if(devices, [](const Device& device) { return label(device) == "interpreter"; });
  REQUIRE_FALSE(devices.empty());
  return devices;
}

}  // namespace runnel::test
