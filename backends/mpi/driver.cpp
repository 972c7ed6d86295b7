#include "backends/mpi/driver.hpp"

#include <fmt/format.h>

#include <cstring>

#include "backends/mpi/spread_program.hpp"
#include "runtime/execute/host_copies.hpp"

namespace runnel::ranks {
namespace {

/// Below this, a message costs more than the work that it would share out.
constexpr std::int64_t kLeastSplitElements = 1 << 14;

std::unique_ptr<Driver> open_on_all(Conference& conference,
                                    const std::function<std::unique_ptr<Driver>(int)>& open) {
  std::unique_ptr<Driver> driver;
  conference.locally([&] { driver = open(conference.ranks().rank_on_machine()); });
  Key abilities;
  for (const Feature& feature : driver ? driver->info().features : std::vector<Feature>()) {
    abilities.add_text(feature.name).add(feature.missing.empty());
  }
  conference.note("the opening of devices, which must be of one kind", abilities.digest());
  conference.agree();
  return driver;
}

/// Where a piece of a box lies in host memory, given where the box does.
template <typename Byte>
Byte* host_place(Byte* first, const HostStrides& strides, const Box& box, const Box& piece, int axis) {
  return first + (piece.origin[axis] - box.origin[axis]) * strides[axis];
}

std::int64_t row_offset(const Coordinates& extents, const HostStrides& strides, std::int64_t row) {
  return row % extents[1] * strides[1] + row / extents[1] % extents[2] * strides[2] +
         row / extents[1] / extents[2] * strides[3];
}

/// From dense elements to the host's.
void copy_elements(std::byte* first, const HostStrides& strides, const std::byte* dense,
                   const Coordinates& extents, std::uint32_t size) {
  const std::int64_t run = strides[0] == size ? extents[0] : 1;
  for (std::int64_t row = 0; row < volume(extents) / extents[0]; ++row) {
    for (std::int64_t x = 0; x < extents[0]; x += run, dense += run * size) {
      std::memcpy(first + row_offset(extents, strides, row) + x * strides[0], dense, run * size);
    }
  }
}

/// Of the numbers alone, without padding.
std::uint64_t digest_of_elements(const ElementType& type, const Coordinates& extents, const std::byte* first,
                                 const HostStrides& strides) {
  std::uint32_t used = 0;
  for (const Component& component : type.components) {
    used += size_of(component.scalar);
  }
  std::uint64_t digest = 0;
  std::string packed;
  for (std::int64_t row = 0; row < volume(extents) / extents[0]; ++row) {
    const char* start = reinterpret_cast<const char*>(first) + row_offset(extents, strides, row);
    const bool is_dense = used == type.size && strides[0] == type.size;
    packed.clear();
    for (std::int64_t x = 0; !is_dense && x < extents[0]; ++x) {
      for (const Component& component : type.components) {
        packed.append(start + x * strides[0] + component.offset, size_of(component.scalar));
      }
    }
    digest =
        Key(digest, digest_of(is_dense ? std::string_view(start, std::size_t{used} * extents[0]) : packed))
            .digest();
  }
  return digest;
}

}  // namespace

SpreadDriver::SpreadDriver(std::shared_ptr<Job> job, const Settings& settings,
                           const std::function<std::unique_ptr<Driver>(int)>& open)
    : job_(std::move(job)),
      conference_(*job_, ++job_->devices),
      local_(open_on_all(conference_, open), settings),
      info_(local_.driver().info()),
      least_split_(settings.limits.split_elements.value_or(kLeastSplitElements)) {
  info_.name += fmt::format(", on {} rank{}", conference_.count(), conference_.count() == 1 ? "" : "s");
  info_.storages = {Storage::kBuffer};
  info_.limits.emplace_back("ranks", conference_.count());
}

SpreadDriver::~SpreadDriver() {
  const std::lock_guard lock(job_->mutex);
  conference_.close("the closing of the device");
}

Capabilities SpreadDriver::capabilities(Backend backend) const {
  Capabilities own = local_.driver().capabilities(backend);
  own.host_memory = false;
  return own;
}

Preferences SpreadDriver::preferences(Backend backend) const {
  const Preferences own = local_.driver().preferences(backend);
  // Reductions in work groups scatter their totals, which would leave them to one rank.
  return {.reduction_walks = own.reduction_walks, .reduces_runs = own.reduces_runs};
}

void SpreadDriver::enter() {
  job_->mutex.lock();
  conference_.locally([&] {
    local_.driver().enter();
    ++entries_;
  });
}

void SpreadDriver::leave() noexcept {
  if (entries_ > 0) {
    --entries_;
    local_.runner().pool().trim();
    local_.driver().leave();
  }
  job_->mutex.unlock();
}

std::unique_ptr<Program> SpreadDriver::compile(Backend backend, const ir::Kernel& kernel) {
  return make_spread_program(conference_, local_, backend, kernel, least_split_);
}

void SpreadDriver::wait() {
  conference_.locally([&] { local_.driver().wait(); });
  conference_.agree();
}

SlabLimits SpreadDriver::slab_limits(Storage /*storage*/) const {
  return {.max_width = INT32_MAX,
          .max_height = INT32_MAX,
          .max_bytes = INT64_MAX,
          .min_texel_bytes = 1,
          .host_layout = true};
}

void SpreadDriver::refuse_texels() { throw DeviceError("a device over several ranks has no texels"); }

std::unique_ptr<Slab> SpreadDriver::allocate_whole(const Layout& layout) {
  Holding holding{layout.extents, layout.element_bytes};
  const std::int32_t rows = layout.extents[holding.axis()];
  for (int rank = 0; rank < conference_.count(); ++rank) {
    holding.held.push_back(volume(layout.extents) >= least_split_
                               ? share_of_rows(rows, rank, conference_.count())
                               : Rows{0, rows});
  }
  holding.own = holding.new_part(holding.held[conference_.rank()]);
  return std::make_unique<SpreadArray>(layout, std::move(holding));
}

void SpreadDriver::clear(Slab& slab) {
  SpreadArray& array = SpreadArray::of(slab);
  array.holding.own = array.holding.new_part(array.holding.own.rows);
  array.lineage = 0;
}

void SpreadDriver::upload_box(Slab& to, const Box& box, const std::byte* first, const HostStrides& strides) {
  SpreadArray& array = SpreadArray::of(to);
  const Holding& holding = array.holding;
  array.lineage = Key(box, holding.extents, box == holding.all() ? 0 : array.lineage,
                      digest_of_elements(uploaded_type_, box.extents, first, strides))
                      .digest();
  conference_.note("an upload", array.lineage);
  const Box own = with_rows(box, holding.axis(), rows_of(box, holding.axis()) & holding.own.rows);
  if (volume(own.extents) > 0) {
    conference_.locally([&] {
      copy_from_host(local_.runner(), holding.own.view(own),
                     host_place(first, strides, box, own, holding.axis()), strides);
    });
  }
}

void SpreadDriver::download_box(Slab& from, const Box& box, std::byte* first, const HostStrides& strides) {
  const SpreadArray& array = SpreadArray::of(from);
  const Holding& holding = array.holding;
  conference_.note("a download", Key(box, holding.extents, array.lineage).digest());
  const Exchange::Delivery unpack = [&](const Box& piece, std::span<const std::byte> elements) {
    copy_elements(host_place(first, strides, box, piece, holding.axis()), strides, elements.data(),
                  piece.extents, holding.element_bytes);
  };
  Traffic traffic;
  Exchange exchange(conference_, local_, traffic);
  for (int rank = 0; rank < conference_.count(); ++rank) {
    exchange.move(holding, box, rank, unpack);
  }
  exchange.start();
  exchange.finish();
  conference_.agree();
}

void SpreadDriver::copy_box(Slab& from, const Box& box, Slab& to, const Coordinates& origin) {
  const Holding& source = SpreadArray::of(from).holding;
  SpreadArray& array = SpreadArray::of(to);
  const Holding& target = array.holding;
  const Box place{origin, box.extents};
  array.lineage = Key(box, source.extents, SpreadArray::of(from).lineage, place, target.extents,
                      place == target.all() ? 0 : array.lineage)
                      .digest();
  conference_.note("a copy", array.lineage);
  const int axis = target.axis();
  Traffic traffic;
  Exchange exchange(conference_, local_, traffic);
  View own_source;
  for (int rank = 0; rank < conference_.count(); ++rank) {
    const Box wanted = with_rows(
        box, axis, (rows_of(place, axis) & target.held[rank]).shifted(box.origin[axis] - origin[axis]));
    if (volume(wanted.extents) == 0) {
      continue;
    }
    const Rows rows = rows_of(wanted, source.axis());
    const bool is_own = rank == conference_.rank();
    const Part part = is_own && !source.held[rank].contains(rows) ? source.new_part(rows) : source.own;
    exchange.move(source, wanted, rank, part);
    own_source = is_own ? part.view(wanted) : own_source;
  }
  exchange.start();
  exchange.finish();
  if (own_source.contents) {
    conference_.locally([&] {
      local_.copy(own_source,
                  target.own.view(with_rows(place, axis, rows_of(place, axis) & target.own.rows)));
    });
  }
}

Rows SpreadDriver::own_share(const Holding& holding) const {
  return share_of_rows(holding.extents[holding.axis()], conference_.rank(), conference_.count());
}

void SpreadDriver::upload_share(SpreadArray& array, const std::byte* elements) {
  const Holding& holding = array.holding;
  array.lineage = Key(holding.extents, holding.element_bytes, ++share_uploads_).digest();
  conference_.note("an upload of shares", array.lineage);
  const Box own = with_rows(holding.all(), holding.axis(), own_share(holding));
  if (volume(own.extents) > 0) {
    conference_.locally([&] {
      local_.write(holding.own.view(own),
                   {elements, static_cast<std::size_t>(volume(own.extents)) * holding.element_bytes});
    });
  }
  Holding shares = holding;
  for (int rank = 0; rank < conference_.count(); ++rank) {
    shares.held[rank] = share_of_rows(holding.extents[holding.axis()], rank, conference_.count());
  }
  Traffic traffic;
  Exchange exchange(conference_, local_, traffic);
  for (int rank = 0; rank < conference_.count() && !holding.is_split(); ++rank) {
    exchange.move(shares, holding.all(), rank, holding.own);
  }
  exchange.start();
  exchange.finish();
}

void SpreadDriver::download_share(SpreadArray& array, std::byte* elements) {
  const Holding& holding = array.holding;
  conference_.note("a download of shares", Key(holding.extents, array.lineage).digest());
  const Box own = with_rows(holding.all(), holding.axis(), own_share(holding));
  if (volume(own.extents) > 0) {
    conference_.locally([&] {
      copy_to_host(local_.runner(), holding.own.view(own), elements,
                   dense_strides(own.extents, holding.element_bytes));
    });
  }
  conference_.agree();
}

}  // namespace runnel::ranks
