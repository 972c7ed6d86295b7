#pragma once

#include <runnel/element_type.hpp>
#include <runnel/shape.hpp>

#include "runtime/python/native/gil.hpp"

namespace runnel::python {

/// The memory of a Python array, as elements of a stream. Make and destroy it with the GIL.
class HostArray {
 public:
  /// The array's first axes must be `shape`, and the rest must be one dense element of `type`.
  /// Throws ShapeError otherwise, and Python's error if it is read-only but will be written.
  HostArray(nb::handle array, const ElementType& type, const Shape& shape, bool will_write);
  HostArray(const HostArray&) = delete;
  HostArray& operator=(const HostArray&) = delete;
  ~HostArray() { PyBuffer_Release(&buffer_); }

  [[nodiscard]] void* data() const { return buffer_.buf; }
  [[nodiscard]] const Strides& strides() const { return strides_; }
  [[nodiscard]] bool is_dense() const { return PyBuffer_IsContiguous(&buffer_, 'C') != 0; }

 private:
  [[nodiscard]] bool holds(const ElementType& type, const Shape& shape) const;

  Py_buffer buffer_{};
  Strides strides_;
};

}  // namespace runnel::python
