#pragma once

namespace runnel {

/// The host's form of a kernel matrix: its rows one after another, with no padding. `m[row][column]` is a
/// number. Braces take the rows, as in `float2x3{{1, 2, 3}, {4, 5, 6}}`.
template <typename T, int kRows, int kColumns>
struct SmallMatrix;

template <typename T, int kColumns>
struct SmallMatrix<T, 2, kColumns> {
  T row0[kColumns]{}, row1[kColumns]{};

  constexpr auto& operator[](int row) { return row == 0 ? row0 : row1; }
  constexpr auto& operator[](int row) const { return row == 0 ? row0 : row1; }
  friend bool operator==(const SmallMatrix&, const SmallMatrix&) = default;
};

template <typename T, int kColumns>
struct SmallMatrix<T, 3, kColumns> {
  T row0[kColumns]{}, row1[kColumns]{}, row2[kColumns]{};

  constexpr auto& operator[](int row) { return this->*kMembers[row]; }
  constexpr auto& operator[](int row) const { return this->*kMembers[row]; }
  friend bool operator==(const SmallMatrix&, const SmallMatrix&) = default;

 private:
  static constexpr decltype(&SmallMatrix::row0) kMembers[] = {&SmallMatrix::row0, &SmallMatrix::row1,
                                                              &SmallMatrix::row2};
};

template <typename T, int kColumns>
struct SmallMatrix<T, 4, kColumns> {
  T row0[kColumns]{}, row1[kColumns]{}, row2[kColumns]{}, row3[kColumns]{};

  constexpr auto& operator[](int row) { return this->*kMembers[row]; }
  constexpr auto& operator[](int row) const { return this->*kMembers[row]; }
  friend bool operator==(const SmallMatrix&, const SmallMatrix&) = default;

 private:
  static constexpr decltype(&SmallMatrix::row0) kMembers[] = {&SmallMatrix::row0, &SmallMatrix::row1,
                                                              &SmallMatrix::row2, &SmallMatrix::row3};
};

#define RUNNEL_MATRICES(type, rows)                  \
  using type##rows##x2 = SmallMatrix<type, rows, 2>; \
  using type##rows##x3 = SmallMatrix<type, rows, 3>; \
  using type##rows##x4 = SmallMatrix<type, rows, 4>
RUNNEL_MATRICES(float, 2);
RUNNEL_MATRICES(float, 3);
RUNNEL_MATRICES(float, 4);
RUNNEL_MATRICES(double, 2);
RUNNEL_MATRICES(double, 3);
RUNNEL_MATRICES(double, 4);
#undef RUNNEL_MATRICES

}  // namespace runnel
