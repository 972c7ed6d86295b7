#include <fmt/format.h>

#include <functional>
#include <map>
#include <mutex>
#include <runnel/error.hpp>
#include <string>

#include "kernels/library.hpp"

namespace runnel {
namespace {

std::optional<std::string> embedded_text(const std::string& path) {
  const std::string_view text = library_source(path);
  return text.empty() ? std::nullopt : std::optional(std::string(text));
}

}  // namespace

const Module& library_module(std::string_view path) {
  struct Library {
    std::mutex mutex;
    std::map<std::string, Module, std::less<>> modules;
  };
  static auto* const library = new Library;  // Never freed, so that static destructors may use it.
  const std::lock_guard lock(library->mutex);
  if (const auto known = library->modules.find(path); known != library->modules.end()) {
    return known->second;
  }
  const std::string_view text = library_source(path);
  if (text.empty()) {
    throw Error(fmt::format("the library has no kernel source '{}'", path));
  }
  const CompileOptions options{.name = std::string(path), .resolver = embedded_text, .checked = false};
  return library->modules.emplace(path, compile(text, options)).first->second;
}

}  // namespace runnel
