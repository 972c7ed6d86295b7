#pragma once

#include <type_traits>

#include "runtime/backend/driver.hpp"
#include "runtime/backend/pool.hpp"
#include "runtime/stream/transfer.hpp"

namespace runnel {

/// Runs `work`, and again after freeing storage if the device is out of memory. Drivers often put off an
/// allocation until the first pass or transfer that needs it.
template <typename Work, typename MayRepeat = std::true_type>
auto with_memory_retry(Pool& pool, Work work, MayRepeat may_repeat = {}) {
  try {
    return work();
  } catch (const OutOfMemoryError&) {
    pool.release();
    if (!may_repeat()) {
      throw;
    }
    return work();
  }
}

inline void copy_with_memory_retry(Pool& pool, Driver& driver, const Allocation& from, const Box& box,
                                   const Allocation& to, const Coordinates& origin) {
  with_memory_retry(pool, [&] { copy_texels(driver, from, box, to, origin); });
}

}  // namespace runnel
