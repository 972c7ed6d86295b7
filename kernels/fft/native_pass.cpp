#include "kernels/fft/native_pass.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <runnel/mapping.hpp>
#include <utility>

#include "kernels/fft/native_blocks.hpp"
#include "kernels/threads.hpp"

namespace runnel::fourier {
namespace {

/// Enough to be worth handing to a thread.
constexpr std::int64_t kPointsPerTask = 1 << 14;
/// Those of a stream, and then one for the two signals of a dual element.
constexpr int kAxes = kMaxRank + 1;
using Place = std::array<std::int64_t, kAxes>;

/// Complex numbers in host memory. Rows are dense, as they are on the CPU backend.
struct HostArray {
  std::byte* data = nullptr;
  Place strides{};          ///< In bytes. An axis of extent 1 has none, and so repeats.
  std::int64_t length = 0;  ///< Along the axis of the transform.

  HostArray() = default;
  HostArray(const void* first, const Shape& shape, const Strides& steps, const Format& format, int axis)
      : data(static_cast<std::byte*>(const_cast<void*>(first))),
        length(format.parts == 1 ? shape[axis] / 2 : shape[axis]) {
    for (int i = 0; i < shape.rank(); ++i) {
      strides[i] = shape[i] > 1 ? steps[i] : 0;
    }
    strides[axis] *= format.parts == 1 ? 2 : 1;
    strides[shape.rank()] = 2 * std::int64_t{size_of(format.scalar)};
  }

  [[nodiscard]] std::byte* at(const Place& place) const {
    return data + std::inner_product(place.begin(), place.end(), strides.begin(), std::int64_t{0});
  }
};

Place place_numbered(std::int64_t number, const Place& counts) {
  Place place{};
  for (int axis = kAxes; axis-- > 0; number /= counts[axis]) {
    place[axis] = number % counts[axis];
  }
  return place;
}

void advance(Place& place, const Place& counts) {
  for (int axis = kAxes - 1; ++place[axis] == counts[axis] && axis > 0; --axis) {
    place[axis] = 0;
  }
}

/// Calls `work(begin, end)` on threads, for runs of about `run` that cover the numbers below `count`.
template <typename Work>
void share_out(std::int64_t count, std::int64_t run, const Work& work) {
  const auto task = [&](std::size_t i) {
    const std::int64_t begin = static_cast<std::int64_t>(i) * run;
    work(begin, std::min(begin + run, count));
  };
  algorithms::run_tasks((count + run - 1) / run, std::cref(task));
}

class NativePass {
 public:
  explicit NativePass(const Step& step)
      : step_(step),
        routines_(block_routines(step.source.scalar, step.width > 1)),
        number_bytes_(2 * std::int64_t{size_of(step.source.scalar)}) {
    const bool untangles = step.kind == Step::Kind::kUntangle;
    const Shape counts = untangles ? step.target.shape : step.butterflies();
    counts_.fill(1);
    std::copy(counts.begin(), counts.end(), counts_.begin());
    counts_[counts.rank()] = step.source.parts == 4 ? 2 : 1;
    total_ = std::accumulate(counts_.begin(), counts_.end(), std::int64_t{1}, std::multiplies());
    if (untangles) {
      turns_ = stored(untangle_table(step.length, counts[step.axis] == step.length / 2));
    } else {
      prepare_butterflies();
    }
  }

  [[nodiscard]] std::size_t table_size() const {
    return roots_.size() + turns_.size() + twiddles_.size() + chirp_.size() + filter_.size();
  }

  void run(const HostArray& source, const HostArray& other, const HostArray& target) const {
    const bool untangles = step_.kind == Step::Kind::kUntangle;
    const std::int64_t blocks = untangles ? 1 : kPointsPerTask / step_.radix / routines_.lanes + 1;
    share_out(total_, untangles ? kPointsPerTask : blocks * routines_.lanes,
              [&](std::int64_t begin, std::int64_t end) {
                untangles ? untangle(source, other, target, begin, end)
                          : butterflies(source, other, target, begin, end);
              });
  }

 private:
  /// The butterflies of a block, and where each one's points start.
  struct Lanes {
    std::array<Place, kMaxLanes> lines;  ///< With 0 along the axis.
    std::array<int, kMaxLanes> loads;
    std::array<int, kMaxLanes> twiddles;
    std::array<int, kMaxLanes> stores;
  };

  [[nodiscard]] std::vector<std::byte> stored(const Table& table) const {
    return table_bytes(table, step_.source.scalar);
  }

  [[nodiscard]] int most_points() const { return step_.radix + (step_.untangles ? 1 : 0); }

  void prepare_butterflies() {
    roots_ = stored(root_table(step_.radix));
    if (step_.untangles) {
      turns_ = stored(untangle_table(2 * step_.radix, false));
    }
    in_order_.resize(most_points());
    std::iota(in_order_.begin(), in_order_.end(), 0);
    if (step_.span > 1) {
      twiddles_ = stored(twiddle_table(std::int64_t{step_.span} * step_.radix, in_order_, step_.span));
    }
    if (step_.chirps_source || step_.chirps_target) {
      chirp_ = stored(chirp_table(step_.unpadded));
    }
    if (step_.filters) {
      filter_ = stored(filter_table(step_));
    }
    int rest = step_.radix;
    for (const int radix : {8, 4, 2, 3, 5, 7}) {
      // Two stages of 4 beat one of 8 and one of 2.
      for (; rest % radix == 0 && (radix != 8 || rest % 32 != 16); rest /= radix) {
        stages_.push_back(radix);
      }
    }
    for (int q = 0; q < step_.radix; ++q) {
      int place = 0;
      for (int digits = q; const int radix : stages_) {
        place = place * radix + digits % radix;
        digits /= radix;
      }
      reversed_.push_back(place);
    }
  }

  [[nodiscard]] HostArray table(const std::vector<std::byte>& bytes) const {
    HostArray array;
    array.data = const_cast<std::byte*>(bytes.data());
    array.strides[step_.axis] = number_bytes_;
    array.length = std::ssize(bytes) / number_bytes_;
    return array;
  }

  /// The points `starts + r * gap` of each lane's line.
  [[nodiscard]] Lines lines_of(const HostArray& array, const Lanes& lanes,
                               const std::array<int, kMaxLanes>& starts, std::int64_t gap) const {
    const std::int64_t stride = array.strides[step_.axis];
    Lines lines{.first = {}, .count = {}, .step = gap * stride};
    for (int lane = 0; lane < routines_.lanes; ++lane) {
      const std::int64_t left = std::max<std::int64_t>(array.length - starts[lane], 0);
      lines.first[lane] = array.at(lanes.lines[lane]) + (left > 0 ? starts[lane] * stride : 0);
      lines.count[lane] =
          left > (most_points() - 1) * gap ? most_points() : static_cast<int>((left + gap - 1) / gap);
    }
    return lines;
  }

  void butterflies(const HostArray& source, const HostArray& other, const HostArray& target,
                   std::int64_t begin, std::int64_t end) const {
    struct alignas(kMaxPointBytes) PointStorage {
      std::byte bytes[kMaxPointBytes];
    };
    const auto scratch = std::make_unique_for_overwrite<PointStorage[]>(std::size_t{2} * most_points());

    Place place = place_numbered(begin, counts_);
    for (std::int64_t number = begin; number < end;) {
      Lanes lanes;
      for (int lane = 0; lane < routines_.lanes; ++lane) {
        const auto j = static_cast<int>(place[step_.axis]);
        const int k = step_.span > 1 ? j % step_.span : 0;
        lanes.lines[lane] = place;
        lanes.lines[lane][step_.axis] = 0;
        lanes.loads[lane] = j;
        lanes.twiddles[lane] = k;
        lanes.stores[lane] = step_.turns ? j * step_.radix : (j - k) * step_.radix + k;
        if (++number < end) {  // Lanes past the end repeat the last butterfly.
          advance(place, counts_);
        }
      }
      block(source, other, target, lanes, scratch.get(), scratch.get() + most_points());
    }
  }

  void block(const HostArray& source, const HostArray& other, const HostArray& target, const Lanes& lanes,
             void* points, void* spare) const {
    const int radix = step_.radix;
    const int count = step_.length / radix;
    const bool to_real = step_.untangles && step_.target.parts == 1;
    const int loaded = to_real ? radix + 1 : radix;
    const int* order = in_order_.data();
    const auto multiply = [&](const Lines& factors, double their_sign, double own_sign) {
      routines_.read(factors, loaded, their_sign, spare);
      routines_.multiply(points, std::exchange(order, in_order_.data()), own_sign, loaded, spare);
      std::swap(points, spare);
    };
    const auto transform = [&] {
      routines_.transform(points, radix, stages_, roots_.data());
      order = reversed_.data();
    };
    const auto untangle_rows = [&] {
      routines_.untangle_block(points, std::exchange(order, in_order_.data()), radix, to_real, turns_.data(),
                               spare);
      std::swap(points, spare);
    };

    const double sign = step_.conjugates_source ? -1 : 1;
    routines_.read(lines_of(source, lanes, lanes.loads, count), loaded, sign, points);
    if (step_.multiplies) {
      multiply(lines_of(other, lanes, lanes.loads, count), step_.conjugates_other ? -sign : sign, 1);
    }
    if (step_.chirps_source) {
      multiply(lines_of(table(chirp_), lanes, lanes.loads, count), 1, 1);
    }
    if (step_.span > 1) {
      multiply(lines_of(table(twiddles_), lanes, lanes.twiddles, step_.span), 1, 1);
    }
    if (to_real) {
      untangle_rows();
    }
    transform();
    if (step_.untangles && !to_real) {
      untangle_rows();
    }
    if (step_.turns) {
      multiply(lines_of(table(filter_), lanes, lanes.loads, count), 1, -1);
      transform();
    }
    const int gap = step_.turns ? 1 : step_.span;
    if (step_.chirps_target) {
      multiply(lines_of(table(chirp_), lanes, lanes.stores, gap), -1, 1);
    }
    routines_.write(points, order, step_.scale, step_.conjugates_target ? -step_.scale : step_.scale,
                    lines_of(target, lanes, lanes.stores, gap));
  }

  void untangle(const HostArray& source, const HostArray& other, const HostArray& target, std::int64_t begin,
                std::int64_t end) const {
    const int half_length = step_.length / 2;
    while (begin < end) {
      Place row = place_numbered(begin, counts_);
      const auto first = static_cast<int>(std::exchange(row[step_.axis], 0));
      const auto count = static_cast<int>(std::min(target.length - first, end - begin));
      routines_.untangle(
          {source.at(row), step_.multiplies ? other.at(row) : nullptr, turns_.data(), target.at(row),
           half_length, target.length == half_length, step_.conjugates_other ? -1.0 : 1.0, step_.scale},
          first, first + count);
      begin += count;
    }
  }

  Step step_;
  const BlockRoutines& routines_;
  std::int64_t number_bytes_;
  Place counts_{};  ///< Of butterflies, or of untangled outputs.
  std::int64_t total_ = 0;
  std::vector<int> stages_;  ///< The radices within a butterfly.
  std::vector<int> in_order_;
  std::vector<int> reversed_;  ///< Where each output of a butterfly ends up in its block.
  std::vector<std::byte> roots_;
  std::vector<std::byte> turns_;  ///< For untangling.
  std::vector<std::byte> twiddles_;
  std::vector<std::byte> chirp_;
  std::vector<std::byte> filter_;
};

}  // namespace

Pass native_pass(const Step& step) {
  const auto pass = std::make_shared<const NativePass>(step);
  return {[pass, step](const AnyStream& source, const AnyStream& other, const AnyStream& target) {
            const auto array = [&](const auto& mapping, const Format& format) {
              return HostArray(mapping.data(), mapping.shape(), mapping.strides(), format, step.axis);
            };
            const auto first = map_read(source);
            const auto second = map_read(step.multiplies ? other : source);
            const auto result = map_write(target);
            pass->run(array(first, step.source), array(second, step.source), array(result, step.target));
          },
          pass->table_size()};
}

void transform_on_host(Table& values) {
  const Format format{Shape(values.size()), Scalar::kDouble};
  const Strides dense(sizeof values[0]);
  Table spare(values.size());
  for (const Step& step :
       steps_of({format, format, FftDirection::kForward, {}}, {.radix = 1024, .width = 2})) {
    NativePass(step).run({values.data(), format.shape, dense, format, 0}, {},
                         {spare.data(), format.shape, dense, format, 0});
    values.swap(spare);
  }
}

}  // namespace runnel::fourier
