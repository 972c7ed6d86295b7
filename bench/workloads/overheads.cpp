// What Runnel adds to a transfer and to a small launch.

#include <algorithm>

#include "bench/workloads/bare_gl.hpp"

namespace runnel::bench {
namespace {

using HostFloats = std::shared_ptr<std::vector<float>>;

HostFloats noise_floats(int side) {
  HostFloats floats = std::make_shared<std::vector<float>>(std::size_t{1} * side * side);
  std::generate(floats->begin(), floats->end(), workloads::Noise());
  return floats;
}

Variant bare_transfer(Stage stage, int side, bool upload) {
  const BareContext context;
  const HostFloats host = noise_floats(side);
  const Grid grid = Grid::scalars({stage, /*tuned=*/true}, side, side, upload ? std::span<float>() : *host);
  const HostFloats back = std::make_shared<std::vector<float>>(host->size());
  if (!upload) {
    return {[=] { grid.download(*back); }, [=] { return *back; }, /*bare_gl=*/true};
  }
  const auto results = [=] {
    grid.download(*back);
    return *back;
  };
  return {[=] { grid.upload(*host); }, results, /*bare_gl=*/true};
}

Variant runnel_transfer(Backend backend, int side, bool upload) {
  const Device device = Device::open({.backend = backend});
  const HostFloats host = noise_floats(side);
  if (!upload) {
    const Stream<float> stream = device.upload(*host, {side, side});
    const HostFloats back = std::make_shared<std::vector<float>>(host->size());
    return {[=] { stream.download(*back); }, [=] { return *back; }};
  }
  const Stream<float> stream = device.stream<float>({side, side});
  const auto run = [=] {
    stream.upload(*host);
    device.finish();
  };
  return {run, [=] { return stream.to_vector(); }};
}

std::vector<NamedVariant> transfer_variants(int side, bool upload) {
  return {{"gl-fragment", [=] { return bare_transfer(Stage::kFragment, side, upload); }},
          {"runnel-fragment", [=] { return runnel_transfer(Backend::kFragment, side, upload); }},
          {"gl-compute", [=] { return bare_transfer(Stage::kCompute, side, upload); }},
          {"runnel-compute", [=] { return runnel_transfer(Backend::kCompute, side, upload); }}};
}

constexpr int kLaunchSide = 32;

// Each pair of launches adds to `a` giving `b`. Then, if chained, it adds to `b` giving `a`, so that
// each launch waits for the last. If not, it repeats the first launch with another constant.

Variant bare_launches(Stage stage, bool chained) {
  const BareContext context;
  const Style style = {.stage = stage, .tuned = true, .small = true};
  const Grid a = Grid::scalars(style, kLaunchSide, kLaunchSide, *noise_floats(kLaunchSide));
  const Grid b = Grid::scalars(style, kLaunchSide, kLaunchSide);
  const Pass there(style, {a}, {b}, "out0 = in0(p) + k;");
  const Pass back = chained ? Pass(style, {b}, {a}, "out0 = in0(p) + k;") : there;
  const auto run = [=] {
    for (int i = 0; i < kSmallLaunches; i += 2) {
      there(1);
      back(2);
    }
    BareContext::finish();
  };
  return {run, [=] { return back.results(); }, /*bare_gl=*/true};
}

Variant runnel_launches(Backend backend, bool chained, bool fusion) {
  const Device device = Device::open({.backend = backend, .fusion = fusion});
  const Kernel add = compile("kernel void add(float k, float v<>, out float r<>) { r = v + k; }")["add"];
  const Stream<float> a = device.upload(*noise_floats(kLaunchSide), {kLaunchSide, kLaunchSide});
  const Stream<float> b = device.stream<float>(a.shape());
  const auto run = [=] {
    for (int i = 0; i < kSmallLaunches; i += 2) {
      add(1.0f, a, b);
      add(2.0f, chained ? b : a, chained ? a : b);
    }
    device.finish();
  };
  return {run, [=] { return (chained ? a : b).to_vector(); }};
}

}  // namespace

std::vector<NamedVariant> upload_variants(int side) { return transfer_variants(side, true); }

std::vector<NamedVariant> download_variants(int side) { return transfer_variants(side, false); }

std::vector<NamedVariant> launch_variants(bool chained) {
  return {{"gl-fragment", [=] { return bare_launches(Stage::kFragment, chained); }},
          {"runnel-fragment", [=] { return runnel_launches(Backend::kFragment, chained, false); }},
          {"fused-fragment", [=] { return runnel_launches(Backend::kFragment, chained, true); }},
          {"gl-compute", [=] { return bare_launches(Stage::kCompute, chained); }},
          {"runnel-compute", [=] { return runnel_launches(Backend::kCompute, chained, false); }},
          {"fused-compute", [=] { return runnel_launches(Backend::kCompute, chained, true); }}};
}

}  // namespace runnel::bench
