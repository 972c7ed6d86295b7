#pragma once

// Mesa's software drivers run one command after another, and forgive much. So what only another driver would
// get wrong is found by watching the calls.

#include <functional>
#include <runnel/device.hpp>
#include <string>

namespace runnel::gl {
class GlDriver;
}

namespace runnel::test {

struct StrictGl {
  /// Gets each breach of the specifications. It starts as one that fails the test.
  std::function<void(const std::string&)> report;
  /// Barrier bits to overlook, as if Runnel had left them out.
  unsigned ignored_barriers = 0;
  int launches = 0;
  int finishes = 0;
};

/// Puts checks into the function table of a new driver, which is entered: of memory barriers, feedback loops,
/// limits, readback formats, vertex arrays and fences. The result lasts as long as the context.
StrictGl& watch_calls(gl::GlDriver& driver);
/// The same for a new GL device.
StrictGl& watch_calls(const Device& device);

}  // namespace runnel::test
