#include "runtime/calls/view_moves.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "runtime/ir/recipes/number_formats.hpp"
#include "runtime/ir/recipes/scaling.hpp"

namespace runnel {
namespace {

using ir::Value;

/// A number that a kernel needs. The kernel is specialised for 0, 1 and -1, and takes any other as a
/// constant, so views of other sizes share it.
struct MoveNumber {
  std::optional<std::int32_t> fixed{};
  std::int32_t component = 0;  ///< Of the constant.
};

/// Divides by a number, as MoveNumber holds it. The words of its reciprocal follow it in the constant.
struct MoveDivisor : MoveNumber {};

/// An AxisMap, as a kernel sees it.
struct MapForm {
  struct Leg {
    std::int32_t axis = 0;
    std::int32_t target = 0;
    MoveNumber step;
    MoveDivisor distance;
    MoveNumber extent;
  };

  std::vector<Leg> legs{};  ///< With the longest step first.
  std::array<MoveNumber, kMaxRank> origin{};
  std::vector<MoveDivisor> rows{};  ///< For a flat map, the extents beneath it but for the slowest.
};

/// Collects the constants of a move, and all else that its kernel depends on.
class MoveNumbers {
 public:
  explicit MoveNumbers(const Key& start) : key(start) {}

  MoveNumber number(std::int32_t value) {
    const bool is_fixed = std::abs(value) <= 1;
    key.add(is_fixed ? value : 2);
    if (is_fixed) {
      return {value};
    }
    constants.push_back(static_cast<std::uint32_t>(value));
    return {.component = static_cast<std::int32_t>(constants.size() - 1)};
  }

  MoveDivisor divisor(std::int32_t value) {
    const MoveDivisor result{number(value)};
    if (!result.fixed) {
      std::ranges::copy(ir::ratio_words(1, value), std::back_inserter(constants));
    }
    return result;
  }

  /// Read backwards, a map starts from the lowest position that it spans.
  MapForm form(const AxisMap& map, bool is_backwards) {
    std::array<std::int32_t, kMaxRank> axes{0, 1, 2, 3};
    std::ranges::stable_sort(axes, std::greater(),
                             [&](std::int32_t axis) { return std::abs(map.legs[axis].step); });
    MapForm result;
    for (const std::int32_t axis : axes) {
      const AxisMap::Leg& leg = map.legs[axis];
      key.add(leg.step != 0 ? axis : -1, leg.target);
      if (leg.step != 0) {
        result.legs.push_back(
            {axis, leg.target, number(is_backwards ? std::clamp(leg.step, -1, 1) : leg.step),
             divisor(is_backwards ? std::abs(leg.step) : 1), number(is_backwards ? leg.extent : 1)});
      }
    }
    std::ranges::transform(is_backwards ? map.span().origin : map.origin, result.origin.begin(),
                           [&](std::int32_t position) { return number(position); });
    for (int axis = 0; map.is_flat && axis + 1 < used_rank(map.beneath); ++axis) {
      result.rows.push_back(divisor(map.beneath[axis]));
    }
    key.add(result.rows.size());
    return result;
  }

  Key key;
  std::vector<std::uint64_t> constants;
};

/// The draft takes the constant, the source and the target, and for a merge the target's old values.
class MoveBuilder {
 public:
  MoveBuilder(std::string name, const ElementType& type, std::size_t constants)
      : type_(ir::raw_type(type)), kernel_{.signature = {.name = std::move(name)}}, b_(kernel_) {
    declare(kernel_, "view", ParameterKind::kConstant,
            ElementType::vector(Scalar::kInt32, static_cast<int>(constants)));
  }

  ir::Kernel read(std::span<const MapForm> maps, int stream_rank) {
    const std::int32_t from = declare(kernel_, "stream", ParameterKind::kGather, type_, stream_rank);
    const std::int32_t to = declare(kernel_, "box", ParameterKind::kOutput, type_);
    const Place place = place_in_stream(maps);
    for (std::int32_t part = 0; part < std::ssize(type_.components); ++part) {
      write_output(b_, to, part, read_at(b_, from, part, place));
    }
    return std::move(kernel_);
  }

  ir::Kernel scatter(std::span<const MapForm> maps, int stream_rank) {
    const std::int32_t from = declare(kernel_, "box", ParameterKind::kInput, type_);
    const std::int32_t to = declare(kernel_, "stream", ParameterKind::kScatter, type_, stream_rank);
    const Place place = place_in_stream(maps);
    for (std::int32_t part = 0; part < std::ssize(type_.components); ++part) {
      const std::array operands{read_input(b_, from, part), place[0], place[1], place[2], place[3]};
      b_.emit(ir::Op::kScatter, ir::Type::kVoid, to, part, std::span(operands).first(1 + stream_rank));
    }
    return std::move(kernel_);
  }

  ir::Kernel merge(std::span<const MapForm> maps, std::span<const MoveNumber> corner, int box_rank,
                   bool has_gaps) {
    const std::int32_t from = declare(kernel_, "box", ParameterKind::kGather, type_, box_rank);
    const std::int32_t to = declare(kernel_, "stream", ParameterKind::kOutput, type_);
    const std::int32_t old = declare(kernel_, "old", ParameterKind::kInput, type_);
    Place place = own_place(b_);
    for (int axis = 0; axis < kMaxRank; ++axis) {
      place[axis] = b_.add(place[axis], value_of(corner[axis]));
    }
    Value is_inside = b_.boolean(true);
    for (std::size_t map = maps.size(); map-- > 0;) {
      place = place_above(maps[map], place, is_inside);
    }
    for (std::int32_t part = 0; part < std::ssize(type_.components); ++part) {
      const Value fresh = read_at(b_, from, part, place);
      write_output(b_, to, part, has_gaps ? b_.select(is_inside, fresh, read_input(b_, old, part)) : fresh);
    }
    return std::move(kernel_);
  }

 private:
  Value value_of(const MoveNumber& number) {
    return number.fixed ? b_.integer(*number.fixed) : read_constant(b_, 0, number.component);
  }

  /// Leaves the remainder in `number`, and returns the quotient.
  Value divide(Value& number, const MoveDivisor& divisor) {
    if (divisor.fixed) {
      return std::exchange(number, b_.integer(0));
    }
    std::array<Value, ir::kRatioWords> reciprocal{};
    for (int word = 0; word < ir::kRatioWords; ++word) {
      reciprocal[word] = b_.bitcast(ir::Type::kUint, read_constant(b_, 0, divisor.component + 1 + word));
    }
    const Value quotient = ir::scale(b_, number, reciprocal);
    number = b_.sub(number, b_.mul(quotient, value_of(divisor)));
    return quotient;
  }

  Place place_in_stream(std::span<const MapForm> maps) {
    Place place = own_place(b_);
    for (const MapForm& map : maps) {
      const Place above = place;
      std::ranges::transform(map.origin, place.begin(),
                             [&](const MoveNumber& start) { return value_of(start); });
      for (const MapForm::Leg& leg : map.legs) {
        place[leg.target] = b_.add(place[leg.target], b_.mul(above[leg.axis], value_of(leg.step)));
      }
      for (std::size_t axis = 0; axis < map.rows.size(); ++axis) {
        place[axis + 1] = divide(place[axis], map.rows[axis]);
      }
    }
    return place;
  }

  /// Each step is longer than all the shorter ones reach together, so division finds the indices.
  Place place_above(const MapForm& map, Place rest, Value& is_inside) {
    const Value zero = b_.integer(0);
    for (std::size_t axis = map.rows.size(); axis-- > 0;) {
      rest[axis] = b_.add(rest[axis], b_.mul(std::exchange(rest[axis + 1], zero), value_of(map.rows[axis])));
    }
    for (int axis = 0; axis < kMaxRank; ++axis) {
      rest[axis] = b_.sub(rest[axis], value_of(map.origin[axis]));
      is_inside = b_.both(is_inside, b_.op(ir::Op::kLe, zero, rest[axis]));
    }
    Place above{zero, zero, zero, zero};
    for (const MapForm::Leg& leg : map.legs) {
      const Value count = divide(rest[leg.target], leg.distance);
      const Value extent = value_of(leg.extent);
      is_inside = b_.both(is_inside, b_.less(count, extent));
      above[leg.axis] = leg.step.fixed == 1 ? count : b_.sub(b_.sub(extent, b_.integer(1)), count);
    }
    for (const Value remainder : rest) {
      is_inside = b_.both(is_inside, b_.equal(remainder, zero));
    }
    return above;
  }

  ElementType type_;
  ir::Kernel kernel_;
  ir::Builder b_;
};

}  // namespace

Launch view_move(PassKernels& kernels, ViewMove move, const Arrangement& arrangement,
                 const std::shared_ptr<Contents>& stream, const View& box, const ElementType& type) {
  const bool merges = move == ViewMove::kMerge;
  const View whole{stream, stream->all()};
  const View bounds{stream, arrangement.bounds()};
  const bool has_gaps = volume(bounds.box.extents) > volume(box.box.extents);
  const int rank = used_rank(merges ? box.box.extents : stream->extents);
  MoveNumbers numbers(Key("view", move, type, rank, merges && has_gaps));
  std::vector<MapForm> maps;
  for (const AxisMap& map : arrangement.maps()) {
    maps.push_back(numbers.form(map, merges));
  }
  std::vector<MoveNumber> corner;
  for (const std::int32_t position : bounds.box.origin) {
    corner.push_back(numbers.number(merges ? position : 0));
  }
  const auto draft = [&] {
    MoveBuilder builder(move == ViewMove::kRead ? "read view" : "write view", type, numbers.constants.size());
    return merges ? builder.merge(maps, corner, rank, has_gaps)
                  : (move == ViewMove::kRead ? builder.read(maps, rank) : builder.scatter(maps, rank));
  };
  Launch launch{.kernel = kernels.get(numbers.key, draft), .domain = (merges ? bounds : box).box.extents};
  launch.constants = std::move(numbers.constants);
  if (move == ViewMove::kRead) {
    launch.bind({{}, whole, box});
    launch.reads_once = volume(box.box.extents) == volume(stream->extents);
    launch.only_moves_indices = true;
  } else {
    launch.bind({{}, box, merges ? bounds : whole, bounds});
    launch.reads_once = merges && !has_gaps;
  }
  return launch;
}

}  // namespace runnel
