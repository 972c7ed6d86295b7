#include "runtime/language/tree/message.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <runnel/error.hpp>

namespace runnel::language {
namespace {

constexpr std::string_view kIntegerConversions = "diuxXoc";
constexpr std::string_view kRealConversions = "fFeEgGaA";
constexpr std::size_t kMostWidthDigits = 2;

/// The IR cannot take a double's bits, so one travels as an exponent and the sum of this many floats.
constexpr int kFloatsPerDouble = 3;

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

double double_of(std::span<const std::uint32_t> words) {
  double sum = std::bit_cast<float>(words[1]);
  for (int i = 1; i < kFloatsPerDouble && std::isfinite(sum) && sum != 0; ++i) {
    sum += std::bit_cast<float>(words[1 + i]);
  }
  return std::ldexp(sum, static_cast<std::int32_t>(words[0]));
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
  if (type != Type::kDouble) {
    return {type == Type::kBool ? builder.convert(Type::kUint, number)
                                : builder.bitcast(Type::kUint, number)};
  }
  const auto power = [&](int exponent) { return builder.number(type, std::ldexp(1, exponent)); };
  ir::Value exponent = builder.integer(0);
  for (const int step : {512, 256, 128, 64, 64}) {  // Brings it well into a float's range.
    const ir::Value size = builder.op(Op::kAbs, number);
    const ir::Value large = builder.less(power(step), size);
    const ir::Value small = builder.less(size, power(-step));
    number = builder.mul(number,
                         builder.select(large, power(-step), builder.select(small, power(step), power(0))));
    exponent = builder.add(exponent,
                           builder.select(large, builder.integer(step),
                                          builder.select(small, builder.integer(-step), builder.integer(0))));
  }
  std::vector<ir::Value> words{builder.bitcast(Type::kUint, exponent)};
  for (int i = 0; i < kFloatsPerDouble; ++i) {
    // Drivers take double(float(x)) to be x, so the float's last bit is cleared on the way.
    words.push_back(builder.op(Op::kAnd, builder.bitcast(Type::kUint, builder.convert(Type::kFloat, number)),
                               builder.word(~1U)));
    number = builder.sub(number, builder.convert(type, builder.bitcast(Type::kFloat, words.back())));
  }
  return words;
}

std::string render(const Message& message, std::span<const std::uint32_t> words) {
  std::string text;
  for (const MessagePart& part : message) {
    text += part.text;
    if (part.conversion.empty()) {
      continue;
    }
    const bool is_double = part.type == ir::Type::kDouble;
    if (ir::is_real(part.type)) {
      const double number = is_double ? double_of(words) : std::bit_cast<float>(words[0]);
      text += print_number(part.conversion, std::isnan(number) ? std::fabs(number) : number);
    } else {
      text += print_number(part.conversion, words[0]);
    }
    words = words.subspan(is_double ? 1 + kFloatsPerDouble : 1);
  }
  return text;
}

}  // namespace runnel::language
