#include "runtime/support/scratch_folder.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <runnel/error.hpp>
#include <system_error>

namespace runnel {

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const std::filesystem::path parent =
      std::filesystem::absolute(std::filesystem::temp_directory_path(error), error);
  path_ = (error ? std::filesystem::path("/tmp") : parent) / "runnel-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error(fmt::format("cannot create '{}': {}; set TMPDIR to a writable folder", path_,
                            std::generic_category().message(errno)));
  }
}

ScratchFolder::~ScratchFolder() {
  if (!path_.empty()) {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
}

}  // namespace runnel
