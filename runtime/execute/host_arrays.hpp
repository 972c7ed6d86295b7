#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "runtime/execute/device_state.hpp"

namespace runnel::detail {

/// The caller's memory under a stream. A device that cannot work there loads it as a mirror, whenever
/// the stream has no allocation, and writes back only when the caller asks for the memory.
class HostArray final : public Mirror {
 public:
  HostArray(std::set<HostArray*>& in_use, const std::shared_ptr<Contents>& stream, std::byte* first,
            bool may_write)
      : contents(stream),
        data(first),
        size(volume(stream->extents) * stream->type.size),
        writable(may_write),
        in_use_(in_use) {}

  void load(Runner& runner, const View& stream) override;
  void store(Runner& runner, const View& stream) override;

  std::weak_ptr<Contents> contents;
  std::byte* data;   ///< Null once the stream's last handle has gone.
  std::size_t size;  ///< In bytes.
  bool writable;
  std::uint64_t serial = 0;   ///< Orders the arrays alike in every run.
  std::uint64_t version = 0;  ///< Of the contents, when the memory last matched them.

 private:
  std::set<HostArray*>& in_use_;
};

/// A device's streams over host memory. Hold the device's lock.
class HostArrays {
 public:
  explicit HostArrays(DeviceState& device) : device_(device) {}

  /// Puts a new stream that is not empty over this memory.
  /// Throws ArgumentError if another stream has some of it, and either may write.
  void add(const std::shared_ptr<Contents>& contents, std::byte* data, bool writable);
  /// Runs the stream's recorded work and writes it back, for the last time.
  void remove(const std::shared_ptr<Contents>& contents) noexcept;

  /// Tells the CallLog of the streams that calls have written since it last heard of them.
  void log_results();

  // These need the driver entered, and no recorded launch that uses the stream.

  /// Brings the memory under a stream up to date and returns it, or null if the stream has none.
  /// If the caller `may_change` it, the device forgets its own copy.
  std::byte* hand_back(const std::shared_ptr<Contents>& contents, bool may_change);
  void hand_back_all();

 private:
  [[nodiscard]] HostArray* find(const std::shared_ptr<Contents>& contents) const;

  [[nodiscard]] bool conflicts_with_any(const HostArray& array) const;
  [[nodiscard]] std::set<std::pair<std::uintptr_t, HostArray*>>& peers_of(const HostArray& array);

  void log_result(const HostArray& array);

  DeviceState& device_;
  std::uint64_t added_ = 0;
  std::unordered_map<const Contents*, std::shared_ptr<HostArray>> arrays_;
  /// By whether they are writable and by the bits in their size, which bounds how far back one that overlaps
  /// an address can start.
  std::map<std::pair<bool, int>, std::set<std::pair<std::uintptr_t, HostArray*>>> by_address_;
  std::set<HostArray*> in_use_;  ///< Those of which the device has a copy of its own.
};

}  // namespace runnel::detail
