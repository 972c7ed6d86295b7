#pragma once

// Brook+'s streams. Dimensions and corners list x first.
// A call that fails prints the cause and leaves an error on the stream; see StreamBase::error.

#include <brook/Device.h>
#include <brook/ErrorCodes.h>
#include <brook/VectorDataType.h>
#include <brook/bridge.h>
#include <brook/c_library.h>

namespace runnel {
namespace bridge {
struct PlusStream;
}  // namespace bridge
}  // namespace runnel

namespace brook {
inline namespace plus {
/// The part of Stream<T> that does not depend on T. Copies share the elements and their errors.
class RUNNEL_BROOK_EXPORT StreamBase {
 public:
  StreamBase(const StreamBase& other);
  StreamBase& operator=(const StreamBase& other);
  ~StreamBase();

  /// Host to stream. The host's memory is free again on return, whatever the flags.
  void read(const void* data, const char* flags = 0);
  /// Stream to host. With the flag "async" the data arrives by the time that `isSync` is true or
  /// `finish` returns, and the memory must last until then.
  void write(void* data, const char* flags = 0) const;

  /// Polls the "async" transfers of the stream and its views. If there are none, it is `finish`.
  bool isSync();
  /// Waits for those transfers and for the stream's value.
  void finish();

  /// Waits for the stream's value, then returns its first error and clears that.
  /// An error passes from a kernel's inputs to its outputs.
  BRerror error();
  /// The messages since the last call, valid until the next.
  const char* errorLog();

  Device* getDevices(unsigned int* count);
  /// Properties tie a stream to Direct3D, so this gives BR_ERROR_NOT_SUPPORTED.
  void setProperty(const char* name, void* value);

  ::runnel::bridge::PlusStream& state() const { return *state_; }

 protected:
  StreamBase(const ::runnel::bridge::Layout& layout, unsigned int rank, const unsigned int* dimensions);
  StreamBase(const ::runnel::bridge::Layout& layout, const ::runnel::bridge::Extents& extents);

  StreamBase view(const unsigned int* begin, const unsigned int* end) const;
  StreamBase view(const int* begin, const int* end, int rank) const;
  StreamBase limited(int threads) const;
  void copy(const StreamBase& source);

 private:
  explicit StreamBase(::runnel::bridge::PlusStream* adopted) : state_(adopted) {}

  ::runnel::bridge::PlusStream* state_;
};

template <typename T>
class Stream : public StreamBase {
 public:
  Stream(unsigned short rank, const unsigned int* dimensions)
      : StreamBase(::runnel::bridge::layout_of<T>(), rank, dimensions) {}
  explicit Stream(const ::runnel::bridge::Extents& extents)
      : StreamBase(::runnel::bridge::layout_of<T>(), extents) {}

  /// A live view of the half-open box between two corners.
  Stream domain(const unsigned int* begin, const unsigned int* end) const { return Stream(view(begin, end)); }
  Stream domain(int begin, int end) const { return Stream(view(&begin, &end, 1)); }
  Stream domain(int2 begin, int2 end) const { return Stream(view(begin, end, 2)); }
  Stream domain(int3 begin, int3 end) const { return Stream(view(begin, end, 3)); }
  Stream domain(int4 begin, int4 end) const { return Stream(view(begin, end, 4)); }

  /// This rank-1 stream, as an output of which a kernel runs only the first `threads` elements.
  Stream execDomain(int threads) const { return Stream(limited(threads)); }

  /// Copies the elements of a stream of the same shape.
  void assign(const Stream& source) { copy(source); }

 private:
  explicit Stream(const StreamBase& base) : StreamBase(base) {}
};

/// The base of a generated kernel object, of which each thread has its own.
struct RUNNEL_BROOK_EXPORT KernelBase {
  /// These two restrict the next call to a box of its outputs.
  void domainOffset(uint4 offset);
  void domainSize(uint4 size);

  /// The body of a generated call operator.
  void launchKernel(::runnel::bridge::Kernel& kernel, ::runnel::bridge::Arguments arguments,
                    ::runnel::bridge::Target target);

  // Public, because a thread-local object of C++98 must be plain data.
  unsigned int next_offset[4];
  unsigned int next_size[4];
  bool has_offset;
  bool has_size;
};

}  // namespace plus
}  // namespace brook

template <typename T>
void streamRead(::brook::Stream<T> target, const void* data) {
  target.read(data);
}

template <typename T>
void streamWrite(const ::brook::Stream<T>& source, void* data) {
  source.write(data);
}
