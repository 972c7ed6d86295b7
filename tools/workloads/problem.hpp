#pragma once

// Kernel calls with their data, described apart from any device, so that all can run the same thing.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <runnel/device.hpp>
#include <runnel/module.hpp>
#include <span>
#include <string>
#include <vector>

namespace runnel::workloads {

enum class Role : std::uint8_t {
  kConstant,   ///< Host values.
  kInput,      ///< A stream that is uploaded once.
  kIterator,   ///< Brook's iterator. Its bytes are the floats of its two ends.
  kPushed,     ///< What a `vout` pushes, read back with one axis.
  kOutput,     ///< A stream that is read back. It starts from its bytes, if it has any.
  kTemporary,  ///< A stream that lives for one run.
  kVariable,   ///< A host variable that receives a reduction.
};

/// The number of elements.
[[nodiscard]] std::size_t count_of(const Shape& shape);

struct Array {
  std::string name;
  Role role = Role::kInput;
  ElementType type;
  Shape shape;
  std::vector<std::byte> bytes{};  ///< Empty unless it is a constant, an input or a result.

  [[nodiscard]] std::size_t count() const { return count_of(shape); }
  [[nodiscard]] std::size_t size_bytes() const { return count() * type.size; }

  template <typename T>
  [[nodiscard]] std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

struct Call {
  std::string kernel;
  std::vector<std::string> arguments;  ///< Names of arrays.
  std::optional<Shape> domain{};       ///< What a kernel with no streams runs over.
  bool resize = false;
};

struct Problem {
  Module module;
  std::vector<Array> arrays;
  std::vector<Call> calls;
  /// The share of numbers on which two right answers may differ, because rounding decides a branch.
  double unstable_share = 0;
  /// Runs after the calls, with a stream for each array. It may put new streams in place of outputs.
  void (*algorithm)(std::span<AnyStream> streams) = nullptr;

  /// Throws ArgumentError if there is none.
  [[nodiscard]] const Array& operator[](std::string_view name) const;
  /// The least that one run must read and write: every input and output, once.
  [[nodiscard]] std::size_t bytes_moved() const;
};

/// A problem's streams on one device. The problem must outlive it.
class Instance {
 public:
  Instance(Device device, const Problem& problem);

  void upload() const;
  /// Records the calls, without waiting for more than a reduction does.
  void run();
  /// The outputs and variables, in the problem's order.
  const std::vector<Array>& download();

  [[nodiscard]] const Device& device() const { return device_; }

 private:
  Device device_;
  const Problem* problem_;
  std::vector<AnyStream> streams_;    ///< One per array; null for host values.
  std::vector<std::int64_t> pushed_;  ///< One per array.
  std::vector<Array> results_;
  std::vector<std::pair<Kernel, std::vector<Argument>>> calls_;
};

struct Difference {
  std::size_t compared = 0;
  std::size_t differing = 0;
  double largest = 0;  ///< Infinite for NaN against a number.

  [[nodiscard]] bool within(double share) const {
    return static_cast<double>(differing) <= share * static_cast<double>(compared);
  }
};

/// Integers must be equal. Other numbers may differ by a thousandth of the expected value plus a
/// ten-thousandth of the array's mean magnitude, or by one step of a normalised type. Each number of a pair
/// may also differ by a hundred-thousandth of the other's mean magnitude.
[[nodiscard]] Difference compare(std::span<const Array> expected, std::span<const Array> actual);

/// The same numbers on every machine.
class Noise {
 public:
  /// In [0, 1).
  float operator()() {
    state_ = state_ * 1664525 + 1013904223;
    return static_cast<float>(state_ >> 8) / 16777216;
  }

 private:
  std::uint32_t state_ = 1;
};

}  // namespace runnel::workloads
