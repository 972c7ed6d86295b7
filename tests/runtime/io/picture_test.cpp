#include <algorithm>
#include <cmath>

#include "tests/runtime/io/files.hpp"
#include "tests/runtime/io/pictures.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

/// What Runnel makes of a file, whose name gives no hint.
Picture loaded(const std::string& file, const io::LoadOptions& options = {}) {
  const Workspace workspace;
  workspace.write("a picture.NPY", file);
  const io::Array array = io::read(workspace.path("a picture.NPY"), options);
  Picture picture{static_cast<int>(array.shape[0]), static_cast<int>(array.shape[1]),
                  static_cast<int>(array.type.components.size()),
                  static_cast<int>(8 * size_of(array.type.components[0].scalar))};
  const auto take = [&picture](const auto& samples) {
    picture.samples.assign(samples.begin(), samples.end());
  };
  picture.bits == 8 ? take(values_of<std::uint8_t>(array)) : take(values_of<std::uint16_t>(array));
  return picture;
}

std::string picture_error(const std::string& file, const io::LoadOptions& options = {}) {
  return file_error([&] { static_cast<void>(loaded(file, options)); });
}

int largest_gap(const Picture& a, const Picture& b) {
  REQUIRE(a.samples.size() == b.samples.size());
  int gap = 0;
  for (std::size_t i = 0; i < a.samples.size(); ++i) {
    gap = std::max(gap, std::abs(a.samples[i] - b.samples[i]));
  }
  return gap;
}

Picture turned_clockwise(const Picture& picture) {
  Picture turned{picture.columns, picture.rows, picture.channels};
  for (int column = 0; column < picture.columns; ++column) {
    for (int row = picture.rows - 1; row >= 0; --row) {
      for (int channel = 0; channel < picture.channels; ++channel) {
        turned.samples.push_back(picture.at(row, column, channel));
      }
    }
  }
  return turned;
}

Picture mirrored(const Picture& picture) {
  Picture mirror{picture.rows, picture.columns, picture.channels};
  for (int row = 0; row < picture.rows; ++row) {
    for (int column = picture.columns - 1; column >= 0; --column) {
      for (int channel = 0; channel < picture.channels; ++channel) {
        mirror.samples.push_back(picture.at(row, column, channel));
      }
    }
  }
  return mirror;
}

/// The file with another size in its header, and that chunk's checksum to match.
std::string with_png_size(std::string file, std::uint32_t side) {
  const auto put = [&file](std::size_t at, std::uint32_t value) {
    for (int i = 0; i < 4; ++i) {
      file[at + i] = static_cast<char>(value >> (24 - 8 * i));
    }
  };
  put(16, side);
  put(20, side);
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : file.substr(12, 17)) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) {
      crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
    }
  }
  put(29, ~crc);
  return file;
}

std::string with_jpeg_size(std::string file, int side) {
  const std::string bytes = {static_cast<char>(side >> 8), static_cast<char>(side)};
  return file.replace(file.find("\xff\xc0") + 5, 4, bytes + bytes);
}

TEST_CASE("each form of PNG gives the pixels of its plain twin") {
  for (const bool interlaced : {false, true}) {
    for (const int bits : {1, 2, 4, 8, 16}) {
      for (int channels = 1; channels <= (bits < 8 ? 1 : 4); ++channels) {
        INFO("interlaced ", interlaced, ", bits ", bits, ", channels ", channels);
        const Picture picture = noise_picture(11, 37, channels, bits);
        Picture twin = picture;
        twin.bits = std::max(bits, 8);
        const int white = (1 << twin.bits) - 1;
        for (int& sample : twin.samples) {
          sample *= white / ((1 << bits) - 1);
        }
        CHECK(loaded(png_file(picture, {.interlaced = interlaced, .gamma = true})) == twin);
        if (channels % 2 == 0) {
          continue;
        }
        const std::vector<int> clear(picture.samples.begin(), picture.samples.begin() + channels);
        Picture keyed{twin.rows, twin.columns, channels + 1, twin.bits};
        for (std::size_t i = 0; i < twin.samples.size(); i += channels) {
          keyed.samples.insert(keyed.samples.end(), &twin.samples[i], &twin.samples[i] + channels);
          keyed.samples.push_back(std::equal(clear.begin(), clear.end(), &picture.samples[i]) ? 0 : white);
        }
        CHECK(loaded(png_file(picture, {.interlaced = interlaced, .transparent = clear})) == keyed);
      }
    }
  }
}

TEST_CASE("a palette gives the pixels of its plain twin") {
  for (const int bits : {1, 2, 4, 8}) {
    for (const bool alpha : {false, true}) {
      INFO("bits ", bits, ", alpha ", alpha);
      const Picture indices = noise_picture(9, 21, 1, bits);
      PngForm form{.interlaced = bits == 2, .palette = noise_picture(1, 1 << bits, 3).samples};
      if (alpha) {
        form.transparent = {77};  // The other entries are opaque.
      }
      Picture twin{9, 21, alpha ? 4 : 3};
      for (const int index : indices.samples) {
        twin.samples.insert(twin.samples.end(), &form.palette[3 * index], &form.palette[3 * index] + 3);
        twin.samples.insert(twin.samples.end(), alpha ? 1 : 0, index == 0 ? 77 : 255);
      }
      CHECK(loaded(png_file(indices, form)) == twin);
    }
  }
}

TEST_CASE("each form of JPEG gives the pixels of its plain twin") {
  for (const int channels : {1, 3}) {
    const Picture picture = noise_picture(19, 45, channels);
    const Picture twin = loaded(jpeg_file(picture));
    CHECK(largest_gap(twin, picture) <= 4);
    CHECK(loaded(jpeg_file(picture, {.progressive = true})) == twin);
    CHECK(loaded(jpeg_file(picture, {.arithmetic = true})) == twin);
    CHECK(loaded(jpeg_file(picture, {.restarts = true})) == twin);
    CHECK(loaded(jpeg_file(picture) + "what a phone appends") == twin);
  }

  const Picture inks = noise_picture(19, 45, 4);
  Picture rgb{19, 45, 3};
  for (std::size_t i = 0; i < inks.samples.size(); ++i) {
    rgb.samples.insert(rgb.samples.end(), i % 4 < 3 ? 1 : 0, inks.samples[i] * inks.samples[i | 3] / 255);
  }
  for (const bool ycck : {false, true}) {
    std::string notes;
    const auto note = [&notes](const std::string& text) { notes += text; };
    CHECK(largest_gap(loaded(jpeg_file(inks, {.ycck = ycck}), {.note = note}), rgb) <= 5);
    check_contains(notes, "CMYK");
  }
}

TEST_CASE("a picture is turned upright by each orientation, in both byte orders") {
  // Exif's meanings: whether to mirror, and then the quarter turns clockwise.
  constexpr std::pair<bool, int> kRemedies[] = {{false, 0}, {true, 0},  {false, 2}, {true, 2},
                                                {true, 3},  {false, 1}, {true, 1},  {false, 3}};
  for (const int channels : {1, 3}) {
    const Picture picture = noise_picture(35, 70, channels);
    const Picture stored = loaded(jpeg_file(picture));
    for (int orientation = 1; orientation <= 8; ++orientation) {
      const auto [mirror, turns] = kRemedies[orientation - 1];
      Picture upright = mirror ? mirrored(stored) : stored;
      for (int turn = 0; turn < turns; ++turn) {
        upright = turned_clockwise(upright);
      }
      for (const bool little_endian : {false, true}) {
        INFO("orientation ", orientation, ", little-endian ", little_endian);
        CHECK(loaded(jpeg_file(picture,
                               {.app1 = {"XMP first", exif_orientation(orientation, little_endian)}})) ==
              upright);
        const std::string tiff = exif_orientation(orientation, little_endian).substr(6);
        CHECK(loaded(png_file(stored, {.exif = tiff})) == upright);
        CHECK(loaded(png_file(stored, {.interlaced = true, .exif = tiff, .exif_last = true})) == upright);
      }
    }
    CHECK(loaded(jpeg_file(picture, {.app1 = {exif_orientation(9, true)}})) == stored);
    for (std::size_t length = 6; length < 38; ++length) {  // The tag's value is cut off.
      CHECK(loaded(jpeg_file(picture, {.app1 = {exif_orientation(6, true).substr(0, length)}})) == stored);
    }
  }
}

TEST_CASE("a picture that is cut anywhere is refused as truncated") {
  const Picture picture = noise_picture(9, 10, 3);
  for (const std::string& file :
       {png_file(picture), png_file(picture, {.interlaced = true}), jpeg_file(picture),
        jpeg_file(picture, {.progressive = true}), jpeg_file(picture, {.arithmetic = true})}) {
    for (std::size_t length = 1; length < file.size();
         length += length < 40 || length + 20 > file.size() ? 1 : 7) {
      INFO(length, " of ", file.size());
      check_contains(picture_error(file.substr(0, length)), "truncated");
    }
  }
}

TEST_CASE("a picture that is damaged, or claims too much, is refused") {
  const Picture picture = noise_picture(16, 16, 3);
  const std::string png = png_file(picture, {.transparent = {1, 2, 3}});
  for (const char* chunk : {"IHDR", "tRNS", "IDAT"}) {
    std::string damaged = png;
    damaged[png.find(chunk) + 7] ^= 1;
    check_contains(picture_error(damaged), "damaged PNG");
  }
  check_contains(picture_error(with_png_size(png, 2'000'000'000)), "more than the limit of 268435456 pixels");
  check_contains(picture_error(with_png_size(png, 16'000)), "claims 16000 rows of 16000 pixels, more than");
  check_contains(picture_error(png, {.max_pixels = 255}), "more than the limit of 255 pixels");
  check_contains(picture_error(png, {.type = element_type<float4>(), .max_bytes = 2000}),
                 "as float4 it takes 4096 bytes, more than the limit of 2000");

  const std::string jpeg = jpeg_file(picture);
  check_contains(picture_error(with_jpeg_size(jpeg, 65'000)), "more than the limit");
  check_contains(picture_error(with_jpeg_size(jpeg, 16'000)), "claims 16000 rows of 16000 pixels, more than");
  check_contains(picture_error(with_jpeg_size(jpeg, 64)), "ends before the pixels that its header claims");
  check_contains(picture_error(jpeg.substr(0, jpeg.size() - 200) + "\xff\xd9"), "truncated or damaged");
}

TEST_CASE("no changed bit of a PNG changes its pixels in silence") {
  const std::string png =
      png_file(noise_picture(3, 4, 3),
               {.transparent = {1, 2, 3}, .gamma = true, .exif = exif_orientation(6, true).substr(6)});
  const Picture whole = loaded(png);
  for (std::size_t at = 0; at < png.size(); ++at) {
    std::string damaged = png;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << at % 8));
    bool noted = false;
    bool same = false;
    const auto note = [&noted](const std::string&) { noted = true; };
    const std::string error = file_error([&] { same = loaded(damaged, {.note = note}) == whole; });
    CHECK_MESSAGE((same || noted || error != "no error"), "byte ", at);
  }
}

TEST_CASE("pixels widen to any type that drops no channel") {
  const Workspace workspace;
  const std::string path = workspace.path("p.png");
  const std::vector<float> widened[4][4] = {{{0.2F}, {0.2F, 1}, {0.2F, 0.2F, 0.2F}, {0.2F, 0.2F, 0.2F, 1}},
                                            {{}, {0.2F, 0.4F}, {}, {0.2F, 0.2F, 0.2F, 0.4F}},
                                            {{}, {}, {0.2F, 0.4F, 0.6F}, {0.2F, 0.4F, 0.6F, 1}},
                                            {{}, {}, {}, {0.2F, 0.4F, 0.6F, 0.8F}}};
  for (int channels = 1; channels <= 4; ++channels) {
    for (const int bits : {8, 16}) {
      const int fifth = ((1 << bits) - 1) / 5;
      workspace.write("p.png", png_file({1, 1, channels, bits, {fifth, 2 * fifth, 3 * fifth, 4 * fifth}}));
      for (int width = 1; width <= 4; ++width) {
        INFO(channels, " channels of ", bits, " bits to ", width);
        const io::LoadOptions options{.type = ElementType::vector(Scalar::kFloat, width)};
        if (widened[channels - 1][width - 1].empty()) {
          check_contains(load_error(path, options), "would drop channels");
        } else {
          CHECK(values_of<float>(io::read(path, options)) == widened[channels - 1][width - 1]);
        }
      }
    }
  }

  workspace.write("p.png", png_file({1, 2, 1, 16, {200, 300}}));
  CHECK(values_of<int>(io::read(path, {.type = element_type<int2>()})) ==
        std::vector{200, 65535, 300, 65535});
  check_contains(load_error(path, {.type = element_type<std::uint8_t>()}),
                 "300 at (0, 1) does not fit uchar");
  workspace.write("p.png", png_file({1, 2, 1, 1, {0, 1}}));
  CHECK(values_of<char>(io::read(path, {.type = element_type<bool>()})) == std::vector<char>{0, 1});
}

TEST_CASE("channels that say nothing may be left out") {
  for (const int bits : {8, 16}) {
    const int white = (1 << bits) - 1;
    const auto as = [bits](int width) {
      return io::LoadOptions{.type =
                                 ElementType::vector(bits == 8 ? Scalar::kUint8 : Scalar::kUint16, width)};
    };
    const auto row = [bits](int channels, std::vector<int> samples) {
      return png_file({1, 2, channels, bits, std::move(samples)});
    };
    CHECK(loaded(row(4, {1, 2, 3, white, 4, 5, 6, white}), as(3)).samples == std::vector{1, 2, 3, 4, 5, 6});
    CHECK(loaded(row(2, {1, white, 4, white}), as(1)).samples == std::vector{1, 4});
    CHECK(loaded(row(2, {1, white, 4, white}), as(3)).samples == std::vector{1, 1, 1, 4, 4, 4});
    CHECK(loaded(row(3, {1, 1, 1, 4, 4, 4}), as(1)).samples == std::vector{1, 4});
    CHECK(loaded(row(4, {1, 1, 1, white, 4, 4, 4, white}), as(1)).samples == std::vector{1, 4});
    CHECK(loaded(row(4, {1, 1, 1, 9, 4, 4, 4, 8}), as(2)).samples == std::vector{1, 9, 4, 8});
    check_contains(picture_error(row(4, {1, 2, 3, white, 4, 5, 6, white - 1}), as(3)), "would drop channels");
    check_contains(picture_error(row(3, {1, 1, 1, 4, 4, 5}), as(1)), "would drop channels");
  }
}

TEST_CASE("a palette gives a single integer its indices, and a float its grey") {
  const Workspace workspace;
  const std::string path = workspace.path("p.png");
  for (const int bits : {2, 8}) {
    // The colour is never used.
    const PngForm form{.palette = {255, 255, 255, 51, 51, 51, 0, 0, 0, 9, 8, 7},
                       .exif = exif_orientation(2, false).substr(6)};
    workspace.write("p.png", png_file({1, 3, 1, bits, {2, 0, 1}}, form));
    CHECK(values_of<int>(io::read(path, {.type = element_type<int>()})) == std::vector{1, 0, 2});
    CHECK(values_of<float>(io::read(path, {.type = element_type<float>()})) ==
          std::vector<float>{0.2F, 1, 0});
    CHECK(values_of<int>(io::read(path, {.type = element_type<int3>()})) ==
          std::vector{51, 51, 51, 255, 255, 255, 0, 0, 0});
  }
}

TEST_CASE("a saved PNG holds what libpng reads back") {
  const Workspace workspace;
  const std::string path = workspace.path("out.PNG");
  for (int channels = 1; channels <= 4; ++channels) {
    for (const int bits : {8, 16}) {
      const Picture picture = noise_picture(5, 7, channels, bits);
      workspace.write("in", png_file(picture));
      for (const Device& device : test_devices()) {
        INFO(label(device), ": ", channels, " channels of ", bits, " bits");
        io::save(path, io::load(device, workspace.path("in")));
        CHECK(png_samples(path) == picture);
        const ElementType floats = ElementType::vector(Scalar::kFloat, channels);
        io::save(path, io::load(device, workspace.path("in"), {.type = floats}), {.bits = bits});
        CHECK(png_samples(path) == picture);
      }
      io::save(path, picture.samples, {5, 7, channels}, {.bits = bits});
      CHECK(png_samples(path) == picture);
    }
  }
  io::save(path, std::vector<uchar2>{{1, 2}, {3, 4}}, {2, 1}, {.bottom_up = true});
  CHECK(png_samples(path) == Picture{2, 1, 2, 8, {3, 4, 1, 2}});
  const bool mask[] = {true, false};
  io::save(path, mask, {1, 2});
  CHECK(png_samples(path).samples == std::vector{255, 0});
}

TEST_CASE("16-bit pixels become halves with a note") {
  const Workspace workspace;
  const std::string path = workspace.path("deep.png");
  io::save(path, std::vector{unorm16(0), unorm16(40001)}, {1, 2});
  std::string notes;
  (void)io::read(
      path, {.type = element_type<half>(), .note = [&notes](const std::string& text) { notes += text; }});
  check_contains(notes, "rounded to half");
}

TEST_CASE("a PNG clamps floats with a note, and refuses what it cannot hold") {
  const Workspace workspace;
  const std::string path = workspace.path("out.png");
  std::string notes;
  io::save(path, std::vector<float>{NAN, -3, 1.5, INFINITY, 0.5, 1.001F}, {2, 3},
           {.note = [&notes](const std::string& note) { notes += note + '\n'; }});
  const std::vector<int> saved = {0, 0, 255, 255, 128, 255};
  CHECK(png_samples(path).samples == saved);
  check_contains(notes, "out.png': 1 NaN value(s) are saved as 0");
  check_contains(notes, "3 value(s) outside [0, 1] are clamped; the farthest is inf");

  const std::vector<int> levels = {0, 1, 2, 3, 4, 256};
  check_contains(file_error([&] {
                   io::save(path, levels, {2, 3});
                 }),
                 "256 at (1, 2) does not fit a PNG of 8 bits");
  check_contains(file_error([&] { io::save(path, levels, {6}); }), "this is (6,) of int");
  check_contains(file_error([&] { io::save(path, levels, {1, 1, 6}); }), "1 to 4 channels");
  check_contains(file_error([&] { io::save(path, levels, {2, 3}, {.bits = 12}); }), "not 12");
  check_contains(file_error([&] { io::save(path, std::vector<float>(), {0, 3}); }), "(0, 3)");
  check_contains(file_error([&] { io::save(workspace.path("a.jpg"), levels, {2, 3}); }), ".npy or .png");
  CHECK_THROWS_AS(io::save(path, levels, {2, 2}), ShapeError);
  CHECK(png_samples(path).samples == saved);
}

}  // namespace
}  // namespace runnel::test
