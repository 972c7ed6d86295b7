#include <runnel/event.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/execute/transfers.hpp"

namespace runnel {

Event detail::Access::event(std::shared_ptr<DeviceState> device, Marker&& marker) {
  Event event;
  event.state_ = std::make_shared<EventState>(std::move(device), std::move(marker));
  return event;
}

bool Event::ready() const {
  if (!state_) {
    return true;
  }
  const auto lock = state_->device->lock();
  return state_->device->transfers().settle(state_->marker, false);
}

void Event::wait() const {
  if (state_) {
    const auto lock = state_->device->lock();
    state_->device->transfers().settle(state_->marker, true);
    detail::throw_if_failed(state_->marker.failure);
  }
}

double Event::seconds_since(const Event& start) const {
  if (!state_ || !start.state_ || !state_->marker.nanoseconds || !start.state_->marker.nanoseconds) {
    throw ArgumentError("an event has no time; make both with Device::timed_event");
  }
  if (state_->device != start.state_->device) {
    throw ArgumentError("cannot take the time between events of two devices");
  }
  const auto lock = state_->device->lock();
  state_->device->transfers().settle(start.state_->marker, true);
  state_->device->transfers().settle(state_->marker, true);
  return 1e-9 * static_cast<double>(*state_->marker.nanoseconds - *start.state_->marker.nanoseconds);
}

}  // namespace runnel
