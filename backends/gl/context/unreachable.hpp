#pragma once

#include <string>
#include <vector>

namespace runnel::gl {

/// A GPU that the kernel has a device file for, and that EGL cannot use.
struct UnreachableGpu {
  std::string node;
  std::string reason;  ///< The cause and the fix.
};

/// The hardware that EGL lists.
struct ListedGpus {
  bool any = false;
  bool nvidia = false;
};

[[nodiscard]] std::vector<UnreachableGpu> find_unreachable_gpus(const ListedGpus& listed,
                                                                const std::string& device_folder = "/dev");

}  // namespace runnel::gl
