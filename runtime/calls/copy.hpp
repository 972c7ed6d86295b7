#pragma once

#include <runnel/stream.hpp>

#include "runtime/plan/contents.hpp"

namespace runnel {

/// The stream's type, or on a device without doubles the words that those take.
[[nodiscard]] ElementType moved_type(const AnyStream& view);

/// Queues a copy between views that have the device, type and shape of `like`, whatever their access modes.
void record_copy(const AnyStream& like, const View& from, const View& to);

}  // namespace runnel
