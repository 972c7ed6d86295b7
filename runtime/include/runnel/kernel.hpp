#pragma once

#include <array>
#include <memory>
#include <optional>
#include <runnel/argument.hpp>
#include <runnel/options.hpp>
#include <runnel/signature.hpp>
#include <span>
#include <string_view>
#include <utility>

namespace runnel {

namespace detail {
struct KernelState;
}  // namespace detail

/// How a kernel is launched, apart from its arguments.
struct LaunchOptions {
  Backend backend = Backend::kAuto;

  /// Take Brook's rules: shapes in any ratio, any rank for a gather, float streams of another width than
  /// their parameter, and Brook's launch domains, reductions and `vout`.
  bool brook_rules = false;

  /// Run only the half-open box between these corners; other elements keep their values. A kernel
  /// whose outputs are all scatter arrays runs over this box of its inputs, whatever the arrays' shape.
  std::optional<std::pair<Index, Index>> region{};

  /// A `uint` stream of the outputs' shape. Where it is not zero, the outputs keep their values.
  AnyStream mask{};

  /// A `uint` stream of the outputs' shape. Gets 0 where `mask` or `discard` kept the old values,
  /// and 1 elsewhere.
  AnyStream written{};
  /// Promises that the launch stores to every element of its scatter outputs, which then need not be cleared
  /// or copied first, and lose any failure. An element that it misses has an unspecified value.
  bool overwrites = false;

  /// An input's extent may be any multiple or divisor of the launch's, and its elements are then skipped or
  /// repeated. Without this, inputs broadcast as in NumPy.
  bool resize = false;
};

/// A compiled kernel. It runs on the device that holds its streams.
class RUNNEL_EXPORT Kernel {
 public:
  /// Checks the arguments, records the launch and returns. All reads see the data from before the
  /// call, also where an output is an input too. A reduction or an accumulator into a variable, and a kernel
  /// with a `vout`, wait for their result.
  /// A value may stand for an input stream, and a stream of one element for a constant.
  /// Throws ArgumentError, CompileError for a reduction that is not associative, or DeviceError if the
  /// backend cannot run it; no stream has then changed.
  template <typename... Arguments>
  void operator()(Arguments&&... arguments) const {
    call(std::array<Argument, sizeof...(Arguments)>{
        Argument::borrowing(std::forward<Arguments>(arguments))...});
  }

  /// The same, for arguments put together at run time.
  void call(std::span<const Argument> arguments) const;

  /// This kernel, run by the named backend whatever the device's own choice.
  [[nodiscard]] Kernel on(Backend backend) const;
  [[nodiscard]] Kernel on(std::string_view backend) const { return on(parse_option<Backend>(backend)); }

  /// This kernel, over the box between two corners only. See LaunchOptions::region.
  [[nodiscard]] Kernel over(const Index& begin, const Index& end) const;

  /// This kernel, with those options that are set here in place of its own.
  [[nodiscard]] Kernel with(const LaunchOptions& options) const;

  [[nodiscard]] const Signature& signature() const&;
  [[nodiscard]] Signature signature() const&& { return signature(); }
  [[nodiscard]] const std::string& name() const& { return signature().name; }
  [[nodiscard]] std::string name() const&& { return name(); }

 private:
  friend struct detail::Access;
  Kernel() = default;

  std::shared_ptr<const detail::KernelState> state_;
  LaunchOptions options_;
};

/// Brook's `streamGatherOp`. For each i in row-major order, `result[i] = table[indices[i]]`, and
/// then the reduction kernel `update` is applied to that entry, as both of its operands.
/// `indices` has the shape of `result` and one float per axis of `table`, x first.
/// Runs on the host. Throws ShapeError for an index out of range, before anything is written.
RUNNEL_EXPORT void gather_op(const AnyStream& result, const AnyStream& indices, const AnyStream& table,
                             const Kernel& update);

/// Brook's `streamScatterOp`, which does not scatter: `combine` folds `source[indices[i]]` into
/// `target[i]`. Otherwise as gather_op.
RUNNEL_EXPORT void scatter_op(const AnyStream& target, const AnyStream& indices, const AnyStream& source,
                              const Kernel& combine);

}  // namespace runnel
