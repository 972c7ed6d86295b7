#include "tests/differential/sequence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <runnel/types.hpp>

#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

using Action = Step::Action;

constexpr int kCalls = 6;

/// How a stream's extents relate to those that the calls run over.
enum class Size {
  kSame,
  kPadded,   ///< Larger: used through views.
  kDivisor,  ///< Replicated when read; also the target of reductions.
  kDoubled,  ///< Strided when read.
};

class SequenceWriter {
 public:
  SequenceWriter(const RandomModule& module, const Seeds& seeds, Scale scale)
      : module_(module),
        plan_(~seeds.calls),
        shapes_(seeds.shapes << 32),
        values_(seeds.values),
        domain_(random_domain(scale)) {}

  Sequence write() {
    std::size_t next = plan_.bits();
    for (int i = 0; i < kCalls; ++i) {
      const int choice = plan_.between(0, 11);
      if (choice < 2) {
        reduce();
      } else if (choice == 2 && i > 0) {
        transfer();
      } else {
        next = plan_.chance(0.85) ? next + 1 : plan_.bits();
        call(module_.maps[next % module_.maps.size()]);
      }
    }
    for (int stream = 0; stream < count(); ++stream) {
      if (!states_[stream].dropped) {
        add(Action::kDownload, {{stream}});
      }
    }
    return sequence_;
  }

 private:
  struct State {
    Size size;
    bool readable = true;
    bool dropped = false;
  };

  [[nodiscard]] int count() const { return static_cast<int>(states_.size()); }

  void add(Action action, std::vector<Operand> operands, const std::string& kernel = "") {
    sequence_.steps.push_back({action, kernel, std::move(operands)});
  }

  Shape random_domain(Scale scale) {
    std::vector<std::int64_t> extents(module_.rank);
    std::int64_t room = shapes_.chance(0.1) ? 4096 : 300;
    for (int axis = module_.rank - 1; axis >= 0; --axis) {
      const std::int64_t most =
          std::min<std::int64_t>(room, std::int64_t{4} << shapes_.between(0, room > 300 ? 10 : 5));
      extents[axis] = shapes_.between<std::int64_t>(1, most);
      room /= extents[axis];
    }
    if (module_.needs.groups) {
      extents.back() = std::max<std::int64_t>(1, extents.back() / kGroupSize) * kGroupSize;
    }
    while (scale == Scale::kLarge &&
           std::reduce(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies()) < 40000) {
      extents[shapes_.chance(0.6) ? 0 : module_.rank - 1] *= shapes_.between(2, 3);
    }
    return Shape(extents);
  }

  int create(const Kind& kind, Size size, bool with_data) {
    Shape shape = domain_;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (size == Size::kPadded) {
        shape[axis] += shapes_.between(0, axis == shape.rank() - 1 ? 9 : 2);
      } else if (size == Size::kDoubled) {
        shape[axis] *= shapes_.between(1, 2);
      } else if (size == Size::kDivisor) {
        for (shape[axis] = shapes_.between<std::int64_t>(1, domain_[axis]);
             domain_[axis] % shape[axis] != 0;) {
          --shape[axis];
        }
      }
    }
    sequence_.streams.push_back({kind, shape, with_data ? std::optional(values_.bits()) : std::nullopt});
    states_.push_back({size});
    return count() - 1;
  }

  /// A stream that fits and is not among `taken`, more likely a recent one; or else a new one.
  int find(const Kind& kind, Size size, const std::vector<int>& taken = {}) {
    for (int stream = count() - 1; stream >= 0; --stream) {
      const State& state = states_[stream];
      if (sequence_.streams[stream].kind == kind && state.size == size && state.readable && !state.dropped &&
          std::find(taken.begin(), taken.end(), stream) == taken.end() && plan_.chance(0.8)) {
        return stream;
      }
    }
    return create(kind, size, true);
  }

  Operand operand_of(int stream) {
    if (states_[stream].size != Size::kPadded) {
      return {stream};
    }
    Index begin = domain_;
    Index end = domain_;
    for (int axis = 0; axis < domain_.rank(); ++axis) {
      begin[axis] = shapes_.between<std::int64_t>(0, sequence_.streams[stream].shape[axis] - domain_[axis]);
      end[axis] += begin[axis];
    }
    return {stream, std::pair(begin, end)};
  }

  [[nodiscard]] bool is_latest(const Kind& kind) const {
    return latest_ >= 0 && !states_[latest_].dropped && sequence_.streams[latest_].kind == kind;
  }

  Size same_or_padded() { return plan_.chance(0.75) ? Size::kSame : Size::kPadded; }

  void call(const RandomKernel& kernel) {
    std::vector<Operand> operands;
    std::vector<int> read;
    std::vector<int> written;
    for (const auto& [role, kind] : kernel.parameters) {
      if (role == ParameterKind::kConstant) {
        operands.push_back({.number = kind.scalar == Scalar::kFloat ? values_.between(-64, 64) / 4.0
                                                                    : values_.between(-99, 99)});
      } else if (role == ParameterKind::kScatter) {
        std::vector<int> taken = written;
        taken.insert(taken.end(), read.begin(), read.end());
        operands.push_back({find(kind, plan_.chance(0.5) ? Size::kSame : Size::kDivisor, taken)});
      } else if (role == ParameterKind::kOutput) {
        written.push_back(plan_.chance(0.5) ? create(kind, Size::kSame, false)
                                            : find(kind, same_or_padded(), written));
        operands.push_back(operand_of(written.back()));
      } else {
        const int choice = plan_.between(0, 7);
        const Size size = choice < 2 ? Size::kDivisor : choice == 2 ? Size::kDoubled : same_or_padded();
        read.push_back(is_latest(kind) && plan_.chance(0.85) ? latest_ : find(kind, size));
        operands.push_back(operand_of(read.back()));
      }
    }
    add(Action::kCall, operands, kernel.name);
    latest_ = written.front();
    for (const int stream : read) {
      if (std::find(written.begin(), written.end(), stream) == written.end()) {
        maybe_drop(stream);
      }
    }
  }

  void maybe_drop(int stream) {
    if (!states_[stream].dropped && states_[stream].size == Size::kSame && plan_.chance(0.7)) {
      states_[stream].dropped = true;
      add(Action::kDrop, {{stream}});
    }
  }

  void reduce() {
    RandomReduction reduction = plan_.pick(module_.reductions);
    for (int tries = 0; tries < 3 && !is_latest(reduction.kind); ++tries) {
      reduction = plan_.pick(module_.reductions);
    }
    const bool chained = is_latest(reduction.kind) && states_[latest_].size != Size::kDivisor;
    const Operand input = operand_of(chained ? latest_ : find(reduction.kind, same_or_padded()));
    if (reduction.kind.scalar == Scalar::kInt32 && reduction.kind.width == 1 && plan_.chance(0.5)) {
      add(Action::kReduceToHost, {input}, reduction.name);
    } else {
      const int target = create(reduction.kind, Size::kDivisor, false);
      states_[target].readable = reduction.tame;
      latest_ = reduction.tame ? target : latest_;
      add(Action::kCall, {input, {target}}, reduction.name);
    }
    maybe_drop(input.stream);
  }

  /// Moves data while launches are pending.
  void transfer() {
    const Kind kind = plan_.pick(sequence_.streams).kind;
    const Operand target = operand_of(find(kind, plan_.chance(0.5) ? Size::kSame : Size::kPadded));
    const int choice = plan_.between(0, 2);
    if (choice == 0) {
      add(Action::kCopy, {target, operand_of(find(kind, Size::kPadded))});
    } else if (choice == 1) {
      add(Action::kUpload, {target, {.number = static_cast<double>(values_.between(0, 9999))}});
    } else {
      add(Action::kDownload, {target});
    }
  }

  const RandomModule& module_;
  Random plan_;
  Random shapes_;
  Random values_;
  Shape domain_;
  Sequence sequence_;
  std::vector<State> states_;
  int latest_ = -1;  ///< The last result, which the next call is likely to read.
};

double wild_number(Random& random) {
  constexpr double kSpecial[] = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN};
  return random.chance(0.3)
             ? random.pick(kSpecial)
             : std::ldexp(random.between(1.0, 2.0), random.between(-6, 5)) * (random.chance(0.5) ? 1 : -1);
}

std::uint64_t random_number(const Kind& kind, Random& random) {
  const Scalar scalar = kind.scalar;
  if (kind.wild) {
    const double value = wild_number(random);
    return scalar == Scalar::kDouble ? std::bit_cast<std::uint64_t>(value)
                                     : std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  const auto tame =
      static_cast<float>(random.chance(0.3) ? random.between(-8, 8) : random.between(-1024, 1024)) / 4;
  if (scalar == Scalar::kFloat) {
    return std::bit_cast<std::uint32_t>(tame);
  }
  if (scalar == Scalar::kHalf) {
    return Half::from_float(tame).bits;
  }
  constexpr std::uint32_t kEdges[] = {0, 1, 2, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF};
  if (random.chance(0.4)) {
    return random.chance(0.5) ? random.pick(kEdges) : random.between(-20, 20);
  }
  return random.bits();
}

std::string to_string(const Operand& operand) {
  if (operand.stream < 0) {
    return fmt::format("{}", operand.number);
  }
  return fmt::format("s{}", operand.stream) +
         (operand.view ? fmt::format(".view({}, {})", runnel::to_string(operand.view->first),
                                     runnel::to_string(operand.view->second))
                       : "");
}

}  // namespace

Sequence random_sequence(const RandomModule& module, const Seeds& seeds, Scale scale) {
  return SequenceWriter(module, seeds, scale).write();
}

std::vector<std::byte> random_elements(const Kind& kind, std::size_t count, std::uint64_t seed) {
  Random random(seed);
  const std::uint32_t size = size_of(kind.scalar);
  std::vector<std::byte> bytes(count * kind.width * size);
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    const std::uint64_t bits = random_number(kind, random);
    std::memcpy(&bytes[at], &bits, size);
  }
  return bytes;
}

std::string to_string(const Sequence& sequence) {
  constexpr std::string_view kActions[] = {"",    "reduce to the host with ", "copy", "upload", "download",
                                           "drop"};
  std::string text;
  for (std::size_t i = 0; i < sequence.streams.size(); ++i) {
    const StreamPlan& stream = sequence.streams[i];
    text += fmt::format("s{} = {} {}, {}\n", i,
                        runnel::to_string(ElementType::vector(stream.kind.scalar, stream.kind.width)),
                        runnel::to_string(stream.shape), stream.data_seed ? "random" : "zeros");
  }
  for (std::size_t i = 0; i < sequence.steps.size(); ++i) {
    const Step& step = sequence.steps[i];
    std::string operands;
    for (const Operand& operand : step.operands) {
      operands += (operands.empty() ? "" : ", ") + to_string(operand);
    }
    text +=
        fmt::format("step {}: {}{}({})\n", i, kActions[static_cast<int>(step.action)], step.kernel, operands);
  }
  return text;
}

}  // namespace runnel::test
