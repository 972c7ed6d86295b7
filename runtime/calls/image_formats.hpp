#pragma once

#include <optional>
#include <runnel/image.hpp>
#include <runnel/signature.hpp>
#include <string>

namespace runnel {

inline constexpr int kAlphaChannel = 3;

/// The stored component that red, green, blue or alpha is read from, or -1.
[[nodiscard]] int stored_component(ChannelOrder order, int channel);

/// Whether kernels can write it. Nothing says which luminance a colour has.
[[nodiscard]] bool is_writable(ChannelOrder order);

/// R, RG, RGB or RGBA, if the elements can be pixels.
[[nodiscard]] std::optional<ImageFormat> plain_format(const ElementType& type);

/// Why a parameter cannot take pixels of this format, or "".
[[nodiscard]] std::string format_objection(const ImageFormat& format, const Parameter& parameter);

/// Throws ArgumentError unless the format exists.
void check_format(const ImageFormat& format);

}  // namespace runnel
