#include <fmt/format.h>

#include <runnel/ranks.hpp>

#include "backends/mpi/driver.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/execute/transfers.hpp"

namespace runnel {
namespace {

using detail::Access;

ranks::SpreadDriver* spread_driver(const Device& device) {
  return dynamic_cast<ranks::SpreadDriver*>(&Access::state(device).runner().driver());
}

void require_whole(const AnyStream& stream) {
  if (!stream.is_box() || stream.shape() != stream.whole().shape()) {
    throw ArgumentError("only a whole stream has shares, and this is a view; copy it to a stream first");
  }
}

ranks::SpreadArray& array_under(detail::DeviceState& device, const View& view) {
  return ranks::SpreadArray::of(device.runner().residency().materialize(*view.contents).slab(0, 0));
}

}  // namespace

Rank rank_of(const Device& device) {
  ranks::SpreadDriver* const driver = spread_driver(device);
  return driver != nullptr ? Rank{driver->conference().rank(), driver->conference().count()} : Rank{};
}

Share share_of(const AnyStream& stream) {
  require_whole(stream);
  Share share{stream.origin(), stream.shape()};
  if (stream.size() == 0) {
    return share;
  }
  const Coordinates extents = x_first(stream.shape(), 1);
  const int axis = ranks::outer_axis(extents);
  const Rank rank = rank_of(stream.device());
  const ranks::Rows rows = ranks::share_of_rows(extents[axis], rank.index, rank.count);
  share.begin[share.begin.rank() - 1 - axis] = rows.begin;
  share.end[share.end.rank() - 1 - axis] = rows.end;
  share.first = stream.size() / extents[axis] * rows.begin;
  share.size = stream.size() / extents[axis] * rows.count();
  return share;
}

void detail::require_share_size(const AnyStream& stream, std::size_t count) {
  const std::size_t size = share_of(stream).size;
  const std::string problem = first_problem(
      stream.device(), "an upload of shares",
      count == size ? "" : fmt::format("has {} values for a share of {} elements", count, size));
  if (!problem.empty()) {
    throw ShapeError(problem);
  }
}

void upload_share_bytes(const AnyStream& stream, const void* data) {
  require_whole(stream);
  ranks::SpreadDriver* const driver = spread_driver(stream.device());
  if (driver == nullptr || stream.size() == 0) {
    return stream.upload_bytes(data);
  }
  const View view = Access::view(stream, AccessMode::kWrite);
  detail::DeviceState& device = *Access::state(stream).device;
  const auto lock = device.lock();
  device.with_driver([&](Driver&) {
    device.transfers().write(view.contents, true, [&] {
      driver->upload_share(array_under(device, view), static_cast<const std::byte*>(data));
    });
    device.runner().residency().note_written(view);
    view.contents->damage.clear(view.box);
  });
}

void download_share_bytes(const AnyStream& stream, void* data) {
  require_whole(stream);
  ranks::SpreadDriver* const driver = spread_driver(stream.device());
  if (driver == nullptr || stream.size() == 0) {
    return stream.download_bytes(data);
  }
  const View view = Access::view(stream, AccessMode::kRead);
  detail::DeviceState& device = *Access::state(stream).device;
  const auto lock = device.lock();
  device.with_driver([&](Driver&) {
    detail::throw_if_failed(view.failure());
    driver->download_share(array_under(device, view), static_cast<std::byte*>(data));
  });
}

std::vector<std::string> share_text(const Device& device, std::string_view step, const std::string& own) {
  ranks::SpreadDriver* const driver = spread_driver(device);
  if (driver == nullptr) {
    return {own};
  }
  const auto lock = Access::state(device).lock();
  return Access::state(device).with_driver_only([&](Driver&) {
    driver->conference().note(step, 0);
    driver->conference().agree();
    return driver->conference().share_text(own);
  });
}

std::string first_problem(const Device& device, std::string_view step, const std::string& problem) {
  return ranks::first_with_rank(share_text(device, step, problem));
}

}  // namespace runnel
