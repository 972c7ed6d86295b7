// The workloads as tuned C++ for x86-64 with AVX2: a limit, not a model. It uses fast-math,
// huge pages, stores past the cache, and an exp and a log with no special cases.

#include <immintrin.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "bench/workloads/variant.hpp"

namespace runnel::bench {
namespace {

using Floats = __m256;  // Eight of them, with the compiler's vector operators.
using Ints = __v8si;

constexpr Floats kLanes = {0, 1, 2, 3, 4, 5, 6, 7};

Floats load(const float* first) { return _mm256_loadu_ps(first); }
Floats splat(float value) { return _mm256_set1_ps(value); }
Floats abs8(Floats v) { return Floats(Ints(v) & 0x7fffffff); }
Floats permute(Floats v, Ints from) { return _mm256_permutevar8x32_ps(v, __m256i(from)); }

/// A problem's arrays, on huge pages where the system grants them.
class Arrays {
 public:
  explicit Arrays(const Problem& problem) {
    constexpr std::size_t kPage = 2 << 20;
    for (const workloads::Array& array : problem.arrays) {
      const std::size_t bytes = (array.size_bytes() + kPage - 1) / kPage * kPage;
      const std::shared_ptr<float> memory(static_cast<float*>(std::aligned_alloc(kPage, bytes)), std::free);
      if (!memory) {
        throw std::bad_alloc();
      }
      madvise(memory.get(), bytes, MADV_HUGEPAGE);
      std::fill_n(memory.get(), array.size_bytes() / sizeof(float), 0.0f);
      std::copy(array.bytes.begin(), array.bytes.end(), reinterpret_cast<std::byte*>(memory.get()));
      memory_[array.name] = memory;
      if (array.role == workloads::Role::kOutput || array.role == workloads::Role::kVariable) {
        results_.emplace_back(memory.get(), array.size_bytes() / sizeof(float));
      }
    }
  }

  float* operator[](const std::string& name) const { return memory_.at(name).get(); }
  [[nodiscard]] const int* ints(const std::string& name) const {
    return reinterpret_cast<const int*>((*this)[name]);
  }

  [[nodiscard]] std::vector<float> results() const {
    std::vector<float> floats;
    for (const std::span<float> result : results_) {
      floats.insert(floats.end(), result.begin(), result.end());
    }
    return floats;
  }

 private:
  std::map<std::string, std::shared_ptr<float>> memory_;
  std::vector<std::span<float>> results_;
};

/// out[i..i+7] = f(i), stored past the cache so that `out` is never read from memory.
template <typename Function>
void stream_out(float* out, std::size_t count, Function f) {
#pragma omp parallel firstprivate(out, f)
  {
#pragma omp for nowait
    for (std::size_t i = 0; i < count; i += 8) {
      _mm256_stream_ps(out + i, f(i));
    }
    _mm_sfence();
  }
}

void native_saxpy(const Arrays& arrays, std::size_t side) {
  stream_out(arrays["result"], side * side,
             [a = *arrays["a"], x = arrays["x"], y = arrays["y"]](std::size_t i) {
               return a * load(x + i) + load(y + i);
             });
}

void native_chain(const Arrays& arrays, std::size_t side) {
  stream_out(arrays["a"], side * side, [k = *arrays["k"], in = arrays["x"]](std::size_t i) {
    const Floats x = load(in + i);
    Floats v = k * x + 0.5f;
    v *= v;
    v = _mm256_sqrt_ps(v + 0.25f * (x - v)) - 0.75f;
    v = _mm256_min_ps(_mm256_max_ps(abs8(v), splat(0.125f)), splat(0.875f));
    return v * v * (3 - 2 * v);
  });
}

/// Good to 1e-6, like log8, for arguments that neither overflow nor are special.
Floats exp8(Floats v) {
  v = _mm256_max_ps(v, splat(-87)) * 1.44269504f;
  const Floats whole = _mm256_round_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  const Floats r = (v - whole) * 0.69314718f;
  const Floats series =
      1 + r * (1 + r * (1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720))))));
  return Floats(Ints(series) + (__builtin_convertvector(whole, Ints) << 23));
}

Floats log8(Floats v) {
  const Ints exponent = (Ints(v) - Ints(splat(0.70710678f))) >> 23;
  const auto m = Floats(Ints(v) - (exponent << 23));
  const Floats s = (m - 1) / (m + 1);
  const Floats ss = s * s;
  return 0.69314718f * __builtin_convertvector(exponent, Floats) +
         s * (2 + ss * (2.0f / 3 + ss * (2.0f / 5 + ss * (2.0f / 7))));
}

Floats cnd8(Floats d) {
  const Floats t = 1 / (1 + 0.231642f * abs8(d));
  const Floats poly = t * (0.319382f + t * (-0.356564f + t * (1.781478f + t * (-1.821256f + t * 1.330274f))));
  const Floats tail = 0.398942f * exp8(-0.5f * d * d) * poly;
  return d > 0 ? 1 - tail : tail;
}

/// Two short loops over a block overlap better in the pipeline than one long chain.
void native_pricing(const Arrays& arrays, std::size_t side) {
  constexpr std::size_t kBlock = 32;
  const float rate = *arrays["rate"], vol = *arrays["vol"];
  const float *spot = arrays["spot"], *strike = arrays["strike"], *years = arrays["years"];
  float *calls = arrays["call"], *puts = arrays["put"];
#pragma omp parallel for firstprivate(rate, vol, spot, strike, years, calls, puts)
  for (std::size_t at = 0; at < side * side / 2; at += 8 * kBlock) {
    Floats d1[kBlock], d2[kBlock], due[kBlock];
    for (std::size_t j = 0, i = at; j < kBlock; ++j, i += 8) {
      const Floats spread = vol * _mm256_sqrt_ps(load(years + i));
      d1[j] =
          (log8(load(spot + i) / load(strike + i)) + (rate + 0.5f * vol * vol) * load(years + i)) / spread;
      d2[j] = d1[j] - spread;
      due[j] = load(strike + i) * exp8(-rate * load(years + i));
    }
    for (std::size_t j = 0, i = at; j < kBlock; ++j, i += 8) {
      const Floats call = load(spot + i) * cnd8(d1[j]) - due[j] * cnd8(d2[j]);
      _mm256_store_ps(calls + i, call);
      _mm256_store_ps(puts + i, call - load(spot + i) + due[j]);
    }
  }
}

/// Several rows advance together to hide the latency of the recurrence. A point that has escaped
/// grows to infinity or NaN and never compares as inside again, so no mask has to be carried.
void native_mandelbrot(const Arrays& arrays, std::size_t side) {
  constexpr int kRows = 4;
  const float pitch = *arrays["pitch"], gain = *arrays["gain"];
  float* out = arrays["shade"];
#pragma omp parallel for schedule(dynamic) firstprivate(pitch, gain, out, side)
  for (std::size_t top = 0; top < side; top += kRows) {
    for (std::size_t left = 0; left < side; left += 8) {
      const Floats cx = (kLanes + static_cast<float>(left)) * pitch - 2;
      Floats x[kRows] = {}, y[kRows] = {}, cy[kRows];
      Ints count[kRows] = {};
      for (int j = 0; j < kRows; ++j) {
        cy[j] = splat(static_cast<float>(top + j) * pitch - 1.25f);
      }
      for (int step = 0; step < 256; ++step) {
        Ints any = {};
        for (int j = 0; j < kRows; ++j) {
          const Floats yy = y[j] * y[j];
          const Floats t = _mm256_fmadd_ps(x[j], x[j], cx - yy);
          const auto inside = Ints(_mm256_cmp_ps(_mm256_fmadd_ps(x[j], x[j], yy), splat(4), _CMP_LE_OQ));
          y[j] = _mm256_fmadd_ps(x[j] + x[j], y[j], cy[j]);
          x[j] = t;
          count[j] -= inside;
          any |= inside;
        }
        if (_mm256_movemask_ps(Floats(any)) == 0) {
          break;
        }
      }
      for (int j = 0; j < kRows; ++j) {
        _mm256_store_ps(out + (top + j) * side + left, gain * __builtin_convertvector(count[j], Floats));
      }
    }
  }
}

void native_stencil(const Arrays& arrays, std::size_t side) {
  stream_out(
      arrays["next"], side * side, [side, weight = *arrays["weight"], grid = arrays["grid"]](std::size_t i) {
        const Floats centre = load(grid + i);
        const Floats left =
            (i & (side - 1)) != 0 ? load(grid + i - 1) : permute(centre, Ints{0, 0, 1, 2, 3, 4, 5, 6});
        const Floats right =
            ((i + 8) & (side - 1)) != 0 ? load(grid + i + 1) : permute(centre, Ints{1, 2, 3, 4, 5, 6, 7, 7});
        const Floats up = load(grid + (i < side ? i : i - side));
        const Floats down = load(grid + (i + side < side * side ? i + side : i));
        return weight * (centre + left + right + up + down);
      });
}

/// Eight bodies per vector, each attracted by one broadcast body at a time. Every pair is computed
/// in both directions, as in the kernel.
void native_nbody(const Arrays& arrays, std::size_t side) {
  const std::size_t count = side * side;
  const Floats softening = splat(*arrays["softening"]);
  const float* bodies = arrays["bodies"];
  float* out = arrays["force"];
#pragma omp parallel for schedule(dynamic, 4) firstprivate(softening, bodies, out)
  for (std::size_t first = 0; first < count; first += 8) {
    Floats self[4] = {}, pull[3] = {};
    for (int i = 0; i < 32; ++i) {
      self[i % 4][i / 4] = bodies[4 * first + i];
    }
    for (const float* other = bodies; other < bodies + 4 * count; other += 4) {
      const Floats dx = other[0] - self[0], dy = other[1] - self[1], dz = other[2] - self[2];
      const Floats r2 = _mm256_fmadd_ps(dx, dx, _mm256_fmadd_ps(dy, dy, _mm256_fmadd_ps(dz, dz, softening)));
      const Floats guess = _mm256_rsqrt_ps(r2), g2 = guess * guess;
      const Floats s = other[3] * guess * g2 * (2.5f - 1.5f * r2 * g2);  // One Newton step, on the cube.
      pull[0] += s * dx;
      pull[1] += s * dy;
      pull[2] += s * dz;
    }
    for (int i = 0; i < 24; ++i) {
      out[4 * (first + i / 3) + i % 3] = self[3][i / 3] * pull[i % 3][i / 3];
    }
  }
}

/// Reading four distant parts at once keeps more memory requests in flight.
void native_sum(const Arrays& arrays, std::size_t side) {
  const std::size_t part = side * side / 4;
  const float* v = arrays["values"];
  float total = 0;
#pragma omp parallel for simd reduction(+ : total) firstprivate(v, part)
  for (std::size_t i = 0; i < part; ++i) {
    total += (v[i] + v[i + part]) + (v[i + 2 * part] + v[i + 3 * part]);
  }
  *arrays["total"] = total;
}

/// A tile of 4 by 16 sums stays in registers, and its strip of b is packed to stay in the cache.
void native_matmul(const Arrays& arrays, std::size_t side) {
  constexpr int kRows = 4;
  const float *a = arrays["a"], *b = arrays["b"];
  float* c = arrays["c"];
#pragma omp parallel for firstprivate(a, b, c, side)
  for (std::size_t left = 0; left < side; left += 16) {
    std::vector<float> strip(16 * side);
    for (std::size_t k = 0; k < side; ++k) {
      std::copy_n(b + k * side + left, 16, &strip[16 * k]);
    }
    for (std::size_t top = 0; top < side; top += kRows) {
      Floats sums[2 * kRows] = {};
      for (std::size_t k = 0; k < side; ++k) {
        for (int j = 0; j < 2 * kRows; ++j) {
          sums[j] += a[(top + j / 2) * side + k] * load(&strip[16 * k + j % 2 * 8]);
        }
      }
      for (int j = 0; j < 2 * kRows; ++j) {
        _mm256_store_ps(c + (top + j / 2) * side + left + j % 2 * 8, sums[j]);
      }
    }
  }
}

/// Eight entries of a row at a time, under a mask.
void native_spmv(const Arrays& arrays, std::size_t side) {
  const int *begin = arrays.ints("begin"), *end = arrays.ints("end"), *columns = arrays.ints("columns");
  const float *values = arrays["values"], *x = arrays["x"];
  float* y = arrays["y"];
#pragma omp parallel for firstprivate(begin, end, columns, values, x, y)
  for (std::size_t row = 0; row < side * side; ++row) {
    Floats sums = {};
    for (int j = begin[row]; j < end[row]; j += 8) {
      const auto mask = __m256i(Ints{0, 1, 2, 3, 4, 5, 6, 7} < end[row] - j);
      sums +=
          _mm256_maskload_ps(values + j, mask) *
          _mm256_mask_i32gather_ps(Floats{}, x, _mm256_maskload_epi32(columns + j, mask), Floats(mask), 4);
    }
    const __m128 halves = _mm256_castps256_ps128(sums) + _mm256_extractf128_ps(sums, 1);
    y[row] = (halves[0] + halves[2]) + (halves[1] + halves[3]);
  }
}

/// Blurs the columns into one padded row, and then along it, so nothing in between leaves the cache.
void native_blur(const Arrays& arrays, std::size_t side) {
  constexpr int kRadius = 4, kTaps = 2 * kRadius + 1;
  const int last = static_cast<int>(side) - 1;
  const float* image = arrays["image"];
  float* out = arrays["blurred"];
  Floats weights[kTaps];
  std::transform(arrays["weights"], arrays["weights"] + kTaps, weights, splat);
#pragma omp parallel firstprivate(weights, image, out, side)
  {
    std::vector<float> line(side + 2 * kRadius);
#pragma omp for nowait
    for (int y = 0; y <= last; ++y) {
      for (std::size_t x = 0; x < side; x += 8) {
        Floats total = {};
        for (int i = 0; i < kTaps; ++i) {
          total += weights[i] * load(image + std::clamp(y + i - kRadius, 0, last) * side + x);
        }
        _mm256_storeu_ps(&line[kRadius + x], total);
      }
      std::fill_n(line.begin(), kRadius, line[kRadius]);
      std::fill_n(line.rbegin(), kRadius, line[kRadius + last]);
      for (std::size_t x = 0; x < side; x += 8) {
        Floats total = {};
        for (int i = 0; i < kTaps; ++i) {
          total += weights[i] * load(&line[x + i]);
        }
        _mm256_stream_ps(out + y * side + x, total);
      }
    }
    _mm_sfence();
  }
}

}  // namespace

Variant native_variant(std::string_view workload, const Problem& problem, int side) {
  const std::map<std::string_view, void (*)(const Arrays&, std::size_t)> functions = {
      {"saxpy", native_saxpy},     {"chain", native_chain},
      {"pricing", native_pricing}, {"mandelbrot", native_mandelbrot},
      {"stencil", native_stencil}, {"nbody", native_nbody},
      {"sum", native_sum},         {"matmul", native_matmul},
      {"spmv", native_spmv},       {"blur", native_blur}};
  const Arrays arrays(problem);
  return {[arrays, side, function = functions.at(workload)] { function(arrays, side); },
          [arrays] { return arrays.results(); }};
}

}  // namespace runnel::bench
