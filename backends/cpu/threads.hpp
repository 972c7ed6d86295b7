#pragma once

#include <cstdint>
#include <functional>

namespace runnel::cpu {

/// The operations, summed over elements, that are worth handing to another thread.
inline constexpr std::int64_t kTaskCost = 200'000;

/// The threads that a pass may use.
[[nodiscard]] int thread_count();

/// Takes the items from `first` up to `end`, and a number below thread_count() that no other thread has.
using Task = std::function<void(std::int64_t first, std::int64_t end, int thread)>;

/// Runs `count` items in tasks of whole `grain`s, and returns when all are done.
void share_out(std::int64_t count, std::int64_t grain, const Task& task);

}  // namespace runnel::cpu
