// A vout is filled by gathers alone, so it works on every backend. One pass counts each element's
// pushes. Sums of those counts form a pyramid, down which each result finds the element that
// pushes it. A last pass runs that element again and keeps the one push.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <tuple>

#include "runtime/calls/domain.hpp"
#include "runtime/calls/inspect.hpp"
#include "runtime/calls/map.hpp"
#include "runtime/calls/typical_launch.hpp"
#include "runtime/ir/recipes/number_formats.hpp"
#include "runtime/ir/recipes/scaling.hpp"
#include "runtime/plan/fused_kernel.hpp"

namespace runnel {
namespace {

using detail::Access;
using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;
using enum ParameterKind;

constexpr std::int64_t kChildren = 16;

const Module& pyramid_kernels() {
  static const Module* const module = new Module(compile(R"(
    #define CHILDREN 16

    // Saturates, so that too many results are refused rather than miscounted.
    kernel void vout_sum(uint counts[], out uint total<>) {
      int first = CHILDREN * instance().x;
      total = 0;
      for (int i = 0; i < CHILDREN; i++) {
        total = min(total + (first + i < extentof(counts).x ? counts[first + i] : 0u), 0x7fffffffu);
      }
    }

    // A place is a node of the pyramid, and which of the pushes under it is meant.
    kernel void vout_start(out uint2 place<>) { place = uint2(0, instance().x); }

    kernel void vout_descend(uint counts[], uint2 above<>, out uint2 place<>) {
      int first = CHILDREN * (int)above.x;
      bool beyond = true;
      place = uint2(first, above.y);
      for (int i = 0; i < CHILDREN; i++) {
        uint count = counts[first + i];
        beyond = beyond && place.y >= count;
        if (beyond) place = uint2(place.x + 1, place.y - count);
      }
    }
  )",
                                                         {.name = "<vout>", .checked = false}));
  return *module;
}

// The components of the constant that the derived kernels add.
constexpr int kResultWidth = 0;
constexpr int kResultCount = 1;
/// For each axis of the domain but the last, its extent and then its reciprocal, as ir::ratio_words.
constexpr int kFirstExtent = 2;
constexpr int kWordsPerAxis = 1 + ir::kRatioWords;

/// Derives kernels that have the source's parameters, then the constant, then `places` and a result.
class Deriver {
 public:
  Deriver(const ir::Kernel& source, std::int32_t vout, int rank, bool drops_infinity)
      : source_(source),
        vout_(vout),
        rank_(rank),
        drops_infinity_(drops_infinity),
        kernel_{.signature = {.name = source.signature.name}},
        b_(kernel_) {
    declare_for_splicing(kernel_, source, rank);
    sizes_ = declare(kernel_, "sizes", kConstant,
                     ElementType::vector(Scalar::kUint32, kFirstExtent + (rank - 1) * kWordsPerAxis));
    places_ = declare(kernel_, "places", kGather, ElementType::vector(Scalar::kUint32, 2), 1);
    pushes_ = b_.variable(Type::kUint);
    b_.store(pushes_, b_.word(0));
  }

  /// Over the elements in one row: how often each pushes.
  ir::Kernel counter() {
    const std::int32_t counts = declare(kernel_, "counts", kOutput, ElementType::vector(Scalar::kUint32));
    run_element(own_place(b_)[0], [](const Instruction&) {});
    write_output(b_, counts, 0, b_.load(pushes_));
    return std::move(kernel_);
  }

  /// Over the results: each one's value, or the padding past the last.
  ir::Kernel emitter(const ElementType& type) {
    const std::int32_t results = declare(kernel_, "results", kOutput, ir::raw_type(type));
    std::vector<std::int32_t> kept;
    for (const Component& component : type.components) {
      const Type value_type = ir::value_type(component.scalar);
      const double padding = ir::is_real(value_type) ? std::numeric_limits<double>::infinity() : 0;
      const Value raw = ir::encode(b_, component.scalar, b_.number(value_type, padding));
      b_.store(kept.emplace_back(b_.variable(b_.type_of(raw))), raw);
    }
    Place at = own_place(b_);
    at[0] = b_.add(at[0], b_.mul(at[1], size(kResultWidth)));
    b_.begin_if(b_.less(at[0], size(kResultCount)));
    const Value wanted = read_at(b_, places_, 1, at);
    run_element(b_.bitcast(Type::kInt, read_at(b_, places_, 0, at)), [&](const Instruction& push) {
      const Value before = b_.load(kept[push.component]);
      b_.store(kept[push.component], b_.select(b_.equal(b_.load(pushes_), wanted), push.args[0], before));
    });
    b_.end_if();
    for (std::size_t component = 0; component < kept.size(); ++component) {
      write_output(b_, results, static_cast<std::int32_t>(component), b_.load(kept[component]));
    }
    return std::move(kernel_);
  }

 private:
  Value size(int component) { return b_.bitcast(Type::kInt, read_constant(b_, sizes_, component)); }

  void run_element(Value index, const std::function<void(const Instruction&)>& on_push) {
    Place place{index, b_.integer(0), b_.integer(0), b_.integer(0)};
    for (int axis = 0; axis + 1 < rank_; ++axis) {
      const int extent = kFirstExtent + axis * kWordsPerAxis;
      std::array<Value, ir::kRatioWords> reciprocal{};
      for (int word = 0; word < ir::kRatioWords; ++word) {
        reciprocal[word] = read_constant(b_, sizes_, extent + 1 + word);
      }
      place[axis + 1] = ir::scale(b_, place[axis], reciprocal);
      place[axis] = b_.sub(place[axis], b_.mul(place[axis + 1], size(extent)));
    }
    std::int32_t last_component = 0;
    for (const Instruction& instruction : source_.code) {
      if (instruction.op == Op::kPush && instruction.slot == vout_) {
        last_component = std::max(last_component, instruction.component);
      }
    }
    Value counts = ir::kNone;
    splice_at(b_, source_, place, place, [&](const Instruction& write) {
      if (write.op != Op::kPush || write.slot != vout_) {
        return;
      }
      if (write.component == 0) {
        const bool may_drop = drops_infinity_ && ir::is_real(b_.type_of(write.args[0]));
        counts = may_drop ? b_.op(Op::kNot, b_.op(Op::kIsInf, write.args[0])) : b_.boolean(true);
      }
      on_push(write);
      if (write.component == last_component) {
        b_.store(pushes_, b_.add(b_.load(pushes_), b_.convert(Type::kUint, counts)));
      }
    });
  }

  const ir::Kernel& source_;
  std::int32_t vout_;
  int rank_;
  bool drops_infinity_;  ///< As Brook does, where it marks the lack of a value.
  ir::Kernel kernel_;
  ir::Builder b_;
  std::int32_t sizes_ = 0;
  std::int32_t places_ = 0;
  std::int32_t pushes_ = 0;
};

ir::Kernel without_pushes(const ir::Kernel& source) {
  ir::Kernel kernel{.signature = source.signature};
  ir::Builder b(kernel);
  ir::inline_code(b, source, [](const Instruction& instruction) {
    return instruction.op == Op::kPush ? std::optional(ir::kNone) : std::nullopt;
  });
  return kernel;
}

/// Brook keeps the results of a grid in rows as wide as that.
Shape results_shape(const Call& call, const Shape& domain, std::int64_t count) {
  if (!call.options.brook_rules || domain.rank() == 1) {
    return {count};
  }
  return {count == 0 ? 0 : ceil_div(count, domain[1]), domain[1]};
}

class Compactor {
 public:
  Compactor(const Call& call, const Launch& base, const Shape& domain)
      : call_(call),
        base_(base),
        domain_(domain),
        rank_(domain.rank()),
        schedule_(schedule_for(call, volume(base.domain))) {}

  /// The results, and how many of them were pushed. `vout` is a slot of the adapted kernel.
  std::pair<AnyStream, std::int64_t> collect(std::int32_t vout) const {
    std::vector<Stream<std::uint32_t>> pyramid{call_.device.stream<std::uint32_t>({volume(base_.domain)})};
    run(Key("count"), vout, {}, pyramid.back(), [](Deriver& deriver) { return deriver.counter(); });
    while (pyramid.back().size() > 1) {
      Stream<std::uint32_t> sums =
          call_.device.stream<std::uint32_t>({ceil_div(pyramid.back().shape()[0], kChildren)});
      helper("vout_sum")(pyramid.back(), sums);
      pyramid.push_back(sums);
    }
    const std::int64_t count = pyramid.back().to_vector()[0];
    const ElementType& type = base_.views[vout].contents->type;
    AnyStream results = call_.device.stream(type, results_shape(call_, domain_, count));
    if (count > 0) {
      const Stream<uint2> places = call_.device.stream<uint2>({count});
      helper("vout_start")(places);
      for (auto level = pyramid.rbegin() + 1; level != pyramid.rend(); ++level) {
        helper("vout_descend")(*level, places, places);
      }
      run(Key("emit", type), vout, places, results, [&](Deriver& deriver) { return deriver.emitter(type); });
    }
    return {results, count};
  }

  void write_other_outputs() const {
    Launch launch = base_;
    launch.kernel = call_.state().kernels().get(key(Key("outputs"), 0),
                                                [&] { return without_pushes(base_.kernel->code); });
    launch.bind(base_.views);
    submit(call_, std::move(launch), schedule_);
  }

 private:
  [[nodiscard]] Kernel helper(std::string_view name) const {
    return pyramid_kernels()[name].on(call_.options.backend);
  }

  [[nodiscard]] Key key(Key role, std::int32_t vout) const {
    return role.add(base_.kernel->fingerprint, call_.kernel.identity, vout, rank_, call_.options.brook_rules);
  }

  template <typename Derive>
  void run(const Key& role, std::int32_t vout, const AnyStream& places, const AnyStream& output,
           Derive derive) const {
    const View target = Access::view(output);
    const auto make = [&] {
      Deriver deriver(base_.kernel->code, vout, rank_, call_.options.brook_rules);
      return derive(deriver);
    };
    Launch launch{.kernel = call_.state().kernels().get(key(role, vout), make),
                  .domain = target.box.extents,
                  .constants = base_.constants};
    launch.constants.insert(launch.constants.end(),
                            {static_cast<std::uint64_t>(target.box.extents[0]), places.size()});
    for (int axis = 0; axis + 1 < rank_; ++axis) {
      launch.constants.push_back(base_.domain[axis]);
      std::ranges::copy(ir::ratio_words(1, base_.domain[axis]), std::back_inserter(launch.constants));
    }
    std::vector<View> views = base_.views;
    views.insert(views.end(), {View{}, places ? Access::view(places) : View{}, target});
    launch.bind(views);
    submit(call_, std::move(launch), schedule_);
  }

  const Call& call_;
  const Launch& base_;
  Shape domain_;
  int rank_;
  Schedule schedule_;
};

}  // namespace

ir::Kernel typical_push_counter(const ir::Kernel& adapted) {
  return Deriver(adapted, find_parameter(adapted, kVout), 2, false).counter();
}

void record_vout(Call& call) {
  const std::int32_t first = call.find(kVout);
  const Shape domain = call.find(kOutput) >= 0 ? map_domain(call) : broadcast_shape(call).value_or(Shape());
  if (domain.rank() < 1) {
    throw ShapeError(call.about(first, "a vout needs an input stream or an output to run over"));
  }
  if (call.options.brook_rules && domain.rank() > 2) {
    throw ShapeError(
        call.about(first, fmt::format("Brook's vout needs inputs of rank 1 or 2, but the kernel runs over {}",
                                      to_string(domain))));
  }
  if (call.options.region || call.options.mask || call.find(kScatter) >= 0 ||
      call.kernel.code.group_size > 0) {
    throw ArgumentError(
        call.about(first, "a vout cannot be combined with a region, a mask, scatter or work groups"));
  }
  // Each starts as an empty stream, which also tells the adapted kernel its type.
  std::vector<AnyStream> results(call.views.size());
  std::vector<std::int64_t> counts(results.size());
  for (std::size_t slot = 0; slot < results.size(); ++slot) {
    if (call.parameters()[slot].kind == kVout) {
      const Argument& given = call.arguments[slot];
      const ElementType& if_null = given.type != nullptr ? *given.type : call.parameters()[slot].type;
      results[slot] =
          call.device.stream(*given.stream ? given.stream->type() : if_null, results_shape(call, domain, 0));
      call.views[slot] = Access::view(results[slot]);
    }
  }
  if (std::optional<Operands> operands = map_operands(call, domain)) {
    inspect(call, *operands);
    const Launch base =
        adapt(call.state().kernels(), call.kernel.identity, call.kernel.code, std::move(*operands));
    const Compactor compactor(call, base, domain);
    for (std::size_t slot = 0; slot < base.views.size(); ++slot) {
      if (base.kind(slot) == kVout) {
        const std::int32_t own = base.kernel->draft_slots[slot];
        std::tie(results[own], counts[own]) = compactor.collect(static_cast<std::int32_t>(slot));
      }
    }
    if (base.kernel->code.contains(Op::kOutput)) {
      compactor.write_other_outputs();
    }
  }
  for (std::size_t slot = 0; slot < results.size(); ++slot) {
    if (results[slot]) {
      *call.arguments[slot].rebindable = results[slot];
      if (std::int64_t* const pushed = call.arguments[slot].pushed) {
        *pushed = counts[slot];
      }
    }
  }
}

}  // namespace runnel
