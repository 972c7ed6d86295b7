#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <runnel/element_type.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/backend/pool.hpp"
#include "runtime/plan/damage.hpp"
#include "runtime/plan/foreign.hpp"

namespace runnel {

class Runner;
struct View;

/// An object outside the runtime that holds a stream's elements in a form that passes cannot address.
/// Passes work on a copy. Both calls have the driver entered and take all of the stream.
class Mirror {
 public:
  virtual ~Mirror() = default;

  /// Writes the object's elements to a new stream.
  virtual void load(Runner& runner, const View& stream) = 0;
  virtual void store(Runner& runner, const View& stream) = 0;
};

/// How the application can see a stream's elements without a handle.
struct Sharing {
  /// The allocation is never swapped for another: every write ends up in it.
  bool pinned = false;
  std::shared_ptr<Mirror> mirror{};
  std::shared_ptr<void> objects{};     ///< What a backend keeps about those that it shares.
  std::atomic<bool> released = false;  ///< The application has it, so no call may use it.

  [[nodiscard]] bool is_active() const { return pinned || mirror; }
};

/// A stream's elements, as of the launches that have run: for each, a value or an error.
struct Contents {
  ElementType type;
  Shape shape;
  Coordinates extents{};
  std::uint64_t form = 0;   ///< A digest of the type and the shape, if a handle can refer to it.
  Pool::Loan allocation{};  ///< Null while all elements are zero, or are only in a mirror or `foreign`.
  std::unique_ptr<ForeignForm> foreign{};
  Damage damage{};
  /// The launch that writes it next has been given its storage, or makes its last value needless.
  bool is_surrendered = false;
  /// Downloads that will read the allocation, unless it is about to be written.
  std::vector<std::weak_ptr<View>> borrowers{};
  bool queued = false;               ///< A recorded launch refers to it.
  std::uint32_t number_in_plan = 0;  ///< The Planner's own.
  /// Its last handle is gone, so only recorded launches can still read it.
  std::atomic<bool> abandoned = false;

  std::uint64_t version = 0;       ///< Grows with each write.
  std::string_view last_writer{};  ///< The user's call, if a Witness needs it.
  Sharing sharing{};

  [[nodiscard]] Box all() const { return {.extents = extents}; }
};

struct View {
  std::shared_ptr<Contents> contents;
  Box box;

  [[nodiscard]] bool is_whole() const { return box.extents == contents->extents; }
  /// That of any of its elements, or null.
  [[nodiscard]] std::shared_ptr<Failure> failure() const { return contents->damage.in(box); }
  /// For a write that broke off. Returns the new failure.
  std::shared_ptr<Failure> lose(std::string reason) const {  // NOLINT(modernize-use-nodiscard)
    auto failure = std::make_shared<Failure>(Failure{std::move(reason)});
    contents->damage.add(box, failure, EarlierValue::kLost);
    return failure;
  }
  friend bool operator==(const View&, const View&) = default;
};

/// All of a new stream of zeros that no handle refers to.
[[nodiscard]] inline View new_view(const ElementType& type, const Coordinates& extents) {
  auto contents = std::make_shared<Contents>();
  contents->type = type;
  contents->extents = extents;
  return {std::move(contents), {.extents = extents}};
}

/// The number of axes up to the last whose extent is not 1; at least 1.
[[nodiscard]] inline int used_rank(const Coordinates& extents) {
  int rank = kMaxRank;
  while (rank > 1 && extents[rank - 1] == 1) {
    --rank;
  }
  return rank;
}

}  // namespace runnel
