#include <mutex>
#include <runnel/library_support.hpp>
#include <vector>

#include "runtime/calls/access.hpp"
#include "runtime/calls/call.hpp"

namespace runnel {
namespace {

bool holds_failure_after_flush(const AnyStream& stream) {
  detail::DeviceState& device = *detail::Access::state(stream).device;
  const auto lock = device.lock();
  detail::Access::require(stream, AccessMode::kWrite);
  const View view = detail::Access::bounds(stream);
  if (view.contents->queued) {
    device.flush();
  }
  return view.failure() != nullptr;
}

}  // namespace

NamedCall::NamedCall(std::string_view name) : is_outermost_(begin_user_call(name, CallKind::kLibrary)) {}

NamedCall::~NamedCall() {
  if (is_outermost_) {
    end_user_call();
  }
}

void require_access(const AnyStream& stream, AccessMode use) {
  const auto lock = detail::Access::state(stream).device->lock();
  detail::Access::require(stream, use);
}

void reset_if_failed(const AnyStream& stream) {
  if (holds_failure_after_flush(stream)) {
    stream.fill_bytes(std::vector<std::byte>(stream.type().size).data());
  }
}

void require_associative(const Kernel& reduction) { check_associative(detail::Access::state(reduction), {}); }

DeviceLock::DeviceLock(Device device)
    : device_(std::move(device)), lock_(detail::Access::state(device_).lock()) {}

std::shared_ptr<void> detail::device_local(const Device& device, const std::type_info& type,
                                           std::shared_ptr<void> (*make)(const Device&)) {
  struct Holder {
    Device device;  ///< Declared first, since it must outlive the object.
    std::shared_ptr<void> object;
  };
  DeviceState* const state = &Access::state(device);
  const auto make_own = [&] { return make(Access::device({std::shared_ptr<void>(), state})); };
  const auto holder = std::make_shared<Holder>(Holder{device, state->locals().get(type, make_own)});
  return {holder, holder->object.get()};
}

}  // namespace runnel
