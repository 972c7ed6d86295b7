#pragma once

#include <runnel/stream.hpp>

#include "runtime/plan/contents.hpp"

namespace runnel {

/// Queues a copy between views that have the device, type and shape of `like`, whatever their access modes.
void record_copy(const AnyStream& like, const View& from, const View& to);

}  // namespace runnel
