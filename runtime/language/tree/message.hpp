#pragma once

// Text with numbers in it that a kernel supplies when it runs: a printf, or a report of a fault.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/ir/builder.hpp"

namespace runnel::language {

/// Literal text, and then perhaps one number.
struct MessagePart {
  std::string text;
  std::string conversion{};         ///< As in C, such as "%5.2f". Empty if there is no number.
  ir::Type type = ir::Type::kVoid;  ///< Of the number.
};

using Message = std::vector<MessagePart>;

/// Splits a printf format, and leaves the types open. Only the last part has no conversion.
/// Throws ArgumentError, naming the conversion, for one that kernels lack.
[[nodiscard]] Message parse_format(std::string_view format);

[[nodiscard]] bool takes_real(std::string_view conversion);

/// A number as the kUint words that `render` reads.
[[nodiscard]] std::vector<ir::Value> message_words(ir::Builder& builder, ir::Value number);

/// The text, given the words of its numbers in order.
[[nodiscard]] std::string render(const Message& message, std::span<const std::uint32_t> words);

}  // namespace runnel::language
