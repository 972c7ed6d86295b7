#include "tests/runtime/io/pictures.hpp"

#include <png.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

// After <cstdio>.
#include <jpeglib.h>

namespace runnel::test {

Picture noise_picture(int rows, int columns, int channels, int bits) {
  Picture picture{rows, columns, channels, bits};
  std::uint32_t state = 7;
  for (int i = 0; i < rows * columns * channels; ++i) {
    state = state * 1664525 + 1013904223;
    picture.samples.push_back(static_cast<int>(state >> (32 - bits)));
  }
  return picture;
}

std::string png_file(const Picture& picture, const PngForm& form) {
  constexpr int kTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                            PNG_COLOR_TYPE_RGB_ALPHA};
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp from, png_bytep bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(from))->append(bytes, bytes + count);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  png_set_IHDR(png, info, picture.columns, picture.rows, picture.bits,
               form.palette.empty() ? kTypes[picture.channels - 1] : PNG_COLOR_TYPE_PALETTE,
               form.interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, 0, 0);
  const std::vector<png_byte> palette(form.palette.begin(), form.palette.end());
  const std::vector<png_byte> alphas(form.transparent.begin(), form.transparent.end());
  if (!palette.empty()) {
    png_set_PLTE(png, info, reinterpret_cast<png_const_colorp>(palette.data()),
                 static_cast<int>(palette.size() / 3));
  }
  if (!alphas.empty() && !palette.empty()) {
    png_set_tRNS(png, info, alphas.data(), static_cast<int>(alphas.size()), nullptr);
  } else if (!alphas.empty()) {
    const auto sample = [&](int i) {
      return static_cast<png_uint_16>(form.transparent[i % picture.channels]);
    };
    const png_color_16 clear{0, sample(0), sample(1), sample(2), sample(0)};
    png_set_tRNS(png, info, nullptr, 0, &clear);
  }
  if (form.gamma) {
    png_set_gAMA(png, info, 1);
  }
  const auto write_exif = [&](bool last) {
    if (!form.exif.empty() && form.exif_last == last) {
      png_write_chunk(png, reinterpret_cast<png_const_bytep>("eXIf"),
                      reinterpret_cast<png_const_bytep>(form.exif.data()), form.exif.size());
    }
  };
  png_write_info(png, info);
  write_exif(false);
  png_set_packing(png);

  std::vector<png_byte> bytes;
  for (const int sample : picture.samples) {
    if (picture.bits == 16) {
      bytes.push_back(sample >> 8);
    }
    bytes.push_back(sample & 255);
  }
  std::vector<png_bytep> rows(picture.rows);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row] = &bytes[row * bytes.size() / rows.size()];
  }
  png_write_image(png, rows.data());
  write_exif(true);
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

Picture png_samples(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) {
    throw std::runtime_error("there is no " + path);
  }
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file);
  png_read_png(png, info, PNG_TRANSFORM_IDENTITY, nullptr);
  Picture picture{static_cast<int>(png_get_image_height(png, info)),
                  static_cast<int>(png_get_image_width(png, info)), png_get_channels(png, info),
                  png_get_bit_depth(png, info)};
  for (int row = 0; row < picture.rows; ++row) {
    const png_byte* bytes = png_get_rows(png, info)[row];
    for (int i = 0; i < picture.columns * picture.channels; ++i) {
      picture.samples.push_back(picture.bits == 16 ? bytes[2 * i] << 8 | bytes[2 * i + 1] : bytes[i]);
    }
  }
  png_destroy_read_struct(&png, &info, nullptr);
  std::fclose(file);
  return picture;
}

std::string jpeg_file(const Picture& picture, const JpegForm& form) {
  jpeg_compress_struct state{};
  jpeg_error_mgr errors{};
  state.err = jpeg_std_error(&errors);
  jpeg_create_compress(&state);
  unsigned char* memory = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&state, &memory, &size);
  state.image_width = picture.columns;
  state.image_height = picture.rows;
  state.input_components = picture.channels;
  state.in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : picture.channels == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&state);
  if (form.ycck) {
    jpeg_set_colorspace(&state, JCS_YCCK);
  }
  jpeg_set_quality(&state, 100, TRUE);
  for (int i = 0; i < state.num_components; ++i) {  // Full colour, so that the samples survive.
    state.comp_info[i].h_samp_factor = state.comp_info[i].v_samp_factor = 1;
  }
  if (form.progressive) {
    jpeg_simple_progression(&state);
  }
  state.arith_code = form.arithmetic ? TRUE : FALSE;
  state.restart_interval = form.restarts ? 2 : 0;
  jpeg_start_compress(&state, TRUE);
  for (const std::string& marker : form.app1) {
    jpeg_write_marker(&state, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(marker.data()), marker.size());
  }
  std::vector<JSAMPLE> samples(picture.samples.begin(), picture.samples.end());
  for (int row = 0; row < picture.rows; ++row) {
    JSAMPROW start = &samples[row * picture.columns * picture.channels];
    jpeg_write_scanlines(&state, &start, 1);
  }
  jpeg_finish_compress(&state);
  jpeg_destroy_compress(&state);
  std::string file(memory, memory + size);
  std::free(memory);
  return file;
}

std::string exif_orientation(int orientation, bool little_endian) {
  std::string marker = std::string("Exif\0\0", 6) + (little_endian ? "II" : "MM");
  const std::pair<int, int> numbers[] = {{42, 2},    {8, 4}, {2, 2},            // Two entries:
                                         {0x100, 2}, {4, 2}, {1, 4}, {640, 4},  // a width,
                                         {0x112, 2}, {3, 2}, {1, 4}, {orientation, 2},
                                         {0, 2},  // the orientation.
                                         {0, 4}};
  for (const auto& [value, size] : numbers) {
    for (int i = 0; i < size; ++i) {
      marker.push_back(static_cast<char>(value >> (8 * (little_endian ? i : size - 1 - i))));
    }
  }
  return marker;
}

}  // namespace runnel::test
