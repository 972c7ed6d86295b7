#include "runtime/launch/transfers.hpp"

namespace runnel::detail {
namespace {

/// Bounds the staging memory of a host that runs ahead of its device.
constexpr std::size_t kMaxStagedUploads = 8;

}  // namespace

Marker Transfers::mark() {
  return device_.with_driver(
      [&](Driver& driver) { return Marker{.fence = driver.fence(), .failure = device_.first_unreported()}; });
}

Marker Transfers::start_upload(const View& view, const std::byte* first, const HostStrides& strides) {
  return device_.with_driver([&](Driver& driver) {
    if (volume(view.box.extents) == 0) {
      return Marker{.fence = driver.fence()};
    }
    if (!view.is_whole()) {
      throw_if_failed(view.contents->failure);
    }
    retire_uploads(driver, kMaxStagedUploads - 1);
    Pool::Loan buffer = device_.runner().upload_staged(view, first, strides);
    view.contents->failure = nullptr;
    uploads_.push_back({driver.fence(), std::move(buffer)});
    return Marker{.fence = uploads_.back().fence};
  });
}

Marker Transfers::start_download(const View& view, std::byte* first, const HostStrides& strides) {
  return device_.with_driver([&](Driver& driver) {
    Marker marker{.first = first, .strides = strides};
    if (volume(view.box.extents) > 0) {
      marker.failure = view.contents->failure;
      marker.snapshot = marker.failure ? View{} : device_.runner().snapshot(view);
    }
    marker.fence = driver.fence();
    return marker;
  });
}

void Transfers::wait(Marker& marker) {
  settle(marker, true);
  throw_if_failed(marker.failure);
}

bool Transfers::settle(Marker& marker, bool wait) {
  if (marker.passed) {
    return true;
  }
  return device_.with_driver_only([&](Driver& driver) {
    if (!driver.passed(marker.fence, wait)) {
      return false;
    }
    if (marker.snapshot.contents) {
      device_.runner().download(marker.snapshot, marker.first, marker.strides);
      marker.snapshot = {};
    }
    marker.passed = true;
    retire_uploads(driver, kMaxStagedUploads);
    return true;
  });
}

void Transfers::retire_uploads(Driver& driver, std::size_t most) {
  while (!uploads_.empty() && driver.passed(uploads_.front().fence, uploads_.size() > most)) {
    uploads_.pop_front();
  }
}

}  // namespace runnel::detail
