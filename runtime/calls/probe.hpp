#pragma once

// A probe does a marked kernel's work and writes none of its results, only what the marks saw. It
// has nothing but ordinary outputs, so it runs on every backend.
//
// Its parameters are the kernel's, then a constant, and then its one output.

#include <cstdint>

#include "runtime/language/marked.hpp"

namespace runnel {

/// A summary has a bit for each kind of fault that an element met, and above those a count of its prints.
inline constexpr int kPrintCountShift = 8;
inline constexpr std::uint32_t kMostCountedPrints = (1U << 24) - 1;

/// The words of a record.
inline constexpr int kRecordPoint = 0;  ///< Its index plus one; 0 if the element has no such finding.
inline constexpr int kRecordContext = 1;
inline constexpr int kRecordMessage = 2;

enum class ProbeKind : std::uint8_t {
  kSummary,  ///< Writes one word.
  kRecord,   ///< Takes a Finding and a number n, and writes the record of each element's nth such finding.
};

/// A scatter array stays one only if the kernel reads it back; it must then be a copy.
[[nodiscard]] ir::Kernel make_probe(const ir::Kernel& marked, const std::vector<language::CheckPoint>& points,
                                    ProbeKind kind);

}  // namespace runnel
