#pragma once

// Work that a backend defines itself, such as a raw shader, takes its turn among recorded launches.

namespace runnel {

class Runner;
struct Contents;
struct Launch;

/// Runs in place of a launch's kernel, which then only says how each view is used, and is never fused.
class ForeignWork {
 public:
  virtual ~ForeignWork() = default;
  /// Throws Error if it fails.
  virtual void run(Runner& runner, const Launch& launch) const = 0;
};

/// A stream's elements in a form that only foreign work reads. Runner::note_written drops it, and its
/// destructor touches no driver.
class ForeignForm {
 public:
  virtual ~ForeignForm() = default;
  /// Gives `contents`, which has no allocation, one with these elements.
  virtual void restore(Runner& runner, Contents& contents) = 0;
  /// Gives back the storage of whatever can be made again.
  virtual void drop_copies() = 0;
};

}  // namespace runnel
