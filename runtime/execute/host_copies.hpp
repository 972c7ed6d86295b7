#pragma once

#include "runtime/execute/runner.hpp"
#include "runtime/stream/transfer.hpp"

namespace runnel {

[[nodiscard]] Activity transfer_of(Activity::Kind kind, const View& view);

/// If this throws, the stream has its old value or holds the failure.
void copy_from_host(Runner& runner, const View& view, const std::byte* first, const HostStrides& strides);
void copy_to_host(Runner& runner, const View& view, std::byte* first, const HostStrides& strides);

/// An upload that reads the stream back only if memory is short. Returns the buffer that the device
/// copies from, if any.
[[nodiscard]] Pool::Loan stage_from_host(Runner& runner, const View& view, const std::byte* first,
                                         const HostStrides& strides);
/// Has the device copy a view to a buffer, from which a download need not wait for later work.
[[nodiscard]] View snapshot_of(Runner& runner, const View& view);

}  // namespace runnel
