#include "backends/mpi/local_device.hpp"

#include <runnel/bits.hpp>

#include "runtime/calls/copy.hpp"
#include "runtime/execute/host_copies.hpp"

namespace runnel::ranks {
namespace {

/// The transfers of halos are part of their pass, and so are not passed on.
class CompileRelay final : public Observer {
 public:
  explicit CompileRelay(const Observers& observers) : observers_(observers) {}

  void observe(const Activity& activity) override {
    for (const std::shared_ptr<Observer>& observer : observers_) {
      if (activity.kind == Activity::Kind::kCompile) {
        observer->observe(activity);
      }
    }
  }

 private:
  const Observers& observers_;
};

}  // namespace

Part Part::of(const Coordinates& extents, std::uint32_t element_bytes, Rows rows) {
  const int axis = outer_axis(extents);
  const Coordinates own = with_rows({.extents = extents}, axis, rows).extents;
  return {rows.empty() ? nullptr : new_view(bits_type(element_bytes), own).contents, axis, rows};
}

LocalDevice::LocalDevice(std::unique_ptr<Driver> driver, const Settings& settings)
    : driver_(std::move(driver)),
      runner_(std::make_unique<Runner>(
          *driver_, settings,
          settings.backend != Backend::kAuto ? settings.backend : driver_->info().backends.front(), kernels_,
          observers_)) {}

LocalDevice::~LocalDevice() {
  try {
    driver_->enter();
  } catch (const Error&) {
    return;  // The context is lost, and its objects with it.
  }
  runner_.reset();
  driver_->leave();
}

void LocalDevice::report_compiles_to(const Observers* observers) {
  observers_.clear();
  if (observers != nullptr && !observers->empty()) {
    observers_.push_back(std::make_shared<CompileRelay>(*observers));
  }
}

void LocalDevice::copy(const View& from, const View& to) {
  const ElementType& type = to.contents->type;
  runner_->run({.kernel = kernels_.get(Key("copy", type), [&] { return copy_kernel("copy", type); }),
                .backend = runner_->reader(),
                .domain = to.box.extents,
                .views = {from, to}});
}

std::vector<std::byte> LocalDevice::read(const View& from) {
  const std::uint32_t size = from.contents->type.size;
  std::vector<std::byte> bytes(volume(from.box.extents) * size);
  copy_to_host(*runner_, from, bytes.data(), dense_strides(from.box.extents, size));
  return bytes;
}

void LocalDevice::write(const View& to, std::span<const std::byte> bytes) {
  copy_from_host(*runner_, to, bytes.data(), dense_strides(to.box.extents, to.contents->type.size));
}

}  // namespace runnel::ranks
