#include <runnel/algebra.hpp>
#include <runnel/cells.hpp>
#include <runnel/histogram.hpp>
#include <runnel/indexing.hpp>
#include <runnel/random.hpp>
#include <runnel/reduce.hpp>
#include <runnel/scan.hpp>
#include <runnel/select.hpp>
#include <runnel/sort.hpp>

#include "runtime/python/native/algorithm.hpp"

namespace runnel::python {
namespace {

using In = const AnyStream&;
using Pair = std::pair<AnyStream, AnyStream>;

// Weights, by the number of passes that an algorithm makes.
constexpr int kOnePass = 1;
constexpr int kFewPasses = 4;
constexpr int kManyPasses = 64;

constexpr std::string_view kOperatorNames[] = {"sum", "min", "max"};
constexpr std::string_view kDistributionNames[] = {"bits", "uniform", "normal"};

const void* element_in(const Bytes& value, const AnyStream& stream) {
  if (value.data.size() != stream.type().size) {
    throw ArgumentError("the value is not one element of " + to_string(stream.type()));
  }
  return value.data.data();
}

AnyStream reduce_axis(In values, const Operator& op, int axis) { return reduce(values, op, axis); }
AnyStream sum_axis(In values, int axis) { return sum(values, axis); }
AnyStream position_of_extreme(In values, int axis, bool greatest) {
  return greatest ? argmax(values, axis) : argmin(values, axis);
}

/// An exclusive scan with no bytes for `initial` starts from the operator's identity.
void scan_into(In values, In out, const Operator& op, int axis, const OptionalStream& heads,
               bool is_inclusive, const Bytes& initial) {
  const ScanOptions options{op, axis, heads.value_or(AnyStream())};
  if (is_inclusive) {
    return inclusive_scan_into(values, out, options);
  }
  exclusive_scan_bytes(values, out, initial.data.empty() ? nullptr : element_in(initial, out), options);
}

Condition condition_of(const OptionalStream& flags, const OptionalKernel& predicate) {
  return predicate ? Condition(*predicate) : Condition(flags.value_or(AnyStream()));
}

AnyStream compact_by(In values, const OptionalStream& flags, const OptionalKernel& predicate) {
  return compact(values, condition_of(flags, predicate));
}

Pair partition_by(In values, const OptionalStream& flags, const OptionalKernel& predicate) {
  const Partition<AnyStream> parts = partition(values, condition_of(flags, predicate));
  return {parts.elements, parts.count};
}

Pair reduce_runs(In keys, In values, const Operator& op, const OptionalKernel& equal) {
  const Groups<AnyStream, AnyStream> groups = reduce_by_key(keys, values, op, equal);
  return {groups.keys, groups.values};
}

void sort_together(In keys, const Streams& values, int axis, bool descending, int begin_bit,
                   std::optional<int> end_bit) {
  const SortOptions options{descending, begin_bit, end_bit, axis};
  values.empty() ? sort(keys, options) : sort_by_key(keys, values, options);
}

AnyStream sorted_order(In keys, int axis, bool descending) {
  return argsort(keys, {.descending = descending, .axis = axis});
}

AnyStream gather_axis(In table, In indices, int axis, bool is_along) {
  if (axis == kAllAxes) {
    return gather(table, indices);
  }
  return is_along ? gather_along(table, indices, axis) : gather(table, indices, axis);
}

void scatter_axis(In values, In indices, In target, const std::optional<Operator>& op, int axis,
                  bool is_along) {
  if (axis == kAllAxes) {
    return op ? scatter(values, indices, target, *op) : scatter(values, indices, target);
  }
  if (is_along) {
    return op ? scatter_along(values, indices, target, *op, axis)
              : scatter_along(values, indices, target, axis);
  }
  op ? scatter(values, indices, target, *op, axis) : scatter(values, indices, target, axis);
}

AnyStream search_sorted(In sorted, In queries, bool counts_ties, const OptionalKernel& before) {
  return counts_ties ? upper_bound(sorted, queries, before) : lower_bound(sorted, queries, before);
}

AnyStream count_between(In values, In edges) { return histogram(values, edges); }

void fill_random(In out, const std::string& distribution, std::uint64_t seed, std::uint64_t sequence) {
  constexpr std::array kFills{random_bits, random_uniform, random_normal};
  kFills.at(index_of_name("distribution", kDistributionNames, distribution))(out, {seed, sequence});
}

AnyStream dot_product(In x, In y) {
  AnyStream total = x.device().stream(x.type(), {1});
  dot_into(x, y, total);
  return total;
}

void add_multiple(const Bytes& a, In x, In y) { axpy_bytes(element_in(a, x), x, y); }
void add_streamed_multiple(In a, In x, In y) { axpy(a, x, y); }
AnyStream matrix_product(In a, In b) { return matmul(a, b); }
AnyStream vector_product(In matrix, In x) { return matvec(matrix, x); }

AnyStream sparse_product(std::int64_t width, In row_starts, In columns, In values, In x) {
  return matvec(CsrMatrix{width, row_starts, columns, values}, x);
}

void validate_sparse(std::int64_t width, In row_starts, In columns, In values) {
  validate({width, row_starts, columns, values});
}

/// Returns the starts, and the bytes of the grid. In two dimensions, the third number of each is ignored.
std::pair<Handle, nb::bytes> sort_into_cells(const Handle& positions, const std::array<float, 3>& low,
                                             const std::array<float, 3>& high, float radius,
                                             const std::array<bool, 3>& wraps,
                                             const std::vector<Handle>& others) {
  Operation operation;
  const AnyStream points = operation.use(positions);
  const Streams moved = Operand<Streams>::take(others, operation);
  const Periodic periodic(wraps[0], wraps[1], wraps[2]);
  const auto cells = std::make_shared<CellList>();
  operation.weigh(kManyPasses);
  operation.run([=] {
    if (points.type() == element_type<float2>()) {
      const CellBox<2> box{{low[0], low[1]}, {high[0], high[1]}, radius, periodic};
      *cells = sort_by_cell(Stream<float2>(points), box, moved);
    } else {
      const CellBox<3> box{{low[0], low[1], low[2]}, {high[0], high[1], high[2]}, radius, periodic};
      *cells = sort_by_cell(Stream<float3>(points), box, moved);
    }
  });
  return {operation.result(cells->starts), nb::bytes(&cells->grid, sizeof(CellGrid))};
}

}  // namespace

void bind_algorithms(nb::module_& module) {
  module.attr("ALL_AXES") = kAllAxes;
  nb::class_<Operator>(module, "Operator")
      .def(nb::init<Kernel>())
      .def_static("named", [](std::string_view name) {
        return Operator(named<Operator::Builtin>("operator", kOperatorNames, name));
      });

  def_algorithm(module, "reduce", kOnePass, reduce_axis);
  def_algorithm(module, "sum", kOnePass, sum_axis);
  def_algorithm(module, "position_of_extreme", kOnePass, position_of_extreme);
  def_algorithm(module, "scan", kFewPasses, scan_into);
  def_algorithm(module, "compact", kFewPasses, compact_by);
  def_algorithm(module, "partition", kFewPasses, partition_by);
  def_algorithm(module, "run_heads", kOnePass, run_heads);
  def_algorithm(module, "reduce_by_key", kFewPasses, reduce_runs);
  def_algorithm(module, "sort", kManyPasses, sort_together);
  def_algorithm(module, "argsort", kManyPasses, sorted_order);
  def_algorithm(module, "gather", kOnePass, gather_axis);
  def_algorithm(module, "scatter", kFewPasses, scatter_axis);
  def_algorithm(module, "search_sorted", kFewPasses, search_sorted);
  def_algorithm(module, "bincount", kFewPasses, bincount);
  def_algorithm(module, "histogram", kFewPasses, count_between);
  def_algorithm(module, "fill_random", kOnePass, fill_random);
  def_algorithm(module, "dot", kOnePass, dot_product);
  def_algorithm(module, "axpy", kOnePass, add_multiple);
  def_algorithm(module, "axpy_streamed", kOnePass, add_streamed_multiple);
  def_algorithm(module, "matmul", kManyPasses, matrix_product);
  def_algorithm(module, "matvec", kOnePass, vector_product);
  def_algorithm(module, "sparse_matvec", kFewPasses, sparse_product);
  def_algorithm(module, "validate_sparse", kOnePass, validate_sparse);
  module.def("sort_by_cell", sort_into_cells);
}

}  // namespace runnel::python
