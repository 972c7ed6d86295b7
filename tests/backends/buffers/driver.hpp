#pragma once

#include "runtime/backend/driver.hpp"

namespace runnel::test::buffers {

/// A backend that the product knows nothing of: a GPU with only buffers, which the host cannot map.
/// Its device is named "buffers only".
void add_candidates(Candidates& candidates);

}  // namespace runnel::test::buffers
