#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <runnel/ranks.hpp>

namespace runnel {
namespace {

int quiet_rank = 0;
int real_standard_error = -1;
std::terminate_handler earlier_handler = nullptr;

/// Shows the end of what has gone to standard error, and lets the rest through.
void speak_up() {
  constexpr off_t kMostBytes = 2048;
  std::fflush(stderr);
  const off_t end = lseek(STDERR_FILENO, 0, SEEK_CUR);
  std::string text(std::clamp<off_t>(end, 0, kMostBytes), '\0');
  text.resize(std::max<ssize_t>(pread(STDERR_FILENO, text.data(), text.size(), end - std::ssize(text)), 0));
  dup2(real_standard_error, STDERR_FILENO);
  std::fputs(fmt::format("runnel: rank {} has failed\n{}", quiet_rank, text).c_str(), stderr);
}

}  // namespace

void detail::keep_quiet(int rank) {
  std::FILE* const kept = std::tmpfile();
  if (kept == nullptr || std::freopen("/dev/null", "w", stdout) == nullptr) {
    throw Error(fmt::format("rank {} has no temporary file for what it prints", rank));
  }
  quiet_rank = rank;
  real_standard_error = dup(STDERR_FILENO);
  dup2(fileno(kept), STDERR_FILENO);
  std::fclose(kept);
  on_exit([](int status, void*) { status != 0 ? speak_up() : void(); }, nullptr);
  earlier_handler = std::set_terminate([] {
    speak_up();
    earlier_handler();
  });
}

}  // namespace runnel
