#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <runnel/image.hpp>

#include "runtime/calls/image_call.hpp"

namespace runnel {
namespace {

constexpr int kMaxImageRank = 3;

ImageFormat required_plain_format(const ElementType& type) {
  const std::optional<ImageFormat> format = plain_format(type);
  if (!format) {
    throw ArgumentError(fmt::format(
        "a stream of {} cannot be an image: a pixel is 1 to 4 numbers of one type, of at most 32 bits",
        to_string(type)));
  }
  return *format;
}

template <typename Colour>
void fill_image(const Image& image, const Colour& colour) {
  assigning_kernel(element_type<Colour>(), ParameterKind::kConstant)(colour, image);
}

}  // namespace

Image::Image(const Device& device, const ImageFormat& format, const Shape& shape)
    : Image(device.stream(format.element_type(), shape), format) {}

Image::Image(const AnyStream& stream) : Image(stream, required_plain_format(stream.type())) {}

Image::Image(AnyStream stream, const ImageFormat& format) : stream_(std::move(stream)), format_(format) {
  check_format(format);
  if (stream_.type() != format.element_type()) {
    throw ArgumentError(fmt::format("pixels of {} need a stream of {}, but this one holds {}",
                                    to_string(format), to_string(format.element_type()),
                                    to_string(stream_.type())));
  }
  if (shape().rank() > kMaxImageRank) {
    throw ShapeError(fmt::format("an image has 1 to 3 axes, but the shape is {}", to_string(shape())));
  }
}

Image::HostPlace Image::locate(std::size_t host_bytes, const ImagePitch& pitch) const {
  constexpr std::string_view kPitchNames[] = {"pixel", "row", "slice"};
  const std::int64_t pixel = stream_.type().size;
  if (stream_.size() == 0) {
    return {};
  }
  const std::int64_t given[] = {pixel, pitch.row, pitch.slice};
  const auto capacity = static_cast<std::int64_t>(host_bytes);
  HostPlace place{.strides = shape()};
  std::int64_t span = pixel;   // From the lowest byte of the axes so far to the highest.
  std::int64_t dense = pixel;  // The next pitch, if it is left out.
  for (int axis = 0; axis < shape().rank(); ++axis) {
    const int slot = shape().rank() - 1 - axis;
    const std::int64_t steps = shape()[slot] - 1;
    const std::int64_t stride = given[axis] != 0 && steps > 0 ? given[axis] : dense;
    if (stride > -span && stride < span) {
      throw ShapeError(fmt::format("a {0} pitch of {1} bytes is less than the {2} that a {0} takes",
                                   kPitchNames[axis], stride, span));
    }
    const std::int64_t most = steps > 0 ? (capacity - span) / steps : INT64_MAX;
    if (capacity < span || stride > most || stride < -most) {
      throw ShapeError(
          fmt::format("the host array's {} bytes are too few for {} pixels of {} at these pitches",
                      host_bytes, to_string(shape()), to_string(format_)));
    }
    place.strides[slot] = stride;
    place.first += stride < 0 ? -stride * steps : 0;
    span += std::abs(stride) * steps;
    dense = steps > 0 || given[axis] == 0
                ? std::abs(stride) * shape()[slot]
                : std::max(span, std::abs(std::clamp(given[axis], -capacity, capacity)));
  }
  return place;
}

void Image::fill(const float4& colour) const { fill_image(*this, colour); }
void Image::fill(const int4& colour) const { fill_image(*this, colour); }
void Image::fill(const uint4& colour) const { fill_image(*this, colour); }

void Image::copy_from(const Image& source) const {
  if (source.format_ == format_) {
    return stream_.copy_from(source.stream_);
  }
  const Device device = stream_.device();
  const bool is_elsewhere = source.stream_.device() != device;
  const ir::Type seen = ir::value_type(format_.type);
  if (ir::value_type(source.format_.type) != seen) {
    throw ArgumentError(fmt::format("cannot convert pixels of {} to {}: kernels see them as different types",
                                    to_string(source.format_), to_string(format_)));
  }
  if (source.shape() != shape()) {
    throw ShapeError(fmt::format("cannot copy an image of shape {} to one of shape {}",
                                 to_string(source.shape()), to_string(shape())));
  }
  const Image near = is_elsewhere ? Image(device, source.format_, shape()) : source;
  if (is_elsewhere) {
    near.stream_.copy_from(source.stream_);
  }
  const Scalar scalar =
      seen == ir::Type::kFloat ? Scalar::kFloat : (seen == ir::Type::kInt ? Scalar::kInt32 : Scalar::kUint32);
  assigning_kernel(ElementType::vector(scalar, 4), ParameterKind::kInput)(near, *this);
}

}  // namespace runnel
