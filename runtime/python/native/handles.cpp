#include "runtime/python/native/handles.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace runnel::python {
namespace {

/// By device and first address. The GIL guards it, and it outlives the static objects.
auto& published() {
  static auto* const all = new std::map<std::pair<const Gate*, std::uintptr_t>, Elements*>;
  return *all;
}

}  // namespace

nb::tuple tuple_of(const Axes& axes) {
  nb::list numbers;
  for (const std::int64_t number : axes) {
    numbers.append(number);
  }
  return nb::tuple(numbers);
}

void Elements::publish() {
  if (memory.data != nullptr && whole.size() > 0) {
    published()[{gate.get(), address()}] = this;
  }
}

std::shared_ptr<Elements> Elements::at(const Gate& gate, std::uintptr_t address) {
  const auto after = published().upper_bound({&gate, address});
  if (after == published().begin()) {
    return nullptr;
  }
  Elements& found = *std::prev(after)->second;
  const bool holds =
      found.gate.get() == &gate && address - found.address() < found.whole.size() * found.whole.type().size;
  return holds ? found.shared_from_this() : nullptr;
}

Elements::~Elements() {
  if (memory.data != nullptr) {
    const auto entry = published().find({gate.get(), address()});
    if (entry != published().end() && entry->second == this) {
      published().erase(entry);
    }
    struct Pinned {
      HostMemory memory;
      AnyStream stream;
    };
    gate->dispose(std::make_shared<Pinned>(Pinned{std::move(memory), std::move(whole)}), std::move(array));
  }
}

EventHandle::~EventHandle() {
  if (event) {
    gate->dispose(std::move(event), std::move(target));
  }
}

const AnyStream& Operation::use(const Handle& handle) {
  if (!gate_) {
    gate_ = handle.elements->gate;
  }
  cost_.elements = std::max(cost_.elements, static_cast<std::int64_t>(handle.stream.size()));
  shares_memory_ = shares_memory_ || handle.elements->is_shared();
  return handle.stream;
}

Gate& Operation::gate() const {
  if (!gate_) {
    throw ArgumentError("the call was given no stream or array, so nothing says where it runs");
  }
  return *gate_;
}

void Operation::record(std::function<void()> work) const {
  if (shares_memory_ || gate().calls_wait()) {
    return run(std::move(work));
  }
  gate().record(cost_, work);
}

void Operation::run(std::function<void()> work) const {
  if (!shares_memory_) {
    return gate().run(cost_, std::move(work));
  }
  gate().drain_if_long();
  // Only loops make it a job, which after Ctrl-C would go on in memory that Python can change.
  gate().run({.has_loops = cost_.has_loops}, [work = std::move(work), device = gate().device()] {
    work();
    device.finish();
  });
  gate().forget_backlog();
}

}  // namespace runnel::python
