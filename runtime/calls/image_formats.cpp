#include "runtime/calls/image_formats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/plan/pass_kernel.hpp"

namespace runnel {
namespace {

/// In the order of ChannelOrder. Each letter is one stored component.
constexpr std::string_view kChannelLetters[] = {"R",    "RG",   "RGB", "RGBA", "BGR",
                                                "BGRA", "ARGB", "A",   "L",    "LA"};

constexpr std::pair<Scalar, std::string_view> kChannelTypes[] = {
    {Scalar::kUnorm8, "unorm8"},   {Scalar::kUnorm16, "unorm16"}, {Scalar::kSnorm8, "snorm8"},
    {Scalar::kSnorm16, "snorm16"}, {Scalar::kHalf, "half"},       {Scalar::kFloat, "float"},
    {Scalar::kInt8, "int8"},       {Scalar::kInt16, "int16"},     {Scalar::kInt32, "int32"},
    {Scalar::kUint8, "uint8"},     {Scalar::kUint16, "uint16"},   {Scalar::kUint32, "uint32"}};

std::string_view letters_of(ChannelOrder order) {
  const auto index = static_cast<std::size_t>(order);
  if (index >= std::size(kChannelLetters)) {
    throw ArgumentError(fmt::format("{} is not a channel order", index));
  }
  return kChannelLetters[index];
}

/// Empty if a channel cannot have it.
std::string_view channel_type_name(Scalar type) {
  const auto* found = std::ranges::find(kChannelTypes, type, &std::pair<Scalar, std::string_view>::first);
  return found != std::end(kChannelTypes) ? found->second : "";
}

bool can_be_srgb(const ImageFormat& format) {
  return format.type == Scalar::kUnorm8 && format.order != ChannelOrder::kA;
}

}  // namespace

int stored_component(ChannelOrder order, int channel) {
  const std::size_t found = letters_of(order).find_first_of(std::array{"RL", "GL", "BL", "A"}.at(channel));
  return found == std::string_view::npos ? -1 : static_cast<int>(found);
}

bool is_writable(ChannelOrder order) { return !letters_of(order).starts_with('L'); }

ElementType ImageFormat::element_type() const {
  return ElementType::vector(type, static_cast<int>(letters_of(order).size()));
}

std::string to_string(const ImageFormat& format) {
  const std::string_view type = channel_type_name(format.type);
  return fmt::format("{} {}{}", letters_of(format.order),
                     type.empty() ? to_string(ElementType::vector(format.type)) : std::string(type),
                     format.srgb ? " sRGB" : "");
}

void check_format(const ImageFormat& format) {
  if (channel_type_name(format.type).empty()) {
    throw ArgumentError(
        fmt::format("there is no image format {}: a channel cannot be double or bool", to_string(format)));
  }
  if (format.srgb && !can_be_srgb(format)) {
    throw ArgumentError(
        fmt::format("there is no image format {}: sRGB needs colours of unorm8", to_string(format)));
  }
}

std::optional<ImageFormat> plain_format(const ElementType& type) {
  const std::size_t width = type.components.size();
  if (width < 1 || width > 4 || channel_type_name(type.components[0].scalar).empty()) {
    return std::nullopt;
  }
  const ImageFormat format{static_cast<ChannelOrder>(width - 1), type.components[0].scalar};
  return format.element_type() == type ? std::optional(format) : std::nullopt;
}

std::string format_objection(const ImageFormat& format, const Parameter& parameter) {
  const ir::Type seen = ir::value_type(format.type);
  const std::vector<Component>& wanted = parameter.type.components;
  const auto fits = [&](const Component& component) {
    return ir::value_type(component.scalar) == seen && component.upper == UpperWord::kNone &&
           (seen == ir::Type::kFloat || size_of(component.scalar) >= size_of(format.type));
  };
  if (wanted.size() > 4 || !std::ranges::all_of(wanted, fits)) {
    return fmt::format("it takes {}, but kernels see pixels of {} as {}4", to_string(parameter.type),
                       to_string(format), ir::name_of(seen));
  }
  if (parameter.kind == ParameterKind::kReduce && format != plain_format(parameter.type)) {
    return "a reduction cannot convert its result to an image's format; reduce into a stream";
  }
  if (is_written(parameter.kind) && !is_writable(format.order)) {
    return fmt::format("pixels of {} can only be read; to write them, take the image's stream as R or RG",
                       to_string(format));
  }
  return "";
}

// Conversions are code in the kernel, so no device lacks one.
std::vector<ImageFormat> image_formats(const Device& /*device*/, AccessMode access) {
  std::vector<ImageFormat> formats;
  for (std::size_t index = 0; index < std::size(kChannelLetters); ++index) {
    const auto order = static_cast<ChannelOrder>(index);
    if (access != AccessMode::kRead && !is_writable(order)) {
      continue;
    }
    for (const auto& [type, name] : kChannelTypes) {
      if (can_be_srgb(formats.emplace_back(ImageFormat{order, type}))) {
        formats.push_back({order, type, true});
      }
    }
  }
  return formats;
}

}  // namespace runnel
