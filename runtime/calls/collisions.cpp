#include "runtime/calls/collisions.hpp"

#include <fmt/format.h>

#include <map>

#include "runtime/calls/copy.hpp"
#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/recipes/number_formats.hpp"

namespace runnel {
namespace {

/// The words for one number, each a maximum. Those that start with "least" hold complements.
enum TallyWord : std::uint8_t {
  kGreatestWriter,
  kLeastWriter,
  kGreatestValue,
  kLeastValue,
  kSite,
  kTallyWords
};

constexpr std::int64_t kLargestTally = std::int64_t{1} << 28;

std::int32_t words_per_element(const Parameter& array) {
  return kTallyWords * static_cast<std::int32_t>(array.type.components.size());
}

/// Has the source's parameters, and then a tally for each array that it stores to.
ir::Kernel tallying_kernel(const ir::Kernel& source) {
  using ir::Op;
  using ir::Type;
  ir::Kernel kernel = source.without_code();
  kernel.signature.name += " (check)";
  std::map<std::int32_t, std::int32_t> tallies;
  for (std::int32_t slot = 0; slot < std::ssize(source.parameters()); ++slot) {
    if (source.contains(Op::kScatter, slot)) {
      tallies[slot] = declare(kernel, "tally", ParameterKind::kScatter, ElementType::vector(Scalar::kUint32),
                              source.parameters()[slot].rank);
    }
  }
  ir::Builder b(kernel);
  constexpr std::uint32_t kOddMultiplier = 0x9E3779B1;
  ir::Value writer = b.word(0);
  for (const ir::Value position : own_place(b)) {
    writer = b.add(b.mul(writer, b.word(kOddMultiplier)), b.bitcast(Type::kUint, position));
  }
  ir::inline_code(b, source, [&](const ir::Instruction& store) -> std::optional<ir::Value> {
    if (store.op != Op::kScatter) {
      return store.op == Op::kOutput ? std::optional(ir::kNone) : std::nullopt;
    }
    const std::int32_t width = words_per_element(source.parameters()[store.slot]);
    const ir::Value x = b.clamp(store.args[1], b.integer(-1), b.integer(INT32_MAX / width - 1));
    const bool is_double = b.type_of(store.args[0]) == Type::kDouble;
    const ir::Value value =
        b.bitcast(Type::kUint, is_double ? b.convert(Type::kFloat, store.args[0]) : store.args[0]);
    std::int32_t next = store.component * kTallyWords;
    for (const ir::Value word :
         {writer, b.op(Op::kNot, writer), value, b.op(Op::kNot, value), b.word(store.site + 1)}) {
      b.emit({.op = Op::kScatterAtomic,
              .type = Type::kUint,
              .args = {word, word, b.add(b.mul(x, b.integer(width)), b.integer(next++)), store.args[2],
                       store.args[3], store.args[4]},
              .slot = tallies.at(store.slot),
              .bits = static_cast<std::uint64_t>(ir::Atomic::kMax)});
    }
    // Only atomics can see what is stored.
    return source.contains(Op::kScatterAtomic, store.slot) ? std::nullopt : std::optional(ir::kNone);
  });
  return kernel;
}

std::string stored_text(Scalar scalar, std::uint32_t bits) {
  ir::Kernel scratch;
  ir::Builder b(scratch);
  scalar = scalar == Scalar::kDouble ? Scalar::kFloat : scalar;
  const ir::Instruction number =
      scratch[ir::decode(b, scalar, b.constant(ir::value_type(ir::raw_scalar(scalar)), bits))];
  const double value = ir::to_number(number.type, number.bits);
  return ir::is_real(number.type) ? fmt::format("{:g}", value) : fmt::format("{}", value);
}

std::string index_text(std::size_t element, const Coordinates& extents, int rank) {
  std::string text;
  for (int axis = 0; rank > 1 && axis < rank; ++axis) {
    text += fmt::format("{}{}={}", axis == 0 ? "(" : ", ", "xyzw"[axis], element % extents[axis]);
    element /= extents[axis];
  }
  return rank > 1 ? text + ')' : std::to_string(element);
}

std::optional<Collision> first_collision(const Launch& launch, std::size_t slot,
                                         const Stream<std::uint32_t>& tally) {
  const ir::Kernel& code = launch.kernel->code;
  const Parameter& array = code.parameters()[slot];
  const std::vector<Component>& components = launch.views[slot].contents->type.components;
  const std::vector<std::uint32_t> words = tally.to_vector();
  for (std::size_t number = 0; number < words.size() / kTallyWords; ++number) {
    const std::uint32_t* const word = &words[number * kTallyWords];
    if (word[kSite] == 0 || word[kGreatestWriter] == ~word[kLeastWriter] ||
        word[kGreatestValue] == ~word[kLeastValue]) {
      continue;
    }
    const Scalar scalar = components[number % components.size()].scalar;
    return Collision{
        code.sites[word[kSite] - 1],
        fmt::format("several elements store to index {} of '{}', among them {} and {}",
                    index_text(number / components.size(), launch.views[slot].box.extents, array.rank),
                    array.name, stored_text(scalar, ~word[kLeastValue]),
                    stored_text(scalar, word[kGreatestValue]))};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Collision> find_collisions(const Call& call, const Launch& launch) {
  const ir::Kernel& code = launch.kernel->code;
  if (call.find(ParameterKind::kScatter) < 0 || !code.contains(ir::Op::kScatter)) {
    return {};
  }
  std::vector<View> views = launch.views;
  std::vector<std::pair<std::size_t, Stream<std::uint32_t>>> tallies;
  for (std::int32_t slot = 0; slot < std::ssize(launch.views); ++slot) {
    const View& view = launch.views[slot];
    const Coordinates& size = view.box.extents;
    if (code.contains(ir::Op::kScatterAtomic, slot)) {
      const AnyStream copy = call.device.stream(view.contents->type, {size[3], size[2], size[1], size[0]});
      record_copy(copy, view, views[slot] = detail::Access::view(copy));
    }
    if (code.contains(ir::Op::kScatter, slot)) {
      const std::int64_t width = words_per_element(code.parameters()[slot]);
      if (volume(size) * width > kLargestTally) {
        throw Error(
            fmt::format("'{}' is too large to look for colliding stores in", code.parameters()[slot].name));
      }
      tallies.emplace_back(slot,
                           call.device.stream<std::uint32_t>({size[3], size[2], size[1], size[0] * width}));
      views.push_back(detail::Access::view(tallies.back().second));
    }
  }
  Launch tallying{
      .kernel = call.state().kernels().get(Key("tally", launch.kernel->fingerprint, call.kernel.identity),
                                           [&] { return tallying_kernel(code); }),
      .domain = launch.domain,
      .constants = launch.constants};
  tallying.bind(views);
  tallying.backend = call.state().choose_backend(*tallying.kernel, call.options.backend, Backend::kAuto);
  call.state().record(std::move(tallying));

  std::vector<Collision> collisions;
  for (const auto& [slot, tally] : tallies) {
    if (std::optional<Collision> found = first_collision(launch, slot, tally)) {
      collisions.push_back(std::move(*found));
    }
  }
  return collisions;
}

}  // namespace runnel
