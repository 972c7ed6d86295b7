#pragma once

#include <memory>
#include <set>
#include <vector>

#include "runtime/launch/driver.hpp"
#include "runtime/launch/queue/launch.hpp"
#include "runtime/stream/transfer.hpp"

namespace runnel {

/// Turns launches into passes over allocations, and so decides where every stream lies.
/// Every member, the destructor too, needs the driver entered.
class Runner {
 public:
  /// Streams that no kernel has written yet are laid out to suit `reader`.
  Runner(Driver& driver, const Settings& settings, Backend reader, PassKernels& kernels,
         const Observers& observers);

  /// Throws Error if the launch fails. What it reads is then intact, unless it scatters to it or the
  /// error is a PartlyWrittenError.
  void run(const Launch& launch);

  /// If an upload throws, the stream has its old value or holds the failure.
  void upload(const View& view, const std::byte* first, const HostStrides& strides);
  void download(const View& view, std::byte* first, const HostStrides& strides);

  /// An upload that reads the stream back only if memory is short. Returns the buffer that the device
  /// copies from, if any.
  [[nodiscard]] Pool::Loan upload_staged(const View& view, const std::byte* first,
                                         const HostStrides& strides);
  /// Has the device copy a view to a buffer, from which a download need not wait for later work.
  [[nodiscard]] View snapshot(const View& view);

  /// The stream's allocation. If it had none, a new one of zeros or of its mirror's elements.
  const Allocation& materialize(Contents& contents);
  /// Moves a whole stream that is neither pinned nor mirrored into `storage`, for good.
  void pin(const View& stream, Pool::Loan storage);
  /// For those who write to a stream's allocation themselves.
  void note_written(const View& view);
  /// For those who give a stream a foreign form, so that `drop_foreign_copies` finds it.
  void note_foreign(const std::shared_ptr<Contents>& contents);
  void drop_foreign_copies();
  /// Brings the mirrors of the streams that were written up to date. Returns those for which that
  /// failed, which now hold the failure.
  std::vector<std::shared_ptr<Failure>> store_mirrors() noexcept;

  [[nodiscard]] Layout layout_for(Storage storage, const Coordinates& extents, const ElementType& type,
                                  std::int32_t lanes) const;
  [[nodiscard]] Layout default_layout(const Contents& contents) const;

  [[nodiscard]] Pool& pool() { return pool_; }
  [[nodiscard]] PassKernels& kernels() { return kernels_; }
  [[nodiscard]] Backend reader() const { return reader_; }

 private:
  void run_pass(const Launch& launch, std::int32_t lanes);
  /// Runs a launch whose outputs include views as one pass that scatters to them. False if it has none, or
  /// cannot run so.
  [[nodiscard]] bool try_in_views(const Launch& launch);
  /// `write_view` as one pass. False if the device or the stream does not suit that.
  [[nodiscard]] bool try_placing(const View& target, const Binding& fresh, Backend backend);
  /// See spread.hpp.
  void run_spread(const Launch& launch, std::int32_t ways, std::int32_t lanes);

  [[nodiscard]] Program& program_for(const PassKernel& kernel, Backend backend);
  [[nodiscard]] Storage output_storage(const Launch& launch, const Placement& placement) const;

  /// The layout of an output in a pass whose grid is that of `lead`, a pinned output.
  [[nodiscard]] Layout layout_beside(const Layout& lead, const ElementType& type) const;

  /// Gives a scatter array a buffer that only this parameter sees. Returns what it had before or, if the
  /// stream is pinned, that buffer. Null if it needs none.
  [[nodiscard]] Pool::Loan prepare_scatter(Contents& contents, bool also_read);
  /// If a launch reads only a small part of a stream that it scatters to, binds its reads to storage that
  /// holds just that part, and returns that storage.
  [[nodiscard]] Pool::Loan copy_what_is_read(const Launch& launch, Contents& contents,
                                             std::span<Binding> bindings);
  /// Moves the elements that a pass wrote to a temporary into the view that they are meant for.
  /// They start at `from` in the temporary.
  void write_view(const View& target, const Allocation& fresh, const Coordinates& from, Backend backend);

  Driver& driver_;
  const Settings& settings_;
  Backend reader_;
  PassKernels& kernels_;
  const Observers& observers_;
  Pool pool_;
  std::vector<std::shared_ptr<Contents>> stale_mirrors_;
  std::set<std::weak_ptr<Contents>, std::owner_less<>> with_foreign_;
  std::size_t live_with_foreign_ = 0;  ///< When those that had expired were last removed.
  Memo<std::unique_ptr<Program>> programs_{256};
};

}  // namespace runnel
