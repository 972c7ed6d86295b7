#pragma once

// BrookGPU's C++ interface, less the parts of the C++ library that <brook/brook.hpp> adds.
// A call that fails prints the cause and exits with status 1; see setErrorHandler.

#include <brook/bridge.h>
#include <brook/c_library.h>

#include <brook/gpu_hooks.hpp>
#include <brook/gpu_types.hpp>

typedef ::runnel::bridge::Int64 brint64;
#define BRTTLS __thread
#define BRTALIGNED __attribute__((aligned(16)))

namespace runnel {
namespace bridge {
class Runtime;
struct GpuStream;
struct WriteMask;
struct WriteQuery;
}  // namespace bridge
}  // namespace runnel

namespace brook {
inline namespace gpu {
typedef brint64 int64;
typedef ::runnel::bridge::Runtime Runtime;

/// The type of one field of an element. Types that BrookGPU lacks, and the unsigned ones, have
/// unnamed values up to __BRTLAST.
enum StreamType {
  __BRTNONE = -1,
  __BRTSTREAM,
  __BRTFLOAT,
  __BRTFLOAT2,
  __BRTFLOAT3,
  __BRTFLOAT4,
  __BRTFIXED,
  __BRTFIXED2,
  __BRTFIXED3,
  __BRTFIXED4,
  __BRTSHORTFIXED,
  __BRTSHORTFIXED2,
  __BRTSHORTFIXED3,
  __BRTSHORTFIXED4,
  __BRTDOUBLE,
  __BRTDOUBLE2,
  __BRTCHAR,
  __BRTCHAR2,
  __BRTCHAR3,
  __BRTCHAR4,
  __BRTINT,
  __BRTLAST = 127
};

RUNNEL_BROOK_EXPORT unsigned int getElementSize(StreamType type);

/// The fields of a layout, ended by __BRTNONE. A stream made from this very array has that layout;
/// in one made from any other, each field follows the last at its natural alignment.
RUNNEL_BROOK_EXPORT const StreamType* streamTypeOf(const ::runnel::bridge::Layout& layout);

template <typename T>
const StreamType* getStreamType(T* = 0) {
  static const StreamType* const fields = streamTypeOf(::runnel::bridge::layout_of<T>());
  return fields;
}

/// Takes the message of a call that failed. If it returns, that call does nothing. It may throw.
typedef void (*ErrorHandler)(const char* message);

/// Replaces the exit, for the whole process; null brings it back. Returns the last handler.
RUNNEL_BROOK_EXPORT ErrorHandler setErrorHandler(ErrorHandler handler);

/// "cpu", then "ogl:N" for each GL device, then null.
RUNNEL_BROOK_EXPORT const char** runtimeTargets();
/// Chooses the device for the calling thread's new streams, unless it has one. Null means BRT_RUNTIME.
/// With a `context`, which must be current, "ogl" keeps streams in that GL context, for this thread only.
RUNNEL_BROOK_EXPORT Runtime* initialize(const char* name, void* context = 0);
/// Also gives, unless the pointer is null, the device's name, which must not be changed or freed, and the
/// number of the host's threads that run its kernels, which is 1 for a GL device.
RUNNEL_BROOK_EXPORT Runtime* initialize(const char* name, void* context, char** description,
                                        int* threads = 0);
RUNNEL_BROOK_EXPORT Runtime* createRuntime(bool address_translation);
RUNNEL_BROOK_EXPORT Runtime* runtime();
RUNNEL_BROOK_EXPORT void setRuntime(Runtime* chosen);
/// Finishes the calling thread's work and lets it choose a device again. Streams stay valid.
RUNNEL_BROOK_EXPORT void finalize();
RUNNEL_BROOK_EXPORT void finish();
RUNNEL_BROOK_EXPORT void unbind();
RUNNEL_BROOK_EXPORT void bind();
/// A steady clock.
RUNNEL_BROOK_EXPORT int64 microseconds();

/// What a `stream` or an `iter` points to.
class RUNNEL_BROOK_EXPORT StreamInterface {
 public:
  enum USAGEFLAGS { NONE, READ, WRITE, READWRITE };

  void acquireReference();
  void releaseReference();

  /// These describe the whole stream, also for a view, slowest axis first.
  unsigned int getDimension() const;
  const unsigned int* getExtents() const;
  unsigned int getTotalSize() const;
  /// The corners of a view, slowest axis first.
  const unsigned int* getDomainMin() const;
  const unsigned int* getDomainMax() const;

  unsigned int getElementSize() const;
  unsigned int getFieldCount() const;
  StreamType getIndexedFieldType(unsigned int field) const;

  /// A host copy of the whole stream, valid until releaseData, which stores it if given WRITE.
  void* getData(unsigned int flags);
  void releaseData(unsigned int flags);
  /// Copies one element to the host. `index` has the slowest axis first.
  void readItem(void* element, const unsigned int* index);

  /// The GL name of a rectangle texture with a copy of a field, which synchronizeRenderData brings up to
  /// date. Both need the context that the program draws with to be current. Null on the CPU.
  void* getIndexedFieldRenderData(unsigned int field);
  void synchronizeRenderData();
  bool isCPU() const;

 protected:
  StreamInterface() {}
  ~StreamInterface() {}
};

class RUNNEL_BROOK_EXPORT Stream : public StreamInterface {
 public:
  void Read(const void* data);
  void Write(void* data);

  /// A new view of the half-open box between two corners, x first. The caller owns one reference.
  Stream* Domain(int begin, int end);
  Stream* Domain(const int2& begin, const int2& end);
  Stream* Domain(const int3& begin, const int3& end);
  Stream* Domain(const int4& begin, const int4& end);

 protected:
  Stream() {}
  ~Stream() {}
};

typedef StreamInterface Iter;

/// The range of an iterator: `width` floats from `begin` to just short of `end`.
struct Ramp {
  int width;
  float begin[4];
  float end[4];
};

template <typename T>
Ramp ramp(const T& begin, const T& end) {
  Ramp range = {static_cast<int>(sizeof(T) / sizeof(float)), {0}, {0}};
  memcpy(range.begin, &begin, sizeof(T));
  memcpy(range.end, &end, sizeof(T));
  return range;
}

class iter;

/// A counted handle, the size of one pointer. Copies share the elements.
class RUNNEL_BROOK_EXPORT stream {
 public:
  stream() : stream_(0) {}
  /// Takes over one reference.
  stream(Stream* adopted) : stream_(adopted) {}
  /// The extents follow as ints, slowest axis first, ended by -1.
  stream(const StreamType* type, ...);
  stream(const StreamType* type, ::runnel::bridge::Extents extents);
  stream(const unsigned int extents[], unsigned int rank, const StreamType* type, bool read_only = false);
  /// A new stream that holds the iterator's values.
  stream(const iter& values);
  stream(const stream& other);
  stream& operator=(const stream& other);
  ~stream();

  template <typename T>
  static stream create(int size) {
    return stream(getStreamType(static_cast<T*>(0)), ::runnel::bridge::extents(size));
  }
  template <typename T>
  static stream create(int height, int width) {
    return stream(getStreamType(static_cast<T*>(0)), ::runnel::bridge::extents(height, width));
  }

  void read(const void* data) const;
  void write(void* data) const;
  void swap(stream& other);
  stream domain(int begin, int end) const;
  stream domain(const int2& begin, const int2& end) const;
  stream domain(const int3& begin, const int3& end) const;
  stream domain(const int4& begin, const int4& end) const;

  operator Stream*() const { return stream_; }
  operator StreamInterface*() const { return stream_; }
  /// Fails for a null handle.
  Stream* operator->() const;

 private:
  Stream* stream_;
};

/// A read-only stream of evenly spaced values.
class RUNNEL_BROOK_EXPORT iter {
 public:
  /// The extents follow as ints ended by -1, then each component's two ends as doubles.
  iter(int type, ...);
  iter(const ::runnel::bridge::Extents& extents, const Ramp& range);

  operator Iter*() const { return values_; }
  Iter* operator->() const { return values_.operator->(); }

 private:
  stream values_;
};

/// Marks elements that kernels skip. A new mask is all open. Copies share it.
class RUNNEL_BROOK_EXPORT write_mask {
 public:
  static write_mask create(int height, int width);
  write_mask() : mask_(0) {}
  write_mask(const write_mask& other);
  write_mask& operator=(const write_mask& other);
  ~write_mask();

  /// While it is bound, the mask applies to the calling thread's kernels.
  void bind();
  void unbind();
  /// With the test on, closed elements keep their values.
  void enableTest();
  void disableTest();
  /// With this on, each element that is written becomes closed.
  void enableSet();
  void disableSet();
  void clear();

 private:
  ::runnel::bridge::WriteMask* mask_;
};

/// Counts the elements that the calling thread's kernels write between begin and end.
class RUNNEL_BROOK_EXPORT write_query {
 public:
  static write_query create();
  write_query() : query_(0) {}
  write_query(const write_query& other);
  write_query& operator=(const write_query& other);
  ~write_query();

  void begin();
  void end();
  /// Waits for the count, and so is always true.
  bool poll();
  void wait();
  size_t count();

 private:
  ::runnel::bridge::WriteQuery* query_;
};

/// A shared stream of the given rank whose one element is infinity.
RUNNEL_BROOK_EXPORT stream* sentinelStream(int rank);
/// The indices follow as ints, slowest axis first.
RUNNEL_BROOK_EXPORT void readItem(StreamInterface* source, void* element, ...);

/// The body of a generated stub.
RUNNEL_BROOK_EXPORT void launchKernel(::runnel::bridge::Kernel& kernel, ::runnel::bridge::Arguments arguments,
                                      ::runnel::bridge::Target target);
RUNNEL_BROOK_EXPORT void gatherOp(StreamInterface* result, StreamInterface* indices, StreamInterface* table,
                                  ::runnel::bridge::Kernel& update);
RUNNEL_BROOK_EXPORT void scatterOp(StreamInterface* target, StreamInterface* indices, StreamInterface* source,
                                   ::runnel::bridge::Kernel& combine);

}  // namespace gpu
}  // namespace brook

typedef ::brook::iter __BRTIter;

/// Host to stream, densely packed.
RUNNEL_BROOK_EXPORT void streamRead(::brook::Stream* target, const void* data);
/// Stream to host; returns when it is there.
RUNNEL_BROOK_EXPORT void streamWrite(::brook::Stream* source, void* data);
RUNNEL_BROOK_EXPORT void streamSwap(::brook::stream& a, ::brook::stream& b);
/// The extents of the whole stream, x first; unused components are 0.
RUNNEL_BROOK_EXPORT float4 streamSize(::brook::StreamInterface* source);
/// Prints float data, one line per row.
RUNNEL_BROOK_EXPORT void streamPrint(::brook::StreamInterface* source, bool flat = false);

/// `op` names a reduction of the same file.
#define streamGatherOp(result, indices, table, op) \
  ::brook::gatherOp(result, indices, table, runnel_kernel_##op)
#define streamScatterOp(target, indices, source, op) \
  ::brook::scatterOp(target, indices, source, runnel_kernel_##op)

/// These three give 1 or 0.
RUNNEL_BROOK_EXPORT float finite_float(double value);
RUNNEL_BROOK_EXPORT float isinf_float(double value);
RUNNEL_BROOK_EXPORT float isnan_float(double value);

extern "C" {
/// Memory aligned to 32 bytes.
RUNNEL_BROOK_EXPORT void* brmalloc(size_t size);
RUNNEL_BROOK_EXPORT void* brcalloc(size_t count, size_t size);
RUNNEL_BROOK_EXPORT void* brrealloc(void* memory, size_t size);
RUNNEL_BROOK_EXPORT void brfree(void* memory);

RUNNEL_BROOK_EXPORT const char** brruntimes();
RUNNEL_BROOK_EXPORT void brsetruntime(const char* name);
RUNNEL_BROOK_EXPORT brint64 brmicroseconds();
}
