#pragma once

#include <runnel/stream.hpp>

#include "runtime/ir/ir.hpp"
#include "runtime/plan/contents.hpp"

namespace runnel {

/// The stream's type, or on a device without doubles the words that those take.
[[nodiscard]] ElementType moved_type(const AnyStream& view);

/// A draft of a pass kernel that takes an input and an output.
[[nodiscard]] ir::Kernel copy_kernel(std::string_view name, const ElementType& type);

/// Queues a copy between views that have the device, type and shape of `like`, whatever their access modes.
void record_copy(const AnyStream& like, const View& from, const View& to);

}  // namespace runnel
