#pragma once

// Views that are not boxes: transposed, reshaped, stepped or reversed.
#include <cstdint>
#include <optional>
#include <runnel/shape.hpp>
#include <vector>

#include "runtime/stream/box.hpp"

namespace runnel {

/// The index i stands for the element that comes `offset + sum(strides * i)`th in C order in what lies
/// beneath.
struct Strided {
  Shape shape;
  Axes strides;
  std::int64_t offset = 0;

  friend bool operator==(const Strided&, const Strided&) = default;
};

/// A Strided in terms of the axes beneath it, x first: along each, `origin` plus `step` times each index that
/// has it as its target.
struct AxisMap {
  struct Leg {
    std::int32_t target = 0;
    std::int32_t step = 0;  ///< 0 if the extent is 1.
    std::int32_t extent = 1;
  };

  std::array<Leg, kMaxRank> legs{};
  Coordinates origin{};
  Coordinates beneath{};  ///< Its extents.
  /// Its rows cross those beneath, so its one target counts all of those elements in C order.
  bool is_flat = false;

  /// The lowest and the number of positions that it spans on each target.
  [[nodiscard]] Box span() const;
};

/// Where the elements of a view that is not empty lie in its stream. No two of them coincide.
class Arrangement {
 public:
  /// The box of this shape at `origin`. Axes are matched from the last.
  Arrangement(const Shape& whole, const Index& origin, const Shape& shape);

  // The caller has checked the arguments of these three.
  /// On each axis, `shape` elements at distances of `steps` from `first` on.
  void slice(const Index& first, const Shape& shape, const Axes& steps);
  void permute(const Axes& order);
  /// Throws ShapeError past kMaxLayers.
  void reshape(const Shape& shape);

  [[nodiscard]] const Shape& shape() const { return layers_.back().shape; }
  /// From the view's own down to the stream's.
  [[nodiscard]] std::vector<AxisMap> maps() const;
  /// The position of the first element in the stream.
  [[nodiscard]] Index origin() const;
  /// A box of the stream that holds all of the elements.
  [[nodiscard]] Box bounds() const;
  /// Whether it is `bounds()`, with each element in its place.
  [[nodiscard]] bool is_box() const;

  /// For two views of one stream. After a reshape that strides cannot express, it may visit every element.
  [[nodiscard]] bool overlaps(const Arrangement& other) const;

  static constexpr std::size_t kMaxLayers = 8;

 private:
  /// Both count in C order.
  [[nodiscard]] std::int64_t place_of(std::int64_t element) const;
  [[nodiscard]] const Shape& beneath(std::size_t layer) const {
    return layer == 0 ? whole_ : layers_[layer - 1].shape;
  }

  Shape whole_;
  /// The first lies on the stream. Each reshape that strides cannot express adds one.
  std::vector<Strided> layers_;
};

}  // namespace runnel
