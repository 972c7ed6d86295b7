#include "tests/kernels/algorithms/cases.hpp"

#include <algorithm>
#include <cstdlib>
#include <runnel/module.hpp>
#include <runnel/operator.hpp>
#include <string>

#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"

namespace runnel::test {
namespace {

/// A gather binds all of its stream, and the small setups have 32 samplers of 1,024 texels.
constexpr std::size_t kLongestOnSmallDevices = 4200;
constexpr std::size_t kLongestInterpreted = 600;

bool is_plain(const Setup& setup) {
  return setup.name.find(',') == std::string::npos && setup.name != "interpreter";
}
bool is_a_form(const Setup& setup) { return is_plain(setup) || setup.name == "compute, hardware schedules"; }

void for_setups(bool (*wanted)(const Setup&), bool all, const std::function<void(const Device&)>& test) {
  int tested = 0;
  for (const Setup& setup : setups()) {
    if (all || wanted(setup)) {
      INFO(setup.name);
      CHECK_NOTHROW(test(setup.device));
      ++tested;
    }
  }
  CHECK(tested > 0);
}

}  // namespace

bool is_thorough() { return std::getenv("RUNNEL_TEST_THOROUGH") != nullptr; }

void for_each_backend(const std::function<void(const Device&)>& test) {
  for_setups(is_plain, is_thorough(), test);
}
void for_each_form(const std::function<void(const Device&)>& test) {
  for_setups(is_a_form, is_thorough(), test);
}
void for_each_large_device(const std::function<void(const Device&)>& test) {
  for_setups(is_thorough() ? is_a_form : is_plain, false, [&](const Device& device) {
    if (!is_too_slow(device)) {
      test(device);
    }
  });
}

void on_one_backend(const std::function<void(const Device&)>& test) {
  for_setups(
      [](const Setup& setup) { return &setup == &*std::find_if(setups().begin(), setups().end(), is_plain); },
      is_thorough(), test);
}

std::vector<std::size_t> lengths_for(const Device& device, const std::vector<std::size_t>& boundaries,
                                     std::vector<std::size_t> others) {
  for (const std::size_t boundary : boundaries) {
    others.insert(others.end(), {boundary - 1, boundary, boundary + 1});
  }
  const auto& limits = device.info().limits;
  const bool small = std::any_of(limits.begin(), limits.end(), [](const auto& limit) {
    return limit.first == "texture side" && limit.second < 2048;
  });
  const bool interpreted = label(device) == "interpreter";
  std::erase_if(others, [&](std::size_t length) {
    return (small && length > kLongestOnSmallDevices) || (interpreted && length > kLongestInterpreted);
  });
  return others;
}

Kernel compose_kernel() {
  static const Module module =
      compile("kernel uint2 compose(uint2 a, uint2 b) { return uint2(a.x * b.x, a.y * b.x + b.y); }");
  return module["compose"];
}

std::vector<uint2> random_maps(std::size_t count) {
  Random random(count);
  std::vector<uint2> maps(count);
  for (uint2& map : maps) {
    map = {static_cast<Word>(random.bits()) | 1U, static_cast<Word>(random.bits())};  // Odd, so none is lost.
  }
  return maps;
}

Words random_flags(std::size_t count, double probability) {
  Random random(count + 1);
  Words flags(count);
  for (Word& flag : flags) {
    flag = random.chance(probability) ? 1 : 0;
  }
  return flags;
}

std::vector<std::vector<std::size_t>> lines_of(const Shape& shape, int axis) {
  std::size_t size = 1;
  std::size_t stride = 1;
  for (int each = 0; each < shape.rank(); ++each) {
    size *= shape[each];
    stride *= axis != kAllAxes && each > axis ? shape[each] : 1;
  }
  const std::size_t length = axis == kAllAxes ? size : shape[axis];
  std::vector<std::vector<std::size_t>> lines(size / length);
  for (std::size_t place = 0; place < size; ++place) {
    lines[place / (stride * length) * stride + place % stride].push_back(place);
  }
  return lines;
}

}  // namespace runnel::test
