#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/stream/box.hpp"

namespace runnel {

/// A launch that failed. Everything that depends on it shares it.
struct Failure {
  std::string message;
  bool reported = false;
};

/// Whether a stream's storage still holds what it did before a write that failed.
enum class EarlierValue : std::uint8_t { kKept, kLost };

/// The boxes of a stream that hold a failure in place of values.
class Damage {
 public:
  [[nodiscard]] bool empty() const { return boxes_.empty(); }
  /// The latest failure of any element in the box, or null.
  [[nodiscard]] std::shared_ptr<Failure> in(const Box& box) const;
  /// Whether one failure has cost all of the box its earlier value.
  [[nodiscard]] bool has_lost_all(const Box& box) const;

  void add(const Box& box, std::shared_ptr<Failure> failure, EarlierValue earlier);
  /// The box has been overwritten.
  void clear(const Box& box) { remove(box, true); }
  /// Takes the failures off those of its elements whose earlier values were kept.
  void recover(const Box& box) { remove(box, false); }

 private:
  struct FailedBox {
    Box box;
    std::shared_ptr<Failure> failure;
    EarlierValue earlier;
  };

  void remove(const Box& box, bool lost_too);

  std::vector<FailedBox> boxes_;  ///< They may overlap. The latest is last.
};

}  // namespace runnel
