#include <runnel/event.hpp>

#include "runtime/launch/access.hpp"
#include "runtime/launch/transfers.hpp"

namespace runnel {

Event detail::Access::event(std::shared_ptr<DeviceState> device, Marker&& marker) {
  Event event;
  event.state_ = std::make_shared<EventState>(EventState{std::move(device), std::move(marker)});
  return event;
}

bool Event::ready() const {
  if (!state_) {
    return true;
  }
  const auto lock = state_->device->lock();
  return state_->device->transfers().poll(state_->marker);
}

void Event::wait() const {
  if (state_) {
    const auto lock = state_->device->lock();
    state_->device->transfers().wait(state_->marker);
  }
}

double Event::seconds_since(const Event& start) const {
  if (!state_ || !start.state_ || !state_->marker.time || !start.state_->marker.time) {
    throw ArgumentError("an event has no time; make both with Device::timed_event");
  }
  if (state_->device != start.state_->device) {
    throw ArgumentError("cannot take the time between events of two devices");
  }
  return std::chrono::duration<double>(*state_->marker.time - *start.state_->marker.time).count();
}

}  // namespace runnel
