#pragma once

#include <nanobind/nanobind.h>

#include <exception>

namespace runnel::python {

namespace nb = nanobind;

/// Never returns on a daemon thread once the interpreter is ending.
void retake_gil(PyThreadState* thread);

/// Lets other Python threads run during `work`, which must not touch Python objects.
template <typename Work>
void without_gil(const Work& work) {
  std::exception_ptr error;
  PyThreadState* const thread = PyEval_SaveThread();
  try {
    work();
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  retake_gil(thread);
  if (error) {
    std::rethrow_exception(error);
  }
}

}  // namespace runnel::python
