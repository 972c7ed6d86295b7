#include "runtime/calls/argument_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <runnel/error.hpp>

namespace runnel {
namespace {

/// Whether the members of one type only split those of the other. Both have the same numbers.
bool group_alike(const ElementType& a, const ElementType& b) {
  const auto splits = [](const ElementType& finer, const ElementType& coarser) {
    return std::ranges::equal(finer.components, coarser.components, std::less_equal(),
                              &Component::continues_member, &Component::continues_member);
  };
  return a.components.size() != b.components.size() || splits(a, b) || splits(b, a);
}

/// As "{3, 1}".
std::string member_widths(const ElementType& type) {
  std::vector<int> widths;
  for (const Component& component : type.components) {
    component.continues_member && !widths.empty() ? ++widths.back() : widths.emplace_back(1);
  }
  return fmt::format("{{{}}}", fmt::join(widths, ", "));
}

}  // namespace

std::string about_argument(const Signature& signature, std::size_t slot, std::string_view problem) {
  return fmt::format("kernel '{}', argument {} ('{}'): {}", signature.name, slot + 1,
                     signature.parameters[slot].name, problem);
}

void ArgumentCheck::fail(std::string_view problem) const {
  throw ArgumentError(about_argument(signature_, slot_, problem));
}

void ArgumentCheck::fail_type(std::string_view what, const ElementType& given) const {
  fail(fmt::format("it takes {}, but {} {}", to_string(parameter().type), what, to_string(given)));
}

void ArgumentCheck::check_grouping(const ElementType& given) const {
  if (!group_alike(given, parameter().type)) {
    fail(
        fmt::format("the members of its struct hold {} numbers, but those of the host's hold {}; declare the "
                    "same members in the same order",
                    member_widths(parameter().type), member_widths(given)));
  }
}

}  // namespace runnel
