// Each of these is one call of a `reduce` kernel, so the runtime's tree does the work.

#include <fmt/format.h>

#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>
#include <runnel/reduce.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "kernels/totals.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// The shapes of one reduction.
class Collapse {
 public:
  Collapse(std::string_view name, const AnyStream& values, int axis, ReducedAxis keep)
      : name_(name),
        device_(values.device()),
        shape_(values.shape()),
        axis_(checked_axis(name, shape_, axis)),
        keeps_axis_(keep == kKeepAxis) {}

  [[nodiscard]] bool takes_all() const { return axis_ == kAllAxes || shape_.rank() == 1; }
  /// As a kernel counts it.
  [[nodiscard]] int kernel_axis() const { return takes_all() ? 0 : shape_.rank() - 1 - axis_; }

  /// Zeros with an extent of 1 on the axis, which is how the runtime is told of one that is not the last.
  [[nodiscard]] AnyStream target(const ElementType& type) const {
    return device_.stream(type, is_target_the_result() ? result_shape() : shape_with_axis());
  }

  [[nodiscard]] Shape result_shape() const {
    if (keeps_axis_) {
      return shape_with_axis();
    }
    if (takes_all()) {
      return {1};
    }
    std::vector<std::int64_t> extents(shape_.begin(), shape_.end());
    extents.erase(extents.begin() + axis_);
    return Shape(extents);
  }

  [[nodiscard]] AnyStream result_from(const AnyStream& target) const {
    return is_target_the_result() ? target : reshape(target, result_shape());
  }

  void require_elements(const AnyStream& values) const {
    if (takes_all() ? values.size() == 0 : shape_[axis_] == 0) {
      throw ShapeError(
          fmt::format("{}: a stream of shape {} has no elements{}, and only a sum of none has a value", name_,
                      to_string(shape_), takes_all() ? "" : fmt::format(" along axis {}", axis_)));
    }
  }

 private:
  [[nodiscard]] bool is_target_the_result() const {
    return keeps_axis_ || takes_all() || axis_ == shape_.rank() - 1;
  }

  [[nodiscard]] Shape shape_with_axis() const {
    Shape kept = shape_;
    for (int axis = 0; axis < kept.rank(); ++axis) {
      kept[axis] = axis == axis_ || takes_all() ? 1 : kept[axis];
    }
    return kept;
  }

  std::string_view name_;
  Device device_;
  Shape shape_;
  int axis_;
  bool keeps_axis_;
};

AnyStream fold_into(std::string_view name, const ElementType& result, const AnyStream& values,
                    const Operator& op, int axis, ReducedAxis keep) {
  const Collapse collapse(name, values, axis, keep);
  const Kernel fold = as_reduction(operator_kernel(name, op, values.type()), values.type());
  if (op.builtin() != Operator::kSum) {
    collapse.require_elements(values);
  }
  const AnyStream target = collapse.target(result);
  if (values.size() > 0) {
    fold(values, target);
  }
  return collapse.result_from(target);
}

AnyStream sum_as(const ElementType& type, const AnyStream& values, int axis, ReducedAxis keep) {
  return fold_into("sum", type, computed_like("sum", values, type), Operator::kSum, axis, keep);
}

Stream<std::uint32_t> find_extreme(std::string_view name, std::string_view wins, const AnyStream& values,
                                   int axis, ReducedAxis keep) {
  const Collapse collapse(name, values, axis, keep);
  require_numbers(name, "elements", values);
  collapse.require_elements(values);
  const Module module = library_module("reduce/extreme.br")
                            .specialise(Specialisation()
                                            .type("T", computed_type(values.type()))
                                            .kernel("wins", builtin_kernel(name, wins, values.type()))
                                            .constant("kAllAxes", collapse.takes_all())
                                            .constant("kAxis", collapse.kernel_axis()));
  const ElementType& candidate = module["prefer"].signature().parameters[0].type;
  const AnyStream best = collapse.target(candidate);
  if (values.size() > 0) {
    const AnyStream candidates = values.device().stream(candidate, values.shape());
    module["nominate"](values, candidates);
    module["prefer"](candidates, best);
  }
  const AnyStream indices = collapse.target(element_type<std::uint32_t>());
  module["index_of"](best, indices);
  return Stream<std::uint32_t>(collapse.result_from(indices));
}

}  // namespace

AnyStream reduce(const AnyStream& values, const Operator& op, int axis, ReducedAxis keep) {
  const std::string_view name =
      op.builtin() == Operator::kMin ? "min" : (op.builtin() == Operator::kMax ? "max" : "reduce");
  if (op.builtin() == Operator::kSum && has_narrow_integers(values.type())) {
    throw ArgumentError(
        fmt::format("reduce: a total of {} would soon wrap; use sum, which adds in 64 bits, or sum_into to "
                    "choose the type",
                    to_string(values.type())));
  }
  return fold_into(name, values.type(), values, op, axis, keep);
}

AnyStream sum(const AnyStream& values, int axis, ReducedAxis keep) {
  const ElementType& type = values.type();
  return sum_as(integer_bytes(type) > 0 ? in_64_bits(type) : computed_type(type), values, axis, keep);
}

void sum_into(const AnyStream& values, const AnyStream& out, int axis) {
  require_same_device("sum", values, out);
  require_access(out, AccessMode::kWrite);
  const ReducedAxis keep = out.shape().rank() == values.shape().rank() ? kKeepAxis : ReducedAxis::kDrop;
  const Shape shape = Collapse("sum", values, axis, keep).result_shape();
  if (out.shape() != shape) {
    throw ShapeError(fmt::format("sum: the result has shape {}, but its target has {}", to_string(shape),
                                 to_string(out.shape())));
  }
  out.copy_from(sum_as(out.type(), values, axis, keep));
}

Stream<std::uint32_t> argmin(const AnyStream& values, int axis, ReducedAxis keep) {
  return find_extreme("argmin", "is_lesser", values, axis, keep);
}

Stream<std::uint32_t> argmax(const AnyStream& values, int axis, ReducedAxis keep) {
  return find_extreme("argmax", "is_greater", values, axis, keep);
}

}  // namespace runnel
