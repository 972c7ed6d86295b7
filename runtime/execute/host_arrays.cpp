#include "runtime/execute/host_arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "runtime/execute/host_copies.hpp"
#include "runtime/execute/transfers.hpp"

namespace runnel {
namespace {

constexpr std::string_view kNotWrittenBack = "a stream could not be written back to its host memory";

std::uintptr_t address_of(const detail::HostArray& array) {
  return reinterpret_cast<std::uintptr_t>(array.data);
}

}  // namespace

namespace detail {

void HostArray::load(Runner& runner, const View& stream) {
  if (data == nullptr) {
    throw DeviceError("the host memory of a stream went away before the device could read it");
  }
  in_use_.insert(this);
  copy_from_host(runner, stream, data, dense_strides(stream.box.extents, stream.contents->type.size));
}

void HostArray::store(Runner& /*runner*/, const View& /*stream*/) {
  if (data != nullptr) {
    in_use_.insert(this);
  }
}

HostArray* HostArrays::find(const std::shared_ptr<Contents>& contents) const {
  const auto found = arrays_.find(contents.get());
  return found == arrays_.end() ? nullptr : found->second.get();
}

std::set<std::pair<std::uintptr_t, HostArray*>>& HostArrays::peers_of(const HostArray& array) {
  return by_address_[{array.writable, static_cast<int>(std::bit_width(array.size))}];
}

bool HostArrays::conflicts_with_any(const HostArray& array) const {
  const std::uintptr_t begin = address_of(array);
  for (const auto& [kind, peers] : by_address_) {
    if (!array.writable && !kind.first) {
      continue;
    }
    const std::uintptr_t earliest = begin - std::min(begin, std::uintptr_t{1} << kind.second);
    for (auto peer = peers.lower_bound({earliest, nullptr});
         peer != peers.end() && peer->first < begin + array.size; ++peer) {
      if (begin < peer->first + peer->second->size) {
        return true;
      }
    }
  }
  return false;
}

void HostArrays::add(const std::shared_ptr<Contents>& contents, std::byte* data, bool writable) {
  auto array = std::make_shared<HostArray>(in_use_, contents, data, writable);
  array->serial = added_++;
  if (conflicts_with_any(*array)) {
    throw ArgumentError(
        "another stream lies over some of this host memory; make one stream, and take views of it");
  }
  device_.with_driver_only([&](Driver& driver) {
    Runner& runner = device_.runner();
    Allocation own{.layout = runner.layouts().default_layout(*contents)};
    const Layout& layout = own.layout;
    if (std::unique_ptr<Slab> slab =
            driver.borrow({layout.storage, layout.element_bytes, layout.width, layout.height}, data)) {
      own.slabs.push_back(std::move(slab));
      contents->allocation = runner.pool().adopt(std::move(own));
      contents->sharing.pinned = true;
    } else {
      contents->sharing.mirror = array;
    }
  });
  peers_of(*array).emplace(address_of(*array), array.get());
  arrays_[contents.get()] = std::move(array);
}

void HostArrays::remove(const std::shared_ptr<Contents>& contents) noexcept {
  HostArray* array = find(contents);
  try {
    log_result(*array);
    if (contents->queued || contents->version != array->version) {
      device_.with_driver([&](Driver&) { hand_back(contents, false); });
    }
    if (const std::shared_ptr<Failure> failure = contents->damage.in(contents->all());
        failure && !failure->reported) {
      report_loss({fmt::format("{}: {}", kNotWrittenBack, failure->message)});
    }
  } catch (const std::exception& error) {
    const auto failure =
        std::make_shared<Failure>(Failure{fmt::format("{}: {}", kNotWrittenBack, error.what())});
    device_.note_failure(failure);
    if (array->writable) {
      report_loss(*failure);
    }
  }
  peers_of(*array).erase({address_of(*array), array});
  in_use_.erase(array);
  array->data = nullptr;
  arrays_.erase(contents.get());
}

void HostArrays::log_result(const HostArray& array) {
  const std::shared_ptr<Contents> contents = array.contents.lock();
  if (!contents->last_writer.empty()) {
    device_.call_log().note_read({contents, contents->all()});
    contents->last_writer = {};
  }
}

void HostArrays::log_results() {
  if (!device_.call_log().has_witness()) {
    return;
  }
  std::map<std::uint64_t, const HostArray*> in_order;
  for (const auto& [contents, array] : arrays_) {
    in_order.emplace(array->serial, array.get());
  }
  for (const auto& [serial, array] : in_order) {
    log_result(*array);
  }
}

std::byte* HostArrays::hand_back(const std::shared_ptr<Contents>& contents, bool may_change) {
  HostArray* array = find(contents);
  if (array == nullptr) {
    return nullptr;
  }
  if (!contents->sharing.pinned && contents->version != array->version &&
      !contents->damage.has_lost_all(contents->all())) {
    copy_to_host(device_.runner(), {contents, {.extents = contents->extents}}, array->data,
                 dense_strides(contents->extents, contents->type.size));
  }
  if (!contents->sharing.pinned && may_change) {
    contents->allocation.reset();
    contents->foreign.reset();
    ++contents->version;
  }
  if (may_change) {
    in_use_.erase(array);
  }
  array->version = contents->version;
  return array->data;
}

void HostArrays::hand_back_all() {
  while (!in_use_.empty()) {
    hand_back((*in_use_.begin())->contents.lock(), true);
  }
}

}  // namespace detail
}  // namespace runnel
