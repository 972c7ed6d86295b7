#pragma once

// A call with images becomes an ordinary call, of a kernel that reads and writes the stored pixels.

#include <memory>
#include <optional>

#include "runtime/calls/call.hpp"
#include "runtime/calls/image_formats.hpp"

namespace runnel {

/// The format in which a parameter takes a stream that is not null: that of an image, or the plain one
/// if only the parameter is an image.
[[nodiscard]] std::optional<ImageFormat> format_of(const Argument& argument, const Parameter& parameter);

/// The kernel to run in place of the call's own, or null if it has no images. The device must be locked.
/// An image that a reduction takes as its input is replaced in the call by a stream of its colours.
[[nodiscard]] std::shared_ptr<const detail::KernelState> bind_images(Call& call);

/// The same conversions in another lowering of the kernel as it was `written`, and what they depend on.
[[nodiscard]] ir::Kernel with_stored_pixels(const Call& call, const ir::Kernel& written);
void add_image_formats(Key& key, const Call& call, const ir::Kernel& written);

/// A kernel that assigns a constant or an input, of this type, to an output.
[[nodiscard]] Kernel assigning_kernel(const ElementType& type, ParameterKind source);

}  // namespace runnel
