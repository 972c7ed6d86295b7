#include "tools/runnel/apply/algorithms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <runnel/algebra.hpp>
#include <runnel/fft.hpp>
#include <runnel/histogram.hpp>
#include <runnel/library_support.hpp>
#include <runnel/reduce.hpp>
#include <runnel/scan.hpp>
#include <runnel/sort.hpp>

#include "kernels/common.hpp"
#include "kernels/totals.hpp"
#include "runtime/stream/numbers.hpp"
#include "tools/runnel/arguments/kernel_file.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {

struct Algorithm {
  enum class Result : std::uint8_t { kOfEachElement, kReduced, kCounted };

  std::string_view name;
  std::string_view settings;  ///< Their names, between spaces.
  Result result;
  io::Array (*describe)(io::Array x, const AlgorithmSettings&);
  AnyStream (*run)(const AnyStream& x, const AlgorithmSettings&);
};

namespace {

using detail::FftFunction;

void require_elements(bool are_right, std::string_view wanted, const io::Array& x) {
  if (!are_right) {
    throw ArgumentError(fmt::format("'x' must hold {}, but it holds {}", wanted, to_string(x.type)));
  }
}

void require_vectors(const io::Array& x) {
  require_elements(algorithms::is_vector(x.type) || algorithms::wide_integers_in(x.type) > 0,
                   "numbers or vectors", x);
}

void require_lone_numbers(const io::Array& x) {
  require_elements(fields_of(x.type).size() == 1, "one number in each element", x);
}

/// Counted from 0, unless it is kAllAxes.
int axis_in(const io::Array& x, int axis) { return algorithms::checked_axis("axis", x.shape, axis); }

Shape reduced_shape(const io::Array& x, const AlgorithmSettings& settings) {
  const int axis = axis_in(x, settings.axis);
  std::vector<std::int64_t> extents;
  for (int each = 0; each < x.shape.rank(); ++each) {
    if (axis != kAllAxes && each != axis) {
      extents.push_back(x.shape[each]);
    } else if (settings.keep) {
      extents.push_back(1);
    }
  }
  return extents.empty() ? Shape(1) : Shape(extents);
}

ElementType running_total_type(const ElementType& type) {
  return algorithms::has_narrow_integers(type) ? algorithms::in_64_bits(type)
                                               : algorithms::computed_type(type);
}

io::Array describe_same(io::Array x, const AlgorithmSettings&) { return x; }

io::Array describe_sum(io::Array x, const AlgorithmSettings& settings) {
  require_vectors(x);
  x.type = algorithms::integer_bytes(x.type) > 0 ? algorithms::in_64_bits(x.type)
                                                 : algorithms::computed_type(x.type);
  x.shape = reduced_shape(x, settings);
  return x;
}

io::Array describe_extreme(io::Array x, const AlgorithmSettings& settings) {
  require_vectors(x);
  if (x.complex) {
    throw ArgumentError("'x' holds complex numbers, which have no order");
  }
  x.shape = reduced_shape(x, settings);
  return x;
}

io::Array describe_place(io::Array x, const AlgorithmSettings& settings) {
  require_lone_numbers(x);
  x.type = element_type<std::uint32_t>();
  x.shape = reduced_shape(x, settings);
  return x;
}

io::Array describe_cumsum(io::Array x, const AlgorithmSettings& settings) {
  require_vectors(x);
  axis_in(x, settings.axis);
  x.type = running_total_type(x.type);
  return x;
}

io::Array describe_sort(io::Array x, const AlgorithmSettings& settings) {
  require_lone_numbers(x);
  axis_in(x, settings.axis);
  return x;
}

io::Array describe_argsort(io::Array x, const AlgorithmSettings& settings) {
  return {element_type<std::uint32_t>(), describe_sort(std::move(x), settings).shape};
}

io::Array describe_histogram(io::Array x, const AlgorithmSettings& settings) {
  require_lone_numbers(x);
  if (settings.bins < 1 || settings.low >= settings.high || !std::isfinite(settings.high - settings.low)) {
    throw ArgumentError("a histogram needs bins=COUNT, between finite bounds with low below high");
  }
  x.type = element_type<std::uint32_t>();
  x.shape = {settings.bins};
  return x;
}

io::Array describe_transpose(io::Array x, const AlgorithmSettings&) {
  if (x.shape.rank() != 2) {
    throw ShapeError(fmt::format("'x' must have two axes, but it is {}", shape_text(x.shape)));
  }
  x.shape = {x.shape[1], x.shape[0]};
  return x;
}

io::Array describe_shift(io::Array x, const AlgorithmSettings& settings) {
  axis_in(x, settings.axis);
  return x;
}

std::int64_t signal_length(std::int64_t points, const AlgorithmSettings& settings) {
  return settings.length > 0 ? settings.length : 2 * (points - 1);
}

int last_transformed_axis(const Shape& shape, const AlgorithmSettings& settings) {
  return algorithms::checked_axis("axis", shape, settings.axis == kAllAxes ? -1 : settings.axis);
}

template <FftFunction kFunction>
io::Array describe_fft(io::Array x, const AlgorithmSettings& settings) {
  const Scalar scalar = x.type.components[0].scalar;
  const int parts = static_cast<int>(x.type.components.size());
  require_elements(algorithms::is_vector(x.type) && !holds_integers(scalar) && parts <= 2,
                   "real or complex numbers, such as float or float2 (T=float converts a file)", x);
  const Scalar precise = normalised_step(scalar) != 0 ? Scalar::kFloat : scalar;
  std::int64_t& extent = x.shape[last_transformed_axis(x.shape, settings)];
  if (kFunction == FftFunction::kRfft) {
    require_elements(parts == 1, "real numbers", x);
    extent = extent / 2 + 1;
  } else if (kFunction == FftFunction::kIrfft) {
    require_elements(parts == 2 && precise == scalar, "complex numbers", x);
    extent = signal_length(extent, settings);
  }
  if (workloads::count_of(x.shape) == 0) {
    throw ShapeError("the signal would have no points");
  }
  x.complex = kFunction != FftFunction::kIrfft;
  x.type = ElementType::vector(precise, x.complex ? 2 : 1);
  return x;
}

ReducedAxis kept_axis(const AlgorithmSettings& settings) {
  return settings.keep ? kKeepAxis : ReducedAxis::kDrop;
}

std::vector<int> named_axes(const AlgorithmSettings& settings) {
  return settings.axis == kAllAxes ? std::vector<int>() : std::vector{settings.axis};
}

AnyStream run_copy(const AnyStream& x, const AlgorithmSettings&) { return x; }

AnyStream run_sum(const AnyStream& x, const AlgorithmSettings& settings) {
  return sum(x, settings.axis, kept_axis(settings));
}

template <Operator::Builtin kOperator>
AnyStream run_extreme(const AnyStream& x, const AlgorithmSettings& settings) {
  return reduce(x, kOperator, settings.axis, kept_axis(settings));
}

template <auto kFind>
AnyStream run_place(const AnyStream& x, const AlgorithmSettings& settings) {
  return kFind(x, settings.axis, kept_axis(settings));
}

AnyStream run_cumsum(const AnyStream& x, const AlgorithmSettings& settings) {
  AnyStream totals = x.device().stream(running_total_type(x.type()), x.shape());
  inclusive_scan_into(x, totals, {.axis = settings.axis});
  return totals;
}

AnyStream run_sort(const AnyStream& x, const AlgorithmSettings& settings) {
  const NamedCall named_call("sort");
  AnyStream keys = x.device().stream(x.type(), x.shape());
  keys.copy_from(x);
  sort(keys, {.descending = settings.descending, .axis = settings.axis});
  return keys;
}

AnyStream run_argsort(const AnyStream& x, const AlgorithmSettings& settings) {
  return argsort(x, {.descending = settings.descending, .axis = settings.axis});
}

AnyStream run_histogram(const AnyStream& x, const AlgorithmSettings& settings) {
  return histogram(x, settings.bins, settings.low, settings.high);
}

AnyStream run_transpose(const AnyStream& x, const AlgorithmSettings&) { return transpose(x); }

template <bool kBack>
AnyStream run_shift(const AnyStream& x, const AlgorithmSettings& settings) {
  return detail::fft_shift(x, named_axes(settings), kBack);
}

template <FftFunction kFunction, bool kEveryAxis>
AnyStream run_fft(const AnyStream& x, const AlgorithmSettings& settings) {
  Shape lengths;
  if (kFunction == FftFunction::kIrfft) {
    const int axis = last_transformed_axis(x.shape(), settings);
    lengths = x.shape();
    lengths[axis] = signal_length(lengths[axis], settings);
    lengths = kEveryAxis ? lengths : Shape(lengths[axis]);
  }
  return detail::fft_transform(kFunction, kEveryAxis, x, lengths, {.axes = named_axes(settings)});
}

template <FftFunction kFunction, bool kEveryAxis>
constexpr Algorithm transform_named(std::string_view name, std::string_view settings) {
  return {name, settings, Algorithm::Result::kOfEachElement, describe_fft<kFunction>,
          run_fft<kFunction, kEveryAxis>};
}

std::span<const Algorithm> ready_algorithms() {
  using enum Algorithm::Result;
  using Finder = Stream<std::uint32_t> (*)(const AnyStream&, int, ReducedAxis);
  static constexpr Algorithm kAlgorithms[] = {
      {"copy", "", kOfEachElement, describe_same, run_copy},
      {"sum", "axis keep", kReduced, describe_sum, run_sum},
      {"min", "axis keep", kReduced, describe_extreme, run_extreme<Operator::kMin>},
      {"max", "axis keep", kReduced, describe_extreme, run_extreme<Operator::kMax>},
      {"argmin", "axis keep", kReduced, describe_place, run_place<static_cast<Finder>(argmin)>},
      {"argmax", "axis keep", kReduced, describe_place, run_place<static_cast<Finder>(argmax)>},
      {"cumsum", "axis", kOfEachElement, describe_cumsum, run_cumsum},
      {"sort", "axis descending", kOfEachElement, describe_sort, run_sort},
      {"argsort", "axis descending", kOfEachElement, describe_argsort, run_argsort},
      {"histogram", "bins low high", kCounted, describe_histogram, run_histogram},
      {"transpose", "", kOfEachElement, describe_transpose, run_transpose},
      transform_named<FftFunction::kFft, false>("fft", "axis"),
      transform_named<FftFunction::kIfft, false>("ifft", "axis"),
      transform_named<FftFunction::kRfft, false>("rfft", "axis"),
      transform_named<FftFunction::kIrfft, false>("irfft", "axis length"),
      transform_named<FftFunction::kFft, true>("fftn", ""),
      transform_named<FftFunction::kIfft, true>("ifftn", ""),
      transform_named<FftFunction::kRfft, true>("rfftn", ""),
      transform_named<FftFunction::kIrfft, true>("irfftn", "length"),
      {"fftshift", "axis", kOfEachElement, describe_shift, run_shift<false>},
      {"ifftshift", "axis", kOfEachElement, describe_shift, run_shift<true>},
  };
  return kAlgorithms;
}

AlgorithmSettings parse_settings(const std::map<std::string, std::string>& texts) {
  const auto value_of = [&]<typename T>(const std::string& name, T value) {
    if (const auto given = texts.find(name); given != texts.end()) {
      workloads::Array constant{.name = name, .type = element_type<T>(), .shape = {1}};
      fill_constant(constant, given->second);
      std::memcpy(&value, constant.bytes.data(), sizeof value);
    }
    return value;
  };
  AlgorithmSettings settings;
  if (const auto given = texts.find("T"); given != texts.end()) {
    settings.type = number_type_named(given->second).value_or(ElementType());
    if (settings.type.components.empty()) {
      throw ArgumentError(fmt::format("'T' takes a type such as float3, not '{}'", given->second));
    }
  }
  settings.axis = value_of("axis", settings.axis);
  settings.keep = value_of("keep", settings.keep);
  settings.descending = value_of("descending", settings.descending);
  settings.low = value_of("low", settings.low);
  settings.high = value_of("high", settings.high);
  for (const auto& [name, count] :
       {std::pair("bins", &settings.bins), std::pair("length", &settings.length)}) {
    *count = value_of(name, 0);
    if (texts.contains(name) && *count < 1) {
      throw ArgumentError(fmt::format("'{}' must be at least 1", name));
    }
  }
  return settings;
}

}  // namespace

std::optional<AlgorithmCall> AlgorithmCall::find(const std::string& name, std::vector<std::string>& words) {
  constexpr std::string_view kPrefix = "runnel::";
  const std::span<const Algorithm> all = ready_algorithms();
  const auto found =
      std::ranges::find(all, name.substr(name.starts_with(kPrefix) ? kPrefix.size() : 0), &Algorithm::name);
  if (found == all.end()) {
    return std::nullopt;
  }
  std::vector<std::string> names = split(found->settings, ' ');
  names.emplace_back("T");
  AlgorithmCall call(*found);
  call.settings_ = parse_settings(take_values(words, names));
  const auto takes =
      fmt::format("the ready algorithm '{}', which takes x, r, {}", found->name, join(names, ", "));
  for (const std::string& word : words) {
    if (word.size() < 3 || (!word.starts_with("x=") && !word.starts_with("r="))) {
      throw ArgumentError(fmt::format("'{}' is not NAME=VALUE for {}", word, takes));
    }
  }
  return call;
}

Signature AlgorithmCall::signature() const {
  const bool gives_one_value =
      algorithm_->result == Algorithm::Result::kReduced && settings_.axis == kAllAxes;
  return {std::string(algorithm_->name),
          {{"x", ParameterKind::kInput, settings_.type, "T"},
           {"r", gives_one_value ? ParameterKind::kReduce : ParameterKind::kOutput, {}, "R"}}};
}

io::Array AlgorithmCall::result_for(const io::Array& x) const { return algorithm_->describe(x, settings_); }

bool AlgorithmCall::follows_length() const { return algorithm_->result == Algorithm::Result::kOfEachElement; }

AnyStream AlgorithmCall::operator()(const AnyStream& x) const { return algorithm_->run(x, settings_); }

std::string algorithm_names() {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : ready_algorithms()) {
    names.emplace_back(algorithm.name);
  }
  return join(names, ", ");
}

}  // namespace runnel::tool
