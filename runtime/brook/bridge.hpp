#pragma once

// The library's side of <brook/bridge.h>: from its plain data to the public API.

#include <brook/bridge.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <runnel/kernel.hpp>
#include <span>
#include <vector>

namespace runnel::bridge {

[[nodiscard]] ElementType to_element_type(const Layout& layout);
[[nodiscard]] Shape to_shape(const Extents& extents);

/// Coordinates that list x first, in C order. Throws ShapeError for more than four.
template <typename Integer>
[[nodiscard]] Index from_x_first(const Integer* coordinates, int rank) {
  std::vector<std::int64_t> reversed;
  for (int axis = rank - 1; axis >= 0; --axis) {
    reversed.push_back(coordinates[axis]);
  }
  return Index(reversed);
}

/// The kernel under Brook's rules, compiled on first use and kept for good. Throws CompileError.
[[nodiscard]] const runnel::Kernel& compiled(Kernel& kernel);

/// Whether a stub passes a stream handle for this parameter, and not host values.
[[nodiscard]] bool takes_stream(const Parameter& parameter, Target target);

/// Whether a launch writes the stream that is bound to this parameter.
[[nodiscard]] bool is_written(const Parameter& parameter);

/// The arguments of one call. The host values are filled in; the streams are left to the caller.
class CallArguments {
 public:
  CallArguments(const Signature& signature, Arguments addresses, Target target);
  CallArguments(const CallArguments&) = delete;
  CallArguments& operator=(const CallArguments&) = delete;

  [[nodiscard]] Argument& operator[](std::size_t index) { return arguments_[index]; }
  [[nodiscard]] std::span<const Argument> all() const { return arguments_; }

 private:
  std::array<Argument, 12> few_;  // Spares most calls an allocation.
  std::vector<Argument> many_;
  std::span<Argument> arguments_;
};

/// The base of an object that handles share. It starts with one reference.
struct Counted {
  std::atomic<int> references = 1;
};

template <typename T>
T* acquire(T* object) {
  if (object != nullptr) {
    object->references.fetch_add(1, std::memory_order_relaxed);
  }
  return object;
}

template <typename T>
void release(T* object) {
  if (object != nullptr && object->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    delete object;
  }
}

/// Makes `slot` share `object` in place of what it held.
template <typename T>
void share(T*& slot, T* object) {
  release(std::exchange(slot, acquire(object)));
}

}  // namespace runnel::bridge
