#pragma once

// Streams with a twin on the host, which the tests keep up to date with plain loops.

#include <doctest/doctest.h>

#include <cstring>
#include <memory>
#include <runnel/runnel.hpp>
#include <vector>

#include "tests/support/random.hpp"

namespace runnel::test {

inline std::int64_t count_of(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    count *= extent;
  }
  return count;
}

/// Visits each index in row-major order.
template <typename Visit>
void for_each_index(const Shape& shape, Visit visit) {
  Index index = shape;
  for (std::int64_t flat = 0, count = count_of(shape); flat < count; ++flat) {
    std::int64_t rest = flat;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      index[axis] = rest % shape[axis];
      rest /= shape[axis];
    }
    visit(index);
  }
}

/// Of up to about 3000 elements: tiny, long, wide, narrow or tall.
inline Shape random_shape(Random& random, int rank) {
  static const std::vector<Shape> kCeilings[] = {{{9}, {3000}},
                                                 {{5, 7}, {12, 250}, {400, 6}, {3, 900}},
                                                 {{4, 5, 6}, {3, 6, 140}},
                                                 {{3, 4, 5, 6}, {2, 3, 3, 140}}};
  Shape shape = random.pick(kCeilings[rank - 1]);
  for (int axis = 0; axis < rank; ++axis) {
    shape[axis] = random.between<std::int64_t>(1, shape[axis]);
  }
  return shape;
}

inline Shape random_shape(Random& random) { return random_shape(random, random.between(1, kMaxRank)); }

/// A stream or a view, and what it should hold. Copies share both.
template <typename T>
class Mirror {
 public:
  /// Each element is `make()`.
  template <typename Make>
  Mirror(const Device& device, const Shape& shape, Make make) : values_(std::make_shared<std::vector<T>>()) {
    for (std::int64_t left = count_of(shape); left > 0; --left) {
      values_->push_back(make());
    }
    stream_ = device.upload(*values_, shape);
    whole_ = shape;
  }

  /// Half of the time a stream of this shape, and otherwise a view into a larger one.
  template <typename Make>
  static Mirror maybe_view(const Device& device, Random& random, const Shape& shape, Make make) {
    if (random.chance(0.5)) {
      return Mirror(device, shape, make);
    }
    Shape larger = shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      larger[axis] += axis == shape.rank() - 1 ? random.between(0, 9) : random.between(0, 1);
    }
    return Mirror(device, larger, make).random_view(random, shape);
  }

  [[nodiscard]] const Stream<T>& stream() const { return stream_; }
  [[nodiscard]] const Shape& shape() const { return stream_.shape(); }

  [[nodiscard]] Mirror view(const Index& begin, const Shape& shape) const {
    Mirror result = *this;
    Index end = begin;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      end[axis] += shape[axis];
      result.origin_[axis] += begin[axis];
    }
    result.stream_ = stream_.view(begin, end);
    return result;
  }

  [[nodiscard]] Mirror random_view(Random& random, const Shape& inner) const {
    Index begin = inner;
    for (int axis = 0; axis < inner.rank(); ++axis) {
      begin[axis] = random.between<std::int64_t>(0, shape()[axis] - inner[axis]);
    }
    return view(begin, inner);
  }

  [[nodiscard]] T& operator[](const Index& index) const {
    std::int64_t flat = 0;
    for (int axis = 0; axis < whole_.rank(); ++axis) {
      flat = flat * whole_[axis] + origin_[axis] + index[axis];
    }
    return values_->at(flat);
  }

  /// Sets each element of the twin to `value(index)`, after all of those have been worked out.
  template <typename Value>
  void expect(Value value) const {
    std::vector<T> results;
    for_each_index(shape(), [&](const Index& index) { results.push_back(value(index)); });
    auto result = results.begin();
    for_each_index(shape(), [&](const Index& index) { (*this)[index] = *result++; });
  }

  /// Compares the whole stream, so that a write outside a view shows too.
  void check() const {
    const std::vector<T> actual = Stream<T>(stream_.whole()).to_vector();
    std::size_t matching = 0;
    while (matching < actual.size() && actual[matching] == (*values_)[matching]) {
      ++matching;
    }
    INFO(to_string(shape()), " at ", to_string(stream_.origin()), " in ", to_string(whole_));
    CHECK(matching == values_->size());
  }

 private:
  Stream<T> stream_;
  std::shared_ptr<std::vector<T>> values_;
  Shape whole_;
  Index origin_{0, 0, 0, 0};
};

using Words = Mirror<std::uint32_t>;

inline auto random_word(Random& random) {
  return [&random] { return static_cast<std::uint32_t>(random.bits()); };
}

inline Words random_words(const Device& device, Random& random, const Shape& shape) {
  return Words::maybe_view(device, random, shape, random_word(random));
}

}  // namespace runnel::test
