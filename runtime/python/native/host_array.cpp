#include "runtime/python/native/host_array.hpp"

#include <algorithm>
#include <runnel/error.hpp>

namespace runnel::python {

HostArray::HostArray(nb::handle array, const ElementType& type, const Shape& shape, bool will_write)
    : strides_(shape) {
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_STRIDES | (will_write ? PyBUF_WRITABLE : 0)) != 0) {
    throw nb::python_error();
  }
  if (!holds(type, shape)) {
    PyBuffer_Release(&buffer_);
    throw ShapeError("the array does not hold " + to_string(shape) + " elements of " + to_string(type));
  }
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides_[axis] = buffer_.strides[axis];
  }
}

bool HostArray::holds(const ElementType& type, const Shape& shape) const {
  if (buffer_.ndim < shape.rank() || !std::equal(shape.begin(), shape.end(), buffer_.shape)) {
    return false;
  }
  Py_ssize_t element_bytes = buffer_.itemsize;
  for (int axis = buffer_.ndim - 1; axis >= shape.rank(); --axis) {
    if (buffer_.len > 0 && buffer_.shape[axis] > 1 && buffer_.strides[axis] != element_bytes) {
      return false;
    }
    element_bytes *= buffer_.shape[axis];
  }
  return element_bytes == type.size;
}

}  // namespace runnel::python
