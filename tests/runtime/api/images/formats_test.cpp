#include <algorithm>
#include <map>
#include <numeric>

#include "runtime/stream/numbers.hpp"
#include "tests/runtime/api/images/reference.hpp"
#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/recorded.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;
using enum ChannelOrder;

#define CHECK_REFUSED(call, Type, words) CHECK_THROWS_WITH_AS((void)(call), doctest::Contains(words), Type)

namespace {

using Bytes = std::vector<std::uint8_t>;

const Module& painters() {
  static const Module module = compile(R"(
    #define SWAP(name, Image, Pixel) \
      kernel void name(Image source, Pixel given<>, out Pixel seen<>, out Image target) { \
        seen = source[instance().xy]; \
        write(target, instance().xy, given); \
      }
    SWAP(floats, image2d, float4)
    SWAP(ints, iimage2d, int4)
    SWAP(uints, uimage2d, uint4)

    kernel void flip(image2d source, out image2d target) {
      int2 p = instance().xy;
      write(target, extentof(target).xy - 1 - p, source[p]);
    }
    kernel void dim_bright(out image2d image) {
      int2 p = instance().xy;
      if (image[p].g > 0.5) write(image, p, float4(0, 0, 0, 1));
    }
    kernel void ramp(out image3d volume) { write(volume, instance(), float4(instance())); }
    kernel void same(float4 a<>, out float4 r<>) { r = a; }
    kernel void redden(float level, out float r<>) { r = level; }
    reduce void sum(float2 v<>, reduce float2 total<>) { total += v; }
  )");
  return module;
}

/// For each stored component, the channels that it stands for.
std::vector<std::vector<int>> meanings(ChannelOrder order) {
  const std::map<ChannelOrder, std::vector<std::vector<int>>> all = {{kR, {{0}}},
                                                                     {kRg, {{0}, {1}}},
                                                                     {kRgb, {{0}, {1}, {2}}},
                                                                     {kRgba, {{0}, {1}, {2}, {3}}},
                                                                     {kBgr, {{2}, {1}, {0}}},
                                                                     {kBgra, {{2}, {1}, {0}, {3}}},
                                                                     {kArgb, {{3}, {0}, {1}, {2}}},
                                                                     {kA, {{3}}},
                                                                     {kLuminance, {{0, 1, 2}}},
                                                                     {kLuminanceAlpha, {{0, 1, 2}, {3}}}};
  return all.at(order);
}

/// Stores random numbers, and checks that a kernel sees their colours and writes those back as they were.
void check_format(const Device& device, const ImageFormat& format, Random& random) {
  INFO(to_string(format));
  const Shape shape{4, 18};
  const ElementType stored = format.element_type();
  const ir::Type kind = ir::value_type(format.type);
  const bool is_float = kind == ir::Type::kFloat;
  const ElementType seen_type = is_float
                                    ? element_type<float4>()
                                    : (kind == ir::Type::kInt ? element_type<int4>() : element_type<uint4>());
  const bool is_unsigned =
      format.type == Scalar::kUnorm8 || format.type == Scalar::kUnorm16 || kind == ir::Type::kUint;
  const double most =
      is_float ? 1 : std::ldexp(1, static_cast<int>(8 * size_of(format.type)) - (is_unsigned ? 0 : 1)) - 1;

  std::vector<std::byte> bytes(count_of(shape) * stored.size);
  std::vector<std::byte> colours(count_of(shape) * seen_type.size);
  for (std::int64_t i = 0; i < count_of(shape); ++i) {
    Colour colour{0, 0, 0, 1};
    std::byte* number = &bytes[i * stored.size];
    for (const std::vector<int>& channels : meanings(format.order)) {
      const double any = random.between(is_unsigned ? 0 : -most, most);
      store_number(format.type, is_float ? any : std::trunc(any), number);
      const double value = load_number(format.type, number);
      for (const int channel : channels) {
        colour[channel] = format.srgb && channel < 3 ? decode_srgb(value) : value;
      }
      number += size_of(format.type);
    }
    for (int channel = 0; channel < 4; ++channel) {
      store_number(seen_type.components[0].scalar, colour[channel], &colours[(4 * i + channel) * 4]);
    }
  }

  const Image source(device, format, shape);
  source.upload(bytes);
  const bool writable = std::ranges::count(image_formats(device, AccessMode::kWrite), format) == 1;
  const Image target(device, writable ? format : ImageFormat{kR, format.type}, shape);
  const AnyStream given = device.stream(seen_type, shape);
  given.upload_bytes(colours.data());
  const AnyStream seen = device.stream(seen_type, shape);
  const Kernel& swap = painters()[is_float ? "floats" : (kind == ir::Type::kInt ? "ints" : "uints")];
  swap(source.read_only(), given, seen, target.write_only());

  std::vector<std::byte> found(colours.size());
  seen.download_bytes(found.data());
  std::size_t right = 0;
  for (std::size_t at = 0; at < found.size(); at += 4) {
    const double wanted = load_number(seen_type.components[0].scalar, &colours[at]);
    const double error = std::abs(load_number(seen_type.components[0].scalar, &found[at]) - wanted);
    right += error <= (format.srgb ? 3e-6 * wanted : 0) ? 4 : 0;
  }
  CHECK(right == found.size());
  if (writable) {
    found.resize(bytes.size());
    target.download(found);
    CHECK(found == bytes);
  } else {
    CHECK_REFUSED(swap(source, given, seen, source), ArgumentError, "can only be read");
  }
}

Bytes bytes_of(const Image& image) {
  Bytes bytes(image.stream().size() * image.stream().type().size);
  image.download(bytes);
  return bytes;
}

}  // namespace

TEST_CASE("every listed format is read and written as it is defined") {
  const Device device = interpreter_device();
  Random random(1);
  CHECK(image_formats(device, AccessMode::kRead).size() == 129);
  CHECK(image_formats(device, AccessMode::kWrite).size() == 103);
  CHECK(image_formats(device, AccessMode::kReadWrite) == image_formats(device, AccessMode::kWrite));
  for (const ImageFormat& format : image_formats(device, AccessMode::kRead)) {
    check_format(device, format, random);
  }
}

TEST_CASE("formats give the same on every setup" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random& random) {
    check_format(device, {kBgra, Scalar::kUnorm8, true}, random);
    check_format(device, {kRgb, Scalar::kInt16}, random);
  });
}

TEST_CASE("all formats on all backends" * kLong) {
  Random random(2);
  for (const Device& device : test_devices()) {
    INFO(label(device));
    for (const ImageFormat& format : image_formats(device, AccessMode::kRead)) {
      check_format(device, format, random);
    }
  }
}

TEST_CASE("sRGB follows its curve, and every byte survives a round trip") {
  constexpr int kSteps = 20'000;
  Bytes all(256);
  std::iota(all.begin(), all.end(), 0);
  std::vector<float> levels{-1, 2, NAN, INFINITY};
  for (int i = 0; i <= kSteps; ++i) {
    levels.push_back(static_cast<float>(i) / kSteps);
  }
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Image stored(device, {kR, Scalar::kUnorm8, true}, {all.size()});
    const Image linear(device, {kR, Scalar::kFloat}, {all.size()});
    stored.upload(all);
    linear.copy_from(stored);
    const std::vector<float> decoded = Stream<float>(linear.stream()).to_vector();
    CHECK(std::ranges::all_of(
        all, [&](int i) { return std::abs(decoded[i] - decode_srgb(i / 255.0)) <= 3e-6 * decoded[i]; }));
    CHECK(decoded.back() == 1);
    stored.upload(Bytes(256));
    stored.copy_from(linear);
    CHECK(bytes_of(stored) == all);

    const Image encoded(device, stored.format(), {levels.size()});
    encoded.copy_from(Image(device.upload(levels)));
    const Bytes found = bytes_of(encoded);
    CHECK(Bytes(found.begin(), found.begin() + 4) == Bytes{0, 255, 0, 255});
    double worst = 0;
    for (std::size_t i = 4; i < found.size(); ++i) {
      worst = std::max(worst, std::abs(found[i] - 255 * encode_srgb(levels[i])));
    }
    CHECK(worst < 0.501);
  }
}

TEST_CASE("a write at the element's own position runs everywhere, and any other needs scatter" * kOldestGl) {
  const Bytes pixels{1, 200, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 255, 15, 16};
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Image image(device, {kBgra, Scalar::kUnorm8, true}, {2, 2});
    const Image flipped(device, {kRgb, Scalar::kUnorm8, true}, {2, 2});
    image.upload(pixels);
    if (offers(device, "scatter")) {
      painters()["flip"](image, flipped);
      CHECK(bytes_of(flipped) == Bytes{15, 255, 13, 11, 10, 9, 7, 6, 5, 3, 200, 1});
    } else {
      CHECK_REFUSED(painters()["flip"](image, flipped), DeviceError, "scatter");
    }
    painters()["dim_bright"].over({0, 0}, {1, 2})(image);
    CHECK(bytes_of(image) == Bytes{0, 0, 0, 255, 5, 6, 7, 8, 9, 10, 11, 12, 13, 255, 15, 16});

    const auto volume = device.stream<float3>({2, 1, 2});
    painters()["ramp"](volume);
    CHECK(volume.to_vector() == std::vector<float3>{{0, 0, 0}, {1, 0, 0}, {0, 0, 1}, {1, 0, 1}});
  }
}

TEST_CASE("a region may be written to images of two sizes") {
  const Kernel both = compile(R"(kernel void both(out image2d a, out image2d b) {
    write(a, instance().xy, float4(1, 1, 1, 1));
    write(b, instance().xy, float4(2, 2, 2, 2));
  })")["both"];
  const Device device = interpreter_device();
  const auto large = device.stream<float>({2, 3});
  const auto small = device.stream<float>({1, 2});
  both.over({0, 0}, {1, 2})(large, small);
  CHECK(large.to_vector() == std::vector<float>{1, 1, 0, 0, 0, 0});
  CHECK(small.to_vector() == std::vector<float>{2, 2});
}

TEST_CASE("an image serves plain parameters and reductions, and its passes are fused") {
  const Device device = interpreter_device();
  const Image image(device, {kArgb, Scalar::kUnorm8}, {30, 20});
  const Image other(device, {kBgr, Scalar::kHalf}, {30, 20});
  const std::shared_ptr<Record> record = Record::of(device);
  image.fill(float4{0, 1, 0.2F, 0.4F});
  painters()["redden"](0.6F, image);
  painters()["dim_bright"](other);
  other.copy_from(image);
  device.finish();
  CHECK(record->passes.size() <= 3);
  CHECK(Stream<unorm8x4>(image.stream()).to_vector().back() ==
        unorm8x4{unorm8(102), unorm8(153), unorm8(255), unorm8(51)});
  float2 total;
  painters()["sum"](image, total);
  CHECK(total.x == doctest::Approx(360));
  CHECK(total.y == 600);

  record->passes.clear();
  painters()["dim_bright"](image);
  other.copy_from(image);
  device.finish();
  CHECK(record->passes.size() == 1);

  const Image elsewhere(interpreter_device(), {kA, Scalar::kFloat}, {30, 20});
  elsewhere.copy_from(image);
  CHECK(Stream<float>(elsewhere.stream()).to_vector() == Floats(600, 1));
}

TEST_CASE("transfers follow the row and slice pitch, and leave the gaps alone") {
  Bytes host(40);
  std::iota(host.begin(), host.end(), 0);
  for_each_setup(1, [&](const Device& device, Random&) {
    const Image image(device, {kRgb, Scalar::kUint8}, {2, 2, 1});
    image.upload(host, {.row = 5, .slice = 32});
    CHECK(bytes_of(image) == Bytes{0, 1, 2, 5, 6, 7, 32, 33, 34, 37, 38, 39});
    image.upload_async(host, {.row = -4});
    CHECK(bytes_of(image) == Bytes{4, 5, 6, 0, 1, 2, 12, 13, 14, 8, 9, 10});
    Bytes back(14, 99);
    image.download_async(back, {.slice = -7}).wait();
    CHECK(back == Bytes{12, 13, 14, 8, 9, 10, 99, 4, 5, 6, 0, 1, 2, 99});
    const Image line = image.view({0, 1, 0}, {2, 2, 1});
    line.upload(host, {.row = 8});
    CHECK(bytes_of(line) == Bytes{0, 1, 2, 8, 9, 10});

    CHECK_REFUSED(image.upload(host, {.row = 2}), ShapeError, "row pitch of 2 bytes");
    CHECK_REFUSED(image.upload(host, {.row = 5, .slice = 7}), ShapeError, "slice pitch of 7 bytes");
    CHECK_REFUSED(image.upload(host, {.row = 5, .slice = 33}), ShapeError, "40 bytes are too few");
    CHECK_REFUSED(image.upload(host, {.row = INT64_MIN}), ShapeError, "too few");
    CHECK_REFUSED(image.download(std::span(back).first(11)), ShapeError, "too few");
  });
}

TEST_CASE("wrong formats and bindings are refused by name") {
  const Device device = interpreter_device();
  const Image counts(device, {kR, Scalar::kUint8}, {2, 2});
  const Image colours(device, {}, {2, 2});
  CHECK_REFUSED(Image(device, {kRgba, Scalar::kHalf, true}, {2}), ArgumentError, "sRGB needs");
  CHECK_REFUSED(Image(device, {kR, Scalar::kDouble}, {2}), ArgumentError, "double");
  CHECK_REFUSED(Image(device, {}, {2, 2, 2, 2}), ShapeError, "1 to 3 axes");
  CHECK_REFUSED(Image(counts.stream(), {}), ArgumentError, "RGBA unorm8");
  CHECK_REFUSED(Image(device.stream<std::int64_t>({2})), ArgumentError, "cannot be an image");
  CHECK_REFUSED(painters()["flip"](counts, colours), ArgumentError, "argument 1 ('source')");
  CHECK_REFUSED(painters()["flip"](device.stream<double>({2}), colours), ArgumentError, "an image");
  CHECK_REFUSED(painters()["flip"](Image(device, {}, {2, 2, 2}), colours), ShapeError, "2 axes");
  CHECK_REFUSED(painters()["flip"](Image(), colours), ArgumentError, "null");
  CHECK_REFUSED(painters()["flip"](colours, colours.read_only()), ArgumentError, "read-only");
  CHECK_REFUSED(painters()["dim_bright"](colours.write_only()), ArgumentError, "write-only");
  CHECK_REFUSED(painters()["sum"](colours, colours), ArgumentError, "reduce into a stream");
  CHECK_REFUSED(counts.fill(float4{}), ArgumentError, "as uint4");
  CHECK_REFUSED(colours.copy_from(counts), ArgumentError, "different types");
  CHECK_REFUSED(colours.copy_from(Image(device, {kR}, {1, 1})), ShapeError, "{1, 1}");
  CHECK(to_string(painters()["flip"].signature()) == "kernel void flip(image2d source, out image2d target)");
}

TEST_CASE("mistakes with images in source are explained, and their words are not reserved") {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"r = sample(s, 0.5);", "2 axes, but the position gives 1"},
      {"r = sample(r, 0.5);", "needs an image"},
      {"r = sample(s, r.xy, LINEAR | NEAREST);", "two filters"},
      {"r = sample(s, r.xy, int2(CLAMP, REPEAT | MIRROR));", "two ways to wrap"},
      {"r = sample(s, r.xy, 128);", "not a combination"},
      {"r = sample(s, r.xy, 0.5);", "flags are integers"},
      {"r = sample(u, r.xy, LINEAR);", "integers cannot be filtered"},
      {"r = sample(u, r.xy, k);", "must be constants"},
      {"write(s, int2(0, 0), r);", "declare it 'out'"},
      {"r = write(t, int2(0, 0), r);", "no value"},
      {"write(t, int2(0, 0));", "takes 3 arguments"},
  };
  for (const auto& [body, message] : kCases) {
    CHECK_REFUSED(
        compile(std::string("kernel void k(image2d s, uimage2d u, int k, out image2d t, out float4 r<>) {") +
                body + "}"),
        CompileError, message);
  }
  CHECK_REFUSED(compile("kernel void k(image2d s<>, out float r<>) {}"), CompileError, "takes no <> or []");
  CHECK_REFUSED(compile("kernel void k(vout[1] image2d s) {}"), CompileError, "only be read, or be 'out'");

  const Device device = interpreter_device();
  const auto result = device.stream<float>({1});
  compile(R"(
    typedef float image2d;
    kernel float sample(float a, float b) { return a - b; }
    kernel void own(image2d LINEAR, out float r<>) { float write = 1; r = sample(LINEAR, write); }
  )")["own"](5.0F, result);
  CHECK(result.to_vector() == Floats{4});
}
