#pragma once

// A kernel lowered again for the checker, with a mark wherever it may have something to say.

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/ir/ir.hpp"
#include "runtime/language/definition.hpp"
#include "runtime/language/tree/message.hpp"

namespace runnel::language {

enum class Finding : std::uint8_t { kGather, kScatter, kIndex, kNan, kDivision, kAssertion, kPrint };

struct CheckPoint {
  Finding finding = Finding::kPrint;
  ir::Site site;
  Message message;
};

/// Marks are kPush instructions with these slots, since every pass keeps those in place and in order.
/// They are not valid IR, and go before any backend sees them.
enum MarkSlot : std::int32_t {
  kMarkPoint = -2,    ///< The point `component` is reached, if a.
  kMarkWord = -3,     ///< a is word `component` of the message of the point just before.
  kMarkContext = -4,  ///< Later findings carry the kUint a.
};

struct MarkedKernel {
  ir::Kernel code;  ///< Not simplified.
  std::vector<CheckPoint> points;
  std::uint64_t serial = 0;  ///< No other in the process has the same.
};

/// Null for a kernel that is exempt from checks, or is not written in the kernel language.
/// It lives as long as the definition's unit.
[[nodiscard]] const MarkedKernel* marked_kernel(const Definition& definition);

}  // namespace runnel::language
