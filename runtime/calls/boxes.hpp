#pragma once

// Launches and transfers take only boxes. Any other view is read into a new stream or written from one, by a
// launch that the planner fuses with its neighbour, so that the new stream is seldom stored.
#include <deque>
#include <functional>
#include <runnel/kernel.hpp>
#include <span>

namespace runnel {

/// A new stream that gets the elements of a view, whatever the view's access mode.
[[nodiscard]] AnyStream box_copy_of(const AnyStream& view);
/// Queues a copy from a box to a view of its type and shape, whatever their access modes.
void copy_box_to(const AnyStream& box, const AnyStream& view);

// These two check the access.
/// The stream itself if it is a box, and otherwise a copy.
[[nodiscard]] AnyStream readable_box(const AnyStream& stream);
/// Has `fill` write all of a new stream, which then goes to the view.
void write_through_box(const AnyStream& view, const std::function<void(const AnyStream&)>& fill);

/// The boxes that stand for views during one call.
class Boxes {
 public:
  /// The stream itself if it is a box. Otherwise a new one with its access mode, and with its elements if
  /// `use` reads. That does not check the access.
  [[nodiscard]] const AnyStream& box_for(const AnyStream& stream, AccessMode use);
  /// Queues the copies to the views that were to be written.
  void write_back() const;

 private:
  struct Entry {
    AnyStream box;
    AnyStream written;
  };

  std::deque<Entry> entries_;
};

/// Whether a stream that a call takes is no box.
[[nodiscard]] bool needs_boxes(const LaunchOptions& options, std::span<const Argument> arguments);
/// Makes such a call, with the right number of arguments.
void call_on_boxes(const Kernel& kernel, std::span<const Argument> arguments);

}  // namespace runnel
