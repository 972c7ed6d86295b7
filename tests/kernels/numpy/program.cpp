#include "tests/kernels/numpy/program.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <runnel/algebra.hpp>
#include <runnel/indexing.hpp>
#include <runnel/scan.hpp>
#include <runnel/sort.hpp>
#include <runnel/statistics.hpp>
#include <sstream>
#include <variant>

#include "runtime/stream/numbers.hpp"

namespace runnel::test {
namespace {

template <typename T>
std::vector<T> next_part(std::istream& line) {
  std::string part;
  std::getline(line, part, ':');
  std::istringstream items(part);
  return {std::istream_iterator<T>(items), {}};
}

using Operand = std::variant<Stream<int>, Stream<float>, Stream<double>, int, double>;

/// Calls `use` with the stream in its own type, which is int, float or double.
template <typename Use>
auto with_type(const AnyStream& stream, Use use) {
  if (stream.type() == element_type<int>()) {
    return use(Stream<int>(stream));
  }
  return stream.type() == element_type<float>() ? use(Stream<float>(stream)) : use(Stream<double>(stream));
}

/// One operation of those that `cases.py` can print, by its name.
using Operations = std::map<std::string_view, std::function<void()>>;

class ArrayMachine {
 public:
  explicit ArrayMachine(Device device) : device_(std::move(device)) {}

  void run(const ArrayStep& step) {
    step_ = &step;
    for (const Operations& kind : {transfers(), views(), reductions(), rearrangements()}) {
      if (const auto known = kind.find(step.operation); known != kind.end()) {
        return known->second();
      }
    }
    evaluate();
  }

 private:
  AnyStream& array(std::size_t word) { return arrays_[step_->words.at(word)]; }
  [[nodiscard]] int integer(std::size_t place) const { return static_cast<int>(step_->integers.at(place)); }
  /// One of so many equal parts of the integers.
  [[nodiscard]] Axes axes(std::size_t part = 0, std::size_t parts = 1) const {
    const std::size_t rank = step_->integers.size() / parts;
    return Axes(std::span(step_->integers).subspan(part * rank, rank));
  }

  Operand operand(std::size_t word) {
    const auto number = numbers_.find(step_->words.at(word));
    return number != numbers_.end()
               ? number->second
               : with_type(array(word), [](const auto& typed) { return Operand(typed); });
  }

  template <typename T>
  void load_if(std::string_view type) {
    if (step_->words[1] == type) {
      array(0) = device_.upload(std::vector<T>(step_->numbers.begin(), step_->numbers.end()), axes());
    }
  }

  void expect() {
    const AnyStream& stream = array(0);
    INFO(step_->words[0]);
    CHECK(to_string(stream.type()) == step_->words[1]);
    REQUIRE(to_string(stream.shape()) == to_string(axes()));
    std::vector<std::byte> bytes(stream.size() * stream.type().size);
    stream.download_bytes(bytes.data());
    std::vector<double> found(stream.size());
    load_field(fields_of(stream.type())[0], bytes.data(), stream.type().size, found);
    const double tolerance = step_->numbers[0];
    const std::span expected = std::span(step_->numbers).subspan(1);
    const auto first_wrong = std::ranges::mismatch(
        found, expected, [&](double a, double b) { return std::abs(a - b) <= tolerance * std::abs(b); });
    CHECK_MESSAGE(first_wrong.in1 == found.end(), "element ", first_wrong.in1 - found.begin(), " is ",
                  *first_wrong.in1, ", not ", *first_wrong.in2);
  }

  Operations transfers() {
    const auto load = [this] {
      load_if<int>("int");
      load_if<std::uint32_t>("uint");
      load_if<std::int64_t>("int64");
      load_if<float>("float");
      load_if<double>("double");
    };
    const auto number = [this] {
      const double value = step_->numbers[0];
      numbers_[step_->words[0]] =
          step_->words[1] == "int" ? Operand(static_cast<int>(value)) : Operand(value);
    };
    return {{"load", load}, {"number", number}, {"expect", [this] { expect(); }}};
  }

  Operations views() {
    return {
        {"box", [this] { array(0) = array(1).view(axes(0, 2), axes(1, 2)); }},
        {"stepped", [this] { array(0) = array(1).view(axes(0, 3), axes(1, 3), axes(2, 3)); }},
        {"transposed", [this] { array(0) = array(1).transposed(); }},
        {"permuted", [this] { array(0) = array(1).permuted(axes()); }},
        {"reversed", [this] { array(0) = array(1).reversed(integer(0)); }},
        {"reshaped", [this] { array(0) = array(1).reshaped(axes()); }},
    };
  }

  [[nodiscard]] ReducedAxis keep() const { return integer(1) != 0 ? kKeepAxis : ReducedAxis::kDrop; }

  /// Makes an array from another of any type.
  template <typename Make>
  std::function<void()> from_typed(Make make) {
    return [=, this] { array(0) = with_type(array(1), [&](const auto& x) -> AnyStream { return make(x); }); };
  }

  /// Changes an array of the type that the mean of another has.
  template <typename Fill>
  std::function<void()> into_reals(Fill fill) {
    return
        [=, this] { with_type(array(1), [&](const auto& x) { fill(x, decltype(mean(x, 0))(array(0))); }); };
  }

  Operations reductions() {
    return {
        {"sum", [this] { array(0) = sum(array(1), integer(0), keep()); }},
        {"min", from_typed([this](const auto& x) { return min(x, integer(0), keep()); })},
        {"max", from_typed([this](const auto& x) { return max(x, integer(0), keep()); })},
        {"argmin", [this] { array(0) = argmin(array(1), integer(0), keep()); }},
        {"argmax", [this] { array(0) = argmax(array(1), integer(0), keep()); }},
        {"mean", from_typed([this](const auto& x) { return mean(x, integer(0), keep()); })},
        {"variance", from_typed([this](const auto& x) { return variance(x, integer(0), keep()); })},
        {"sum_into", [this] { sum_into(array(1), array(0), integer(0)); }},
        {"min_into", [this] { min_into(array(1), array(0), integer(0)); }},
        {"max_into", [this] { max_into(array(1), array(0), integer(0)); }},
        {"argmin_into", [this] { argmin_into(array(1), array(0), integer(0)); }},
        {"argmax_into", [this] { argmax_into(array(1), array(0), integer(0)); }},
        {"mean_into", into_reals([this](const auto& x, const auto& out) { mean_into(x, out, integer(0)); })},
        {"variance_into",
         into_reals([this](const auto& x, const auto& out) { variance_into(x, out, integer(0)); })},
        {"scan", [this] { array(0) = inclusive_scan(array(1), {.axis = integer(0)}); }},
        {"sqrt", from_typed([](const auto& x) { return sqrt(x); })},
        {"exp", from_typed([](const auto& x) { return exp(x); })},
        {"log", from_typed([](const auto& x) { return log(x); })},
        {"tanh", from_typed([](const auto& x) { return tanh(x); })},
    };
  }

  [[nodiscard]] SortOptions sort_options() const {
    return {.descending = integer(1) != 0, .axis = integer(0)};
  }

  void sort_arrays() {
    std::vector<AnyStream> values;
    for (std::size_t word = 1; word < step_->words.size(); ++word) {
      values.push_back(array(word));
    }
    values.empty() ? sort(array(0), sort_options()) : sort_by_key(array(0), values, sort_options());
  }

  /// `call` gets the values, the indices, the target, perhaps an operator, and the axis.
  template <typename Call>
  std::function<void()> scattering(Call call) {
    return [=, this] {
      if (step_->words.size() == 3) {
        return call(array(1), array(2), array(0), integer(0));
      }
      call(array(1), array(2), array(0), step_->words[3] == "sum" ? Operator::kSum : Operator::kMax,
           integer(0));
    };
  }

  Operations rearrangements() {
    return {
        {"sort", [this] { sort_arrays(); }},
        {"argsort", [this] { array(0) = argsort(array(1), sort_options()); }},
        {"gather", [this] { array(0) = gather(array(1), array(2), integer(0)); }},
        {"gather_along", [this] { array(0) = gather_along(array(1), array(2), integer(0)); }},
        {"scatter", scattering([](const auto&... arguments) { scatter(arguments...); })},
        {"scatter_along", scattering([](const auto&... arguments) { scatter_along(arguments...); })},
        {"matmul_into",
         [this] {
           matmul_into(array(1), array(2), array(0), {integer(0) != 0, integer(1) != 0});
         }},
    };
  }

  /// An expression of two operands, which are its last.
  void evaluate() {
    const std::size_t last = step_->words.size() - 1;
    const auto run_on = [this]<typename A, typename B>(const A& a, const B& b) {
      if constexpr (detail::Terms<A, B>) {
        step_->operation.ends_with("_into") ? update(a, b) : combine(a, b);
      } else {
        FAIL("an expression needs a stream");
      }
    };
    std::visit(run_on, operand(last - 1), operand(last));
  }

  template <typename A, typename B>
  void combine(const A& a, const B& b) {
    // clang-format off
    const std::string& name = step_->operation;
    if (name == "add") { array(0) = a + b; }
    if (name == "subtract") { array(0) = a - b; }
    if (name == "multiply") { array(0) = a * b; }
    if (name == "divide") { array(0) = a / b; }
    if (name == "remainder") { array(0) = a % b; }
    if (name == "minimum") { array(0) = minimum(a, b); }
    if (name == "maximum") { array(0) = maximum(a, b); }
    if (name == "less") { array(0) = a < b; }
    if (name == "greater_equal") { array(0) = a >= b; }
    if (name == "equal") { array(0) = a == b; }
    if (name == "where") { array(0) = where(Stream<int>(array(1)), a, b); }
    // clang-format on
  }

  template <typename A, typename B>
  void update(const A& a, const B& b) {
    constexpr bool kKeepsFractions = !std::same_as<A, Stream<int>> || std::integral<detail::CommonNumber<B>>;
    if constexpr (std::derived_from<A, AnyStream> && kKeepsFractions) {
      // clang-format off
      const std::string& name = step_->operation;
      if (name == "assign_into") { assign(a, b); }
      if (name == "add_into") { a += b; }
      if (name == "subtract_into") { a -= b; }
      if (name == "multiply_into") { a *= b; }
      // clang-format on
    }
  }

  Device device_;
  const ArrayStep* step_ = nullptr;
  std::map<std::string, AnyStream> arrays_;
  std::map<std::string, Operand> numbers_;
};

}  // namespace

std::vector<ArrayProgram> parse_programs(const std::string& text) {
  std::vector<ArrayProgram> programs;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream parts(line);
    std::string operation;
    parts >> operation;
    if (operation == "case") {
      programs.emplace_back();
    } else {
      programs.back().steps.push_back({operation, next_part<std::string>(parts),
                                       next_part<std::int64_t>(parts), next_part<double>(parts)});
    }
    programs.back().listing += line.substr(0, line.rfind(':')) + '\n';
  }
  return programs;
}

void run_program(const Device& device, const ArrayProgram& program) {
  ArrayMachine machine(device);
  for (const ArrayStep& step : program.steps) {
    machine.run(step);
  }
}

}  // namespace runnel::test
