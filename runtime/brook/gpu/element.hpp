#pragma once

// BrookGPU's lists of field types, and the element types that they stand for.

#include <brook/gpu.hpp>
#include <runnel/element_type.hpp>
#include <vector>

namespace runnel::bridge {

struct GpuElement {
  ElementType type;
  std::vector<brook::StreamType> fields;  ///< Ended by __BRTNONE.
};

/// These return objects that last for good. The first throws ArgumentError for a list that is not valid.
[[nodiscard]] const GpuElement& gpu_element(const brook::StreamType* fields);
[[nodiscard]] const GpuElement& gpu_element(const ElementType& type);

/// The number kind and width of a field type. Throws ArgumentError if it is none.
[[nodiscard]] Field to_field(brook::StreamType type);

}  // namespace runnel::bridge
