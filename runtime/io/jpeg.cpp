// JPEG, through libjpeg-turbo.

#include <fmt/format.h>

#include <array>
#include <csetjmp>
#include <cstdio>

#include "runtime/io/formats.hpp"
#include "runtime/io/orientation.hpp"

// In this order, and after <cstdio>.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace runnel::io {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
/// Each scan of a progressive picture is a pass over all of it. Encoders write about ten.
constexpr int kMaxScans = 500;
/// Huffman coding spends a bit or more on each block of 8 x 8 pixels.
constexpr double kMostPixelsPerByte = 8 * 64;

/// libjpeg's state for one file.
class JpegSession {
 public:
  JpegSession() {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
    run([this](jpeg_decompress_struct& state) {
      jpeg_create_decompress(&state);
      state.progress = &progress_;
    });
  }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;
  ~JpegSession() { jpeg_destroy_decompress(&state_); }

  /// libjpeg fails by a long jump, so `calls` may hold no object with a destructor.
  template <typename Calls>
  void run(Calls calls) {
    if (setjmp(jump_) != 0) {
      throw FileError(cause());
    }
    calls(state_);
  }

  [[nodiscard]] const jpeg_decompress_struct& state() const { return state_; }
  [[nodiscard]] bool skipped_bytes() const { return skipped_bytes_; }

 private:
  static JpegSession& of(j_common_ptr state) { return *static_cast<JpegSession*>(state->client_data); }

  [[noreturn]] static void give_up(j_common_ptr state) { std::longjmp(of(state).jump_, 1); }

  /// Where data is missing or damaged, libjpeg only warns, and makes up the pixels.
  static void on_message(j_common_ptr state, int level) {
    const int code = state->err->msg_code;
    if (code == JWRN_EXTRANEOUS_DATA) {
      of(state).skipped_bytes_ = true;
    } else if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
               code != JWRN_NOT_SEQUENTIAL) {
      give_up(state);
    }
  }

  static void on_progress(j_common_ptr state) {
    if (of(state).state_.input_scan_number > kMaxScans) {
      give_up(state);
    }
  }

  std::string cause() {
    if (state_.input_scan_number > kMaxScans) {
      return fmt::format("it has more than the limit of {} scans", kMaxScans);
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) {
      return "it is truncated: the file ends before the JPEG does";
    }
    if (errors_.msg_code == JWRN_HIT_MARKER) {
      return "it is truncated or damaged: its data ends before the pixels that its header claims";
    }
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), message.data());
    return fmt::format("it is a damaged or unusual JPEG: {}", message.data());
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_{};
  bool skipped_bytes_ = false;
};

int orientation_of(const jpeg_decompress_struct& state) {
  for (const jpeg_marker_struct* marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kExifMagic)) {
      return exif_orientation(data);
    }
  }
  return 1;
}

/// Adobe's files store the light that an ink lets through, and others the ink.
void inks_to_rgb(std::span<const JSAMPLE> inks, bool adobe, JSAMPLE* rgb) {
  const auto light = [&](std::size_t at) { return adobe ? inks[at] : MAXJSAMPLE - inks[at]; };
  for (std::size_t pixel = 0; pixel < inks.size(); pixel += 4) {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      *rgb++ =
          static_cast<JSAMPLE>((light(pixel + channel) * light(pixel + 3) + MAXJSAMPLE / 2) / MAXJSAMPLE);
    }
  }
}

}  // namespace

Stored decode_jpeg(std::span<const std::byte> file, const LoadOptions& options) {
  JpegSession session;
  session.run([&](jpeg_decompress_struct& state) {
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&state, kExifMarker, UINT16_MAX);
    jpeg_read_header(&state, TRUE);
  });

  const jpeg_decompress_struct& header = session.state();
  const J_COLOR_SPACE space = header.out_color_space;
  if (space != JCS_GRAYSCALE && space != JCS_RGB && space != JCS_CMYK) {
    throw FileError(fmt::format("its {} channels are not grey, RGB or CMYK", header.num_components));
  }
  Stored picture = empty_picture(header.image_height, header.image_width, space == JCS_GRAYSCALE ? 1 : 3,
                                 Scalar::kUnorm8, options);
  if (header.arith_code == FALSE &&
      product(picture.extents) > kMostPixelsPerByte * static_cast<double>(file.size())) {
    throw FileError(
        fmt::format("it is truncated: its header claims {} rows of {} pixels, more than {} bytes can hold",
                    header.image_height, header.image_width, file.size()));
  }
  const int orientation = orientation_of(header);
  const std::size_t row_bytes = std::size_t{header.image_width} * picture.item_size;
  std::vector<JSAMPLE> inks(space == JCS_CMYK ? std::size_t{header.image_width} * 4 : 0);
  picture.bytes.reserve(header.image_height * row_bytes);
  session.run([&](jpeg_decompress_struct& state) {
    jpeg_start_decompress(&state);
    while (state.output_scanline < state.output_height) {
      const std::size_t start = state.output_scanline * row_bytes;
      picture.bytes.resize(start + row_bytes);
      auto* const pixels = reinterpret_cast<JSAMPLE*>(&picture.bytes[start]);
      JSAMPROW row = inks.empty() ? pixels : inks.data();
      jpeg_read_scanlines(&state, &row, 1);
      inks_to_rgb(inks, state.saw_Adobe_marker != FALSE, pixels);
    }
    jpeg_finish_decompress(&state);
  });

  if (space == JCS_CMYK) {
    options.note("its CMYK inks are turned into RGB without a colour profile");
  }
  if (session.skipped_bytes()) {
    options.note("stray bytes inside it are skipped, so it may be damaged");
  }
  turn_upright(picture, orientation);
  return picture;
}

}  // namespace runnel::io
