#include "backends/gl/context/unreachable.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace runnel::gl {
namespace {

// Linux numbers its render nodes within this range.
constexpr int kFirstRenderNode = 128;
constexpr int kLastRenderNode = 191;

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace

std::vector<UnreachableGpu> find_unreachable_gpus(const ListedGpus& listed,
                                                  const std::string& device_folder) {
  std::vector<UnreachableGpu> gpus;
  const std::string nvidia_node = device_folder + "/nvidiactl";
  const bool nvidia_lacks_egl = !listed.nvidia && exists(nvidia_node);
  if (nvidia_lacks_egl) {
    gpus.push_back(
        {nvidia_node,
         "an NVIDIA GPU is present, but its EGL library is not; install libegl-nvidia0 (Debian) or "
         "libnvidia-gl (Ubuntu), or start the container with NVIDIA_DRIVER_CAPABILITIES=all"});
  }
  for (int number = kFirstRenderNode; number <= kLastRenderNode; ++number) {
    const std::string node = fmt::format("{}/dri/renderD{}", device_folder, number);
    if (!exists(node)) {
      continue;
    }
    if (access(node.c_str(), R_OK | W_OK) != 0) {
      gpus.push_back({node,
                      "this user has no permission to open it; join the group that owns it, usually with "
                      "'sudo usermod -aG render $USER', and log in again"});
    } else if (!listed.any && !nvidia_lacks_egl) {
      gpus.push_back({node,
                      "no EGL library drives it; install the vendor's, or Mesa's with "
                      "'apt install libegl-mesa0 libgl1-mesa-dri'"});
    }
  }
  return gpus;
}

}  // namespace runnel::gl
