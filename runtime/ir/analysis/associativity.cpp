#include "runtime/ir/analysis/associativity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/interpret.hpp"

namespace runnel::ir {
namespace {

using Numbers = std::vector<double>;

// Sums and products of a few of these are exact, and those of two integers do not wrap.
constexpr double kWholeSamples[] = {1, 2, 3, 4, 5, 7, 9};
constexpr double kFractionSamples[] = {0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875};
constexpr double kSignedSamples[] = {-7, -5, -2, -1, 0, 1, 3, 4, 6};
constexpr double kLargeSamples[] = {-30000, -1000, -200, 40, 150, 250, 600, 20000, 30000};

constexpr int kTriples = 48;
/// One or two failures can come from a pole or a tie that rounding decides.
constexpr int kConvincingFailures = 3;
constexpr double kRounding = 1e-3;
constexpr std::int64_t kMostSteps = 20'000;
constexpr std::size_t kMostSeparatedComponents = 32;

class OperatorTrial {
 public:
  OperatorTrial(const Kernel& kernel, std::span<const std::uint64_t> constants)
      : kernel_(kernel), constants_(constants) {
    for (const Parameter& parameter : kernel.parameters()) {
      components_ = parameter.kind == ParameterKind::kReduce ? parameter.type.components : components_;
    }
  }

  std::optional<std::string> run() {
    if (mixes_components()) {
      // Such components have roles, as a count or an opacity does, and are rarely meant to take every value.
      mixes_ = true;
      const std::optional<std::string> found = search(kWholeSamples);
      return found && search(kFractionSamples) ? found : std::nullopt;
    }
    for (const std::span<const double> samples : std::initializer_list<std::span<const double>>{
             kWholeSamples, kSignedSamples, kFractionSamples, kLargeSamples}) {
      if (std::optional<std::string> found = search(samples)) {
        return found;
      }
    }
    // From a total of zero, rounding cannot hide `s += v * 1e-6`. Most values miss `if (v == 42) n += 1`.
    starts_at_zero_ = true;
    const std::optional<std::string> found = search(kWholeSamples);
    return found ? found : search(around_thresholds());
  }

 private:
  [[nodiscard]] std::uint64_t constant_at(const Instruction& source) const {
    return source.op == Op::kConstant ? source.bits
                                      : constants_[first_constant_[source.slot] + source.component];
  }

  /// Empty unless it ends soon, with finite numbers.
  std::optional<Numbers> apply(const Numbers& earlier, const Numbers& later) {
    Numbers result(components_.size());
    const auto access = [&](const Instruction& use,
                            std::span<const std::uint64_t> operands) -> std::uint64_t {
      if (use.op == Op::kOutput) {
        result[use.component] = to_number(kernel_[use.args[0]].type, operands[0]);
        return 0;
      }
      if (use.op == Op::kUniform) {
        return constant_at(use);
      }
      const bool accumulates = kernel_.parameters()[use.slot].kind == ParameterKind::kReduce;
      return from_number(use.type, (accumulates ? earlier : later)[use.component]);
    };
    if (!interpret(kernel_, access, kMostSteps) ||
        !std::ranges::all_of(result, [](double number) { return std::isfinite(number); })) {
      return std::nullopt;
    }
    return result;
  }

  /// The sample as a number that the component can hold.
  [[nodiscard]] static double fitted(double sample, Scalar scalar) {
    const Type type = value_type(scalar);
    if (is_real(type)) {
      const bool is_normalised = size_of(scalar) < 4 && scalar != Scalar::kHalf;
      return is_normalised && (sample < 0 || sample > 1) ? 0.5 : to_number(type, from_number(type, sample));
    }
    const double count = scalar == Scalar::kBool ? 2 : std::ldexp(1, static_cast<int>(8 * size_of(scalar)));
    const double whole = std::round(sample);
    return type == Type::kInt ? std::fmod(whole, count / 2) : std::fmod(std::abs(whole), count);
  }

  Numbers draw(std::span<const double> samples) {
    Numbers element;
    for (const Component& component : components_) {
      element.push_back(fitted(samples[random_() % samples.size()], component.scalar));
    }
    return element;
  }

  /// Whether one component of the operands affects another of the result.
  bool mixes_components() {
    constexpr int kTries = 8;
    if (components_.size() == 1 || components_.size() > kMostSeparatedComponents) {
      return components_.size() > 1;
    }
    for (std::size_t turn = 0; turn < kTries * components_.size(); ++turn) {
      const std::size_t changed = turn % components_.size();
      Numbers a = draw(kWholeSamples);
      Numbers b = draw(kWholeSamples);
      const std::optional<Numbers> before = apply(a, b);
      a[changed] = draw(kSignedSamples)[changed];
      b[changed] = draw(kSignedSamples)[changed];
      const std::optional<Numbers> after = apply(a, b);
      for (std::size_t other = 0; before && after && other < components_.size(); ++other) {
        if (other != changed && (*before)[other] != (*after)[other]) {
          return true;
        }
      }
    }
    return false;
  }

  [[nodiscard]] Numbers around_thresholds() const {
    Numbers samples{1};
    for (const Instruction& test : kernel_.code) {
      const bool compares = test.type == Type::kBool || test.op == Op::kSub;
      for (const Value operand : compares ? test.operands() : std::span<const Value>()) {
        if (const Instruction& source = kernel_[operand];
            source.op == Op::kConstant || source.op == Op::kUniform) {
          const double threshold = to_number(source.type, constant_at(source));
          samples.insert(samples.end(), {threshold, threshold - 1, threshold + 1});
        }
      }
    }
    std::erase_if(samples, [](double sample) { return !std::isfinite(sample); });
    return samples;
  }

  /// `all` are the operands and results of both groupings, of which these two are the last.
  [[nodiscard]] bool differ(const Numbers& left, const Numbers& right, std::span<const Numbers> all) const {
    double largest = 0;
    for (const Numbers& element : all) {
      for (const double number : mixes_ ? element : Numbers()) {
        largest = std::max(largest, std::abs(number));
      }
    }
    for (std::size_t component = 0; component < components_.size(); ++component) {
      double scale = largest;
      for (const Numbers& element : starts_at_zero_ ? all.last(2) : all) {
        scale = std::max(scale, std::abs(element[component]));
      }
      // Counting is exact in floats too.
      const bool counts =
          !mixes_ && left[component] == all[0][component] + 2 && right[component] == all[0][component] + 1;
      const bool rounds = is_real(value_type(components_[component].scalar)) && !counts;
      if (std::abs(left[component] - right[component]) > (rounds ? kRounding * scale : 0)) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] static std::string text_of(const Numbers& element) {
    std::string text;
    for (const double number : element) {
      text += fmt::format("{}{:.9g}", text.empty() ? "" : ", ", number);
    }
    return element.size() == 1 ? text : '(' + text + ')';
  }

  std::optional<std::string> search(std::span<const double> samples) {
    int failures = 0;
    for (int triple = 0; triple < kTriples; ++triple) {
      const Numbers zero(components_.size());
      const Numbers a = starts_at_zero_ ? zero : draw(samples);
      const Numbers b = starts_at_zero_ && triple % 2 == 0 ? zero : draw(samples);
      const Numbers c = draw(samples);
      const std::optional<Numbers> ab = apply(a, b);
      const std::optional<Numbers> bc = apply(b, c);
      const std::optional<Numbers> left = ab ? apply(*ab, c) : std::nullopt;
      const std::optional<Numbers> right = bc ? apply(a, *bc) : std::nullopt;
      if (ab && bc && left && right && differ(*left, *right, std::array{a, b, c, *ab, *bc, *left, *right}) &&
          ++failures == kConvincingFailures) {
        return fmt::format(
            "is not associative: the values {}, {} and {} give {} if the first two are combined first, "
            "and {} if the last two are",
            text_of(a), text_of(b), text_of(c), text_of(*left), text_of(*right));
      }
    }
    return std::nullopt;
  }

  const Kernel& kernel_;
  std::span<const std::uint64_t> constants_;
  std::vector<std::int32_t> first_constant_ = kernel_.first_constants();
  std::vector<Component> components_;
  std::minstd_rand
      random_{};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the verdict must be the same every time.
  bool mixes_ = false;
  bool starts_at_zero_ = false;
};

}  // namespace

std::optional<std::string> associativity_objection(const Kernel& reduction,
                                                   std::span<const std::uint64_t> constants) {
  if (reduction.contains(Op::kGather) || reduction.contains(Op::kExtent) ||
      std::ssize(reduction.code) > kMostSteps || (constants.empty() && reduction.contains(Op::kUniform))) {
    return std::nullopt;
  }
  return OperatorTrial(reduction, constants).run();
}

}  // namespace runnel::ir
