#include "backends/gl/objects/pixel_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace runnel::gl {
namespace {

struct FormatFamily {
  Scalar scalar;
  Scalar read_on_gles;
  GLenum component_type;
  GLenum type;
  std::array<GLenum, 4> internal;  ///< By the number of channels.
};

using enum Scalar;

// clang-format off
constexpr FormatFamily kFormatFamilies[] = {
    {kFloat,   kFloat,   GL_FLOAT,               GL_FLOAT,          {GL_R32F, GL_RG32F, GL_RGB32F, GL_RGBA32F}},
    {kHalf,    kFloat,   GL_FLOAT,               GL_HALF_FLOAT,     {GL_R16F, GL_RG16F, GL_RGB16F, GL_RGBA16F}},
    {kUnorm8,  kUnorm8,  GL_UNSIGNED_NORMALIZED, GL_UNSIGNED_BYTE,  {GL_R8, GL_RG8, GL_RGB8, GL_RGBA8}},
    {kUnorm16, kUnorm16, GL_UNSIGNED_NORMALIZED, GL_UNSIGNED_SHORT, {GL_R16, GL_RG16, GL_RGB16, GL_RGBA16}},
    {kSnorm8,  kSnorm8,  GL_SIGNED_NORMALIZED,   GL_BYTE,
     {GL_R8_SNORM, GL_RG8_SNORM, GL_RGB8_SNORM, GL_RGBA8_SNORM}},
    {kSnorm16, kSnorm16, GL_SIGNED_NORMALIZED,   GL_SHORT,
     {GL_R16_SNORM, GL_RG16_SNORM, GL_RGB16_SNORM, GL_RGBA16_SNORM}},
    {kUint8,   kUint32,  GL_UNSIGNED_INT, GL_UNSIGNED_BYTE,  {GL_R8UI, GL_RG8UI, GL_RGB8UI, GL_RGBA8UI}},
    {kUint16,  kUint32,  GL_UNSIGNED_INT, GL_UNSIGNED_SHORT, {GL_R16UI, GL_RG16UI, GL_RGB16UI, GL_RGBA16UI}},
    {kUint32,  kUint32,  GL_UNSIGNED_INT, GL_UNSIGNED_INT,   {GL_R32UI, GL_RG32UI, GL_RGB32UI, GL_RGBA32UI}},
    {kInt8,    kInt32,   GL_INT,          GL_BYTE,           {GL_R8I, GL_RG8I, GL_RGB8I, GL_RGBA8I}},
    {kInt16,   kInt32,   GL_INT,          GL_SHORT,          {GL_R16I, GL_RG16I, GL_RGB16I, GL_RGBA16I}},
    {kInt32,   kInt32,   GL_INT,          GL_INT,            {GL_R32I, GL_RG32I, GL_RGB32I, GL_RGBA32I}},
};
// clang-format on

/// Its ten-bit channels have no scalar, so an element is the whole word.
constexpr PixelFormat kRgb10A2{kUint32, 1, GL_RGB10_A2, GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV};
/// GL converts: every value of it is a float, and a store rounds.
constexpr PixelFormat kR11G11B10{kFloat, 3, GL_R11F_G11F_B10F, GL_RGB, GL_FLOAT};

PixelFormat member_of(const FormatFamily& family, int channels) {
  constexpr GLenum kPlain[] = {GL_RED, GL_RG, GL_RGB, GL_RGBA};
  constexpr GLenum kInteger[] = {GL_RED_INTEGER, GL_RG_INTEGER, GL_RGB_INTEGER, GL_RGBA_INTEGER};
  const bool integer = family.component_type == GL_INT || family.component_type == GL_UNSIGNED_INT;
  return {family.scalar, channels, family.internal[channels - 1], (integer ? kInteger : kPlain)[channels - 1],
          family.type};
}

}  // namespace

std::optional<PixelFormat> pixel_format_for(Scalar scalar, int channels) {
  for (const FormatFamily& family : kFormatFamilies) {
    if (family.scalar == scalar && channels >= 1 && channels <= 4) {
      return member_of(family, channels);
    }
  }
  return std::nullopt;
}

std::optional<PixelFormat> pixel_format_with(GLenum component_type, int bits, int channels) {
  if (component_type == GL_UNSIGNED_NORMALIZED && bits == 10 && channels == 4) {
    return kRgb10A2;
  }
  if (component_type == GL_FLOAT && bits == 11) {
    return kR11G11B10;
  }
  for (const FormatFamily& family : kFormatFamilies) {
    if (family.component_type == component_type && static_cast<int>(8 * size_of(family.scalar)) == bits) {
      return member_of(family, channels);
    }
  }
  return std::nullopt;
}

PixelFormat gles_read_format(const PixelFormat& format) {
  for (const FormatFamily& family : kFormatFamilies) {
    if (family.scalar == format.scalar && format != kRgb10A2) {
      return pixel_format_for(family.read_on_gles, 4).value_or(format);
    }
  }
  return format;
}

std::vector<Component> texture_channels(const ElementType& type, Channels channels) {
  const int total = static_cast<int>(type.components.size());
  const int count = channels.count != 0 ? channels.count : total - channels.first;
  if (channels.first >= 0 && count >= 1 && channels.first <= total - count) {
    const auto chosen = std::span(type.components).subspan(channels.first, count);
    if (pixel_format_for(chosen[0].scalar, count) &&
        std::ranges::count(chosen, chosen[0].scalar, &Component::scalar) == count) {
      return {chosen.begin(), chosen.end()};
    }
  }
  throw ArgumentError(
      fmt::format("a texture holds one to four numbers of one kind, other than double and bool, not {} from "
                  "number {} of {}; choose some with Channels",
                  count, channels.first, to_string(type)));
}

}  // namespace runnel::gl
