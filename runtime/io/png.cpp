// PNG, through libpng.

#include <fmt/format.h>
#include <png.h>

#include <array>
#include <bit>
#include <csetjmp>
#include <cstdio>
#include <new>

#include "runtime/io/formats.hpp"
#include "runtime/io/orientation.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel::io {
namespace {

/// libpng's state for one file.
class PngSession {
 public:
  enum class Mode : std::uint8_t { kRead, kWrite };

  explicit PngSession(Mode mode)
      : mode_(mode),
        png_((mode == Mode::kRead ? png_create_read_struct : png_create_write_struct)(
            PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) {
      destroy();
      throw std::bad_alloc();
    }
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // LoadOptions has the limits.
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;
  ~PngSession() { destroy(); }

  /// libpng fails by a long jump, so `calls` may hold no object with a destructor.
  template <typename Calls>
  void run(Calls calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      const std::string_view message = message_.data();
      throw FileError(message == kTruncated || mode_ == Mode::kWrite
                          ? std::string(message)
                          : fmt::format("it is a damaged PNG: {}", message));
    }
    calls(png_, info_);
  }

  /// For calls that cannot fail.
  [[nodiscard]] png_structp png() const { return png_; }
  [[nodiscard]] png_infop info() const { return info_; }

  [[nodiscard]] bool skipped_chunk() const { return skipped_chunk_; }

  static constexpr const char* kTruncated = "it is truncated: the file ends before the PNG does";

 private:
  [[noreturn]] static void on_error(png_structp png, const char* message) {
    auto& kept = static_cast<PngSession*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(png, 1);
  }

  /// libpng drops a damaged optional chunk with a warning. Only these two would change the pixels.
  static void on_warning(png_structp png, const char* message) {
    if (std::string_view(message) == "tRNS: CRC error" || std::string_view(message) == "eXIf: CRC error") {
      on_error(png, message);
    }
    if (std::string_view(message).ends_with("CRC error")) {
      static_cast<PngSession*>(png_get_error_ptr(png))->skipped_chunk_ = true;
    }
  }

  void destroy() {
    if (mode_ == Mode::kRead) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }

  std::array<char, 256> message_{};
  bool skipped_chunk_ = false;
  Mode mode_;
  png_structp png_;
  png_infop info_;
};

void read_png_bytes(png_structp png, png_bytep to, std::size_t count) {
  auto& rest = *static_cast<std::span<const std::byte>*>(png_get_io_ptr(png));
  if (count > rest.size()) {
    png_error(png, PngSession::kTruncated);
  }
  std::memcpy(to, rest.data(), count);
  rest = rest.subspan(count);
}

void write_png_bytes(png_structp png, png_bytep from, std::size_t count) {
  bool written = true;
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(from), count);
  } catch (const std::bad_alloc&) {
    written = false;
  }
  if (!written) {
    png_error(png, "out of memory");
  }
}

void use_host_order(png_structp png) {
  if (std::endian::native == std::endian::little) {
    png_set_swap(png);
  }
}

/// All 256 entries. As in libpng, those that the file leaves out are opaque black.
Bytes palette_of(png_structp png, png_infop info, int channels) {
  png_colorp colours = nullptr;
  png_bytep alphas = nullptr;
  int colour_count = 0;
  int alpha_count = 0;
  png_get_PLTE(png, info, &colours, &colour_count);
  png_get_tRNS(png, info, &alphas, &alpha_count, nullptr);
  Bytes palette;
  for (int i = 0; i < PNG_MAX_PALETTE_LENGTH; ++i) {
    const png_color colour = i < colour_count ? colours[i] : png_color{};
    palette.insert(palette.end(), {std::byte{colour.red}, std::byte{colour.green}, std::byte{colour.blue}});
    if (channels == 4) {
      palette.push_back(i < alpha_count ? std::byte{alphas[i]} : std::byte{UINT8_MAX});
    }
  }
  return palette;
}

/// eXIf is the only chunk that is kept unparsed.
int png_orientation(png_structp png, png_infop info) {
  png_unknown_chunkp chunks = nullptr;
  if (png_get_unknown_chunks(png, info, &chunks) == 0) {
    return 1;
  }
  return exif_orientation({reinterpret_cast<const char*>(chunks[0].data), chunks[0].size});
}

int bits_for(const ElementType& type, const SaveOptions& options) {
  if (options.bits != 0 && options.bits != 8 && options.bits != 16) {
    throw FileError(fmt::format("a PNG has 8 or 16 bits per channel, not {}", options.bits));
  }
  const bool deep = std::ranges::any_of(type.components, [](const Component& component) {
    return component.scalar == Scalar::kUnorm16 || component.scalar == Scalar::kUint16;
  });
  return options.bits != 0 ? options.bits : deep ? 16 : 8;
}

/// Turns rows of elements into rows of a PNG's samples.
class Quantiser {
 public:
  Quantiser(const Elements& elements, int channels, int bits)
      : elements_(elements),
        fields_(fields_of(elements.type)),
        bits_(bits),
        values_(elements.shape[1] * channels / fields_.size()),
        samples_(elements.shape[1] * channels * bits / 8) {}

  /// Valid until the next call.
  const std::byte* row(std::int64_t index) {
    const ElementType& type = elements_.type;
    const std::byte* const source = elements_.data + index * values_.size() * type.size;
    const Scalar integer = bits_ == 8 ? Scalar::kUint8 : Scalar::kUint16;
    const Scalar fraction = bits_ == 8 ? Scalar::kUnorm8 : Scalar::kUnorm16;
    if (const Scalar first = type.components[0].scalar;
        is_uniform(type) && (first == integer || first == fraction)) {
      return source;
    }
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const bool whole = holds_integers(fields_[i].scalar) && fields_[i].scalar != Scalar::kBool;
      load_field(fields_[i], source, type.size, values_);
      if (whole) {
        require_range(range_of(integer), index);
      } else {
        clamp();
      }
      store_numbers(whole ? integer : fraction, values_, &samples_[i * bits_ / 8],
                    fields_.size() * bits_ / 8);
    }
    return samples_.data();
  }

  void report(const NoteHandler& note) const {
    if (not_numbers_ > 0) {
      note(fmt::format("{} NaN value(s) are saved as 0", not_numbers_));
    }
    if (clamped_ > 0) {
      note(
          fmt::format("{} value(s) outside [0, 1] are clamped; the farthest is {:.6g}", clamped_, farthest_));
    }
  }

 private:
  void require_range(const NumberRange& range, std::int64_t index) const {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (!range.holds(values_[i])) {
        throw FileError(
            fmt::format("the value {} at ({}, {}) does not fit a PNG of {} bits, which holds 0 to {}",
                        values_[i], index, i * elements_.shape[1] / values_.size(), bits_, range.high));
      }
    }
  }

  void clamp() {
    // What would round to the nearest end anyway is not worth a note.
    const double half_range = 0.5 + 0.5 / ((1 << bits_) - 1);
    for (double& value : values_) {
      if (std::isnan(value)) {
        ++not_numbers_;
        value = 0;
      } else if (std::abs(value - 0.5) > half_range) {
        ++clamped_;
        farthest_ = std::abs(value - 0.5) > std::abs(farthest_ - 0.5) ? value : farthest_;
      }
      value = std::clamp(value, 0.0, 1.0);
    }
  }

  const Elements& elements_;
  std::vector<Field> fields_;
  int bits_;
  std::vector<double> values_;
  Bytes samples_;
  std::size_t not_numbers_ = 0;
  std::size_t clamped_ = 0;
  double farthest_ = 0.5;
};

}  // namespace

Stored decode_png(std::span<const std::byte> file, const LoadOptions& options) {
  PngSession session(PngSession::Mode::kRead);
  std::span<const std::byte> rest = file;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  int stored_bits = 0;
  int channels = 0;
  bool indexed = false;
  Scalar scalar = Scalar::kUnorm8;
  session.run([&](png_structp png, png_infop info) {
    png_set_read_fn(png, &rest, read_png_bytes);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // All that hold no pixels.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(png, info);
    rows = png_get_image_height(png, info);
    columns = png_get_image_width(png, info);
    stored_bits = png_get_bit_depth(png, info) * png_get_channels(png, info);
    const int form = png_get_color_type(png, info);
    indexed = form == PNG_COLOR_TYPE_PALETTE;
    const bool alpha = (form & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
    channels = ((form & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + (alpha ? 1 : 0);
    scalar = png_get_bit_depth(png, info) == 16 ? Scalar::kUnorm16 : Scalar::kUnorm8;
  });

  Stored picture = empty_picture(rows, columns, channels, scalar, options);
  if (product(picture.extents, stored_bits / 8.0) > kBestCompression * static_cast<double>(rest.size())) {
    throw FileError(
        fmt::format("it is truncated: its header claims {} rows of {} pixels, more than {} bytes can hold",
                    rows, columns, file.size()));
  }
  if (indexed) {
    picture = empty_picture(rows, columns, 1, Scalar::kUint8, options);
  }
  const std::size_t row_bytes = columns * picture.item_size;
  picture.bytes.reserve(rows * row_bytes);
  session.run([&](png_structp png, png_infop info) {
    (indexed ? png_set_packing : png_set_expand)(png);
    use_host_order(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != row_bytes) {
      png_error(png, "its rows are not of the length that its header gives");
    }
    for (int pass = 0; pass < passes; ++pass) {
      for (std::int64_t row = 0; row < rows; ++row) {
        // Memory is touched only as rows arrive, so a false header fails quickly.
        picture.bytes.resize(std::max(picture.bytes.size(), (row + 1) * row_bytes));
        png_read_row(png, reinterpret_cast<png_bytep>(&picture.bytes[row * row_bytes]), nullptr);
      }
    }
    png_read_end(png, info);
  });
  if (indexed) {
    picture.palette = palette_of(session.png(), session.info(), channels);
  }
  turn_upright(picture, png_orientation(session.png(), session.info()));
  if (session.skipped_chunk()) {
    options.note("a damaged chunk inside it is skipped");
  }
  return picture;
}

int png_channels(const ElementType& type, const Shape& shape) {
  const std::int64_t width = std::ssize(fields_of(type));
  const std::int64_t channels = shape.rank() == 3 && width == 1 ? shape[2] : shape.rank() == 2 ? width : 0;
  if (channels < 1 || channels > 4 || std::min(shape[0], shape[1]) < 1 ||
      std::max(shape[0], shape[1]) > PNG_UINT_31_MAX) {
    throw FileError(
        fmt::format("a PNG holds rows and columns of 1 to 4 channels, but this is {} of {}; use .npy",
                    tuple_text({shape.begin(), shape.end()}), to_string(type)));
  }
  return static_cast<int>(channels);
}

std::string encode_png(const Elements& elements, const SaveOptions& options) {
  constexpr int kForms[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                            PNG_COLOR_TYPE_RGB_ALPHA};
  const int channels = png_channels(elements.type, elements.shape);
  const int bits = bits_for(elements.type, options);
  const std::int64_t rows = elements.shape[0];
  Quantiser quantiser(elements, channels, bits);
  std::string file;
  PngSession session(PngSession::Mode::kWrite);
  session.run([&](png_structp png, png_infop info) {
    png_set_write_fn(png, &file, write_png_bytes, [](png_structp) {});
    png_set_IHDR(png, info, elements.shape[1], rows, bits, kForms[channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    use_host_order(png);
    for (std::int64_t row = 0; row < rows; ++row) {
      png_write_row(
          png, reinterpret_cast<png_const_bytep>(quantiser.row(options.bottom_up ? rows - 1 - row : row)));
    }
    png_write_end(png, nullptr);
  });
  quantiser.report(options.note);
  return file;
}

}  // namespace runnel::io
