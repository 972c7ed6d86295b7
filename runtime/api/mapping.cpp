// A mapping is the first of these that the stream allows: the caller's memory under it, its own
// buffer, a staging buffer that the device copies to and from, or a copy on the heap.

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <runnel/mapping.hpp>
#include <runnel/overlap.hpp>
#include <utility>

#include "runtime/backend/memory_retry.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/calls/boxes.hpp"
#include "runtime/execute/host_copies.hpp"
#include "runtime/execute/transfers.hpp"

namespace runnel::detail {
namespace {

/// Whether the elements lie in one buffer as they would in a host array.
bool lies_as_on_host(const Layout& layout) {
  return layout.storage == Storage::kBuffer && layout.slab_count() == 1 && layout.planes.size() == 1 &&
         layout.planes[0].slot_bytes == layout.element_bytes &&
         (layout.extents[0] % layout.lanes == 0 || layout.rows() == 1);
}

}  // namespace

struct MappingState {
  MappingState(AnyStream mapped, AccessMode access)
      : stream(std::move(mapped)),
        boxed(stream.is_box() ? stream : stream.device().stream(stream.type(), stream.shape())),
        view(Access::view(boxed)),
        mode(access),
        strides(dense_strides(view.box.extents, view.contents->type.size)) {}

  [[nodiscard]] DeviceState& device() const { return *Access::state(stream).device; }
  [[nodiscard]] bool reads() const { return includes(mode, AccessMode::kRead); }
  [[nodiscard]] bool writes() const { return includes(mode, AccessMode::kWrite); }
  [[nodiscard]] bool replaces() const { return !reads() && view.is_whole(); }
  [[nodiscard]] bool is_empty() const { return volume(view.box.extents) == 0; }
  [[nodiscard]] std::atomic<int>& count() const {
    return writes() ? Access::state(stream).writing_maps : Access::state(stream).reading_maps;
  }

  void check() const {
    if (!includes(stream.access(), mode) || Access::state(stream).contents->sharing.released) {
      throw ArgumentError(std::string(Access::refusal(stream, mode)));
    }
    for (const MappingState* other : device().transfers().mappings()) {
      // A launch may not touch a GL buffer while any of that is mapped.
      const bool can_share =
          (stream.is_box() && other->stream.is_box()) || capabilities(stream.device()).host_memory;
      if ((writes() || other->writes()) && overlap(other->stream, can_share ? stream : stream.whole())) {
        throw ArgumentError(
            overlap(other->stream, stream)
                ? "the elements are already mapped, and one of the two mappings writes; end the other first"
                : "on GL, a view that is no box cannot be mapped beside another part of its stream if either "
                  "mapping writes; end the other first");
      }
    }
  }

  void copy_to_box() {
    if (!stream.is_box() && reads()) {
      boxed = box_copy_of(stream);
      view = Access::view(boxed);
    }
  }

  void copy_from_box() const {
    if (!stream.is_box() && writes()) {
      copy_box_to(boxed, stream);
      device().flush();
    }
  }

  void open(Driver& driver) {
    Contents& contents = *view.contents;
    if (!stream.is_box()) {
      device().transfers().host_arrays().hand_back(Access::state(stream).contents, false);
    }
    if (reads()) {
      throw_if_failed(view.failure());
    }
    const bool takes_blank_storage = replaces() && !contents.allocation;
    const auto work = [&] { find_memory(driver); };
    try {
      writes() ? device().transfers().write(view.contents, replaces(), work) : work();
    } catch (...) {
      if (takes_blank_storage) {
        contents.allocation.reset();
      }
      throw;
    }
  }

  void find_memory(Driver& driver) {
    Contents& contents = *view.contents;
    if (std::byte* array = device().transfers().host_arrays().hand_back(view.contents, writes())) {
      over_array = true;
      return point_into(array);
    }
    if (!contents.sharing.is_active()) {
      Runner& runner = device().runner();
      if (replaces() && !contents.allocation) {
        contents.allocation = runner.pool().take(runner.layouts().default_layout(contents));
      }
      const Allocation& own = runner.residency().materialize(contents);
      if (open_own(driver, own) || open_staged(driver, own)) {
        return;
      }
    }
    heap = std::make_unique_for_overwrite<std::byte[]>(volume(view.box.extents) * contents.type.size);
    first = heap.get();
    if (reads()) {
      copy_to_host(device().runner(), view, first, strides);
    }
  }

  void point_into(std::byte* whole) {
    strides = dense_strides(view.contents->extents, view.contents->type.size);
    first = whole;
    for (int axis = 0; axis < kMaxRank; ++axis) {
      first += view.box.origin[axis] * strides[axis];
    }
  }

  [[nodiscard]] std::byte* map(Driver& driver, const Allocation& buffer) const {
    return with_memory_retry(device().runner().pool(), [&] { return driver.map(buffer.slab(0, 0)); });
  }

  bool open_own(Driver& driver, const Allocation& own) {
    std::byte* bytes = lies_as_on_host(own.layout) ? map(driver, own) : nullptr;
    if (bytes == nullptr) {
      return false;
    }
    slab = &own.slab(0, 0);
    point_into(bytes);
    try {
      driver.wait();
    } catch (...) {
      driver.unmap(*slab);
      throw;
    }
    return true;
  }

  bool open_staged(Driver& driver, const Allocation& own) {
    const Box& box = view.box;
    const std::int32_t lanes = own.layout.lanes;
    const std::int32_t end = box.origin[0] + box.extents[0];
    if (box.origin[0] % lanes != 0 || (end % lanes != 0 && end != own.layout.extents[0])) {
      return false;
    }
    Layout layout =
        device().runner().layouts().layout_for(Storage::kBuffer, box.extents, view.contents->type, lanes);
    layout.staging = true;
    if (!lies_as_on_host(layout) || layout.planes != own.layout.planes) {
      return false;
    }
    staging = device().runner().pool().take(layout);
    if (reads()) {
      observed(device().observers(), transfer_of(Activity::Kind::kDownload, view), [&] {
        copy_with_memory_retry(device().runner().pool(), driver, own, box, *staging, {});
        (void)driver.passed(driver.fence(), true);
      });
    }
    first = map(driver, *staging);
    if (first == nullptr) {
      staging.reset();
      return false;
    }
    slab = &staging->slab(0, 0);
    return true;
  }

  void close(Driver& driver) {
    if (slab != nullptr) {
      driver.unmap(*slab);
    }
    if (!writes()) {
      return;
    }
    Runner& runner = device().runner();
    if (heap) {
      copy_from_host(runner, view, first, strides);
    } else if (staging) {
      observed(device().observers(), transfer_of(Activity::Kind::kUpload, view), [&] {
        copy_with_memory_retry(runner.pool(), driver, *staging, {.extents = view.box.extents},
                               runner.residency().materialize(*view.contents), view.box.origin);
      });
      device().transfers().hold(driver, std::move(staging));
    }
    if (!heap && !over_array) {
      runner.residency().note_written(view);
    }
    view.contents->damage.clear(view.box);
  }

  /// Whatever happens, the stream is no longer mapped. If this throws, it holds the failure of a write.
  void end() {
    std::erase(device().transfers().mappings(), this);
    --count();
    device().call_log().note_unmapped();
    if (writes()) {
      device().call_log().note_write(view, "a mapping");
    }
    try {
      device().with_driver_only([&](Driver& driver) { close(driver); });
      copy_from_box();
    } catch (const std::exception& error) {
      staging.get_deleter().reusable = false;  // It may still be mapped.
      if (writes()) {
        device().note_failure(Access::bounds(stream).lose(
            fmt::format("a mapping could not be written back: {}", error.what())));
      }
      throw;
    }
  }

  /// The same, for a caller that cannot throw.
  void abandon() noexcept {
    if (is_empty()) {
      return;
    }
    const auto lock = device().lock();
    try {
      end();
      if (!reads() && std::uncaught_exceptions() > exceptions_at_start) {
        Access::bounds(stream).lose(
            "an exception ended a mapping of the stream, perhaps before all of it was written");
      }
    } catch (const std::exception&) {
      if (writes()) {
        report_loss(*Access::bounds(stream).failure());
      }
    }
  }

  AnyStream stream;  ///< Declared first, since its device must outlive the rest.
  AnyStream boxed;   ///< The same, or a copy of a view that is no box.
  View view;         ///< Of `boxed`.
  AccessMode mode;
  std::byte* first = nullptr;
  HostStrides strides;

  int exceptions_at_start = std::uncaught_exceptions();
  bool over_array = false;
  Slab* slab = nullptr;  ///< The stream's own, or that of `staging`.
  Pool::Loan staging{};
  std::unique_ptr<std::byte[]> heap;
};

UntypedMapping::UntypedMapping(const AnyStream& stream, AccessMode mode)
    : state_(std::make_unique<MappingState>(stream, mode)),
      size_(stream.size()),
      shape_(stream.shape()),
      strides_(shape_) {
  DeviceState& device = state_->device();
  const auto lock = device.lock();
  state_->check();
  if (!state_->is_empty()) {
    state_->copy_to_box();
    if (state_->reads()) {
      device.call_log().note_read(state_->view);
    }
    const auto open = [&](Driver& driver) { state_->open(driver); };
    Access::state(stream).contents->queued || state_->view.contents->queued ? device.with_driver(open)
                                                                            : device.with_driver_only(open);
    device.transfers().mappings().push_back(state_.get());
    ++state_->count();
    if (capabilities(stream.device()).host_memory) {
      device.call_log().note_mapped(state_->view);
    }
  }
  first_ = state_->first;
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    strides_[axis] = state_->strides[shape_.rank() - 1 - axis];
  }
}

UntypedMapping::UntypedMapping(UntypedMapping&& other) noexcept { *this = std::move(other); }

UntypedMapping& UntypedMapping::operator=(UntypedMapping&& other) noexcept {
  if (this != &other) {
    if (state_) {
      state_->abandon();
    }
    state_ = std::move(other.state_);
    first_ = std::exchange(other.first_, nullptr);
    size_ = std::exchange(other.size_, 0);
    shape_ = std::exchange(other.shape_, {});
    strides_ = std::exchange(other.strides_, {});
  }
  return *this;
}

UntypedMapping::~UntypedMapping() {
  if (state_) {
    state_->abandon();
  }
}

void UntypedMapping::unmap() {
  const std::unique_ptr<MappingState> state = std::move(state_);
  first_ = nullptr;
  size_ = 0;
  shape_ = strides_ = {};
  if (!state || state->is_empty()) {
    return;
  }
  const auto lock = state->device().lock();
  state->end();
}

bool UntypedMapping::is_dense() const {
  if (size_ == 0) {
    return true;
  }
  const Coordinates& extents = state_->view.box.extents;
  const HostStrides dense = dense_strides(extents, state_->view.contents->type.size);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (extents[axis] > 1 && dense[axis] != state_->strides[axis]) {
      return false;
    }
  }
  return true;
}

std::size_t UntypedMapping::dense_bytes() const {
  if (!is_dense()) {
    throw ShapeError(fmt::format("the mapped view of shape {} has gaps between its rows; use its strides {}",
                                 to_string(shape_), to_string(strides_)));
  }
  return size_ == 0 ? 0 : size_ * state_->view.contents->type.size;
}

void* UntypedMapping::address(const Index& index) const {
  bool inside = size_ > 0 && index.rank() == shape_.rank();
  std::int64_t offset = 0;
  for (int axis = 0; inside && axis < shape_.rank(); ++axis) {
    inside = index[axis] >= 0 && index[axis] < shape_[axis];
    offset += inside ? index[axis] * strides_[axis] : 0;
  }
  if (!inside) {
    throw ShapeError(fmt::format("the index {} is out of range for a mapping of shape {}", to_string(index),
                                 to_string(shape_)));
  }
  return first_ + offset;
}

}  // namespace runnel::detail
