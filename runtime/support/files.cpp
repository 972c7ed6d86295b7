#include "runtime/support/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <runnel/error.hpp>
#include <system_error>

#include "runtime/support/output_files.hpp"

namespace runnel {
namespace {

[[noreturn]] void cannot_read(const std::string& path, int code) {
  throw Error(fmt::format("cannot read '{}': {}", path, std::generic_category().message(code)));
}

}  // namespace

std::string read_file(const std::string& path) { return read_file_start(path, std::string::npos); }

std::string read_file_start(const std::string& path, std::size_t most) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) {
    cannot_read(path, errno);
  }
  std::string contents;
  std::array<char, 1 << 13> chunk{};
  while (const std::size_t count =
             std::fread(chunk.data(), 1, std::min(chunk.size(), most - contents.size()), file.get())) {
    contents.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) {
    cannot_read(path, errno);
  }
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  OutputFiles files;
  files.add(path, std::string(contents));
  files.commit();
}

}  // namespace runnel
