// Clusters the rows of a .npy file by k-means, and saves a softmax over the centres in memberships.npy.
//
//   kmeans [POINTS.npy [K]]
//
// Without a file, it first makes points.npy. Plain loops check that each centre is the mean of the points
// nearest to it, and that the memberships are right.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <runnel/expressions.hpp>
#include <runnel/histogram.hpp>
#include <runnel/indexing.hpp>
#include <runnel/io.hpp>
#include <runnel/reduce.hpp>
#include <string>
#include <vector>

namespace {

using runnel::kKeepAxis;
using Matrix = runnel::Stream<float>;

/// Five overlapping clouds in eight dimensions, as float64.
void make_points(const std::string& path) {
  constexpr int kCount = 2000;
  constexpr int kFeatures = 8;
  std::mt19937 generator(1);
  std::normal_distribution noise;
  std::vector<double> points(kCount * kFeatures);
  for (int i = 0; i < kCount * kFeatures; ++i) {
    points[i] = noise(generator) + (i % kFeatures == i / kFeatures % 5 ? 4 : 0);
  }
  runnel::io::save(path, points, {kCount, kFeatures});
}

/// From each point to each centre: {n, d} and {k, d} give {n, k}.
Matrix squared_distances(const Matrix& points, const Matrix& centres) {
  const auto offsets = points.reshaped({-1, 1, points.shape()[1]}) - centres;
  return runnel::sum(offsets * offsets, -1);
}

Matrix softmax(const Matrix& x) {
  const auto e = runnel::exp(x - runnel::max(x, -1, kKeepAxis));
  return e / runnel::sum(e, -1, kKeepAxis);
}

/// Lloyd's algorithm, from the first k points. A centre with no points stays where it is.
Matrix find_centres(const Matrix& points, int k) {
  constexpr int kMostRounds = 300;
  Matrix centres = points.view({0, 0}, {k, points.shape()[1]});
  for (int round = 0; round < kMostRounds; ++round) {
    const auto labels = runnel::argmin(squared_distances(points, centres), -1);
    const auto sums = points.device().stream<float>(centres.shape());
    runnel::scatter(points, labels, sums, runnel::Operator::kSum, 0);
    const auto counts = runnel::bincount(labels, k).reshaped({k, 1});
    const Matrix means = runnel::where(counts > 0, sums / counts, centres);
    if (runnel::min(means == centres) == 1) {
      break;
    }
    centres = means;
  }
  return centres;
}

bool is_right(const Matrix& points, const Matrix& centres, const Matrix& memberships) {
  const std::vector<float> x = points.to_vector();
  const std::vector<float> c = centres.to_vector();
  const std::vector<float> found = memberships.to_vector();
  const std::size_t k = centres.shape()[0];
  const std::size_t d = centres.shape()[1];
  std::vector<double> pull(c.size());  // Of its points on each centre.
  double spread = 0;
  double membership_error = 0;
  for (std::size_t i = 0; i < x.size() / d; ++i) {
    std::vector<double> squares(k);
    for (std::size_t j = 0; j < k * d; ++j) {
      squares[j / d] += std::pow(x[i * d + j % d] - c[j], 2);
    }
    const std::size_t nearest = std::ranges::min_element(squares) - squares.begin();
    spread += std::sqrt(squares[nearest]);
    for (std::size_t f = 0; f < d; ++f) {
      pull[nearest * d + f] += x[i * d + f] - c[nearest * d + f];
    }
    double total = 0;
    for (const double square : squares) {
      total += std::exp((squares[nearest] - square) / 2);
    }
    for (std::size_t j = 0; j < k; ++j) {
      membership_error += std::abs(found[i * k + j] - std::exp((squares[nearest] - squares[j]) / 2) / total);
    }
  }
  double centre_error = 0;
  for (const double each : pull) {
    centre_error += std::abs(each) / spread;
  }
  membership_error /= static_cast<double>(points.shape()[0]);
  std::printf("the centres are off by %.1e, and the memberships by %.1e\n", centre_error, membership_error);
  return centre_error < 1e-4 && membership_error < 1e-4;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "points.npy";
  if (argc == 1) {
    make_points(path);
  }
  const Matrix points = runnel::io::load<float>(runnel::Device::open(), path);
  const Matrix centres = find_centres(points, argc > 2 ? std::stoi(argv[2]) : 5);
  const Matrix memberships = softmax(-squared_distances(points, centres) / 2);
  runnel::io::save("memberships.npy", memberships);
  return is_right(points, centres, memberships) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "kmeans: %s\n", error.what());
  return 1;
}
