// Times Runnel on a GPU beside the vendor's libraries, and checks every result.
// With --tune it searches for better schedules instead.

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <memory>
#include <runnel/tune.hpp>

#include "bench/gpu/peer.hpp"
#include "bench/support/table.hpp"
#include "tools/rows/rows.hpp"

namespace runnel::bench {
namespace {

struct Peer {
  std::string name;
  decltype(&runnel_prepare_peer) prepare;
};

std::vector<Peer> load_peers(const Bench& bench) {
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::vector<Peer> peers;
  for (const std::string name : {"CUB", "cuFFT", "cuBLAS"}) {
    if (!bench.wants_column(name)) {
      continue;
    }
    if (void* plugin = dlopen((folder / ("runnel-peer-" + name + ".so")).c_str(), RTLD_NOW)) {
      peers.push_back(
          {name, reinterpret_cast<decltype(Peer::prepare)>(dlsym(plugin, "runnel_prepare_peer"))});
    } else {
      fmt::print(stderr, "not timing {}: {}\n", name, dlerror());
    }
  }
  return peers;
}

Entry runnel_entry(const Work& work, const Device& device) {
  const Run run = work.prepare(device);
  const auto result = std::make_shared<AnyStream>();
  return {column_of(device), [=] { *result = run.call(); },
          [&work, result] { return is_right(work, *result); }, device, run.restore};
}

/// Prints the schedules that beat the defaults on compute. The device then keeps them.
void tune_compute(const Bench& bench, const Row& row, const Work& work) {
  constexpr double kSearchSeconds = 6;
  const auto device = std::ranges::find(bench.devices, Backend::kCompute, &Device::backend);
  if (device == bench.devices.end()) {
    throw std::runtime_error("--tune needs the compute backend");
  }
  const Run run = work.prepare(*device);
  AnyStream result;
  const auto restored_call = [&] {
    if (run.restore) {
      run.restore();
    }
    result = run.call();
  };
  const Tuning tuning =
      tune(*device, restored_call, {.max_seconds = bench.small ? 0.1 : kSearchSeconds, .save = false});
  restored_call();
  if (!is_right(work, result)) {
    throw std::runtime_error("the tuned result is wrong");
  }
  std::string choices;
  for (const TunedKernel& kernel : tuning.kernels) {
    if (!kernel.schedule.empty()) {
      choices += fmt::format("{}`{}` {}", choices.empty() ? "" : "; ", kernel.name, kernel.schedule);
    }
  }
  fmt::print("| {} | {} | {:.2f} | {} |\n", row.name, tuning.trials,
             tuning.tuned_seconds / tuning.default_seconds, choices.empty() ? "The defaults" : choices);
  std::fflush(stdout);
}

/// Empty if the peer lacks the operation, or cannot run on this machine.
std::optional<Entry> peer_entry(const Work& work, const Job& job, const Peer& peer) try {
  const std::shared_ptr<PeerRun> run(peer.prepare(job));
  if (!run) {
    return std::nullopt;
  }
  const auto agrees = [&work, run] {
    std::vector<std::uint32_t> words(work.result_words);
    run->read(words.data(), words.size() * sizeof words[0]);
    return work.is_right(words);
  };
  Entry entry{.column = peer.name,
              .call = [=] { run->call(); },
              .is_right = agrees,
              .finish = [=] { run->finish(); }};
  if (job.operation == Operation::kSortKeys || job.operation == Operation::kSortPairs) {
    entry.restore = [=] { run->restore(); };
  }
  return entry;
} catch (const std::runtime_error& error) {
  fmt::print(stderr, "not timing {}: {}\n", peer.name, error.what());
  return std::nullopt;
}

class Report {
 public:
  Report() {
    fmt::print(
        "| Work | Compute, µs | Share of copy bandwidth | Peer | Peer, µs | Compute over peer | "
        "Fragment over compute |\n| --- | --: | --: | --- | --: | --: | --: |\n");
  }

  /// The fastest column of the copy sets the copy bandwidth.
  void add(const Row& row, const Work& work, Times times, bool is_copy) {
    for (const auto& [column, milliseconds] : times) {
      bytes_per_millisecond_ = std::max(bytes_per_millisecond_, is_copy ? work.bytes / milliseconds : 0);
    }
    const auto take = [&](const std::string& column) {
      const auto node = times.extract(column);
      return node ? node.mapped() : 0;
    };
    const double compute = take("Compute");
    const double fragment = take("Fragment");
    const auto [peer, theirs] = times.empty() ? Times::value_type() : *times.begin();
    fmt::print("| {} | {} | {} | {} | {} | {} | {} |\n", row.name, ratio("{:.1f}", 1000 * compute, 1),
               ratio("{:.0f}%", 100 * work.bytes, compute * bytes_per_millisecond_), peer,
               ratio("{:.1f}", 1000 * theirs, 1), ratio("{:.2f}", compute, theirs),
               ratio("{:.1f}", fragment, compute));
    std::fflush(stdout);
  }

  void finish() const {
    if (bytes_per_millisecond_ > 0) {
      fmt::print("\nThe fastest copy read and wrote {:.0f} GB/s.\n", bytes_per_millisecond_ / 1e6);
    }
  }

 private:
  /// Blank if either figure is missing.
  static std::string ratio(std::string_view format, double above, double below) {
    return above > 0 && below > 0 ? fmt::format(fmt::runtime(format), above / below) : "";
  }

  double bytes_per_millisecond_ = 0;
};

/// Goes on after a row that fails, and returns whether none did.
bool for_each_row(const Bench& bench, const std::vector<Row>& rows,
                  const std::function<void(const Row&, const Work&)>& visit) {
  bool all_right = true;
  for (const Row& row : rows) {
    try {
      if (bench.wants(row.name)) {
        visit(row, row.make());
      }
    } catch (const std::exception& error) {
      fmt::print(stderr, "{} failed: {}\n", row.name, error.what());
      all_right = false;
    }
  }
  return all_right;
}

bool time_rows(const Bench& bench) {
  const std::vector<Peer> peers = load_peers(bench);
  const std::vector<Row> rows = gpu_rows(bench.small);
  Report report;
  const bool all_right = for_each_row(bench, rows, [&](const Row& row, const Work& work) {
    std::vector<Entry> entries;
    entries.reserve(bench.devices.size() + 1);
    for (const Device& device : bench.devices) {
      entries.push_back(runnel_entry(work, device));
    }
    for (const Peer& peer : peers) {
      if (std::optional<Entry> entry = work.job ? peer_entry(work, *work.job, peer) : std::nullopt) {
        entries.push_back(std::move(*entry));
      }
    }
    report.add(row, work, time_entries(bench, row.name, entries), &row == &rows.front());
  });
  report.finish();
  return all_right;
}

bool tune_rows(const Bench& bench) {
  fmt::print("| Work | Trials | Tuned over default | Schedules |\n| --- | --: | --: | --- |\n");
  return for_each_row(bench, brief_rows(bench.small ? 12 : 26),
                      [&](const Row& row, const Work& work) { tune_compute(bench, row, work); });
}

bool run_all(std::vector<char*> arguments) {
  const bool tunes = std::erase_if(arguments, [](std::string_view word) { return word == "--tune"; }) > 0;
  Bench bench = start("runnel-bench-gpu [--tune]", arguments);
  std::erase_if(bench.devices, [](const Device& device) { return device.backend() == Backend::kCpu; });
  if (bench.devices.empty()) {
    throw std::runtime_error("no GL device opened; `runnel devices` says why");
  }
  return tunes ? tune_rows(bench) : time_rows(bench);
}

}  // namespace
}  // namespace runnel::bench

int main(int argc, char** argv) try {
  return runnel::bench::run_all({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
