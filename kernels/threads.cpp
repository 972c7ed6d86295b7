#include "kernels/threads.hpp"

#include <tbb/parallel_for.h>

namespace runnel::algorithms {

void run_tasks(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count == 1) {
    task(0);
  } else {
    tbb::parallel_for(std::size_t{0}, count, task);
  }
}

}  // namespace runnel::algorithms
