#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/backend/observer.hpp"
#include "runtime/plan/launch.hpp"

namespace runnel {

namespace detail {
class DeviceState;
}  // namespace detail

enum class CallKind : std::uint8_t { kKernel, kLibrary };

/// Returns false, and does nothing, if the thread is in a call already. Otherwise `end_user_call` must
/// follow.
[[nodiscard]] bool begin_user_call(std::string_view name, CallKind kind);
void end_user_call() noexcept;
/// The name of the thread's call, or "".
[[nodiscard]] std::string_view user_call();

/// The time of one call of a kernel.
class KernelCallScope {
 public:
  explicit KernelCallScope(std::string_view name) : is_outermost_(begin_user_call(name, CallKind::kKernel)) {}
  KernelCallScope(const KernelCallScope&) = delete;
  KernelCallScope& operator=(const KernelCallScope&) = delete;
  ~KernelCallScope() {
    if (is_outermost_) {
      end_user_call();
    }
  }

 private:
  bool is_outermost_;
};

/// Is shown a program's data, so that two runs can be compared.
class Witness {
 public:
  struct Sight {
    std::string_view call;  ///< That wrote the elements last.
    /// Counts the device's calls from 1, or else what the program has read back.
    std::int64_t number = 0;
    const ElementType& type;
    Coordinates extents{};
    std::span<const std::byte> elements;
  };

  virtual ~Witness() = default;

  /// Whether it wants what each call writes, and not what the program reads back.
  [[nodiscard]] virtual bool follows_calls() const = 0;
  /// Returns false if it wants no more.
  virtual bool see(const Sight& sight) = 0;
};

/// Ties a device's work to the calls that the user wrote. It does nothing while the device has no observers.
/// Hold the device's lock.
class CallLog : public std::enable_shared_from_this<CallLog> {
 public:
  explicit CallLog(detail::DeviceState& device) : device_(device) {}

  void show_to(std::shared_ptr<Witness> witness) { witness_ = std::move(witness); }
  [[nodiscard]] bool has_witness() const { return witness_ != nullptr; }

  /// Sets its `call`.
  void note_launch(Launch& launch);
  /// `otherwise` stands for the call if there is none.
  void note_write(const View& view, std::string_view otherwise);
  /// What a library uploads is a table of its own, and no result of its call.
  void note_upload(const View& view);
  /// The elements are about to reach the host.
  void note_read(const View& view);

  /// Where streams lie in the host's memory, a library's own code runs between these two. That counts as a
  /// pass.
  void note_mapped(const View& view);
  void note_unmapped();

  /// Shows the witness what the call has written. This one takes the lock.
  void end_call();

 private:
  [[nodiscard]] std::string_view lasting_name(std::string_view otherwise);
  void show(const View& view, std::int64_t number);

  detail::DeviceState& device_;
  std::set<std::string, std::less<>> names_;
  std::shared_ptr<Witness> witness_;
  std::vector<std::weak_ptr<Contents>> written_;
  std::int64_t calls_ = 0;
  std::int64_t readbacks_ = 0;
  int open_mappings_ = 0;
  Activity native_work_;
};

}  // namespace runnel
