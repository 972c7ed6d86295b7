#include "tests/differential/replay.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <runnel/types.hpp>

namespace runnel::test {
namespace {

using Action = Step::Action;

class Player {
 public:
  Player(const Sequence& sequence, const Module& module, const Device& device)
      : sequence_(sequence), module_(module) {
    for (const auto& [kind, shape, data_seed] : sequence.streams) {
      const AnyStream& stream =
          streams_.emplace_back(device.stream(ElementType::vector(kind.scalar, kind.width), shape));
      if (data_seed) {
        stream.upload_bytes(random_elements(kind, stream.size(), *data_seed).data());
      }
    }
  }

  std::vector<Observation> play() {
    std::vector<Observation> observations;
    for (std::size_t at = 0; at < sequence_.steps.size(); ++at) {
      if (std::vector<std::byte> bytes = perform(sequence_.steps[at]); !bytes.empty()) {
        observations.push_back({at, kind_of(sequence_.steps[at]), std::move(bytes)});
      }
    }
    return observations;
  }

 private:
  [[nodiscard]] const Kind& kind_of(const Step& step) const {
    return sequence_.streams[step.operands[0].stream].kind;
  }

  [[nodiscard]] AnyStream stream_of(const Operand& operand) const {
    const AnyStream whole = operand.stream < 0 ? AnyStream() : streams_[operand.stream];
    return operand.view ? whole.view(operand.view->first, operand.view->second) : whole;
  }

  /// Returns what came back to the host.
  std::vector<std::byte> perform(const Step& step) {
    const AnyStream first = stream_of(step.operands[0]);
    std::vector<std::byte> result;
    switch (step.action) {
      case Action::kCall:
        call(step);
        break;
      case Action::kReduceToHost:
        result.resize(first.type().size);
        module_[step.kernel].call(
            std::array{Argument::of(first), Argument::variable(first.type(), result.data())});
        break;
      case Action::kCopy:
        first.copy_from(stream_of(step.operands[1]));
        break;
      case Action::kUpload:
        first.upload_bytes(
            random_elements(kind_of(step), first.size(), static_cast<std::uint64_t>(step.operands[1].number))
                .data());
        break;
      case Action::kDownload:
        result.resize(first.size() * first.type().size);
        first.download_bytes(result.data());
        break;
      case Action::kDrop:
        streams_[step.operands[0].stream] = {};
        break;
    }
    return result;
  }

  /// A map's constants are a float and an int, and come first.
  void call(const Step& step) const {
    const auto real = static_cast<float>(step.operands[0].number);
    const auto whole = static_cast<int>(step.operands[1].number);
    std::vector<AnyStream> streams(step.operands.size());
    std::vector<Argument> arguments;
    for (std::size_t i = 0; i < streams.size(); ++i) {
      streams[i] = stream_of(step.operands[i]);
      arguments.push_back(streams[i] ? Argument::of(streams[i])
                          : i == 0   ? Argument::of(real)
                                     : Argument::of(whole));
    }
    module_[step.kernel].with({.resize = true}).call(arguments);
  }

  const Sequence& sequence_;
  const Module& module_;
  std::vector<AnyStream> streams_;
};

/// A real's value, or an integer's bits.
long double number_at(const Observation& observation, std::size_t index) {
  const Scalar scalar = observation.kind.scalar;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &observation.bytes[index * size_of(scalar)], size_of(scalar));
  switch (scalar) {
    case Scalar::kHalf:
      return Half::from_bits(static_cast<std::uint16_t>(bits)).to_float();
    case Scalar::kFloat:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case Scalar::kDouble:
      return std::bit_cast<double>(bits);
    default:
      return bits;
  }
}

bool agree(const Kind& kind, long double got, long double want, double tolerance) {
  if (kind.wild) {
    return std::isnan(want) ? std::isnan(got) : got == want && std::signbit(got) == std::signbit(want);
  }
  return std::abs(got - want) <= (kind.exact ? 0 : tolerance * std::abs(want));
}

}  // namespace

std::vector<Observation> replay(const Sequence& sequence, const Module& module, const Device& device) {
  return Player(sequence, module, device).play();
}

std::string first_difference(const std::vector<Observation>& actual, const std::vector<Observation>& expected,
                             double tolerance) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Kind& kind = expected[i].kind;
    if (actual[i].bytes == expected[i].bytes) {
      continue;
    }
    for (std::size_t index = 0; index < expected[i].bytes.size() / size_of(kind.scalar); ++index) {
      const long double got = number_at(actual[i], index);
      const long double want = number_at(expected[i], index);
      if (!agree(kind, got, want, tolerance)) {
        return fmt::format("at step {}, component {} of element {} is {}, not {}", expected[i].step,
                           index % kind.width, index / kind.width, got, want);
      }
    }
  }
  return "";
}

}  // namespace runnel::test
