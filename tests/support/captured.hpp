#pragma once

// What code in this process writes to the standard streams.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <string>
#include <utility>

#include "runtime/support/files.hpp"
#include "runtime/support/scratch_folder.hpp"

namespace runnel::test {

/// Sends a standard stream to a file while it lives.
class Diversion {
 public:
  Diversion(std::FILE* stream, const std::string& path) : stream_(stream), saved_(dup(fileno(stream))) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    point_at(file);
  }
  Diversion(const Diversion&) = delete;
  Diversion& operator=(const Diversion&) = delete;
  ~Diversion() { point_at(saved_); }

 private:
  void point_at(int descriptor) {
    std::fflush(stream_);
    dup2(descriptor, fileno(stream_));
    close(descriptor);
  }

  std::FILE* stream_;
  int saved_;
};

struct Written {
  std::string out;
  std::string err;
};

template <typename Callable, typename... Arguments>
Written written_by(const Callable& kernel, Arguments&&... arguments) {
  const ScratchFolder folder;
  {
    const Diversion out(stdout, folder.path() + "/out");
    const Diversion err(stderr, folder.path() + "/err");
    kernel(std::forward<Arguments>(arguments)...);
  }
  return {read_file(folder.path() + "/out"), read_file(folder.path() + "/err")};
}

inline std::string standard_error_of(const std::function<void()>& work) { return written_by(work).err; }

}  // namespace runnel::test
