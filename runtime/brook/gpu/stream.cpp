#include "runtime/brook/gpu/stream.hpp"

#include <fmt/format.h>

#include <cstdarg>
#include <limits>
#include <map>
#include <mutex>
#include <runnel/capabilities.hpp>

#include "runtime/brook/gpu/failure.hpp"
#include "runtime/brook/runtime.hpp"

namespace runnel::bridge {
namespace {

GpuStream* create_stream(const brook::StreamType* fields, const Shape& shape) {
  const GpuElement& element = gpu_element(fields);
  return new GpuStream(thread_device().stream(element.type, shape), element);
}

GpuStream* create_iterator(const Shape& shape, const brook::Ramp& range) {
  const std::size_t width = range.width;
  const AnyStream values = thread_device().iterator(shape, {range.begin, width}, {range.end, width});
  return new GpuStream(values, gpu_element(values.type()));
}

/// Reads ints up to a -1. It gives up just past the highest rank, which Shape then refuses.
std::vector<std::int64_t> read_extents(va_list& list) {
  std::vector<std::int64_t> extents;
  for (int extent = va_arg(list, int); extent != -1; extent = va_arg(list, int)) {
    extents.push_back(extent);
    if (extents.size() > kMaxRank) {
      break;
    }
  }
  return extents;
}

brook::Stream* create_view(brook::Stream* handle, const int* begin, const int* end, int rank) {
  return guarded([&] {
    const GpuStream& parent = state_of(handle);
    auto* view =
        new GpuStream(parent.stream.view(from_x_first(begin, rank), from_x_first(end, rank)), parent.element);
    view->for_kernels = parent.for_kernels.view(from_x_first(begin, rank), from_x_first(end, rank));
    return view;
  });
}

void require_memory(const AnyStream& stream, const void* data, const char* call) {
  if (data == nullptr && stream.size() != 0) {
    throw ArgumentError(fmt::format("{} was given a null pointer", call));
  }
}

struct Sentinels {
  std::mutex mutex;
  std::map<std::pair<const Runtime*, int>, brook::stream> by_runtime_and_rank;
};

}  // namespace

GpuStream::GpuStream(AnyStream values, const GpuElement& type) : stream(std::move(values)), element(type) {
  const Shape whole = stream.whole().shape();
  for (int axis = 0; axis < whole.rank(); ++axis) {
    whole_extents[axis] = static_cast<unsigned int>(whole[axis]);
    view_begin[axis] = static_cast<unsigned int>(stream.origin()[axis]);
    view_end[axis] = view_begin[axis] + static_cast<unsigned int>(stream.shape()[axis]);
  }
}

const GpuStream& state_of(const brook::StreamInterface* handle) {
  if (handle == nullptr) {
    throw ArgumentError("a stream is used that was never given extents");
  }
  return *static_cast<const GpuStream*>(handle);
}

GpuStream& state_of(brook::StreamInterface* handle) {
  return const_cast<GpuStream&>(state_of(static_cast<const brook::StreamInterface*>(handle)));
}

}  // namespace runnel::bridge

namespace brook {
inline namespace gpu {

using namespace runnel::bridge;
using runnel::AnyStream;
using runnel::ArgumentError;
using runnel::Shape;

void StreamInterface::acquireReference() { acquire(&state_of(this)); }
void StreamInterface::releaseReference() { release(&state_of(this)); }

unsigned int StreamInterface::getDimension() const { return state_of(this).stream.shape().rank(); }
const unsigned int* StreamInterface::getExtents() const { return state_of(this).whole_extents.data(); }
unsigned int StreamInterface::getTotalSize() const { return state_of(this).stream.whole().size(); }
const unsigned int* StreamInterface::getDomainMin() const { return state_of(this).view_begin.data(); }
const unsigned int* StreamInterface::getDomainMax() const { return state_of(this).view_end.data(); }
unsigned int StreamInterface::getElementSize() const { return state_of(this).element.type.size; }
unsigned int StreamInterface::getFieldCount() const { return state_of(this).element.fields.size() - 1; }

StreamType StreamInterface::getIndexedFieldType(unsigned int field) const {
  return field < getFieldCount() ? state_of(this).element.fields[field] : __BRTNONE;
}

bool StreamInterface::isCPU() const {
  return runnel::capabilities(state_of(this).stream.device()).host_memory;
}

void* StreamInterface::getData(unsigned int /*flags*/) {
  return guarded([&]() -> void* {
    GpuStream& state = state_of(this);
    // Also without READ, so that elements that the caller leaves alone keep their values.
    if (state.host_copy_users == 0) {
      const AnyStream whole = state.stream.whole();
      state.host_copy.resize(whole.size() * state.element.type.size);
      whole.download_bytes(state.host_copy.data());
    }
    ++state.host_copy_users;
    return state.host_copy.data();
  });
}

void StreamInterface::releaseData(unsigned int flags) {
  guarded([&] {
    GpuStream& state = state_of(this);
    if (state.host_copy_users == 0) {
      throw ArgumentError("releaseData is called without getData");
    }
    if ((flags & WRITE) != 0) {
      state.stream.whole().upload_bytes(state.host_copy.data());
    }
    if (--state.host_copy_users == 0) {
      state.host_copy = std::vector<std::byte>();
    }
  });
}

void StreamInterface::readItem(void* element, const unsigned int* index) {
  guarded([&] {
    const AnyStream& values = state_of(this).stream;
    runnel::Index begin = values.shape();
    runnel::Index end = values.shape();
    for (int axis = 0; axis < begin.rank(); ++axis) {
      begin[axis] = index[axis];
      end[axis] = begin[axis] + 1;
    }
    values.view(begin, end).download_bytes(element);
  });
}

void Stream::Read(const void* data) { streamRead(this, data); }
void Stream::Write(void* data) { streamWrite(this, data); }
Stream* Stream::Domain(int begin, int end) { return create_view(this, &begin, &end, 1); }
Stream* Stream::Domain(const int2& begin, const int2& end) { return create_view(this, begin, end, 2); }
Stream* Stream::Domain(const int3& begin, const int3& end) { return create_view(this, begin, end, 3); }
Stream* Stream::Domain(const int4& begin, const int4& end) { return create_view(this, begin, end, 4); }

stream::stream(const StreamType* type, ...) : stream_(nullptr) {
  va_list list;
  va_start(list, type);
  const std::vector<std::int64_t> sizes = read_extents(list);
  va_end(list);
  stream_ = guarded([&] { return create_stream(type, Shape(sizes)); });
}

stream::stream(const StreamType* type, Extents extents)
    : stream_(guarded([&] { return create_stream(type, to_shape(extents)); })) {}

stream::stream(const unsigned int extents[], unsigned int rank, const StreamType* type, bool read_only)
    : stream_(guarded([&] {
        GpuStream* made = create_stream(type, Shape(std::vector<std::int64_t>(extents, extents + rank)));
        if (read_only) {
          made->for_kernels = made->stream.read_only();
        }
        return made;
      })) {}

stream::stream(const iter& values)
    : stream_(guarded([&] {
        const GpuStream& source = state_of(static_cast<Iter*>(values));
        const AnyStream copy = source.stream.device().stream(source.element.type, source.stream.shape());
        copy.copy_from(source.stream);
        return new GpuStream(copy, source.element);
      })) {}

stream::stream(const stream& other) : stream_(acquire(static_cast<GpuStream*>(other.stream_))) {}

stream& stream::operator=(const stream& other) {
  stream(other).swap(*this);
  return *this;
}

stream::~stream() { release(static_cast<GpuStream*>(stream_)); }

void stream::read(const void* data) const { streamRead(stream_, data); }
void stream::write(void* data) const { streamWrite(stream_, data); }
void stream::swap(stream& other) { std::swap(stream_, other.stream_); }

stream stream::domain(int begin, int end) const { return create_view(stream_, &begin, &end, 1); }
stream stream::domain(const int2& begin, const int2& end) const {
  return create_view(stream_, begin, end, 2);
}
stream stream::domain(const int3& begin, const int3& end) const {
  return create_view(stream_, begin, end, 3);
}
stream stream::domain(const int4& begin, const int4& end) const {
  return create_view(stream_, begin, end, 4);
}

Stream* stream::operator->() const {
  if (Stream* state = guarded([&] { return &state_of(stream_); })) {
    return state;
  }
  // The error handler returned, and the caller needs something to point to.
  return *sentinelStream(1);
}

iter::iter(int type, ...) {
  va_list list;
  va_start(list, type);
  const std::vector<std::int64_t> sizes = read_extents(list);
  Ramp range = {type >= __BRTFLOAT && type <= __BRTFLOAT4 ? type : 0, {}, {}};
  for (int i = 0; i < range.width; ++i) {
    range.begin[i] = static_cast<float>(va_arg(list, double));
    range.end[i] = static_cast<float>(va_arg(list, double));
  }
  va_end(list);
  values_ = guarded([&] { return create_iterator(Shape(sizes), range); });
}

iter::iter(const Extents& extents, const Ramp& range)
    : values_(guarded([&] { return create_iterator(to_shape(extents), range); })) {}

stream* sentinelStream(int rank) {
  return guarded([&] {
    const runnel::Device& device = thread_device();
    auto& sentinels = immortal<Sentinels>();
    const std::lock_guard lock(sentinels.mutex);
    stream& sentinel = sentinels.by_runtime_and_rank[{thread_runtime(), rank}];
    if (static_cast<Stream*>(sentinel) == nullptr) {
      const std::array infinity = {std::numeric_limits<float>::infinity()};
      const AnyStream values = device.upload(infinity, Shape(std::vector<std::int64_t>(rank, 1)));
      sentinel = new GpuStream(values, gpu_element(values.type()));
    }
    return &sentinel;
  });
}

void readItem(StreamInterface* source, void* element, ...) {
  if (guarded([&] { return &state_of(source); }) == nullptr) {
    return;
  }
  std::array<unsigned int, runnel::kMaxRank> index{};
  va_list list;
  va_start(list, element);
  for (unsigned int axis = 0; axis < source->getDimension(); ++axis) {
    index[axis] = va_arg(list, int);
  }
  va_end(list);
  source->readItem(element, index.data());
}

}  // namespace gpu
}  // namespace brook

using namespace runnel::bridge;

void streamRead(brook::Stream* target, const void* data) {
  guarded([&] {
    const runnel::AnyStream& stream = state_of(target).stream;
    require_memory(stream, data, "streamRead");
    stream.upload_bytes(data);
  });
}

void streamWrite(brook::Stream* source, void* data) {
  guarded([&] {
    const runnel::AnyStream& stream = state_of(source).stream;
    require_memory(stream, data, "streamWrite");
    stream.download_bytes(data);
  });
}

void streamSwap(brook::stream& a, brook::stream& b) { a.swap(b); }

float4 streamSize(brook::StreamInterface* source) {
  std::array<float, runnel::kMaxRank> size{};
  guarded([&] {
    const GpuStream& state = state_of(source);
    const int rank = state.stream.shape().rank();
    for (int axis = 0; axis < rank; ++axis) {
      size[axis] = static_cast<float>(state.whole_extents[rank - 1 - axis]);
    }
  });
  return {size[0], size[1], size[2], size[3]};
}
