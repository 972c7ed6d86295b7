// Times each way to move elements through a kernel, and the sampling of images, and checks every result.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <memory>
#include <runnel/image.hpp>
#include <runnel/mapping.hpp>
#include <runnel/module.hpp>
#include <utility>

#include "bench/support/table.hpp"

namespace runnel::bench {
namespace {

constexpr int kFrames = 8;

const Module& kernels() {
  static const Module module = compile(R"(
    kernel void add(float k, float v<>, out float r<>) { r = v + k; }

    #define ENLARGE(name, flags) \
      kernel void name(image2d source, out image2d target) { \
        int2 p = instance().xy; \
        write(target, p, sample(source, (p + 0.5) / extentof(target).xy, flags)); \
      }
    ENLARGE(nearest, NEAREST)
    ENLARGE(linear, LINEAR)
    ENLARGE(repeat, LINEAR | REPEAT)
  )");
  return module;
}

/// Frames that each go from one host array through a kernel to a host array of their own.
struct Frames {
  Frames(const Device& on, int side)
      : device(on),
        in(on.stream<float>({side, side})),
        out(on.stream<float>({side, side})),
        source(in.size()),
        results(kFrames * in.size()) {
    for (std::size_t i = 0; i < source.size(); ++i) {
      source[i] = static_cast<float>(i % 1021);
    }
  }

  [[nodiscard]] std::span<float> result(int frame) {
    return std::span(results).subspan(frame * source.size(), source.size());
  }

  [[nodiscard]] bool is_right() {
    bool right = true;
    for (int frame = 0; frame < kFrames; ++frame) {
      right = right && std::ranges::equal(source, result(frame), [&](float before, float after) {
                return after == before + static_cast<float>(frame);
              });
    }
    return right;
  }

  void blocking() {
    for (int frame = 0; frame < kFrames; ++frame) {
      in.upload(source);
      add(frame, in, out);
      out.download(result(frame));
    }
  }

  void asynchronous() {
    Event previous;
    for (int frame = 0; frame < kFrames; ++frame) {
      in.upload_async(source);
      add(frame, in, out);
      std::exchange(previous, out.download_async(result(frame))).wait();
    }
    previous.wait();
  }

  void mapped() {
    for (int frame = 0; frame < kFrames; ++frame) {
      std::ranges::copy(source, map_write(in).data());
      add(frame, in, out);
      std::ranges::copy(map_read(out), result(frame).begin());
    }
  }

  void over_host_memory() {
    for (int frame = 0; frame < kFrames; ++frame) {
      add(frame, stream_over(device, std::as_const(source), in.shape()),
          stream_over(device, result(frame), in.shape()));
    }
  }

  Kernel add = kernels()["add"];
  Device device;
  Stream<float> in;
  Stream<float> out;
  std::vector<float> source;
  std::vector<float> results;
};

void time_frames(const Bench& bench) {
  constexpr std::pair<const char*, void (Frames::*)()> kWays[] = {
      {"Blocking", &Frames::blocking},
      {"Asynchronous", &Frames::asynchronous},
      {"Mapped", &Frames::mapped},
      {"Over host memory", &Frames::over_host_memory}};
  const int side = bench.small ? 64 : 1024;
  // The ways to be compared share a row, and so their rounds.
  Bench every_way = bench;
  every_way.only.clear();
  Table table(every_way, fmt::format("{} frames of {} x {} floats, ms", kFrames, side, side));
  for (const Device& device : bench.devices) {
    if (!bench.wants("frames on " + column_of(device))) {
      continue;
    }
    std::vector<Entry> entries;
    for (const auto& [name, way] : kWays) {
      const auto frames = std::make_shared<Frames>(device, side);
      entries.push_back(
          {name, [frames, run = way] { (*frames.*run)(); }, [=] { return frames->is_right(); }, device});
    }
    table.time(column_of(device), std::move(entries));
  }
  table.print();
}

void time_sampling(const Bench& bench) {
  constexpr struct {
    const char* row;
    const char* kernel;
    bool srgb;
  } kRows[] = {{"Sample nearest", "nearest", false},
               {"Sample linear", "linear", false},
               {"Sample linear, repeat", "repeat", false},
               {"Sample linear, sRGB", "linear", true}};
  const int height = bench.small ? 36 : 720;
  const int width = height * 16 / 9;
  const Shape larger{height * 3 / 2, width * 3 / 2};
  // Flat in blocks of 4 x 4, so that the middle of each enlarged block has a known colour.
  const auto colour = [](int x, int y, int channel) {
    return static_cast<std::uint8_t>(x / 4 * 7 + y / 4 * 13 + channel * 50);
  };
  std::vector<std::uint8_t> pixels(std::size_t{4} * width * height);
  for (int i = 0; i < std::ssize(pixels); ++i) {
    pixels[i] = colour(i / 4 % width, i / 4 / width, i % 4);
  }
  const auto is_right = [=](const Image& target) {
    const Mapping<const std::byte> found = map_read(target.stream());
    bool right = true;
    for (int y = 3; y < larger[0]; y += 6) {
      for (int x = 3; x < larger[1]; x += 6) {
        for (int channel = 0; channel < 4; ++channel) {
          right = right && (&found[{y, x}])[channel] == std::byte{colour(x / 6 * 4, y / 6 * 4, channel)};
        }
      }
    }
    return right;
  };

  Table table(bench, fmt::format("RGBA unorm8, {} x {} to {} x {}, ms", width, height, larger[1], larger[0]));
  for (const auto& each : kRows) {
    if (!bench.wants(each.row)) {
      continue;
    }
    std::vector<Entry> entries;
    for (const Device& device : bench.devices) {
      const Image source(device, {.srgb = each.srgb}, {height, width});
      const Image target(device, source.format(), larger);
      source.upload(pixels);
      entries.push_back({column_of(device), [=] { kernels()[each.kernel](source, target); },
                         [=] { return is_right(target); }, device});
    }
    table.time(each.row, std::move(entries));
  }
  table.print();
}

}  // namespace
}  // namespace runnel::bench

int main(int argc, char** argv) try {
  const runnel::bench::Bench bench = runnel::bench::start("runnel-bench-transfers", {argv + 1, argv + argc});
  runnel::bench::time_frames(bench);
  runnel::bench::time_sampling(bench);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
