#pragma once

// One device over several processes.
#include <cstddef>
#include <functional>
#include <memory>
#include <runnel/device.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace runnel {

/// How the processes of one device reach each other. runnel/mpi.hpp has one.
class RUNNEL_EXPORT Ranks {
 public:
  struct Message {
    int peer = 0;
    std::span<std::byte> bytes;
  };

  virtual ~Ranks() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int count() const = 0;
  /// Among those on the same machine.
  [[nodiscard]] virtual int rank_on_machine() const = 0;

  /// Gives each rank the bytes of all, in order.
  virtual void all_gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  /// Starts messages, which arrive in order between two ranks. `wait` follows.
  virtual void start(std::span<const Message> sends, std::span<const Message> receives) = 0;
  virtual void wait() = 0;

  /// Runnel sets this. Call it if the transport is about to end while this object lives.
  std::function<void()> before_end;
};

/// A device whose streams are spread over the ranks, each of which opens a device of its own with these
/// options. All ranks call this, and then make the same calls. If they do not, or one fails, all get
/// DeviceLostError.
[[nodiscard]] RUNNEL_EXPORT Device open_over(std::unique_ptr<Ranks> ranks, const DeviceOptions& options = {});

/// From now on, `Device::open` opens devices over these ranks. Call it once, before other threads start.
RUNNEL_EXPORT void spread_all_devices(std::unique_ptr<Ranks> ranks);

// The rest takes an ordinary device for one of a single rank.

struct Rank {
  int index = 0;
  int count = 1;
};
[[nodiscard]] RUNNEL_EXPORT Rank rank_of(const Device& device);

/// The corners of a box, which may be empty. It is one run of the stream's elements in C order.
struct Share {
  Index begin;
  Index end;
  std::size_t first = 0;  ///< In C order.
  std::size_t size = 0;
};
/// This rank's. These three throw ArgumentError for a view.
[[nodiscard]] RUNNEL_EXPORT Share share_of(const AnyStream& stream);
/// All ranks call these, each with its own share's elements.
RUNNEL_EXPORT void upload_share_bytes(const AnyStream& stream, const void* data);
RUNNEL_EXPORT void download_share_bytes(const AnyStream& stream, void* data);

namespace detail {
/// Throws ShapeError on all ranks unless each has as many values as its share has elements.
RUNNEL_EXPORT void require_share_size(const AnyStream& stream, std::size_t count);
/// Drops what the process prints. If it fails, it shows the end of its standard error after all.
RUNNEL_EXPORT void keep_quiet(int rank);
}  // namespace detail

template <Element T>
void upload_share(const Stream<T>& stream, std::span<const std::type_identity_t<T>> values) {
  detail::require_share_size(stream, values.size());
  upload_share_bytes(Stream<T>(AnyStream(stream)), values.data());
}

template <Element T>
[[nodiscard]] std::vector<T> download_share(const Stream<T>& stream) {
  std::vector<T> values(share_of(stream).size);
  download_share_bytes(Stream<T>(AnyStream(stream)), values.data());
  return values;
}

/// Waits until all ranks have come to the same `step`, and gives each the texts of all.
[[nodiscard]] RUNNEL_EXPORT std::vector<std::string> share_text(const Device& device, std::string_view step,
                                                                const std::string& own);
/// The same, but gives only the first that is not empty, after the name of its rank.
[[nodiscard]] RUNNEL_EXPORT std::string first_problem(const Device& device, std::string_view step,
                                                      const std::string& problem);

}  // namespace runnel
