#include "kernels/fft/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace runnel::fourier {
namespace {

/// Other lengths go through a convolution with a chirp, whose numbers span too wide a range for half.
bool has_only_smooth_lengths(const Problem& problem) {
  return std::ranges::all_of(
      problem.axes, [&](int axis) { return is_smooth(static_cast<int>(problem.signal().shape[axis])); });
}

using Kind = Step::Kind;

class Chain {
 public:
  Chain(const Problem& problem, const Choices& choices)
      : problem_(problem),
        choices_(choices),
        now_(problem.input),
        halves_(problem.half_storage && choices.form != Form::kNative && has_only_smooth_lengths(problem)),
        storage_(halves_ ? Scalar::kHalf : problem.input.precision()) {}

  std::vector<Step> build() {
    if (problem_.sampling) {
      add({.kind = Kind::kSample}, problem_.sampled.shape, now_.parts);
    }
    std::vector<int> axes = problem_.axes;
    const int last = axes.back();
    const bool real = problem_.signal().parts == 1;
    if (real) {
      axes.pop_back();
    }
    if (real && !problem_.inverse()) {
      from_real(last);
    }
    std::ranges::sort(axes, std::greater());
    for (const int axis : axes) {
      transform(axis, length_of(axis), length_of(axis), now_.parts);
    }
    if (real && problem_.inverse()) {
      to_real(last);
    }
    fit_ends();
    share_scale();
    steps_.front().multiplies = problem_.multiplies();
    steps_.front().conjugates_other = problem_.direction == FftDirection::kInverseConjugateProduct;
    return steps_;
  }

 private:
  [[nodiscard]] int length_of(int axis) const { return static_cast<int>(problem_.signal().shape[axis]); }

  [[nodiscard]] Shape shape_with(int axis, std::int64_t extent) const {
    Shape shape = now_.shape;
    shape[axis] = extent;
    return shape;
  }

  Step& add(Step step, const Shape& shape, int parts) {
    step.source = now_;
    step.target = now_ = {shape, storage_, parts};
    return steps_.emplace_back(step);
  }

  /// Whether neighbouring real numbers can be taken as one complex number, which halves the work.
  [[nodiscard]] bool pairs_up(int axis) const {
    return axis == now_.shape.rank() - 1 && length_of(axis) % 2 == 0 && length_of(axis) > 2;
  }

  void untangle(int axis, int extent) {
    add({.kind = Kind::kUntangle,
         .axis = axis,
         .length = length_of(axis),
         .form = choices_.form,
         .width = choices_.width},
        shape_with(axis, extent), 2);
  }

  [[nodiscard]] AxisLines lines_along(int axis) const {
    return {.count = now_.elements() / now_.shape[axis],
            .along_x = axis == now_.shape.rank() - 1,
            .point_bytes = std::max(now_.parts, 2) * static_cast<int>(size_of(now_.precision()))};
  }

  [[nodiscard]] bool is_one_native_pass(int axis, int length) const {
    return choices_.form == Form::kNative && is_smooth(length) &&
           split(length, lines_along(axis), choices_).size() == 1;
  }

  void from_real(int axis) {
    const int length = length_of(axis);
    if (pairs_up(axis)) {
      const bool at_once = is_one_native_pass(axis, length / 2);
      transform(axis, length / 2, length / 2 + (at_once ? 1 : 0), 2);
      steps_.back().untangles = at_once;
      if (!at_once) {
        untangle(axis, length / 2 + 1);
      }
      total_scale_ /= 2;
    } else {
      add({.kind = Kind::kConvert}, now_.shape, 2);
      transform(axis, length, length / 2 + 1, 2);
    }
  }

  void to_real(int axis) {
    const int length = length_of(axis);
    if (pairs_up(axis)) {
      const bool at_once = is_one_native_pass(axis, length / 2);
      if (!at_once) {
        untangle(axis, length / 2);
      }
      transform(axis, length / 2, length, 1);
      steps_.back().untangles = at_once;
    } else {
      add({.kind = Kind::kMirror, .axis = axis, .length = length}, shape_with(axis, length), 2);
      transform(axis, length, length, 2);
      add({.kind = Kind::kConvert}, now_.shape, 1);
    }
  }

  /// Two neighbours along x go together if they also lie side by side in the source and the target.
  [[nodiscard]] int width_of(const Step& step) const {
    if (step.form == Form::kNative) {
      return choices_.width;
    }
    // A team's neighbours fill the sectors between them.
    if (now_.parts == 4 || storage_ == Scalar::kDouble || step.form == Form::kShared) {
      return 1;
    }
    const int x = now_.shape.rank() - 1;
    const bool stores_pairs = step.span % 2 == 0 || (step.span == 1 && step.form == Form::kRegisters);
    const bool pairs = step.axis == x ? step.length / step.radix % 2 == 0 && stores_pairs : now_.shape[x] > 1;
    return pairs ? choices_.width : 1;
  }

  void pass(int axis, int length, int radix, int span) {
    Step step{.kind = Kind::kButterflies, .axis = axis, .length = length, .radix = radix, .span = span};
    const bool shared = radix > choices_.radix && radix != 3 && radix != 5 && radix != 7;
    step.form = shared ? Form::kShared : choices_.form;
    step.width = width_of(step);
    step.group_size = choices_.group_size;
    add(step, shape_with(axis, length), std::max(now_.parts, 2));
  }

  void padded_passes(int axis, int length, const AxisLines& lines) {
    const std::size_t first = steps_.size();
    const auto padded = static_cast<int>(quick_length(2 * std::int64_t{length}));
    const std::vector<int> radices = split(padded, lines, choices_);
    for (int span = 1; const int radix : radices) {
      pass(axis, padded, radix, span);
      span *= radix;
    }
    Step& middle = steps_.back();
    const bool turns = middle.form == Form::kRegisters || middle.form == Form::kNative;
    middle.filters = true;
    middle.turns = turns;
    middle.conjugates_target = !turns;
    int span = turns ? radices.back() : 1;
    for (std::size_t i = radices.size() - (turns ? 1 : 0); i-- > 0; span *= radices[i]) {
      pass(axis, padded, radices[i], span);
    }
    for (std::size_t i = first; i < steps_.size(); ++i) {
      steps_[i].unpadded = length;
    }
    steps_[first].chirps_source = true;
    steps_.back().chirps_target = true;
    total_scale_ /= std::sqrt(padded);  // The filter holds the other half of 1 / padded.
  }

  /// Its last pass stores the first `kept` elements, of `parts` numbers.
  void transform(int axis, int length, int kept, int parts) {
    if (length == 1) {
      return;
    }
    const std::size_t first = steps_.size();
    const AxisLines lines = lines_along(axis);
    if (is_smooth(length)) {
      for (int span = 1; const int radix : split(length, lines, choices_)) {
        pass(axis, length, radix, span);
        span *= radix;
      }
    } else {
      padded_passes(axis, length, lines);
    }
    Step& last = steps_.back();
    steps_[first].conjugates_source = problem_.inverse();
    last.conjugates_target = problem_.inverse() != last.chirps_target;
    last.target = now_ = {shape_with(axis, kept), storage_, parts};
  }

  /// Kernels load and store any storage, and native code only what it computes with.
  void fit_ends() {
    const auto needs_help = [&](const Step& step, const Format& format) {
      return step.kind <= Kind::kUntangle && step.form == Form::kNative && format.scalar != storage_;
    };
    if (steps_.empty() || steps_.back().kind == Kind::kSample || needs_help(steps_.back(), problem_.output)) {
      add({.kind = Kind::kConvert}, now_.shape, now_.parts);
    }
    steps_.back().target = problem_.output;
    if (needs_help(steps_.front(), problem_.input)) {
      steps_.front().source.scalar = storage_;
      steps_.insert(steps_.begin(), {.source = problem_.input, .target = steps_.front().source});
    }
  }

  /// Half has a short range, so between passes the numbers keep the size that they have in the signal.
  void share_scale() {
    double points = 1;
    for (const int axis : problem_.axes) {
      points *= length_of(axis);
    }
    if (problem_.norm == FftNorm::kOrtho) {
      total_scale_ /= std::sqrt(points);
    } else if ((problem_.norm == FftNorm::kBackward) == problem_.inverse()) {
      total_scale_ /= points;
    }
    // The mean gathers in one point, which may grow only so much that the levels of a picture still fit.
    double growth_left = 48;
    for (std::size_t i = 0; halves_ && i < steps_.size(); ++i) {
      Step& step = steps_[problem_.inverse() ? steps_.size() - 1 - i : i];
      if (step.kind == Kind::kButterflies) {
        const double growth = std::min(std::sqrt(step.radix), growth_left);
        growth_left /= growth;
        step.scale = problem_.inverse() ? 1 / growth : growth / step.radix;
      } else if (step.kind == Kind::kUntangle && !problem_.inverse()) {
        step.scale = 0.25;  // It adds four numbers.
      }
      total_scale_ /= step.scale;
    }
    (halves_ && problem_.inverse() ? steps_.front() : steps_.back()).scale *= total_scale_;
  }

  const Problem& problem_;
  const Choices& choices_;
  Format now_;  ///< What the last step wrote.
  bool halves_;
  Scalar storage_;
  double total_scale_ = 1;
  std::vector<Step> steps_;
};

std::string describe_butterflies(const Step& step) {
  constexpr const char* kForms[] = {"in registers", "in shared memory", "by gathers", "in native code"};
  std::string text = fmt::format("radix {} {}", step.radix, kForms[static_cast<int>(step.form)]);
  text += step.form == Form::kNative ? "" : fmt::format(", width {}", step.width);
  text += step.chirps_source ? fmt::format(", padded to {} for Bluestein's method", step.length) : "";
  text += step.untangles ? ", untangling real pairs" : "";
  text += step.filters ? ", filtered" : "";
  return text + (step.turns ? " and transformed again" : "");
}

}  // namespace

Shape Step::butterflies() const {
  Shape counts = target.shape;
  counts[axis] = length / radix;
  return counts;
}

FftPass Step::report() const {
  constexpr const char* kKinds[] = {"", "untangle real pairs", "convert", "mirror", "sample"};
  FftPass pass{kind == Kind::kButterflies ? describe_butterflies(*this) : kKinds[static_cast<int>(kind)],
               axis, radix};
  pass.description = (axis < 0 ? "" : fmt::format("axis {}: ", axis)) + pass.description +
                     (multiplies ? ", of a product" : "");
  pass.cost.bytes = static_cast<double>(source.bytes() * (multiplies ? 2 : 1) + target.bytes());
  const double signals = source.parts == 4 ? 2 : 1;
  if (kind == Kind::kButterflies) {
    const double points = signals * radix * static_cast<double>(Format{butterflies()}.elements());
    const int products = (chirps_source ? 1 : 0) + (filters ? 1 : 0) + (chirps_target ? 1 : 0);
    pass.cost.flops = points * (5 * std::log2(radix) * (turns ? 2 : 1) + 6 * products + (untangles ? 12 : 0));
  } else if (kind == Kind::kUntangle) {
    pass.cost.flops = 12 * static_cast<double>(target.elements());
  }
  pass.cost.flops += multiplies ? 6 * signals * static_cast<double>(source.elements()) : 0;
  return pass;
}

std::vector<Step> steps_of(const Problem& problem, const Choices& choices) {
  return problem.output.elements() == 0 ? std::vector<Step>() : Chain(problem, choices).build();
}

}  // namespace runnel::fourier
