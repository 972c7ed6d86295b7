#include "backends/cpu/host_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <runnel/error.hpp>

#include "backends/cpu/abi.hpp"

namespace runnel::cpu {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

HostSlab& host(Slab& slab) { return static_cast<HostSlab&>(slab); }

void copy_rows(const std::byte* from, std::size_t from_step, std::byte* to, std::size_t to_step,
               const Rect& rect, std::size_t texel_bytes) {
  const std::size_t bytes = rect.width * texel_bytes;
  if (from_step == bytes && to_step == bytes) {
    std::memmove(to, from, bytes * rect.height);
    return;
  }
  for (std::int32_t row = 0; row < rect.height; ++row) {
    std::memmove(to + row * to_step, from + row * from_step, bytes);
  }
}

}  // namespace

HostSlab::HostSlab(const SlabShape& shape) : Slab(shape) {
  const auto bytes = static_cast<std::size_t>(shape.bytes());
  if (bytes < kHugePage) {
    block_ =
        std::aligned_alloc(kCacheLine, ceil_div<std::size_t>(bytes + kReadPadding, kCacheLine) * kCacheLine);
    data_ = static_cast<std::byte*>(block_);
  } else {
    std::size_t capacity = bytes + kReadPadding + kHugePage;
    mapped_bytes_ = capacity;
    block_ = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (void* start = block_; start != MAP_FAILED) {
      data_ = static_cast<std::byte*>(std::align(kHugePage, bytes, start, capacity));
      // Only pages that the elements fill, so a slab takes no more memory than it holds.
      madvise(data_, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
    }
  }
  if (data_ == nullptr) {
    throw OutOfMemoryError(fmt::format("out of memory for a stream of {} bytes", bytes));
  }
  std::memset(data_ + bytes, 0,
              kReadPadding);  // Idle lanes compute on what lies there, and denormals are slow.
}

HostSlab::~HostSlab() {
  if (mapped_bytes_ != 0) {
    munmap(block_, mapped_bytes_);
  } else {
    std::free(block_);
  }
}

std::uintptr_t HostSlab::runs_end() const {
  constexpr std::uintptr_t kSmallestPage = 4096;
  const std::uintptr_t last = reinterpret_cast<std::uintptr_t>(data_) + shape().bytes() - 1;
  return block_ != nullptr ? UINTPTR_MAX : (last | (kSmallestPage - 1)) + 1 - kReadPadding;
}

bool HostSlab::is_padded() const {
  return reinterpret_cast<std::uintptr_t>(data_) + shape().bytes() <= runs_end();
}

std::byte* address_of(const Allocation& allocation, const Coordinates& at) {
  return host(allocation.slab(0, 0)).data() +
         allocation.layout.texel_of(at) * allocation.layout.element_bytes;
}

Capabilities HostDriver::capabilities(Backend /*backend*/) const {
  // Groups may be larger, but gain nothing from more than any GL device has.
  return {.processor = Processor::kHost,
          .doubles = true,
          .host_memory = true,
          .scatter = true,
          .narrow_stores = true,
          .group_size = 128,
          .shared_bytes = 16384};
}

std::unique_ptr<Slab> HostDriver::allocate(const SlabShape& shape) {
  return std::make_unique<HostSlab>(shape);
}

std::byte* HostDriver::map(Slab& slab) { return host(slab).data(); }

std::unique_ptr<Slab> HostDriver::borrow(const SlabShape& shape, std::byte* data) {
  return std::make_unique<HostSlab>(shape, data);
}

void HostDriver::clear(Slab& slab) { std::memset(host(slab).data(), 0, slab.shape().bytes()); }

void HostDriver::upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) {
  copy_rows(data, row_bytes, host(slab).at(rect.x, rect.y), host(slab).row_bytes(), rect,
            slab.shape().texel_bytes);
}

void HostDriver::download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) {
  copy_rows(host(slab).at(rect.x, rect.y), host(slab).row_bytes(), data, row_bytes, rect,
            slab.shape().texel_bytes);
}

void HostDriver::copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) {
  copy_rows(host(from).at(rect.x, rect.y), host(from).row_bytes(), host(to).at(x, y), host(to).row_bytes(),
            rect, from.shape().texel_bytes);
}

}  // namespace runnel::cpu
