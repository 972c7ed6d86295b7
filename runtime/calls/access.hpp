#pragma once

// The insides of the public handles.

#include <atomic>
#include <memory>
#include <runnel/device.hpp>
#include <runnel/module.hpp>

#include "runtime/execute/device_state.hpp"
#include "runtime/ir/analysis/ownership.hpp"
#include "runtime/language/definition.hpp"
#include "runtime/stream/arrangement.hpp"

namespace runnel {
struct Marker;

/// Whether `mode` allows all that `use` does.
[[nodiscard]] constexpr bool includes(AccessMode mode, AccessMode use) {
  return mode == use || mode == AccessMode::kReadWrite;
}
}  // namespace runnel

namespace runnel::detail {

/// What the handles to one stream and to its views share.
struct StreamState {
  StreamState(std::shared_ptr<DeviceState> owner, std::shared_ptr<Contents> elements)
      : device(std::move(owner)), contents(std::move(elements)) {}
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState();

  /// No mapping and no release to the application stands in the way of any use.
  [[nodiscard]] bool is_at_rest() const {
    return reading_maps == 0 && writing_maps == 0 && !contents->sharing.released;
  }

  std::shared_ptr<DeviceState> device;  ///< Declared first, since it must outlive the contents.
  std::shared_ptr<Contents> contents;
  // How many mappings it has, of each kind.
  mutable std::atomic<int> reading_maps = 0;
  mutable std::atomic<int> writing_maps = 0;
  bool over_host_memory = false;
};

struct KernelState {
  explicit KernelState(ir::Kernel source)
      : code(std::move(source)),
        fingerprint(runnel::fingerprint(code)),
        identity(fingerprint ^ std::hash<std::string>()(code.signature.name)),
        writes_own_position(ir::writes_only_own_position(code)) {}

  static inline std::atomic<std::uint64_t> made = 0;

  ir::Kernel code;
  std::uint64_t serial = ++made;  ///< No other in the process has it.
  std::uint64_t fingerprint;
  std::uint64_t identity;                             ///< Differs for the same code under another name.
  bool writes_own_position;                           ///< In its scatter arrays.
  mutable std::atomic<int> associativity_trials = 0;  ///< That it has passed.
  language::Definition definition;                    ///< Null unless it is written in the kernel language.
  bool launchable = true;                             ///< If not, `code` has only a signature.
};

struct Access {
  static DeviceState& state(const Device& device) { return *device.state_; }
  /// Throws ArgumentError for a null handle.
  static const StreamState& state(const AnyStream& stream);
  static const StreamState* state_or_null(const AnyStream& stream) { return stream.state_.get(); }
  static const KernelState& state(const Kernel& kernel) { return *kernel.state_; }
  static const LaunchOptions& options(const Kernel& kernel) { return kernel.options_; }

  /// Null for a box.
  static const Arrangement* arrangement(const AnyStream& stream) { return stream.arrangement_.get(); }
  /// A box of the stream that holds all of the elements.
  static View bounds(const AnyStream& stream) {
    return {state(stream).contents, stream.is_box()
                                        ? Box{x_first(stream.origin_, 0), x_first(stream.shape_, 1)}
                                        : stream.arrangement_->bounds()};
  }

  /// Throws ArgumentError unless the stream is a box.
  static View view(const AnyStream& stream);
  /// The same, for a call that will use the elements so. Throws ArgumentError with the `refusal`.
  static View view(const AnyStream& stream, AccessMode use);
  /// Why the handle's access mode or a mapping rules this use out, or "".
  static std::string_view refusal(const AnyStream& stream, AccessMode use);
  static void require(const AnyStream& stream, AccessMode use);
  /// Tells the stream that the device's Transfers know its host memory.
  static void note_host_memory(const AnyStream& stream) { stream.state_->over_host_memory = true; }

  static Device device(std::shared_ptr<DeviceState> state) {
    Device device;
    device.state_ = std::move(state);
    return device;
  }

  /// Throws unless the type and shape are valid.
  static AnyStream stream(const Device& device, const ElementType& type, const Shape& shape);

  static Event event(std::shared_ptr<DeviceState> device, Marker&& marker);

  static Kernel kernel(std::shared_ptr<const KernelState> state) {
    Kernel kernel;
    kernel.state_ = std::move(state);
    return kernel;
  }
  static Kernel kernel(ir::Kernel code) {
    return kernel(std::make_shared<const KernelState>(std::move(code)));
  }
  static const std::shared_ptr<const KernelState>& shared_state(const Kernel& kernel) {
    return kernel.state_;
  }

  static const ModuleState& state(const Module& module);
  static Module module(std::shared_ptr<const ModuleState> state) {
    Module module;
    module.state_ = std::move(state);
    return module;
  }
};

}  // namespace runnel::detail
