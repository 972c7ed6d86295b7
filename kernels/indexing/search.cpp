// Sorted search: by halving for a few queries, and through a tree for many. See search.br.

#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>
#include <runnel/tunable.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// Building a tree takes a pass, and reads all of the table.
bool is_worth_a_tree(const AnyStream& sorted, const AnyStream& queries) {
  static const auto& elements_per_query = *new Tunable{
      .name = "search.tree", .hardware = 32, .software = 32, .cpu = 32, .trials = {0, 4, 32, 256}};
  constexpr std::int64_t kLeastElements = 64;
  constexpr std::int64_t kLeastQueries = 4096;
  return length_of(sorted) >= kLeastElements && length_of(queries) >= kLeastQueries &&
         length_of(sorted) <=
             scheduled(sorted.device(), elements_per_query, length_of(queries)) * length_of(queries);
}

/// `sorted` has rank 1.
void search_through_tree(const Module& module, const AnyStream& sorted, const AnyStream& queries,
                         const AnyStream& counts) {
  constexpr std::int64_t kNodeEntries = 4;
  int levels = 0;
  std::int64_t entries = 0;
  for (std::int64_t nodes = blocks_for(length_of(sorted), kNodeEntries); nodes > 1; ++levels) {
    nodes = blocks_for(nodes, kNodeEntries);
    entries += kNodeEntries * nodes;
  }
  const AnyStream tree = sorted.device().stream(computed_type(sorted.type()), {entries});
  module["build_tree"](sorted, tree);
  module["search_tree"](levels, tree, sorted, queries, counts);
}

Stream<std::uint32_t> search_sorted(bool count_ties, const AnyStream& sorted, const AnyStream& queries,
                                    const std::optional<Kernel>& before) {
  const std::string_view name = count_ties ? "upper_bound" : "lower_bound";
  require_same_type(name, sorted, queries);
  if (!before) {
    require_numbers(name, "elements of a search without a kernel to order them", sorted);
  }
  const Module module =
      library_module("indexing/search.br")
          .specialise(Specialisation()
                          .type("T", computed_type(sorted.type()))
                          .kernel("before", before ? *before : builtin_kernel(name, "before", sorted.type()))
                          .constant("kCountTies", count_ties));
  Stream<std::uint32_t> counts = queries.device().stream<std::uint32_t>(queries.shape());
  if (is_worth_a_tree(sorted, queries)) {
    search_through_tree(module, flat(sorted), queries, counts);
  } else if (sorted.size() > 0) {
    module["search"](flat(sorted), queries, counts);
  }
  return counts;
}

}  // namespace

Stream<std::uint32_t> lower_bound(const AnyStream& sorted, const AnyStream& queries,
                                  const std::optional<Kernel>& before) {
  const NamedCall named_call("lower_bound");
  return search_sorted(false, sorted, queries, before);
}

Stream<std::uint32_t> upper_bound(const AnyStream& sorted, const AnyStream& queries,
                                  const std::optional<Kernel>& before) {
  const NamedCall named_call("upper_bound");
  return search_sorted(true, sorted, queries, before);
}

}  // namespace runnel
