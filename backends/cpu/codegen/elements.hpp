#pragma once

// Between elements as they lie in memory and one vector for each component.

#include <runnel/element_type.hpp>
#include <span>

#include "backends/cpu/codegen/function.hpp"

namespace runnel::cpu {

/// Whether `read_run` may take so many elements so far apart. It covers them all even where fewer exist.
[[nodiscard]] bool fits_one_run(int lanes, std::int64_t stride, std::span<const Component> components);

/// Components of `lanes` elements that lie `stride` bytes apart. Narrow integers are widened with zeros.
[[nodiscard]] Terms read_run(Function& f, const Term& first, int lanes, std::int64_t stride,
                             std::span<const Component> components);

/// Lane i is lane `picks[i]` of the vector. Only for Assumptions::permuted_lanes.
[[nodiscard]] Term permuted(Function& f, const Term& vector, const Term& picks);

/// The same for elements at a vector of byte offsets. If `is_exact`, it covers no other byte.
[[nodiscard]] Terms read_scattered(Function& f, const Term& base, const Term& offsets,
                                   std::span<const Component> components, bool is_exact);

/// Of one element, as a scalar.
[[nodiscard]] Term read_one(Function& f, const Term& element, const Component& component,
                            std::string_view metadata);

/// Some bytes of a run of elements, ready to be stored.
struct Packed {
  Term value;
  std::int64_t offset = 0;
};

/// Lays out neighbouring elements, given a vector for each component. Padding becomes zeros.
[[nodiscard]] std::vector<Packed> pack_elements(Function& f, const ElementType& type,
                                                const Terms& components);

}  // namespace runnel::cpu
