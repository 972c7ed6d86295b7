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

/// The shapes of one reduction, and the stream that gets its result.
class Collapse {
 public:
  Collapse(std::string_view name, const AnyStream& values, int axis, ReducedAxis keep)
      : name_(name),
        device_(values.device()),
        shape_(values.shape()),
        axis_(checked_axis(name, shape_, axis)),
        keeps_axis_(keep == kKeepAxis) {}

  Collapse(std::string_view name, const AnyStream& values, int axis, const AnyStream& out)
      : Collapse(name, values, axis, detail::reduced_axis_in(name, values, out, axis)) {
    out_ = out;
    fills_out_ = is_target_the_result() && values.size() > 0;
  }

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] bool takes_all() const { return axis_ == kAllAxes || shape_.rank() == 1; }
  /// As a kernel counts it.
  [[nodiscard]] int kernel_axis() const { return takes_all() ? 0 : shape_.rank() - 1 - axis_; }

  /// Zeros with an extent of 1 on the axis, which is how the runtime is told of one that is not the last.
  [[nodiscard]] AnyStream temporary(const ElementType& type) const {
    return device_.stream(type, is_target_the_result() ? result_shape() : shape_with_axis());
  }
  /// The same, or the caller's stream if the last launch can write that.
  [[nodiscard]] AnyStream target(const ElementType& type) const {
    if (out_ && out_.type() != type) {
      throw ArgumentError(fmt::format("{}: the result holds {}, but its target holds {}", name_,
                                      to_string(type), to_string(out_.type())));
    }
    return fills_out_ ? out_ : temporary(type);
  }

  [[nodiscard]] Shape result_shape() const {
    if (keeps_axis_) {
      return shape_with_axis();
    }
    return takes_all() ? Shape(1) : with_axes(shape_, axis_, axis_ + 1, {});
  }

  AnyStream result_from(const AnyStream& target) const {
    if (!out_) {
      return is_target_the_result() ? target : reshape(target, result_shape());
    }
    if (!fills_out_) {
      reshape_into(target, out_);
    }
    return out_;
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
  AnyStream out_;  ///< Null unless the caller gave one.
  bool fills_out_ = false;
};

AnyStream fold_as(const ElementType& result, const Collapse& collapse, const AnyStream& values,
                  const Operator& op) {
  const Kernel fold = as_reduction(operator_kernel(collapse.name(), op, values.type()), values.type());
  if (op.builtin() != Operator::kSum) {
    collapse.require_elements(values);
  }
  const AnyStream target = collapse.target(result);
  if (values.size() > 0) {
    fold(values, target);
  }
  return collapse.result_from(target);
}

std::string_view name_of(const Operator& op) {
  if (op.builtin() == Operator::kMin) {
    return "min";
  }
  return op.builtin() == Operator::kMax ? "max" : "reduce";
}

AnyStream fold_in_own_type(const Collapse& collapse, const AnyStream& values, const Operator& op) {
  if (op.builtin() == Operator::kSum && has_narrow_integers(values.type())) {
    throw ArgumentError(
        fmt::format("reduce: a total of {} would soon wrap; use sum, which adds in 64 bits, or sum_into to "
                    "choose the type",
                    to_string(values.type())));
  }
  return fold_as(values.type(), collapse, values, op);
}

AnyStream sum_as(const ElementType& type, const Collapse& collapse, const AnyStream& values) {
  return fold_as(type, collapse, computed_like("sum", values, type), Operator::kSum);
}

Stream<std::uint32_t> find_extreme(std::string_view wins, const Collapse& collapse, const AnyStream& values) {
  const std::string_view name = collapse.name();
  require_numbers(name, "elements", values);
  collapse.require_elements(values);
  const AnyStream indices = collapse.target(element_type<std::uint32_t>());
  const Module module = library_module("reduce/extreme.br")
                            .specialise(Specialisation()
                                            .type("T", computed_type(values.type()))
                                            .kernel("wins", builtin_kernel(name, wins, values.type()))
                                            .constant("kAllAxes", collapse.takes_all())
                                            .constant("kAxis", collapse.kernel_axis()));
  const ElementType& candidate = module["prefer"].signature().parameters[0].type;
  const AnyStream best = collapse.temporary(candidate);
  if (values.size() > 0) {
    const AnyStream candidates = values.device().stream(candidate, values.shape());
    module["nominate"](values, candidates);
    module["prefer"](candidates, best);
  }
  module["index_of"](best, indices);
  return Stream<std::uint32_t>(collapse.result_from(indices));
}

std::string_view name_of_reduction(const Operator& op) {
  return op.builtin() == Operator::kMin ? "min" : (op.builtin() == Operator::kMax ? "max" : "reduce");
}

}  // namespace

ReducedAxis detail::reduced_axis_in(std::string_view algorithm, const AnyStream& values, const AnyStream& out,
                                    int axis) {
  require_same_device(algorithm, values, out);
  require_access(out, AccessMode::kWrite);
  const ReducedAxis keep = out.shape().rank() == values.shape().rank() ? kKeepAxis : ReducedAxis::kDrop;
  const Shape shape = Collapse(algorithm, values, axis, keep).result_shape();
  if (out.shape() != shape) {
    throw ShapeError(fmt::format("{}: the result has shape {}, but its target has {}", algorithm,
                                 to_string(shape), to_string(out.shape())));
  }
  return keep;
}

AnyStream reduce(const AnyStream& values, const Operator& op, int axis, ReducedAxis keep) {
  const NamedCall named_call(name_of_reduction(op));
  return fold_in_own_type({name_of(op), values, axis, keep}, values, op);
}

void reduce_into(const AnyStream& values, const Operator& op, const AnyStream& out, int axis) {
  const NamedCall named_call(name_of_reduction(op));
  fold_in_own_type({name_of(op), values, axis, out}, values, op);
}

AnyStream sum(const AnyStream& values, int axis, ReducedAxis keep) {
  const NamedCall named_call("sum");
  const ElementType& type = values.type();
  const ElementType total = integer_bytes(type) > 0 ? in_64_bits(type) : computed_type(type);
  return sum_as(total, {"sum", values, axis, keep}, values);
}

void sum_into(const AnyStream& values, const AnyStream& out, int axis) {
  const NamedCall named_call("sum");
  sum_as(out.type(), {"sum", values, axis, out}, values);
}

Stream<std::uint32_t> argmin(const AnyStream& values, int axis, ReducedAxis keep) {
  const NamedCall named_call("argmin");
  return find_extreme("is_lesser", {"argmin", values, axis, keep}, values);
}

void argmin_into(const AnyStream& values, const AnyStream& out, int axis) {
  const NamedCall named_call("argmin");
  find_extreme("is_lesser", {"argmin", values, axis, out}, values);
}

Stream<std::uint32_t> argmax(const AnyStream& values, int axis, ReducedAxis keep) {
  const NamedCall named_call("argmax");
  return find_extreme("is_greater", {"argmax", values, axis, keep}, values);
}

void argmax_into(const AnyStream& values, const AnyStream& out, int axis) {
  const NamedCall named_call("argmax");
  find_extreme("is_greater", {"argmax", values, axis, out}, values);
}

}  // namespace runnel
