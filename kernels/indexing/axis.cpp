// Gathers and scatters with an axis. A scatter finds each value's place in C order, and is then a plain one.

#include <fmt/format.h>

#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>

#include "kernels/bitwise.hpp"
#include "kernels/common.hpp"
#include "kernels/library.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// What one index picks from a table.
enum class Picks : std::uint8_t { kSlice, kElement };

/// Indices along one axis of a table, checked.
class AxisIndices {
 public:
  AxisIndices(std::string_view name, Picks picks, const AnyStream& table, const AnyStream& indices, int axis)
      : name_(name),
        picks_(picks),
        table_(table),
        indices_(checked_indices(name, indices)),
        axis_(checked_axis(name, table.shape(), axis)) {
    require_same_device(name, table, indices);
    if (axis_ == kAllAxes) {
      picked_ = indices.shape();
    } else {
      picked_ = picks == Picks::kSlice ? shape_of_slices() : shape_of_elements();
    }
  }

  [[nodiscard]] AnyStream gathered() const {
    AnyStream out = table_.device().stream(table_.type(), picked_);
    gather_to(out);
    return out;
  }

  void gather_to(const AnyStream& out) const {
    require_picked("the result", out);
    if (axis_ == kAllAxes) {
      return gather_into(table_, indices_, out);
    }
    if (out.size() == 0) {
      return;
    }
    if (table_.size() == 0) {
      throw ShapeError(fmt::format("{}: the table is empty, so no index has an element to read", name_));
    }
    move_bitwise(table_, out, [&](const AnyStream& from, const AnyStream& to) {
      kernels(from.type())["gather"](from, indices_, to);
    });
  }

  /// Where each of the values goes in the table, in C order.
  [[nodiscard]] AnyStream places_for(const AnyStream& values) const {
    require_picked("the values", values);
    if (axis_ == kAllAxes) {
      return indices_;
    }
    const Shape& shape = table_.shape();
    const auto extent = [&](int back) {
      return back <= shape.rank() ? static_cast<int>(shape[shape.rank() - back]) : 1;
    };
    AnyStream places = table_.device().stream<std::int32_t>(picked_);
    kernels(places.type())["locate"](int4{extent(1), extent(2), extent(3), extent(4)}, indices_, places);
    return places;
  }

 private:
  [[nodiscard]] Shape shape_of_slices() const {
    if (table_.shape().rank() + indices_.shape().rank() - 1 > kMaxRank) {
      throw ShapeError(fmt::format("{}: indices of shape {} into a stream of shape {} need more than {} axes",
                                   name_, to_string(indices_.shape()), to_string(table_.shape()), kMaxRank));
    }
    return with_axes(table_.shape(), axis_, axis_ + 1, indices_.shape());
  }

  [[nodiscard]] Shape shape_of_elements() const {
    const Shape& shape = table_.shape();
    const std::optional<Shape> both =
        shape.rank() == indices_.shape().rank()
            ? broadcast_shape(with_axes(shape, axis_, axis_ + 1, {1}), indices_.shape())
            : std::nullopt;
    if (!both) {
      throw ShapeError(fmt::format(
          "{}: indices of shape {} must have the rank of {}, and broadcast with it apart from axis {}", name_,
          to_string(indices_.shape()), to_string(shape), axis_));
    }
    return *both;
  }

  void require_picked(std::string_view role, const AnyStream& stream) const {
    require_same_type(name_, table_, stream);
    if (stream.shape() != picked_) {
      throw ShapeError(fmt::format("{}: with indices of shape {} into {}, {} must have the shape {}, not {}",
                                   name_, to_string(indices_.shape()), to_string(table_.shape()), role,
                                   to_string(picked_), to_string(stream.shape())));
    }
  }

  [[nodiscard]] Module kernels(const ElementType& type) const {
    const int from_x = table_.shape().rank() - 1 - axis_;
    return library_module("indexing/axis.br")
        .specialise(Specialisation()
                        .type("T", type)
                        .type("Index", indices_.type())
                        .constant("kAxis", from_x)
                        .constant("kIndexAxis", picks_ == Picks::kSlice ? from_x : 0)
                        .constant("kIndexRank", indices_.shape().rank())
                        .constant("kNewAxes", picked_.rank() - table_.shape().rank()));
  }

  std::string_view name_;
  Picks picks_;
  AnyStream table_;
  AnyStream indices_;
  int axis_;
  Shape picked_;  ///< Of a gather's result, or a scatter's values.
};

}  // namespace

AnyStream gather(const AnyStream& table, const AnyStream& indices, int axis) {
  const NamedCall named_call("gather");
  return AxisIndices("gather", Picks::kSlice, table, indices, axis).gathered();
}

void gather_into(const AnyStream& table, const AnyStream& indices, const AnyStream& out, int axis) {
  const NamedCall named_call("gather");
  AxisIndices("gather", Picks::kSlice, table, indices, axis).gather_to(out);
}

AnyStream gather_along(const AnyStream& table, const AnyStream& indices, int axis) {
  const NamedCall named_call("gather_along");
  return AxisIndices("gather_along", Picks::kElement, table, indices, axis).gathered();
}

void gather_along_into(const AnyStream& table, const AnyStream& indices, const AnyStream& out, int axis) {
  const NamedCall named_call("gather_along");
  AxisIndices("gather_along", Picks::kElement, table, indices, axis).gather_to(out);
}

void scatter(const AnyStream& values, const AnyStream& indices, const AnyStream& target, int axis) {
  const NamedCall named_call("scatter");
  scatter(values, AxisIndices("scatter", Picks::kSlice, target, indices, axis).places_for(values), target);
}

void scatter(const AnyStream& values, const AnyStream& indices, const AnyStream& target, const Operator& op,
             int axis) {
  const NamedCall named_call("scatter");
  scatter(values, AxisIndices("scatter", Picks::kSlice, target, indices, axis).places_for(values), target,
          op);
}

void scatter_along(const AnyStream& values, const AnyStream& indices, const AnyStream& target, int axis) {
  const NamedCall named_call("scatter_along");
  const AxisIndices along("scatter_along", Picks::kElement, target, indices, axis);
  scatter(values, along.places_for(values), target);
}

void scatter_along(const AnyStream& values, const AnyStream& indices, const AnyStream& target,
                   const Operator& op, int axis) {
  const NamedCall named_call("scatter_along");
  const AxisIndices along("scatter_along", Picks::kElement, target, indices, axis);
  scatter(values, along.places_for(values), target, op);
}

}  // namespace runnel
