#include "kernels/fft/native_blocks.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#define RUNNEL_UNROLL _Pragma("GCC unroll 8")

namespace runnel::fourier {
namespace {

/// A complex number, or a vector of them: `Parts::Type` is the type of both parts.
template <typename Real, typename Parts>
struct Point {
  typename Parts::Type re, im;

  Point operator+(const Point& b) const { return {re + b.re, im + b.im}; }
  Point operator-(const Point& b) const { return {re - b.re, im - b.im}; }
  template <typename Factor>
  Point operator*(const Factor& b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  [[nodiscard]] Point scaled(Real real, Real imaginary) const { return {re * real, im * imaginary}; }
  [[nodiscard]] Point times_minus_i() const { return {im, -re}; }
};

/// Vectors go by reference or inside structs, since their way of being passed depends on the target.
template <typename Real, int kBytes, typename = std::make_integer_sequence<int, kBytes / sizeof(Real)>>
struct Blocks;

template <typename Real, int kBytes, int... kLane>
struct Blocks<Real, kBytes, std::integer_sequence<int, kLane...>> {
  using Vector [[gnu::vector_size(kBytes)]] = Real;
  struct Row {
    using Type = Vector;
    Vector v;
  };
  struct Single {
    using Type = Real;
  };
  using One = Point<Real, Single>;
  using Many = Point<Real, Row>;

  static constexpr int kLanes = sizeof...(kLane);
  static constexpr std::ptrdiff_t kNumberBytes = sizeof(One);

  static One& number_at(std::byte* at) { return *reinterpret_cast<One*>(at); }

  /// Of kLanes numbers that lie side by side.
  static Many load(const std::byte* at) {
    Vector low;
    Vector high;
    std::memcpy(&low, at, kBytes);
    std::memcpy(&high, at + kBytes, kBytes);
    return {__builtin_shufflevector(low, high, (2 * kLane)...),
            __builtin_shufflevector(low, high, (2 * kLane + 1)...)};
  }

  static void store(const Many& v, std::byte* at) {
    const Vector low = __builtin_shufflevector(v.re, v.im, (kLane / 2 + kLane % 2 * kLanes)...);
    const Vector high = __builtin_shufflevector(v.re, v.im, ((kLanes + kLane) / 2 + kLane % 2 * kLanes)...);
    std::memcpy(at, &low, kBytes);
    std::memcpy(at + kBytes, &high, kBytes);
  }

  /// Each round swaps the squares of one size that lie off the diagonal.
  template <int kSide = kLanes / 2>
  static void transpose(Row* rows) {
    RUNNEL_UNROLL for (int i = 0; i < kLanes; ++i) {
      if ((i & kSide) == 0) {
        const Vector a = rows[i].v;
        const Vector b = rows[i + kSide].v;
        rows[i].v = __builtin_shufflevector(a, b, (kLane + (kLane & kSide) / kSide * (kLanes - kSide))...);
        rows[i + kSide].v =
            __builtin_shufflevector(a, b, (kLane + kSide + (kLane & kSide) / kSide * (kLanes - kSide))...);
      }
    }
    if constexpr (kSide > 1) {
      transpose<kSide / 2>(rows);
    }
  }

  static bool lie_apart_by(const Lines& lines, std::ptrdiff_t bytes) {
    return ((lines.first[kLane] - lines.first[0] == kLane * bytes) && ...);
  }

  static void read(const Lines& given, int points, double wide_sign, void* block) {
    const Lines from = given;  // Stores cannot change a copy.
    const auto sign = static_cast<Real>(wide_sign);
    auto* to = static_cast<Many*>(block);
    const int shared = std::min({from.count[kLane]...});
    int r = 0;
    if (lie_apart_by(from, kNumberBytes)) {
      for (; r < shared; ++r) {
        to[r] = load(from.first[0] + r * from.step).scaled(1, sign);
      }
    } else if (lie_apart_by(from, 0)) {
      for (; r < shared; ++r) {
        const One number = number_at(from.first[0] + r * from.step);
        to[r] = {number.re - Vector{}, number.im * sign - Vector{}};
      }
    } else if (from.step == kNumberBytes) {
      for (; r + kLanes / 2 <= shared; r += kLanes / 2) {
        Row rows[kLanes];
        (std::memcpy(&rows[kLane], from.first[kLane] + r * kNumberBytes, kBytes), ...);
        transpose(rows);
        RUNNEL_UNROLL for (int i = 0; i < kLanes / 2; ++i) {
          to[r + i] = {rows[2 * i].v, rows[2 * i + 1].v * sign};
        }
      }
    }
    for (const int most = std::max({from.count[kLane]...}); r < most; ++r) {
      const One numbers[] = {
          (r < from.count[kLane] ? number_at(from.first[kLane] + r * from.step) : One{})...};
      to[r] = {Vector{numbers[kLane].re...}, Vector{numbers[kLane].im...} * sign};
    }
    std::memset(to + r, 0, (points - r) * sizeof(Many));
  }

  static void write(const void* block, const int* order, double real, double imaginary, const Lines& given) {
    const Lines to = given;
    const auto point = [=, x = static_cast<Real>(real), y = static_cast<Real>(imaginary)](int q) {
      return static_cast<const Many*>(block)[order[q]].scaled(x, y);
    };
    const int shared = std::min({to.count[kLane]...});
    int q = 0;
    if (lie_apart_by(to, kNumberBytes)) {
      for (; q < shared; ++q) {
        store(point(q), to.first[0] + q * to.step);
      }
    } else if (to.step == kNumberBytes) {
      for (; q + kLanes / 2 <= shared; q += kLanes / 2) {
        Row rows[kLanes];
        RUNNEL_UNROLL for (int i = 0; i < kLanes / 2; ++i) {
          const Many v = point(q + i);
          rows[2 * i].v = v.re;
          rows[2 * i + 1].v = v.im;
        }
        transpose(rows);
        (std::memcpy(to.first[kLane] + q * kNumberBytes, &rows[kLane], kBytes), ...);
      }
    }
    for (const int most = std::max({to.count[kLane]...}); q < most; ++q) {
      const Many v = point(q);
      for (int lane = 0; lane < kLanes; ++lane) {
        if (q < to.count[lane]) {
          number_at(to.first[lane] + q * to.step) = {v.re[lane], v.im[lane]};
        }
      }
    }
  }

  static void multiply(const void* block, const int* order, double sign, int points, void* factors) {
    for (int q = 0; q < points; ++q) {
      Many& factor = static_cast<Many*>(factors)[q];
      factor = factor * static_cast<const Many*>(block)[order[q]].scaled(1, static_cast<Real>(sign));
    }
  }

  /// `turns[k]` is exp(-2 pi i k / kRadix).
  template <int kRadix>
  static void butterfly(Many (&v)[kRadix], const One* turns) {
    if constexpr (kRadix % 2 == 1) {
      Many result[kRadix] = {v[0]};
      RUNNEL_UNROLL for (int q = 1; q <= kRadix / 2; ++q) {
        result[0] = result[0] + (v[q] + v[kRadix - q]);
        Many cosines = v[0];
        Many sines{};
        RUNNEL_UNROLL for (int r = 1; r <= kRadix / 2; ++r) {
          const One turn = turns[r * q % kRadix];
          cosines = cosines + (v[r] + v[kRadix - r]).scaled(turn.re, turn.re);
          sines = sines + (v[r] - v[kRadix - r]).scaled(turn.im, turn.im);
        }
        result[q] = cosines - sines.times_minus_i();
        result[kRadix - q] = cosines + sines.times_minus_i();
      }
      RUNNEL_UNROLL for (int q = 0; q < kRadix; ++q) { v[q] = result[q]; }
    } else {
      constexpr int kHalf = kRadix / 2;
      Many even[kHalf];
      Many odd[kHalf];
      RUNNEL_UNROLL for (int r = 0; r < kHalf; ++r) {
        even[r] = v[2 * r];
        odd[r] = v[2 * r + 1];
      }
      if constexpr (kHalf > 1) {
        butterfly(even, turns);
        butterfly(odd, turns);
        odd[kHalf / 2] = odd[kHalf / 2].times_minus_i();
      }
      if constexpr (kRadix == 8) {
        odd[1] = (odd[1].times_minus_i() + odd[1]).scaled(turns[1].re, turns[1].re);
        odd[3] = (odd[3].times_minus_i() - odd[3]).scaled(turns[1].re, turns[1].re);
      }
      RUNNEL_UNROLL for (int q = 0; q < kHalf; ++q) {
        v[q] = even[q] + odd[q];
        v[q + kHalf] = even[q] - odd[q];
      }
    }
  }

  /// Cuts each run of `run` points into kRadix shorter ones. `roots[k * pitch]` are the roots of a run.
  template <int kRadix>
  static void stage(Many* begin, Many* end, int run, const One* roots, std::ptrdiff_t pitch) {
    const std::ptrdiff_t gap = run / kRadix;
    One turns[kRadix];
    RUNNEL_UNROLL for (int k = 0; k < kRadix; ++k) { turns[k] = roots[k * gap * pitch]; }
    for (Many* first = begin; first < end; first += run) {
      for (std::ptrdiff_t j = 0; j < gap; ++j) {
        Many v[kRadix];
        RUNNEL_UNROLL for (int r = 0; r < kRadix; ++r) { v[r] = first[j + r * gap]; }
        butterfly(v, turns);
        if (j > 0) {
          RUNNEL_UNROLL for (int q = 1; q < kRadix; ++q) { v[q] = v[q] * roots[q * j * pitch]; }
        }
        RUNNEL_UNROLL for (int q = 0; q < kRadix; ++q) { first[j + q * gap] = v[q]; }
      }
    }
  }

  /// After the first stage, each of its parts is finished while it is in the nearest cache.
  static void transform(void* block, int points, std::span<const int> radices, const std::byte* root_bytes) {
    const auto* roots = reinterpret_cast<const One*>(root_bytes);
    const int part = points / radices[0];
    for (int start = -part; start < points; start += part) {
      int run = start < 0 ? points : part;
      Many* const begin = static_cast<Many*>(block) + std::max(start, 0);
      Many* const end = begin + run;
      std::ptrdiff_t pitch = start < 0 ? 1 : radices[0];
      for (const int radix : start < 0 ? radices.first(1) : radices.subspan(1)) {
        switch (radix) {
          // clang-format off
          case 2: stage<2>(begin, end, run, roots, pitch); break;
          case 3: stage<3>(begin, end, run, roots, pitch); break;
          case 4: stage<4>(begin, end, run, roots, pitch); break;
          case 5: stage<5>(begin, end, run, roots, pitch); break;
          case 7: stage<7>(begin, end, run, roots, pitch); break;
          default: stage<8>(begin, end, run, roots, pitch);
            // clang-format on
        }
        run /= radix;
        pitch *= radix;
      }
    }
  }

  static void untangle_block(const void* block, const int* order, int m, bool inverse, const std::byte* turns,
                             void* result) {
    const auto point = [&](int k) {
      return static_cast<const Many*>(block)[order[k == m && !inverse ? 0 : k]];
    };
    for (int k = 0; k < (inverse ? m : m + 1); ++k) {
      Many own = point(k);
      Many mirrored = point(m - k).scaled(1, -1);
      if (inverse && k == 0) {
        own.im = mirrored.im = Vector{};
      }
      static_cast<Many*>(result)[k] =
          own + mirrored + (own - mirrored) * reinterpret_cast<const One*>(turns)[k];
    }
  }

  static void untangle(const TangledRow& given, int begin, int end) {
    const TangledRow row = given;
    const int m = row.half_length;
    const auto scale = static_cast<Real>(row.scale);
    const auto product = [&](auto get, int k) {
      const auto v = get(row.source + k * kNumberBytes);
      return row.other == nullptr
                 ? v
                 : v * get(row.other + k * kNumberBytes).scaled(1, static_cast<Real>(row.other_sign));
    };
    const auto one = [](const std::byte* at) { return *reinterpret_cast<const One*>(at); };
    const auto many = [](const std::byte* at) { return load(at); };
    for (int k = begin; k < end;) {
      const std::byte* turn = row.turns + k * kNumberBytes;
      if (k > 0 && k + kLanes <= std::min(end, m)) {
        const Many own = product(many, k);
        const Many far = product(many, m - k - kLanes + 1);
        const Many mirrored = {__builtin_shufflevector(far.re, far.re, (kLanes - 1 - kLane)...),
                               -__builtin_shufflevector(far.im, far.im, (kLanes - 1 - kLane)...)};
        store((own + mirrored + (own - mirrored) * load(turn)).scaled(scale, scale),
              row.target + k * kNumberBytes);
        k += kLanes;
        continue;
      }
      const Real keep = row.inverse && k == 0 ? 0 : 1;
      const One own = product(one, k == m ? 0 : k).scaled(1, keep);
      const One mirrored = product(one, k == 0 && !row.inverse ? 0 : m - k).scaled(1, -keep);
      number_at(row.target + k++ * kNumberBytes) =
          (own + mirrored + (own - mirrored) * one(turn)).scaled(scale, scale);
    }
  }
};

/// Compiles a routine, and all that it calls, for the processor that the library is built for.
template <auto kRoutine, typename... Arguments>
[[gnu::flatten]] void for_baseline(Arguments... arguments) {
  kRoutine(arguments...);
}

template <typename Real, typename B = Blocks<Real, 16>>
constexpr BlockRoutines kNarrowRoutines = {B::kLanes,
                                           for_baseline<B::read>,
                                           for_baseline<B::write>,
                                           for_baseline<B::multiply>,
                                           for_baseline<B::transform>,
                                           for_baseline<B::untangle_block>,
                                           for_baseline<B::untangle>};

#ifdef __x86_64__
template <auto kRoutine, typename... Arguments>
[[gnu::flatten, gnu::target("avx2,fma")]] void for_avx2(Arguments... arguments) {
  kRoutine(arguments...);
}

template <typename Real, typename B = Blocks<Real, 32>>
constexpr BlockRoutines kWideRoutines = {B::kLanes,
                                         for_avx2<B::read>,
                                         for_avx2<B::write>,
                                         for_avx2<B::multiply>,
                                         for_avx2<B::transform>,
                                         for_avx2<B::untangle_block>,
                                         for_avx2<B::untangle>};
#endif

}  // namespace

const BlockRoutines& block_routines(Scalar precision, [[maybe_unused]] bool wide) {
#ifdef __x86_64__
  if (wide && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return precision == Scalar::kDouble ? kWideRoutines<double> : kWideRoutines<float>;
  }
#endif
  return precision == Scalar::kDouble ? kNarrowRoutines<double> : kNarrowRoutines<float>;
}

}  // namespace runnel::fourier
