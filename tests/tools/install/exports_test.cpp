#include <algorithm>
#include <cctype>
#include <set>

#include "runtime/support/files.hpp"
#include "tests/tools/install/installing.hpp"

namespace runnel::test {
namespace {

std::vector<std::string> identifiers_in(const std::string& text) {
  std::vector<std::string> words(1);
  for (const char c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_') {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

/// The identifiers of the headers under a folder, outside their comments.
std::set<std::string> declared_names(const std::string& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    for (const std::string& line : lines_of(entry.is_regular_file() ? read_file(entry.path()) : "")) {
      const std::vector<std::string> words = identifiers_in(line.substr(0, line.find("//")));
      names.insert(words.begin(), words.end());
    }
  }
  return names;
}

/// Whether a demangled name, which has no parameter list, is in Runnel's namespaces or in none, and is
/// made of declared names alone.
bool is_public(std::string symbol, const std::set<std::string>& declared) {
  if (const std::size_t found = symbol.find(" for "); found != std::string::npos) {  // As in "vtable for".
    symbol.erase(0, found + 5);
  }
  const std::vector<std::string> parts = identifiers_in(symbol.substr(0, symbol.find_first_of("<[")));
  if (parts.size() > 1 && parts.front() != "runnel" && parts.front() != "brook") {
    return false;
  }
  return !parts.empty() &&
         std::ranges::all_of(parts, [&](const std::string& part) { return declared.contains(part); });
}

TEST_CASE("the libraries export only what their headers declare") {
  const Workspace workspace;
  const std::string root = install_and_move(workspace, "tree");
  const std::set<std::string> runnel_names = declared_names(root + "/include/runnel");
  const std::set<std::string> all_names = declared_names(root + "/include");
  CHECK(is_public("runnel::Device::open", runnel_names));
  for (const char* leak : {"std::vector<int>::size", "fmt::v9::vformat", "gladLoadGLContext",
                           "shaderc_compile_into_spv", "typeinfo for runnel::ir::Builder"}) {
    CHECK_FALSE(is_public(leak, all_names));
  }

  for (const std::string library : {"librunnel.so", "librunnel-io.so", "librunnel-brook.so"}) {
    const std::vector<std::string> symbols = lines_of(
        succeed(workspace, {"sh", "-c", R"(nm -D --defined-only "$0" | cut -d' ' -f3 | c++filt --no-params)",
                            "tree/lib/" + library}));
    CHECK(symbols.size() > 4);
    for (const std::string& symbol : symbols) {
      INFO(library, " exports ", symbol);
      CHECK(is_public(symbol, contains(library, "brook") ? all_names : runnel_names));
    }
  }
}

TEST_CASE("the public headers include only each other and the standard library") {
  const Workspace workspace;
  const std::string folder = install_and_move(workspace, "tree") + "/include";
  int includes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder + "/runnel")) {
    for (const std::string& line : lines_of(entry.is_regular_file() ? read_file(entry.path()) : "")) {
      if (line.starts_with("#include ")) {
        const std::string name = line.substr(10, line.find_first_of(">\"", 10) - 10);
        const bool is_standard = name.find_first_of("./") == std::string::npos ||
                                 (name == "mpi.h" && entry.path().filename() == "mpi.hpp");
        INFO(entry.path().string(), " includes ", name);
        CHECK((is_standard || std::filesystem::exists(std::filesystem::path(folder) / name) ||
               std::filesystem::exists(entry.path().parent_path() / name)));
        ++includes;
      }
    }
  }
  CHECK(includes > 100);
}

}  // namespace
}  // namespace runnel::test
