// Solves -laplace(u) = f in the unit square, with u = 0 on its sides, by conjugate gradients in double.
// The five-point stencil is exact for the cubic that f comes from, so the answer must match that to many
// digits.

#include <cstdio>
#include <runnel/capabilities.hpp>
#include <runnel/device.hpp>
#include <runnel/expressions.hpp>
#include <runnel/module.hpp>
#include <runnel/reduce.hpp>

namespace {

using Field = runnel::Stream<double>;

constexpr int kSide = 47;
constexpr double kSpacing = 1.0 / (kSide + 1);
constexpr int kSkipped = 77;

constexpr const char* kKernels = R"(
  kernel void minus_laplace(double h, [zero] double u[][], out double r<>) {
    int x = instance().x, y = instance().y;
    r = (4 * u[y][x] - u[y][x - 1] - u[y][x + 1] - u[y - 1][x] - u[y + 1][x]) / (h * h);
  }

  kernel void problem(double h, out double f<>, out double exact<>) {
    double x = h * (instance().x + 1), y = h * (instance().y + 1);
    exact = (x - x * x * x) * (y - y * y);
    f = 6 * x * (y - y * y) + 2 * (x - x * x * x);
  }
)";

/// A stream of one element, so the host does not wait for it.
Field inner(const Field& a, const Field& b) { return runnel::sum(a * b, runnel::kAllAxes); }

Field solve(const runnel::Kernel& minus_laplace, const Field& f) {
  constexpr int kMostSteps = 1000;
  constexpr int kStepsPerLook = 20;
  const runnel::Device device = f.device();
  Field u = device.stream<double>(f.shape());
  const Field q = device.stream<double>(f.shape());
  Field r = f;
  Field p = f;
  Field rr = inner(r, r);
  const double enough = 1e-24 * rr.to_vector()[0];
  for (int step = 1; step <= kMostSteps; ++step) {
    minus_laplace(kSpacing, p, q);
    const Field alpha = rr / inner(p, q);
    u += alpha * p;
    r = r - alpha * q;
    const Field next_rr = inner(r, r);
    p = r + next_rr / rr * p;
    rr = next_rr;
    if (step % kStepsPerLook == 0 && rr.to_vector()[0] < enough) {
      std::printf("converged within %d steps\n", step);
      break;
    }
  }
  return u;
}

}  // namespace

int main() try {
  const runnel::Device device = runnel::Device::open();
  if (!runnel::capabilities(device).doubles) {
    std::printf("skipped: %s has no doubles\n", device.name().c_str());
    return kSkipped;
  }
  const runnel::Module kernels = runnel::compile(kKernels);
  const Field f = device.stream<double>({kSide, kSide});
  const Field exact = device.stream<double>(f.shape());
  kernels["problem"](kSpacing, f, exact);
  const double error = runnel::max(runnel::abs(solve(kernels["minus_laplace"], f) - exact));
  std::printf("the largest error is %.1e\n", error);
  return error < 1e-12 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "poisson: %s\n", error.what());
  return 1;
}
