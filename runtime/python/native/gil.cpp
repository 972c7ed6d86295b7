#include "runtime/python/native/gil.hpp"

#include <unistd.h>

namespace runnel::python {

void retake_gil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // Before 3.14, Python ends such a thread by unwinding it, which would free objects without the GIL.
    for (;;) {
      pause();
    }
  }
}

}  // namespace runnel::python
