#include "runtime/io/input_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace runnel::io {

InputFile::InputFile(const std::string& path) : file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  struct stat status {};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) {
    throw FileError(std::generic_category().message(errno));
  }
  if (S_ISREG(status.st_mode)) {
    set_size(status.st_size);
  }
}

void InputFile::narrow(std::uint64_t skipped, std::uint64_t count) {
  if (fseeko(file_.get(), static_cast<off_t>(skipped), SEEK_CUR) != 0) {
    throw FileError(std::generic_category().message(errno));
  }
  set_size(count);
}

std::size_t InputFile::read_some(std::span<std::byte> to) {
  const std::size_t got = std::fread(to.data(), 1, to.size(), file_.get());
  if (std::ferror(file_.get()) != 0) {
    throw FileError(std::generic_category().message(errno));
  }
  return got;
}

void Input::append_to(Bytes& bytes, std::uint64_t count) {
  constexpr std::uint64_t kChunk = 1 << 20;
  if (left_) {
    count = std::min(count, *left_);
    *left_ -= count;
    bytes.reserve(bytes.size() + count);
  }
  while (count > 0) {
    const std::size_t start = bytes.size();
    bytes.resize(start + std::min(count, kChunk));
    const std::size_t got = read_some(std::span(bytes).subspan(start));
    bytes.resize(start + got);
    count = got == 0 ? 0 : count - got;
  }
}

}  // namespace runnel::io
