#pragma once

#include <brook/Stream.h>

#include <deque>
#include <memory>
#include <mutex>
#include <runnel/device.hpp>
#include <string>

#include "runtime/brook/bridge.hpp"

namespace runnel::bridge {

/// The errors of a stream, which its views share.
class StickyErrors {
 public:
  /// Records an error and prints it, since many programs never ask.
  void raise(brook::BRerror code, const std::string& message);
  /// Records an error that was printed where it arose.
  void inherit(brook::BRerror code, const std::string& message);

  [[nodiscard]] bool any() const { return code_ != brook::BR_NO_ERROR; }
  [[nodiscard]] std::string first_message() const;
  [[nodiscard]] brook::BRerror take_code() { return code_.exchange(brook::BR_NO_ERROR); }
  [[nodiscard]] const char* take_log();

  /// Runs `call`, and records what it throws under `code`.
  template <typename Call>
  void guard(brook::BRerror code, Call call) {
    try {
      call();
    } catch (const LaunchError& error) {
      raise(brook::BR_ERROR_KERNEL, error.what());
    } catch (const std::exception& error) {
      raise(code, error.what());
    }
  }

 private:
  mutable std::mutex mutex_;
  std::atomic<brook::BRerror> code_ = brook::BR_NO_ERROR;
  std::string first_message_;
  std::string log_;
  std::string taken_log_;
};

/// The "async" transfers of a stream, which its views share. They end in order.
class Transfers {
 public:
  Transfers() = default;
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  /// Drops an unfinished write with a warning, since its host memory may be gone.
  ~Transfers();

  /// `code` is BR_ERROR_READ or BR_ERROR_WRITE.
  void add(Event event, brook::BRerror code);
  [[nodiscard]] bool empty() const;
  /// Ends those that are ready, or with `wait` all of them. Returns whether none is left.
  bool settle(StickyErrors& errors, bool wait);

 private:
  struct Transfer {
    Event event;
    brook::BRerror code;
  };

  mutable std::mutex mutex_;
  std::deque<Transfer> pending_;
};

struct PlusStream : Counted {
  AnyStream stream{};  ///< Null if its declaration failed.
  std::shared_ptr<StickyErrors> errors = std::make_shared<StickyErrors>();
  std::shared_ptr<Transfers> transfers = std::make_shared<Transfers>();
  brook::Device* device = nullptr;  ///< The one chosen by useDevices, if any.
  int threads = 0;                  ///< From execDomain; 0 for all.

  /// Throws ArgumentError if the declaration failed.
  [[nodiscard]] const AnyStream& values() const;
};

/// The device that the calling thread last gave to useDevices, or null.
[[nodiscard]] brook::Device* chosen_device();

/// The device for the calling thread's new streams, which is opened if need be.
[[nodiscard]] const Device& plus_device();

}  // namespace runnel::bridge
