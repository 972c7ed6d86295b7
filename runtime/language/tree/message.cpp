#include "runtime/language/tree/message.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <runnel/error.hpp>

#include "runtime/ir/evaluate.hpp"

namespace runnel::language {
namespace {

constexpr std::string_view kIntegerConversions = "diuxXoc";
constexpr std::string_view kRealConversions = "fFeEgGaA";
constexpr std::size_t kMostWidthDigits = 2;

/// Takes up to `most` of these characters from the front.
std::string_view take_any(std::string_view& rest, std::string_view characters, std::size_t most) {
  const std::string_view taken = rest.substr(0, std::min(rest.find_first_not_of(characters), most));
  rest.remove_prefix(taken.size());
  return taken;
}

/// Takes what follows a `%`. Length modifiers are dropped, since the argument's type is known.
std::string take_conversion(std::string_view& rest) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string_view start = rest;
  std::string conversion = "%";
  conversion += take_any(rest, "-+ #0", rest.size());
  conversion += take_any(rest, kDigits, kMostWidthDigits);
  if (!take_any(rest, ".", 1).empty()) {
    conversion += '.';
    conversion += take_any(rest, kDigits, kMostWidthDigits);
  }
  take_any(rest, "hl", 2);
  std::string_view letter = take_any(rest, kIntegerConversions, 1);
  letter = letter.empty() ? take_any(rest, kRealConversions, 1) : letter;
  if (letter.empty()) {
    throw ArgumentError(
        fmt::format("kernels cannot print '%{}'", start.substr(0, start.size() - rest.size() + 1)));
  }
  return conversion + std::string(letter);
}

/// Gives this thread the "C" locale, whose decimal point cannot be taken for a vector's commas.
class PlainLocale {
 public:
  PlainLocale() = default;
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() {
    uselocale(previous_);
    freelocale(plain_);
  }

 private:
  locale_t plain_ = newlocale(LC_ALL_MASK, "C", nullptr);
  locale_t previous_ = uselocale(plain_);
};

template <typename Number>
std::string print_number(const std::string& conversion, Number number) {
  const PlainLocale plain;
  std::string text(std::snprintf(nullptr, 0, conversion.c_str(), number), '\0');
  std::snprintf(text.data(), text.size() + 1, conversion.c_str(), number);
  return text;
}

}  // namespace

Message parse_format(std::string_view format) {
  Message message(1);
  while (!format.empty()) {
    const char c = format[0];
    format.remove_prefix(1);
    if (c != '%' || !take_any(format, "%", 1).empty()) {
      message.back().text += c;
    } else {
      message.back().conversion = take_conversion(format);
      message.emplace_back();
    }
  }
  return message;
}

bool takes_real(std::string_view conversion) {
  return kRealConversions.find(conversion.back()) != std::string_view::npos;
}

std::vector<ir::Value> message_words(ir::Builder& builder, ir::Value number) {
  using ir::Op;
  using ir::Type;
  const Type type = builder.type_of(number);
  if (ir::is_wide(type)) {
    return {builder.op(Op::kLowWord, number), builder.op(Op::kHighWord, number)};
  }
  return {type == Type::kBool ? builder.convert(Type::kUint, number) : builder.bitcast(Type::kUint, number)};
}

std::string render(const Message& message, std::span<const std::uint32_t> words) {
  std::string text;
  for (const MessagePart& part : message) {
    text += part.text;
    if (part.conversion.empty()) {
      continue;
    }
    const bool is_wide = ir::is_wide(part.type);
    const std::uint64_t bits = words[0] | (is_wide ? std::uint64_t{words[1]} << 32 : 0);
    if (ir::is_real(part.type)) {
      const double number = ir::to_number(part.type, bits);
      text += print_number(part.conversion, std::isnan(number) ? std::fabs(number) : number);
    } else if (is_wide && part.conversion.back() != 'c') {
      text += print_number(std::string(part.conversion).insert(part.conversion.size() - 1, "l"), bits);
    } else {
      text += print_number(part.conversion, words[0]);
    }
    words = words.subspan(is_wide ? 2 : 1);
  }
  return text;
}

}  // namespace runnel::language
