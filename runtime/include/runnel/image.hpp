#pragma once

// An image is a stream and a format. See docs/images.md.

#include <cstddef>
#include <cstdint>
#include <runnel/device.hpp>
#include <runnel/sampling.hpp>
#include <span>
#include <string>
#include <vector>

namespace runnel {

/// The channels of a pixel as they lie in memory. Kernels see red, green, blue and alpha, with 0 for
/// a missing colour and 1 for a missing alpha. Luminance reads as all three colours.
enum class ChannelOrder : std::uint8_t {
  kR,
  kRg,
  kRgb,
  kRgba,
  kBgr,
  kBgra,
  kArgb,
  kA,
  kLuminance,
  kLuminanceAlpha,
};

struct RUNNEL_EXPORT ImageFormat {
  ChannelOrder order = ChannelOrder::kRgba;
  Scalar type = Scalar::kUnorm8;  ///< Of each channel. Any but kDouble and kBool.
  /// The colours are stored on the sRGB curve, and kernels see them linear. Needs kUnorm8.
  bool srgb = false;

  /// That of a stream which holds such pixels.
  [[nodiscard]] ElementType element_type() const;

  friend bool operator==(const ImageFormat&, const ImageFormat&) = default;
};

/// "BGRA unorm8 sRGB".
[[nodiscard]] RUNNEL_EXPORT std::string to_string(const ImageFormat& format);

/// The formats that kernels on this device can use in that way.
[[nodiscard]] RUNNEL_EXPORT std::vector<ImageFormat> image_formats(const Device& device, AccessMode access);

/// The bytes from one row of host pixels to the next, and from one slice to the next. 0 leaves no gap.
/// With a negative pitch, they lie in reverse order: the last row, or slice, comes first in memory.
struct ImagePitch {
  std::int64_t row = 0;
  std::int64_t slice = 0;
};

/// A handle to pixels on a device, of shape {width}, {height, width} or {depth, height, width}.
/// It binds to an image parameter, and to any stream parameter of 1 to 4 numbers of its kind.
class RUNNEL_EXPORT Image {
 public:
  Image() = default;

  // These throw ArgumentError for a format that does not exist or that the stream does not hold, and
  // ShapeError for more than three axes.

  /// All its bytes are zero.
  Image(const Device& device, const ImageFormat& format, const Shape& shape);
  /// A stream's elements as pixels, with no copy.
  Image(AnyStream stream, const ImageFormat& format);
  /// The same, as R, RG, RGB or RGBA.
  explicit Image(const AnyStream& stream);

  [[nodiscard]] explicit operator bool() const { return static_cast<bool>(stream_); }
  /// The pixels as they are stored.
  [[nodiscard]] const AnyStream& stream() const& { return stream_; }
  [[nodiscard]] AnyStream stream() const&& { return stream_; }
  [[nodiscard]] const ImageFormat& format() const& { return format_; }
  [[nodiscard]] ImageFormat format() const&& { return format_; }
  [[nodiscard]] const Shape& shape() const& { return stream_.shape(); }
  [[nodiscard]] Shape shape() const&& { return stream_.shape(); }

  /// As for a stream. Sampling sees only the view, and wraps at its edges.
  [[nodiscard]] Image view(const Index& begin, const Index& end) const {
    return {stream_.view(begin, end), format_};
  }
  [[nodiscard]] Image read_only() const { return {stream_.read_only(), format_}; }
  [[nodiscard]] Image write_only() const { return {stream_.write_only(), format_}; }

  // Transfers of stored pixels, as those of a stream. `pixels` is a vector, an array or a span of any
  // type. They throw ShapeError if it is too short, or if the pitches make pixels overlap.

  template <typename Pixels>
  void upload(const Pixels& pixels, const ImagePitch& pitch = {}) const {
    const auto bytes = std::as_bytes(std::span(pixels));
    const HostPlace place = locate(bytes.size(), pitch);
    stream_.upload_bytes(bytes.data() + place.first, place.strides);
  }

  template <typename Pixels>
  Event upload_async(const Pixels& pixels, const ImagePitch& pitch = {}) const {
    const auto bytes = std::as_bytes(std::span(pixels));
    const HostPlace place = locate(bytes.size(), pitch);
    return stream_.upload_bytes_async(bytes.data() + place.first, place.strides);
  }

  template <typename Pixels>
  void download(Pixels&& pixels, const ImagePitch& pitch = {}) const {
    const auto bytes = std::as_writable_bytes(std::span(std::forward<Pixels>(pixels)));
    const HostPlace place = locate(bytes.size(), pitch);
    stream_.download_bytes(bytes.data() + place.first, place.strides);
  }

  template <typename Pixels>
  [[nodiscard]] Event download_async(Pixels&& pixels, const ImagePitch& pitch = {}) const {
    const auto bytes = std::as_writable_bytes(std::span(std::forward<Pixels>(pixels)));
    const HostPlace place = locate(bytes.size(), pitch);
    return stream_.download_bytes_async(bytes.data() + place.first, place.strides);
  }

  /// Stores a colour in every pixel, as a kernel would. It must be of the kind that kernels see.
  void fill(const float4& colour) const;
  void fill(const int4& colour) const;
  void fill(const uint4& colour) const;

  /// Copies an image of the same shape, from any device. Between formats, each pixel is read and
  /// written as a kernel would, so both must hold floats, signed integers or unsigned integers.
  void copy_from(const Image& source) const;

 private:
  struct HostPlace {
    std::int64_t first = 0;  ///< The offset of the first pixel.
    Strides strides;
  };

  [[nodiscard]] HostPlace locate(std::size_t host_bytes, const ImagePitch& pitch) const;

  AnyStream stream_;
  ImageFormat format_;
};

}  // namespace runnel
