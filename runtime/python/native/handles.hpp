#pragma once

// What Python holds in place of the library's streams and events.

#include <cstdint>
#include <memory>
#include <runnel/host_memory.hpp>
#include <runnel/stream.hpp>
#include <vector>

#include "runtime/python/native/gate.hpp"

namespace runnel::python {

/// A shape or a position, as Python gives it.
using Numbers = std::vector<std::int64_t>;

[[nodiscard]] inline Axes axes_of(const Numbers& numbers) { return Axes(std::span(numbers)); }
[[nodiscard]] nb::tuple tuple_of(const Axes& axes);

/// What a stream and its views share.
struct Elements : std::enable_shared_from_this<Elements> {
  Elements(std::shared_ptr<Gate> owner, AnyStream stream)
      : gate(std::move(owner)), whole(std::move(stream)) {}
  Elements(const Elements&) = delete;
  Elements& operator=(const Elements&) = delete;
  ~Elements();

  /// Whether Python can see the memory now. Work on it is then finished before its call returns.
  [[nodiscard]] bool is_shared() const { return array.is_valid() || leases > 0; }

  /// Lets `at` find these. Call it once `memory` is set.
  void publish();
  /// Those of this device whose host memory holds the address, or null.
  [[nodiscard]] static std::shared_ptr<Elements> at(const Gate& gate, std::uintptr_t address);
  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(memory.data); }

  std::shared_ptr<Gate> gate;
  AnyStream whole;
  HostMemory memory;  ///< Set once the stream has a fixed place in host memory.
  nb::object array;   ///< Whose memory that is, unless it is the device's.
  int leases = 0;
};

struct Handle {
  [[nodiscard]] static Handle of(const std::shared_ptr<Gate>& gate, const AnyStream& whole) {
    return {std::make_shared<Elements>(gate, whole), whole};
  }
  [[nodiscard]] Gate& gate() const { return *elements->gate; }

  std::shared_ptr<Elements> elements;  ///< Declared first, since its memory must outlive the stream.
  AnyStream stream;
};

/// An event, and the array that it may write.
struct EventHandle {
  EventHandle(std::shared_ptr<Gate> owner, const Event& point, nb::object written = {})
      : gate(std::move(owner)), event(std::make_shared<Event>(point)), target(std::move(written)) {}
  EventHandle(EventHandle&&) = default;
  ~EventHandle();

  std::shared_ptr<Gate> gate;
  std::shared_ptr<Event> event;
  nb::object target;
};

/// One call of a kernel, a shader or an algorithm.
class Operation {
 public:
  /// Notes an operand. The first decides the device.
  const AnyStream& use(const Handle& handle);
  void note_loops() { cost_.has_loops = true; }
  /// How many times as long as a plain map it takes for an element.
  void weigh(std::int64_t factor) { cost_.elements *= factor; }

  // In both, `work` must own all that it uses. They throw ArgumentError if no stream was noted.

  /// For work that only records launches.
  void record(std::function<void()> work) const;
  /// For work that may run them too.
  void run(std::function<void()> work) const;

  [[nodiscard]] Handle result(const AnyStream& stream) const { return Handle::of(gate_, stream); }

 private:
  [[nodiscard]] Gate& gate() const;

  std::shared_ptr<Gate> gate_;
  Cost cost_;
  bool shares_memory_ = false;
};

}  // namespace runnel::python
