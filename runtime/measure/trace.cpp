#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>

#include "runtime/measure/instruments.hpp"
#include "runtime/measure/json.hpp"

namespace runnel {
namespace {

std::string json_string(std::string_view text) { return json_text(nlohmann::ordered_json(text)); }

/// Shared by the devices of a process, and open until it ends.
class TraceFile {
 public:
  static TraceFile& at(const std::string& path) {
    static std::mutex mutex;
    static auto* const files = new std::map<std::string, TraceFile>;
    const std::lock_guard lock(mutex);
    return files->try_emplace(path, path).first->second;
  }

  explicit TraceFile(const std::string& path) : path_(path), file_(std::fopen(path.c_str(), "we")) {
    if (file_ == nullptr || std::ftell(file_) < 0) {
      throw ArgumentError(fmt::format("RUNNEL_TRACE: cannot write '{}': {}", path, std::strerror(errno)));
    }
  }

  /// Each event overwrites the bracket that closed the list.
  void add(const std::string& event) {
    const std::lock_guard lock(mutex_);
    if (std::ferror(file_) != 0) {
      return;
    }
    std::fprintf(file_, "%s\n%s]", std::exchange(separator_, ","), event.c_str());
    if (std::fflush(file_) != 0) {
      fmt::print(stderr, "runnel: warning: the trace '{}' ends here: {}\n", path_, std::strerror(errno));
    }
    std::fseek(file_, -1, SEEK_CUR);
  }

  [[nodiscard]] int new_track() { return ++tracks_; }
  [[nodiscard]] double microseconds(Activity::Clock::time_point time) const {
    return std::chrono::duration<double, std::micro>(time - origin_).count();
  }

 private:
  std::string path_;
  std::FILE* file_;
  std::mutex mutex_;
  const char* separator_ = "[";
  std::atomic<int> tracks_ = 0;
  Activity::Clock::time_point origin_ = Activity::Clock::now();
};

class Tracer : public Observer {
 public:
  Tracer(TraceFile& file, const std::string& track) : file_(file), track_(file.new_track()) {
    file_.add(fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                          getpid(), track_, json_string(track)));
  }

  void observe(const Activity& activity) override {
    constexpr std::string_view kKinds[] = {"compile", "upload", "download", "pass"};
    const std::string_view kind = kKinds[static_cast<int>(activity.kind)];
    std::string name(kind);
    std::string details = fmt::format(R"("elements":{},"bytes":{})", activity.elements, activity.bytes);
    if (activity.kind == Activity::Kind::kCompile) {
      name += fmt::format(" {}", activity.name);
      details = fmt::format(R"("backend":"{}")", to_string(activity.backend));
    } else if (activity.kind == Activity::Kind::kPass) {
      name = activity.name;
      details += fmt::format(R"(,"backend":"{}","ends here":{})", to_string(activity.backend),
                             json_string(activity.note));
    }
    const double start = file_.microseconds(activity.start);
    file_.add(fmt::format(
        R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})", kind,
        json_string(name), getpid(), track_, start, file_.microseconds(activity.end) - start, details));
  }

 private:
  TraceFile& file_;
  int track_;
};

}  // namespace

std::shared_ptr<Observer> make_tracer(const std::string& path, const std::string& track) {
  return std::make_shared<Tracer>(TraceFile::at(path), track);
}

}  // namespace runnel
