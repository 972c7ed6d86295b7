#include "kernels/threads.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace runnel::algorithms {

void run_tasks(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count == 1) {
    task(0);
  } else {
    // The caller may itself be a task that holds a lock. So it takes up no others while it waits, and
    // is not cancelled along with them.
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context context(tbb::task_group_context::isolated);
      tbb::parallel_for(std::size_t{0}, count, task, context);
    });
  }
}

}  // namespace runnel::algorithms
