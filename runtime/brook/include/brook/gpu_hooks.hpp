#pragma once

// The argument types of `__name_cpu_inner` debugging hooks. Kernels never call a hook; these keep the
// hooks that a program defines compiling.

#include <brook/bridge.h>

inline namespace brook_gpu {
enum MASKS { maskX, maskY, maskZ, maskW };

template <int kWidth>
class HookValue {
 public:
  HookValue(float all = 0) {
    for (int i = 0; i < kWidth; ++i) {
      values_[i] = all;
    }
  }

  operator float() const { return values_[0]; }
  const float& unsafeGetAt(int i) const { return values_[i]; }
  float& unsafeGetAt(int i) { return values_[i]; }
  float getAt(int i) const { return values_[i < kWidth ? i : kWidth - 1]; }
  HookValue<1> swizzle1(int i) const { return getAt(i); }
  HookValue<1> mask1(float value, int i) { return values_[i] = value; }

 private:
  float values_[kWidth];
};

typedef HookValue<1> __BrtFloat1;
typedef HookValue<2> __BrtFloat2;
typedef HookValue<3> __BrtFloat3;
typedef HookValue<4> __BrtFloat4;

}  // namespace brook_gpu
