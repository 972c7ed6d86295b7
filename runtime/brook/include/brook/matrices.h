#pragma once

// The host's form of the kernel language's matrices. A translated file gets the names that its kernels use.

#include <brook/bridge.h>

namespace brook_extra {

/// `m[row][column]` is a number. Braces take the numbers row by row.
template <typename T, int kRows, int kColumns>
struct SmallMatrix {
  T* operator[](int row) { return rows[row]; }
  const T* operator[](int row) const { return rows[row]; }

  T rows[kRows][kColumns];
};

template <typename T, int kRows, int kColumns>
::runnel::bridge::Layout runnel_layout(const SmallMatrix<T, kRows, kColumns>*, ::runnel::bridge::Measured) {
  const ::runnel::bridge::Number kNumber =
      sizeof(T) == sizeof(float) ? ::runnel::bridge::kFloat : ::runnel::bridge::kDouble;
  const size_t kRowSize = sizeof(T) * kColumns;
  static const ::runnel::bridge::Field kRowFields[] = {{kNumber, kColumns, 0},
                                                       {kNumber, kColumns, kRowSize},
                                                       {kNumber, kColumns, 2 * kRowSize},
                                                       {kNumber, kColumns, 3 * kRowSize}};
  const ::runnel::bridge::Layout layout = {kRowFields, kRows, kRows * kRowSize};
  return layout;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of types.
#define RUNNEL_BROOK_MATRICES(T, rows)         \
  typedef SmallMatrix<T, rows, 2> T##rows##x2; \
  typedef SmallMatrix<T, rows, 3> T##rows##x3; \
  typedef SmallMatrix<T, rows, 4> T##rows##x4
// NOLINTEND(bugprone-macro-parentheses)
RUNNEL_BROOK_MATRICES(float, 2);
RUNNEL_BROOK_MATRICES(float, 3);
RUNNEL_BROOK_MATRICES(float, 4);
RUNNEL_BROOK_MATRICES(double, 2);
RUNNEL_BROOK_MATRICES(double, 3);
RUNNEL_BROOK_MATRICES(double, 4);
#undef RUNNEL_BROOK_MATRICES

}  // namespace brook_extra
