#pragma once

// Makes and reads picture files with libpng and libjpeg alone, apart from the code under test.

#include <cstdint>
#include <string>
#include <vector>

namespace runnel::test {

/// Samples row by row, top first.
struct Picture {
  int rows = 0;
  int columns = 0;
  int channels = 0;
  int bits = 8;
  std::vector<int> samples{};

  [[nodiscard]] int at(int row, int column, int channel) const {
    return samples[(row * columns + column) * channels + channel];
  }
  friend bool operator==(const Picture&, const Picture&) = default;
};

/// Seeded noise over the whole range of the bits.
[[nodiscard]] Picture noise_picture(int rows, int columns, int channels, int bits = 8);

struct PngForm {
  bool interlaced = false;
  std::vector<int> palette{};      ///< RGB triples, which the picture's one channel indexes.
  std::vector<int> transparent{};  ///< Each palette entry's alpha, or else the one clear colour.
  bool gamma = false;              ///< Declares a gamma of 1.
  std::string exif{};              ///< The contents of an eXIf chunk.
  bool exif_last = false;          ///< It follows the pixels.
};

[[nodiscard]] std::string png_file(const Picture& picture, const PngForm& form = {});

/// The samples as they are stored. The file must have 8 or 16 bits and no palette.
[[nodiscard]] Picture png_samples(const std::string& path);

struct JpegForm {
  bool progressive = false;
  bool arithmetic = false;
  bool restarts = false;
  bool ycck = false;                   ///< Of four channels, which are CMYK as Adobe stores it.
  std::vector<std::string> app1 = {};  ///< The contents of APP1 markers.
};

[[nodiscard]] std::string jpeg_file(const Picture& picture, const JpegForm& form = {});

/// An Exif marker's contents, in which another tag comes before the orientation.
[[nodiscard]] std::string exif_orientation(int orientation, bool little_endian);

}  // namespace runnel::test
