#include <fmt/format.h>

#include <ostream>
#include <runnel/print.hpp>
#include <runnel/stream.hpp>

#include "runtime/stream/numbers.hpp"

namespace runnel {
namespace {

constexpr std::size_t kMostShownWhole = 1000;
constexpr std::int64_t kShownAtEachEnd = 3;
constexpr std::size_t kLineWidth = 75;

std::string field_text(const Field& field, const std::byte* element, const std::ostream& style) {
  if (field.wide) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, element + field.offset, sizeof bits);
    return field.scalar == Scalar::kInt32 ? std::to_string(static_cast<std::int64_t>(bits))
                                          : std::to_string(bits);
  }
  const double value = load_number(field.scalar, element + field.offset);
  if (field.scalar == Scalar::kBool || std::isnan(value)) {
    return std::isnan(value) ? "nan" : value != 0 ? "true" : "false";
  }
  if (holds_integers(field.scalar)) {
    return std::to_string(static_cast<std::int64_t>(value));
  }
  const std::streamsize digits = std::max<std::streamsize>(style.precision(), 0);
  const std::ios::fmtflags form = style.flags() & std::ios::floatfield;
  return form == std::ios::fixed        ? fmt::format("{:.{}f}", value, digits)
         : form == std::ios::scientific ? fmt::format("{:.{}e}", value, digits)
                                        : fmt::format("{:.{}g}", value, digits);
}

class StreamPrinter {
 public:
  StreamPrinter(const AnyStream& stream, const std::ostream& style)
      : stream_(stream), shown_(stream.shape()), strides_(shown_), fields_(fields_of(stream.type())) {
    std::int64_t size = stream.type().size;
    for (int axis = shown_.rank(); axis-- > 0;) {
      if (stream.size() > kMostShownWhole) {
        shown_[axis] = std::min(shown_[axis], 2 * kShownAtEachEnd);
      }
      strides_[axis] = size;
      size *= shown_[axis];
    }
    std::vector<std::byte> bytes(size);
    fetch(stream, 0, bytes.data());

    widths_.resize(fields_.size());
    for (std::size_t at = 0; at < bytes.size(); at += stream.type().size) {
      for (std::size_t i = 0; i < fields_.size(); ++i) {
        widths_[i] =
            std::max(widths_[i], numbers_.emplace_back(field_text(fields_[i], &bytes[at], style)).size());
      }
    }
  }

  std::string text() && {
    write_axis(0);
    return std::move(text_);
  }

 private:
  [[nodiscard]] bool is_shortened(int axis) const { return shown_[axis] < stream_.shape()[axis]; }

  /// Reads the corners of `block`, which is whole from `axis` on.
  void fetch(const AnyStream& block, int axis, std::byte* to) const {
    if (axis == shown_.rank()) {
      return block.download_bytes(to, strides_);
    }
    if (!is_shortened(axis)) {
      return fetch(block, axis + 1, to);
    }
    Index begin = block.shape();
    for (int each = 0; each < begin.rank(); ++each) {
      begin[each] = 0;
    }
    Index end = block.shape();
    end[axis] = kShownAtEachEnd;
    fetch(block.view(begin, end), axis + 1, to);
    begin[axis] = block.shape()[axis] - kShownAtEachEnd;
    fetch(block.view(begin, block.shape()), axis + 1, to + kShownAtEachEnd * strides_[axis]);
  }

  std::string next_element() {
    std::string element;
    for (const std::size_t width : widths_) {
      element += fmt::format("{}{:>{}}", element.empty() ? "" : ", ", numbers_[next_++], width);
    }
    return widths_.size() == 1 ? element : '(' + element + ')';
  }

  void write_axis(int axis) {
    const int inner_axes = shown_.rank() - 1 - axis;
    const std::string line_break = std::string(std::max(inner_axes, 1), '\n') + std::string(axis + 1, ' ');
    const auto separate = [&](std::size_t next_width) {
      const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
      text_ += inner_axes > 0 || column + 1 + next_width + shown_.rank() > kLineWidth ? line_break : " ";
    };
    text_ += '[';
    for (std::int64_t i = 0; i < shown_[axis]; ++i) {
      if (i == kShownAtEachEnd && is_shortened(axis)) {
        separate(3);
        text_ += "...";
      }
      const std::string element = inner_axes == 0 ? next_element() : "";
      if (i > 0) {
        separate(element.size());
      }
      text_ += element;
      if (inner_axes > 0) {
        write_axis(axis + 1);
      }
    }
    text_ += ']';
  }

  const AnyStream& stream_;
  Shape shown_;
  Strides strides_;
  std::vector<Field> fields_;
  std::vector<std::size_t> widths_;   ///< Of each field.
  std::vector<std::string> numbers_;  ///< Every field of every element that is shown.
  std::size_t next_ = 0;
  std::string text_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const AnyStream& stream) {
  if (!stream) {
    return out << "(null stream)";
  }
  return out << (stream.size() == 0 ? "[]" : StreamPrinter(stream, out).text());
}

}  // namespace runnel
