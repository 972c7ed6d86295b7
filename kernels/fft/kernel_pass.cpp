// Binds steps to the kernels in this folder.

#include <algorithm>
#include <numeric>

#include "kernels/common.hpp"
#include "kernels/fft/pass.hpp"
#include "kernels/fft/tables.hpp"
#include "kernels/library.hpp"

namespace runnel::fourier {
namespace {

using Kind = Step::Kind;

/// `Pass` in pass.brh.
struct PassConstants {
  int4 axis;
  std::int32_t count;
  std::int32_t span;
  double sign;
  double other_sign;
  double2 factor;
};

double sign_of(bool conjugates) { return conjugates ? -1 : 1; }

/// From 1 up.
std::vector<int> powers_below(int end) {
  std::vector<int> powers(end - 1);
  std::iota(powers.begin(), powers.end(), 1);
  return powers;
}

int4 unit_vector(const Step& step) {
  Axes unit = step.source.shape;
  for (int axis = 0; axis < unit.rank(); ++axis) {
    unit[axis] = axis == step.axis ? 1 : 0;
  }
  return x_first_vector(unit, 0);
}

/// The externs of numbers.brh.
Specialisation number_externs(const Format& source, const Format& target, bool multiplies) {
  Specialisation values;
  values.type("Real", ElementType::vector(source.precision()))
      .type("Complex", ElementType::vector(source.precision(), 2))
      .type("Pair", ElementType::vector(source.precision(), 4))
      .constant("kSourceParts", source.parts)
      .constant("kTargetParts", target.parts)
      .constant("kProduct", multiplies);
  return values;
}

class PassBuilder {
 public:
  PassBuilder(const Device& device, const Step& step)
      : device_(device), step_(step), externs_(number_externs(step.source, step.target, step.multiplies)) {}

  Pass convert() {
    externs_.constant("kMirrors", step_.kind == Kind::kMirror);
    return {[kernel = kernel("fft/elements.br", "fft_convert"), step = step_, axis = unit_vector(step_)](
                const AnyStream& source, const AnyStream& other, const AnyStream& target) {
      kernel(axis, step.length, int4{}, sign_of(step.conjugates_other), step.scale, source, other, target);
    }};
  }

  Pass untangle() {
    const bool inverse = step_.target.shape[step_.axis] == step_.length / 2;
    const AnyStream turns = upload(untangle_table(step_.length, inverse));
    return {[kernel = kernel("fft/elements.br", "fft_untangle"), step = step_, inverse, turns](
                const AnyStream& source, const AnyStream& other, const AnyStream& target) {
              kernel(step.length / 2, inverse, sign_of(step.conjugates_other), step.scale, source, other,
                     turns, target);
            },
            table_bytes_};
  }

  Pass butterflies() {
    const int run = step_.along_x() ? step_.width : 1;
    constants_ = {unit_vector(step_),
                  step_.length / step_.radix / run,
                  std::max(step_.span / run, 1),
                  sign_of(step_.conjugates_source),
                  sign_of(step_.conjugates_other),
                  {step_.scale, step_.scale * sign_of(step_.conjugates_target)}};
    grid_ = step_.butterflies();
    grid_[grid_.rank() - 1] = (grid_[grid_.rank() - 1] + step_.width - 1) / step_.width;

    const bool filters_stores = step_.filters && !step_.turns;
    externs_.constant("kWidth", step_.width)
        .constant("kAlongX", step_.along_x())
        .constant("kChirped", step_.chirps_source)
        .constant("kWeighted", step_.chirps_target || filters_stores);
    chirp_ = upload(step_.chirps_source || step_.chirps_target ? chirp_table(step_.unpadded) : Table());
    filter_ = step_.filters ? upload(filter_table(step_)) : chirp_;
    weights_ = filters_stores ? filter_ : chirp_;
    if (step_.form == Form::kGather) {
      return by_gathers();
    }
    return step_.form == Form::kRegisters ? in_registers() : in_shared_memory();
  }

 private:
  [[nodiscard]] Kernel kernel(std::string_view file, std::string_view name) const {
    return library_module(file).specialise(externs_)[name];
  }

  /// A table that the kernel does not read may be empty.
  AnyStream upload(Table table, std::size_t rows = 1) {
    table.resize(std::max(table.size(), rows));
    const Format format{{rows, table.size() / rows}, step_.source.precision()};
    AnyStream stream = device_.stream(format.type(), format.shape);
    stream.upload_bytes(table_bytes(table, format.scalar).data());
    table_bytes_ += format.bytes();
    return stream;
  }

  Pass by_gathers() {
    std::vector<int> exponents;
    for (int exponent = 1; exponent < step_.radix; exponent *= 2) {
      exponents.push_back(exponent);
    }
    const int order = step_.span * step_.radix;
    const AnyStream powers = upload(twiddle_table(order, exponents, order), exponents.size());
    externs_.constant("kRadix", step_.radix);
    return {
        [kernel = kernel("fft/gather_pass.br", "fft_gather"), constants = constants_, powers, chirp = chirp_,
         weights = weights_](const AnyStream& source, const AnyStream& other, const AnyStream& target) {
          kernel(constants, source, other, powers, chirp, weights, target);
        },
        table_bytes_};
  }

  /// Sets the externs that both scattering forms have, and gives their twiddles.
  AnyStream arrange(int rows, int columns, int held) {
    externs_.constant("kRows", rows)
        .constant("kColumns", columns)
        .constant("kHeld", held)
        .constant("kTwiddled", step_.span > 1)
        .constant("kCropped", step_.chirps_target);
    if (step_.span == 1) {
      return chirp_;
    }
    std::vector<int> exponents = powers_below(columns);
    for (int row = 1; row < rows; ++row) {
      exponents.push_back(row * columns);
    }
    return upload(twiddle_table(step_.span * step_.radix, exponents, step_.span), exponents.size());
  }

  Pass in_registers() {
    const int rows = smaller_factor(step_.radix);
    const AnyStream twiddles = arrange(rows, step_.radix / rows, step_.radix);
    externs_.constant("kTurns", step_.turns);
    return {
        [kernel = algorithms::overwriting(kernel("fft/register_pass.br", "fft_registers"), grid_),
         constants = constants_, roots = root_table(step_.radix), twiddles, chirp = chirp_, filter = filter_,
         weights = weights_](const AnyStream& source, const AnyStream& other, const AnyStream& target) {
          kernel(constants, roots, source, other, twiddles, chirp, filter, weights, target);
        },
        table_bytes_};
  }

  Pass in_shared_memory() {
    const Team team = team_for(step_.radix);
    const auto [first, second, third] = team.stages;
    const int held = std::ranges::max(team.stages);
    const AnyStream twiddles = arrange(first, step_.radix / first, held);
    const AnyStream second_turns =
        upload(twiddle_table(first * second, powers_below(second), first), second - 1);
    const AnyStream third_turns =
        third > 1 ? upload(twiddle_table(step_.radix, powers_below(third), first * second), third - 1)
                  : second_turns;
    const auto roots = [&](int order) {
      Table table = root_table(order);
      table.resize(held);
      return table;
    };

    const int point_bytes =
        std::max(step_.source.parts, 2) * static_cast<int>(size_of(step_.source.precision()));
    const bool is_whole_row = step_.along_x() && step_.radix == step_.length;
    const int wanted = std::max(step_.group_size / team.size, is_whole_row ? 1 : kSectorBytes / point_bytes);
    const algorithms::GroupLimits limits = algorithms::group_limits(device_);
    const int together = butterflies_that_fit(step_.radix, point_bytes, wanted, limits);
    externs_.constant("kSecond", second)
        .constant("kThird", third)
        .constant("kFirstFactor", smaller_factor(first))
        .constant("kSecondFactor", smaller_factor(second))
        .constant("kThirdFactor", smaller_factor(third))
        .constant("kTeam", team.size)
        .constant("kButterflies", together)
        .constant("kPitch", shared_pitch(step_.radix, together, point_bytes, limits))
        .constant("kLoadsRuns", is_whole_row)
        .constant("kStoresRuns", step_.along_x() && step_.span == 1);
    const std::int64_t groups = (Format{grid_}.elements() + together - 1) / together;
    return {[kernel = algorithms::overwriting(kernel("fft/shared_pass.br", "fft_shared"),
                                              {groups * together * team.size}),
             constants = constants_, grid = x_first_vector(grid_, 1),
             roots = std::array{roots(first), roots(second), roots(third)}, twiddles, chirp = chirp_,
             second_turns, third_turns,
             weights = weights_](const AnyStream& source, const AnyStream& other, const AnyStream& target) {
              kernel(constants, int3{grid.x, grid.y, grid.z}, roots[0], roots[1], roots[2], source, other,
                     twiddles, chirp, second_turns, third_turns, weights, target);
            },
            table_bytes_};
  }

  const Device& device_;
  const Step& step_;
  Specialisation externs_;
  std::size_t table_bytes_ = 0;

  PassConstants constants_{};
  Shape grid_;  ///< Invocations, or teams of them.
  AnyStream chirp_;
  AnyStream filter_;
  AnyStream weights_;
};

Pass sampling_pass(const Step& step, const FftSampling& sampling) {
  const Kernel kernel = library_module("fft/sample.br")
                            .specialise(Specialisation().type(
                                "T", ElementType::vector(Scalar::kFloat, step.source.parts)))["fft_sample"];
  const float2 pitch = {sampling.scale.x / static_cast<float>(sampling.shape[1]),
                        sampling.scale.y / static_cast<float>(sampling.shape[0])};
  return {[=](const AnyStream& source, const AnyStream& /*other*/, const AnyStream& target) {
    kernel(sampling.offset, pitch, sampling.linear, sampling.zero_outside, source, target);
  }};
}

}  // namespace

Pass kernel_pass(const Device& device, const Step& step, const Problem& problem) {
  if (step.kind == Kind::kSample && problem.sampling) {
    return sampling_pass(step, *problem.sampling);
  }
  PassBuilder builder(device, step);
  if (step.kind == Kind::kButterflies) {
    return builder.butterflies();
  }
  return step.kind == Kind::kUntangle ? builder.untangle() : builder.convert();
}

AnyStream placed(const AnyStream& source, const Format& format, const Index& offset) {
  AnyStream target = source.device().stream(format.type(), format.shape);
  const Module module =
      library_module("fft/elements.br")
          .specialise(number_externs(format_of(source, "input"), format, false).constant("kPads", true));
  module["fft_convert"](int4{}, 0, x_first_vector(offset, 0), 1, 1, source, source, target);
  return target;
}

int4 x_first_vector(const Axes& axes, int rest) {
  const auto at = [&](int i) { return i < axes.rank() ? static_cast<int>(axes[axes.rank() - 1 - i]) : rest; };
  return {at(0), at(1), at(2), at(3)};
}

}  // namespace runnel::fourier
