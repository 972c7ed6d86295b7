#include "runtime/plan/damage.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace runnel {
namespace {

std::int32_t end_of(const Box& box, int axis) { return box.origin[axis] + box.extents[axis]; }

Box intersection(const Box& a, const Box& b) {
  Box common;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    common.origin[axis] = std::max(a.origin[axis], b.origin[axis]);
    common.extents[axis] = std::max(0, std::min(end_of(a, axis), end_of(b, axis)) - common.origin[axis]);
  }
  return common;
}

bool intersect(const Box& a, const Box& b) { return volume(intersection(a, b).extents) > 0; }

/// What is left of a box without a hole that lies inside it.
std::vector<Box> boxes_around(const Box& hole, Box rest) {
  std::vector<Box> boxes;
  for (int axis = kMaxRank - 1; axis >= 0; --axis) {
    for (const auto& [begin, end] : {std::pair(rest.origin[axis], hole.origin[axis]),
                                     std::pair(end_of(hole, axis), end_of(rest, axis))}) {
      if (begin < end) {
        boxes.push_back(rest);
        boxes.back().origin[axis] = begin;
        boxes.back().extents[axis] = end - begin;
      }
    }
    rest.origin[axis] = hole.origin[axis];
    rest.extents[axis] = hole.extents[axis];
  }
  return boxes;
}

/// The box that two make, if the second goes on where the first ends.
std::optional<Box> continued(const Box& first, const Box& second) {
  for (int axis = 0; axis < kMaxRank; ++axis) {
    Box next = first;
    next.origin[axis] = end_of(first, axis);
    next.extents[axis] = second.extents[axis];
    if (next == second) {
      next.origin[axis] = first.origin[axis];
      next.extents[axis] += first.extents[axis];
      return next;
    }
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<Failure> Damage::in(const Box& box) const {
  const auto found = std::find_if(boxes_.rbegin(), boxes_.rend(),
                                  [&](const FailedBox& failed) { return intersect(failed.box, box); });
  return found == boxes_.rend() ? nullptr : found->failure;
}

bool Damage::has_lost_all(const Box& box) const {
  return std::ranges::any_of(boxes_, [&](const FailedBox& failed) {
    return failed.earlier == EarlierValue::kLost && intersection(failed.box, box) == box;
  });
}

void Damage::add(const Box& box, std::shared_ptr<Failure> failure, EarlierValue earlier) {
  remove(box, earlier == EarlierValue::kLost);
  // A failure that passes from row to row stays one box.
  if (!boxes_.empty() && boxes_.back().failure == failure && boxes_.back().earlier == earlier) {
    if (const std::optional<Box> both = continued(boxes_.back().box, box)) {
      boxes_.back().box = *both;
      return;
    }
  }
  boxes_.push_back({box, std::move(failure), earlier});
}

void Damage::remove(const Box& box, bool lost_too) {
  std::vector<FailedBox> left;
  for (const FailedBox& failed : boxes_) {
    if (!intersect(failed.box, box) || (failed.earlier == EarlierValue::kLost && !lost_too)) {
      left.push_back(failed);
      continue;
    }
    for (const Box& rest : boxes_around(intersection(failed.box, box), failed.box)) {
      left.push_back({rest, failed.failure, failed.earlier});
    }
  }
  boxes_ = std::move(left);
}

}  // namespace runnel
