// Programs as they read on paper take no more passes than kernels that were fused by hand.

#include <doctest/doctest.h>

#include <functional>
#include <runnel/runnel.hpp>
#include <utility>

#include "tests/support/random.hpp"
#include "tests/support/recorded.hpp"

namespace runnel::test {
namespace {

const Module& hand_fused() {
  static const Module module = compile(R"(
    kernel void raise(float x<>, float peak<>, out float e<>, reduce(+) float total<>) { e = exp(x - peak); total = e; }
    kernel void share(float e<>, float total<>, out float p<>) { p = e / total; }

    kernel float laplace(float p[][], int2 at) {
      return 4 * p[at] - p[at - int2(1, 0)] - p[at + int2(1, 0)] - p[at - int2(0, 1)] - p[at + int2(0, 1)];
    }
    kernel void apply(float p[][], out float q<>) { q = laplace(p, instance().xy); }
    kernel void apply_and_dot(float p[][], out float q<>, reduce(+) float pq<>) {
      q = laplace(p, instance().xy);
      pq = p[instance().xy] * q;
    }
    [precise] kernel void update(float rr, float pq, float p<>, float q<>, out float x<>, out float r<>, reduce(+) float next<>) {
      x += rr / pq * p;
      r -= rr / pq * q;
      next = r * r;
    }
    [precise] kernel void redirect(float next, float rr, float r<>, out float p<>) { p = r + next / rr * p; }
  )");
  return module;
}

using Inputs = std::vector<Stream<float>>;
using Way = std::function<Stream<float>(const Inputs&)>;

void check_no_more_passes(const std::vector<Shape>& shapes, const Way& on_paper, const Way& by_hand) {
  for (const Device& shared : test_devices()) {
    const Device device = Device::open({.backend = shared.backend()});
    INFO(label(device));
    const auto record = Record::of(device);
    const auto run = [&](const Way& way) {
      Inputs inputs;
      for (const Shape& shape : shapes) {
        const auto& input = inputs.emplace_back(device.stream<float>(shape));
        input.upload(random_values<float>(input.size(), inputs.size(), 1, 2));
      }
      const Floats result = way(inputs).to_vector();
      return std::pair(result, std::exchange(record->passes, {}).size());
    };
    const auto plain = run(on_paper);
    const auto fused = run(by_hand);
    CHECK((plain.first == fused.first));
    CHECK(plain.second <= fused.second);
  }
}

TEST_CASE("a softmax in two expressions takes as few passes as by hand") {
  const Way on_paper = [](const Inputs& in) {
    const auto e = runnel::exp(in[0] - max(in[0], -1, kKeepAxis));
    return e / sum(e, -1, kKeepAxis);
  };
  const Way by_hand = [](const Inputs& in) {
    const auto e = in[0].device().stream<float>(in[0].shape());
    const auto total = in[0].device().stream<float>({600, 1});
    hand_fused()["raise"](in[0], max(in[0], -1, kKeepAxis), e, total);
    hand_fused()["share"](e, total, in[0]);
    return in[0];
  };
  check_no_more_passes({{600, 500}}, on_paper, by_hand);
}

TEST_CASE("a step of conjugate gradients in expressions takes as few passes as by hand") {
  const Way on_paper = [](const Inputs& in) {
    const Stream<float>&x = in[0], &r = in[1], &p = in[2], &q = in[3], &rr = in[4];
    hand_fused()["apply"](p, q);
    const auto alpha = rr / sum(p * q, kAllAxes);
    x += alpha * p;
    r -= alpha * q;
    assign(p, r + sum(r * r, kAllAxes) / rr * p);
    return p;
  };
  const Way by_hand = [](const Inputs& in) {
    const Stream<float>&x = in[0], &r = in[1], &p = in[2], &q = in[3], &rr = in[4];
    const auto pq = x.device().stream<float>({1});
    const auto next = x.device().stream<float>({1});
    hand_fused()["apply_and_dot"](p, q, pq);
    hand_fused()["update"](rr, pq, p, q, x, r, next);
    hand_fused()["redirect"](next, rr, r, p);
    return p;
  };
  const Shape grid{600, 500};
  check_no_more_passes({grid, grid, grid, grid, {1}}, on_paper, by_hand);
}

}  // namespace
}  // namespace runnel::test
