#include "tests/kernels/sorting/coverage.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"

namespace runnel::test {
namespace {

constexpr std::uint8_t kAround = 1;

void run_on(const std::string& name, const Device& device, const DeviceTest& test) {
  INFO(name);
  Random random(doctest::getContextOptions()->rand_seed + name.size());
  CHECK_NOTHROW(test(device, random));
}

void for_setups(std::initializer_list<std::string_view> names, const DeviceTest& test) {
  const char* const thorough = std::getenv("RUNNEL_TEST_THOROUGH");
  const bool names_one = thorough != nullptr && std::ranges::count(setups(), thorough, &Setup::name) > 0;
  for (const Setup& setup : setups()) {
    if (names_one       ? setup.name == thorough
        : is_thorough() ? setup.name != "interpreter"
                        : std::ranges::count(names, setup.name) > 0) {
      run_on(setup.name, setup.device, test);
    }
  }
}

}  // namespace

void for_each_form(const DeviceTest& test) {
  for_setups({"fragment", "compute", "compute, hardware schedules", "cpu"}, test);
}

void for_each_backend(const DeviceTest& test) { for_setups({"fragment", "compute", "cpu"}, test); }

void for_each_small_device(const DeviceTest& test) {
  for_setups({"fragment, es31-min", "compute, small buffers, unpacked"}, test);
}

void for_gl_and_cpu(const DeviceTest& test) {
  const bool has_compute =
      std::ranges::any_of(test_devices(), [](const Device& each) { return label(each) == "compute"; });
  for_setups({has_compute ? "compute" : "fragment", "cpu"}, test);
}

bool tries_every_shape(const Device& device) { return is_thorough() || !is_gl(device); }

bool takes_large_streams(const Device& device) {
  const auto is_tiny = [&](const Setup& setup) {
    return setup.device == device && setup.name.find("small") != std::string::npos;
  };
  return std::ranges::none_of(setups(), is_tiny) && !is_too_slow(device);
}

AnyStream inner_view(const Device& device, const ElementType& type, const Shape& shape) {
  Shape larger = shape;
  Index begin = shape;
  Index end = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    begin[axis] = 1;
    end[axis] += 1;
    larger[axis] += 3;
  }
  const AnyStream whole = device.stream(type, larger);
  whole.upload_bytes(std::vector<std::uint8_t>(whole.size() * type.size, kAround).data());
  return whole.view(begin, end);
}

bool surroundings_kept(const AnyStream& view) {
  const std::vector<std::uint8_t> inside = bytes_of(view);
  const std::vector<std::uint8_t> all = bytes_of(view.whole());
  return std::ranges::count(all, kAround) - std::ranges::count(inside, kAround) ==
         std::ssize(all) - std::ssize(inside);
}

std::vector<std::uint8_t> bytes_of(const AnyStream& stream) {
  std::vector<std::uint8_t> bytes(stream.size() * stream.type().size);
  stream.download_bytes(bytes.data());
  return bytes;
}

std::vector<std::uint8_t> scramble(const AnyStream& stream, Random& random) {
  std::vector<std::uint8_t> bytes =
      random_values<std::uint8_t>(stream.size() * stream.type().size, random.bits());
  stream.upload_bytes(bytes.data());
  return bytes;
}

}  // namespace runnel::test
