#pragma once

#include "runtime/execute/runner.hpp"

namespace runnel {

/// Runs `work`, which changes a view where it lies. If that fails, no read may see what is left.
template <typename Work>
void overwrite(const View& view, Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    view.lose(std::string("a write to the stream failed part of the way: ") + error.what());
    throw;
  }
}

/// Moves the elements that a pass wrote to a temporary into the view that they are meant for.
/// They start at `from` in the temporary.
void write_view(Runner& runner, const View& target, const Allocation& fresh, const Coordinates& from,
                Backend backend);

/// Moves a whole stream that is neither pinned nor mirrored into `storage`, for good.
void pin(Runner& runner, const View& stream, Pool::Loan storage);

}  // namespace runnel
