#pragma once

// The interface that a backend implements.

#include <cstdint>
#include <memory>
#include <runnel/capabilities.hpp>
#include <runnel/device_info.hpp>
#include <runnel/error.hpp>
#include <span>
#include <vector>

#include "runtime/backend/observer.hpp"
#include "runtime/backend/schedule.hpp"
#include "runtime/backend/settings.hpp"
#include "runtime/ir/ir.hpp"
#include "runtime/stream/memory.hpp"

namespace runnel {

class Pool;

/// The elements that a stream parameter sees. Never empty.
struct Binding {
  const Allocation* allocation = nullptr;
  Box box;
};

/// One run of a kernel over every element of a domain that is not empty.
///
/// An input's box has the domain's extents. An output is a whole allocation of those extents, laid
/// out as the program's Placement asks. No allocation that is written is bound twice, unless it allows that.
struct Pass {
  Coordinates domain{};
  std::span<const Binding> bindings;  ///< One per parameter; unused for constants.
  /// One per component of each constant parameter, in order, as ir::Instruction::bits.
  std::span<const std::uint64_t> constants;
  Schedule schedule{};
  /// Who to tell about code that is compiled only now. May be null.
  const Observers* observers = nullptr;
  Pool* pool = nullptr;  ///< For temporaries.
  /// Until Driver::order_passes, only passes and the members of Memory follow. It may overlap those that
  /// do not depend on it.
  bool may_overlap = false;
  bool keeps_in_cache = false;  ///< A later stage of its Pipeline reads what it writes.
};

/// How a program wants the streams that it writes.
struct Placement {
  Storage storage = Storage::kBuffer;  ///< Of outputs.
  std::int32_t max_lanes = 1;          ///< All outputs of a pass get the same lanes, at most these.
  /// How many neighbours gain from being computed together, even if a texel holds fewer.
  std::int32_t elements_together = 1;
  /// An output in `storage` may share its allocation with inputs. The program then reads each element before
  /// it writes it, and throws only PartlyWrittenError once it has started.
  bool in_place = false;
};

/// How a backend likes the runtime to plan for it. No result depends on these.
struct Preferences {
  Storage storage = Storage::kBuffer;  ///< For uploads that it will probably read.
  bool scatters_to_views = false;  ///< It writes a view of a buffer sooner so than by a temporary and copies.
  std::int32_t reduction_group =
      0;  ///< The largest work group for long rows; 0 if single elements do better.
  ReductionWalks reduction_walks{};
  bool reduces_runs = false;          ///< It takes the pass kernels of reductions.
  std::int32_t pipeline_threads = 0;  ///< How many tiles of a Pipeline it runs at once; 0 if it takes none.
};

/// A driver cut a kernel's loops short. Fewer elements per invocation may yet succeed.
class LoopCapError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// The device is out of memory. The same call may succeed once storage has been freed.
class OutOfMemoryError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A launch failed after it began to replace its outputs, so it must not be tried again.
class PartlyWrittenError : public Error {
 public:
  using Error::Error;
};

inline constexpr std::uint64_t kEarlierOperand = 1;

/// A reduction's input, in C order, falls into blocks of `length` neighbours in memory, and each of those
/// into runs of `fan_in`, of which the last may be short. They are its last two constants.
struct Runs {
  std::int64_t length = 0;
  std::int64_t fan_in = 0;
};

[[nodiscard]] inline Runs runs_of(std::span<const std::uint64_t> constants) {
  return {static_cast<std::int64_t>(constants[constants.size() - 2]),
          static_cast<std::int64_t>(constants.back())};
}

/// The widest element of such a reduction.
inline constexpr std::uint32_t kMaxRunElementBytes = 32;

/// A kernel made ready for one backend.
///
/// The kernel is a *pass kernel*, from which the runtime has removed most of the language:
///  - Parameters are kConstant, kInput, kGather, kOutput or kScatter. Scatter arrays lie in buffers.
///  - Stream components are kFloat, kDouble, kInt32, kUint32, kUint16 or kUint8, at the offsets of
///    the bound stream's own elements. Constants are kFloat, kDouble, kInt32 or kUint32.
///  - kInput reads only inputs and kGather only gather arrays. kPosition is always of kDomain.
///  - There is no kExtent, kPush or kDiscard, and every component of every output is written.
///  - With a group size, the domain's x extent is a multiple of it.
///
/// A backend that `reduces_runs` also gets kernels whose signature says `reduction`. That code is an
/// operator. Its kInput of the one input is the later operand, or with kEarlierOperand the earlier. Each
/// element of the output, which has the same type, is the pairwise tree over one of the input's Runs.
class Program {
 public:
  virtual ~Program() = default;

  [[nodiscard]] virtual Placement placement() const = 0;
  /// May return before the work is done. Throws DeviceError if it cannot give the right answer.
  virtual void run(const Pass& pass) = 0;
};

/// Rows beyond those of a tile.
struct Halo {
  std::int32_t before = 0;
  std::int32_t after = 0;
};

/// Passes that run one tile of rows at a time, so that what one writes is still in the cache when the next
/// reads it. A row is one index of a domain's outermost axis. Tiles do not depend on each other.
struct Pipeline {
  struct Stage {
    Program* program = nullptr;
    Pass pass{};
    Halo halo{};                       ///< It computes these rows too, for later stages.
    std::int32_t rows_per_result = 1;  ///< More for a reduction along that axis.
  };

  /// A stream that only the pipeline sees. Each tile has its own rows of it, and its bindings no allocation.
  struct Intermediate {
    std::int64_t row_bytes = 0;
    int axis = 0;
    Halo halo{};
    std::vector<std::pair<std::size_t, std::size_t>> uses{};  ///< Stages, and their parameters.
  };

  std::vector<Stage> stages{};
  std::vector<Intermediate> intermediates{};
  std::int32_t rows = 0;
  std::int32_t tile_rows = 0;
};

/// Names a point in a driver's work. A later point never has a lower number.
using Fence = std::uint64_t;

/// An open device. The runtime makes one call at a time, from any thread. All but those marked
/// const, and the destruction of slabs and programs, happen between `enter` and `leave`.
class Driver : public Memory {
 public:
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  [[nodiscard]] virtual Capabilities capabilities(Backend backend) const = 0;
  [[nodiscard]] virtual Preferences preferences(Backend /*backend*/) const { return {}; }
  /// Why `backend` cannot run this kernel and what to do about it, or "" if it can.
  [[nodiscard]] virtual std::string refusal(Backend backend, const ir::Kernel& kernel) const = 0;

  /// Of this process, among those that the device is spread over.
  [[nodiscard]] virtual int rank() const { return 0; }

  /// Throws DeviceError if the device cannot be used on the calling thread.
  virtual void require_thread() const {}
  /// Throws DeviceLostError if any earlier call found the device lost. So does `enter`.
  virtual void require_alive() const {}
  virtual void enter() {}
  virtual void leave() noexcept {}

  [[nodiscard]] virtual std::unique_ptr<Program> compile(Backend backend, const ir::Kernel& kernel) = 0;
  /// Only if it has `pipeline_threads`. If it throws, it has written nothing.
  virtual void run(const Pipeline& /*pipeline*/) { throw DeviceError("this backend runs no pipelines"); }
  /// Makes all later work, of any kind, come after the passes so far. Does not wait.
  virtual void order_passes() {}
  /// Returns when all passes have finished. Work that fails after its call has returned loses the device.
  virtual void wait() = 0;

  /// Marks the end of the work so far, which then gets done with no further call.
  [[nodiscard]] virtual Fence fence() {
    wait();
    return 0;
  }
  /// Whether the work before a fence has finished. With `wait`, returns only when it has.
  [[nodiscard]] virtual bool passed(Fence /*fence*/, bool /*wait*/) { return true; }

  /// Where the nanoseconds at which the work so far was done will be, once the next fence has been
  /// passed. Null on a device without a clock that can be trusted.
  [[nodiscard]] virtual std::shared_ptr<const std::int64_t> timestamp() { return nullptr; }

  /// Reads the device's own clock, if it has one, when the work so far is done. Does not wait.
  virtual void mark_time() {}
  /// Waits for the last two marks, and forgets them. Zero without a clock, which may also be wrong.
  [[nodiscard]] virtual double seconds_between_marks() { return 0; }
};

/// The order in which `auto` tries devices. kGpuFallback is a GPU under a lesser API.
enum class DeviceClass : std::uint8_t { kGpu, kGpuFallback, kCpu, kSoftwareDriver };

/// A device that may open.
class Candidate {
 public:
  virtual ~Candidate() = default;

  [[nodiscard]] virtual DeviceClass device_class() const = 0;
  /// What to call it if it does not open.
  [[nodiscard]] virtual std::string label() const = 0;
  /// Throws DeviceError with the cause, also if it lacks something that the settings name.
  [[nodiscard]] virtual std::unique_ptr<Driver> open(const Settings& settings) const = 0;
};

using Candidates = std::vector<std::unique_ptr<Candidate>>;

}  // namespace runnel
