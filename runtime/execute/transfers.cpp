#include "runtime/execute/transfers.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

#include "runtime/execute/host_copies.hpp"

namespace runnel::detail {
namespace {

/// Bounds the staging memory of a host that runs ahead of its device.
constexpr std::size_t kMaxHeld = 8;

}  // namespace

void report_loss(const Failure& failure) noexcept {
  std::fprintf(stderr, "runnel: %s\n", failure.message.c_str());
}

EventState::EventState(std::shared_ptr<DeviceState> owner, Marker point)
    : device(std::move(owner)), marker(std::move(point)) {
  if (marker.snapshot) {
    device->transfers().watch(marker);
  }
}

EventState::~EventState() {
  if (marker.first != nullptr) {
    device->transfers().cancel(marker);
  }
}

void Transfers::watch(Marker& download) {
  const std::lock_guard lock(downloads_mutex_);
  downloads_[download.number] = &download;
}

void Transfers::cancel(const Marker& download) {
  const std::lock_guard lock(downloads_mutex_);
  downloads_.erase(download.number);
}

void Transfers::deliver_downloads(std::uint64_t before) {
  const std::lock_guard lock(downloads_mutex_);
  while (!downloads_.empty() && downloads_.begin()->first < before) {
    settle(*downloads_.begin()->second, true);
    downloads_.erase(downloads_.begin());
  }
}

Marker Transfers::mark(bool timed) {
  return device_.with_driver([&](Driver& driver) {
    Marker marker{.number = ++markers_,
                  .completes_downloads = true,
                  .failure = device_.first_unreported(),
                  .nanoseconds = timed ? driver.timestamp() : nullptr};
    if (timed && !marker.nanoseconds) {
      driver.wait();
      const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
      marker.nanoseconds = std::make_shared<const std::int64_t>(now.count());
    }
    marker.fence = driver.fence();
    return marker;
  });
}

Marker Transfers::start_upload(const View& view, const std::byte* first, const HostStrides& strides) {
  return device_.with_driver([&](Driver& driver) {
    if (volume(view.box.extents) == 0) {
      return Marker{.fence = driver.fence()};
    }
    retire(driver, kMaxHeld - 1);
    const bool unstaged = driver.copies_on_host() && view.is_whole() && !view.contents->sharing.pinned &&
                          !driver.slab_limits(Storage::kBuffer).host_layout;
    Pool::Loan busy{};
    write(view.contents, view.is_whole(), [&] {
      busy = unstaged ? upload_to_fresh(view, first, strides)
                      : stage_from_host(device_.runner(), view, first, strides);
    });
    view.contents->damage.clear(view.box);
    return Marker{.fence = hold(driver, std::move(busy))};
  });
}

Pool::Loan Transfers::upload_to_fresh(const View& view, const std::byte* first, const HostStrides& strides) {
  Pool::Loan previous = std::move(view.contents->allocation);
  try {
    copy_from_host(device_.runner(), view, first, strides);
  } catch (...) {
    view.contents->allocation = std::move(previous);
    throw;
  }
  return previous;
}

Marker Transfers::start_download(const View& view, std::byte* first, const HostStrides& strides) {
  return device_.with_driver([&](Driver& driver) {
    Marker marker{.number = ++markers_, .first = first, .strides = strides};
    const bool empty = volume(view.box.extents) == 0;
    if (!empty && view.failure()) {
      marker.failure = view.failure();
    } else if (!empty && driver.copies_on_host() && !view.contents->sharing.is_active()) {
      device_.runner().residency().materialize(*view.contents);
      marker.snapshot = std::make_shared<View>(view);
      std::vector<std::weak_ptr<View>>& borrowers = view.contents->borrowers;
      if (borrowers.size() == borrowers.capacity()) {
        std::erase_if(borrowers, [](const std::weak_ptr<View>& borrower) { return borrower.expired(); });
        borrowers.reserve(2 * borrowers.size());
      }
      borrowers.push_back(marker.snapshot);
    } else if (!empty) {
      marker.snapshot = std::make_shared<View>(snapshot_of(device_.runner(), view));
    }
    marker.fence = driver.fence();
    return marker;
  });
}

std::shared_ptr<Contents> Transfers::before_writing(Contents& contents, bool replaced) {
  std::shared_ptr<Contents> heir;
  for (const std::weak_ptr<View>& borrower : contents.borrowers) {
    const std::shared_ptr<View> snapshot = borrower.lock();
    if (!snapshot || snapshot->contents.get() != &contents) {
      continue;
    }
    // A small view is cheap to copy, and should not keep all of the stream's storage alive.
    if (replaced && !heir && !contents.sharing.is_active() &&
        2 * volume(snapshot->box.extents) >= volume(contents.extents)) {
      Pool::Loan fresh =
          device_.runner().pool().take(device_.runner().residency().materialize(contents).layout);
      heir = new_view(contents.type, contents.extents).contents;
      heir->allocation = std::exchange(contents.allocation, std::move(fresh));
    }
    *snapshot = heir ? View{heir, snapshot->box} : snapshot_of(device_.runner(), *snapshot);
  }
  if (heir) {
    heir->borrowers.swap(contents.borrowers);
  }
  contents.borrowers.clear();
  return heir;
}

void Transfers::take_back(const std::shared_ptr<Contents>& contents,
                          const std::shared_ptr<Contents>& heir) noexcept {
  if (!heir) {
    return;
  }
  contents->allocation = std::move(heir->allocation);
  contents->borrowers.swap(heir->borrowers);
  for (const std::weak_ptr<View>& borrower : contents->borrowers) {
    if (const std::shared_ptr<View> snapshot = borrower.lock(); snapshot && snapshot->contents == heir) {
      snapshot->contents = contents;
    }
  }
}

void Transfers::before_running(const Launch& launch) {
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    const View& view = launch.views[slot];
    if (!is_written(launch.kind(slot)) || view.contents->borrowers.empty()) {
      continue;
    }
    const bool replaced = launch.replaces(slot) && !launch.foreign && launch.times_bound(slot) == 1;
    if (before_writing(*view.contents, replaced)) {
      view.contents->is_surrendered = true;
    }
  }
}

bool Transfers::settle(Marker& marker, bool wait) {
  return marker.passed || device_.with_driver_only([&](Driver& driver) {
    if (!driver.passed(marker.fence, wait)) {
      return false;
    }
    if (marker.snapshot) {
      copy_to_host(device_.runner(), *marker.snapshot, marker.first, marker.strides);
      marker.snapshot.reset();
    }
    if (marker.completes_downloads) {
      deliver_downloads(marker.number);
    }
    marker.passed = true;
    retire(driver, kMaxHeld);
    return true;
  });
}

Fence Transfers::hold(Driver& driver, Pool::Loan storage) {
  const Fence fence = driver.fence();
  held_.push_back({fence, std::move(storage)});
  retire(driver, kMaxHeld);
  return fence;
}

void Transfers::retire(Driver& driver, std::size_t most) {
  while (!held_.empty() && driver.passed(held_.front().fence, held_.size() > most)) {
    held_.pop_front();
  }
}

void Transfers::finish() {
  release_held();
  deliver_downloads(markers_ + 1);
  host_arrays_.hand_back_all();
}

}  // namespace runnel::detail
