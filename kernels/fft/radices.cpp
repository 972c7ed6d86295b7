#include "kernels/fft/radices.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <runnel/tunable.hpp>

namespace runnel::fourier {
namespace {

/// The most points that a member of a team holds.
constexpr int kMaxMemberPoints = 16;
/// Fewer lines than this leave most of the CPU's lanes idle, unless each is cut into several butterflies.
constexpr std::int64_t kEnoughLines = 4;
constexpr int kShortLine = 64;

struct Tunables {
  Tunable radix{"fft.radix", 16, 32, 32, {4, 8, 16, 32, 64}};
  Tunable shared_radix{"fft.shared_radix", 4096, 0, 0, {0, 64, 256, 1024, 4096}};
  Tunable gather_radix{"fft.gather_radix", 4, 4, 4, {2, 4, 8}};
  Tunable cpu_radix{"fft.cpu_radix", 4096, 4096, 4096, {64, 256, 1024, 4096}};
  Tunable width{"fft.width", 2, 2, 2, {1, 2}};
  Tunable group_size{"fft.group_size", 256, 64, 64, {32, 64, 128, 256, 512}};
};

bool can_take(int radix, int largest, int length, const AxisLines& lines, const Choices& choices) {
  if (radix <= largest || radix == 3 || radix == 5 || radix == 7) {
    return choices.form != Form::kRegisters || smaller_factor(radix) > 0;
  }
  // Unless a butterfly is a whole row, its points lie apart, and its neighbours must fill the sectors.
  const int least = lines.along_x && radix == length ? 1 : kSectorBytes / lines.point_bytes;
  return radix <= choices.shared_radix && team_for(radix).size > 0 &&
         butterflies_that_fit(radix, lines.point_bytes, least, choices.limits) == least;
}

}  // namespace

Choices scheduled_choices(const Device& device, std::int64_t elements) {
  static const Tunables& tunables = *new Tunables;  // Never freed, so static destructors may use it.
  const auto ask = [&](const Tunable& tunable) { return scheduled(device, tunable, elements); };
  if (capabilities(device).host_memory) {
    return {.form = Form::kNative, .radix = ask(tunables.cpu_radix), .width = ask(tunables.width)};
  }
  if (const Capabilities backend = capabilities(device); backend.prefers_gathers || !backend.scatter) {
    return {.form = Form::kGather, .radix = ask(tunables.gather_radix), .width = ask(tunables.width)};
  }
  Choices choices{Form::kRegisters, ask(tunables.radix), ask(tunables.shared_radix), ask(tunables.width)};
  choices.group_size = choices.shared_radix > 0 ? ask(tunables.group_size) : 0;
  choices.limits = algorithms::group_limits(device);
  return choices;
}

bool is_smooth(std::int64_t length) {
  for (const int prime : {2, 3, 5, 7}) {
    while (length % prime == 0) {
      length /= prime;
    }
  }
  return length == 1;
}

int smaller_factor(int radix) {
  const auto fits = [](int points) { return points <= 8 && points != 6; };
  if (fits(radix)) {
    return 1;
  }
  for (auto factor = static_cast<int>(std::sqrt(radix)); factor > 0; --factor) {
    if (radix % factor == 0 && fits(factor) && fits(radix / factor)) {
      return factor;
    }
  }
  return 0;
}

Team team_for(int radix) {
  // Two stages are better than three, and then even ones, which leave the fewest members idle.
  Team best;
  for (int third = 1; third <= kMaxMemberPoints && (best.size == 0 || best.stages[2] > 1); ++third) {
    for (int second = std::max(third, 2); second <= kMaxMemberPoints; ++second) {
      const int first = radix / (second * third);
      if (first * second * third == radix && first >= second && first <= kMaxMemberPoints &&
          smaller_factor(first) > 0 && smaller_factor(second) > 0 && smaller_factor(third) > 0) {
        best = {{first, second, third}, radix / (third > 1 ? third : second)};
      }
    }
  }
  return best;
}

int shared_pitch(int radix, int butterflies, int point_bytes, const algorithms::GroupLimits& limits) {
  // Rows of an odd length, and butterflies that start in different banks, keep neighbours out of each other's
  // way.
  constexpr int kBankPoints = 16;
  const int first = team_for(radix).stages[0];
  const int points = radix / first * (first | 1);
  const int padded = butterflies == 1 ? points
                                      : (points + kBankPoints - 1) / kBankPoints * kBankPoints +
                                            std::max(kBankPoints / butterflies, 1);
  return std::int64_t{padded} * butterflies * point_bytes <= limits.shared_bytes ? padded : radix;
}

int butterflies_that_fit(int radix, int point_bytes, int wanted, const algorithms::GroupLimits& limits) {
  return static_cast<int>(std::min<std::int64_t>(
      {wanted, limits.invocations / team_for(radix).size, limits.shared_bytes / (radix * point_bytes)}));
}

std::vector<int> split(int length, const AxisLines& lines, const Choices& choices) {
  const bool lacks_lines = choices.form == Form::kNative && lines.count < kEnoughLines && length > kShortLine;
  const int largest = lacks_lines ? std::min(choices.radix, length / 2) : choices.radix;
  std::vector<int> allowed;
  for (int radix = 2; radix <= std::min(length, std::max({largest, choices.shared_radix, 7})); ++radix) {
    if (length % radix == 0 && can_take(radix, largest, length, lines, choices)) {
      allowed.push_back(radix);
    }
  }

  // The best way to each divisor. A pass counts for more than any unevenness.
  constexpr double kPassCost = 1000;
  struct Way {
    double cost;
    int last_radix;
  };
  std::map<int, Way> ways = {{1, {0, 1}}};
  for (auto from = ways.begin(); from != ways.end(); ++from) {
    for (const int radix : allowed) {
      if (length / from->first % radix == 0) {
        const Way way{from->second.cost + kPassCost + std::pow(std::log2(radix), 2), radix};
        Way& best = ways.try_emplace(from->first * radix, way).first->second;
        best = way.cost < best.cost - 1e-6 ? way : best;
      }
    }
  }
  std::vector<int> radices;
  for (int rest = length; rest > 1; rest /= radices.back()) {
    radices.push_back(ways.at(rest).last_radix);
  }
  std::ranges::sort(radices, [](int a, int b) { return a % 2 != b % 2 ? a % 2 == 0 : a > b; });
  return radices;
}

std::int64_t quick_length(std::int64_t least) {
  const auto power =
      static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(least, 2)));
  for (const std::int64_t length : {power / 16 * 10, power / 8 * 6}) {
    if (length >= least) {
      return length;
    }
  }
  return power;
}

}  // namespace runnel::fourier
