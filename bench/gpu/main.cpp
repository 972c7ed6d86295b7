// Times Runnel on a GPU beside the vendor's libraries, and checks every result.

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <memory>

#include "bench/gpu/rows.hpp"
#include "bench/support/table.hpp"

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

/// Holds each result in turn.
std::span<std::uint32_t> result_buffer(std::size_t words) {
  static std::vector<std::uint32_t> buffer;
  buffer.resize(std::max(buffer.size(), words));
  std::fill_n(buffer.begin(), words, UINT32_MAX);
  return {buffer.data(), words};
}

Entry runnel_entry(const Work& work, const Device& device) {
  const Run run = work.prepare(device);
  const auto result = std::make_shared<AnyStream>();
  const auto is_right = [&work, result] {
    const std::span<std::uint32_t> words = result_buffer(result->size() * result->type().size / 4);
    result->download_bytes(words.data());
    return words.size() >= work.result_words && work.is_right(words.first(work.result_words));
  };
  return {column_of(device), [=] { *result = run.call(); }, is_right, device, run.restore};
}

/// Empty if the peer lacks the operation, or cannot run on this machine.
std::optional<Entry> peer_entry(const Work& work, const Job& job, const Peer& peer) try {
  const std::shared_ptr<PeerRun> run(peer.prepare(job));
  if (!run) {
    return std::nullopt;
  }
  const auto is_right = [&work, run] {
    const std::span<std::uint32_t> words = result_buffer(work.result_words);
    run->read(words.data(), words.size_bytes());
    return work.is_right(words);
  };
  Entry entry{.column = peer.name,
              .call = [=] { run->call(); },
              .is_right = is_right,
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

/// Returns whether every row ran and was right.
bool run_all(Bench bench) {
  std::erase_if(bench.devices, [](const Device& device) { return device.backend() == Backend::kCpu; });
  if (bench.devices.empty()) {
    throw std::runtime_error("no GL device opened; `runnel devices` says why");
  }
  const std::vector<Peer> peers = load_peers(bench);
  const std::vector<Row> rows = gpu_rows(bench.small);
  Report report;
  bool all_right = true;
  for (const Row& row : rows) {
    if (!bench.wants(row.name)) {
      continue;
    }
    try {
      const Work work = row.make();
      std::vector<Entry> entries;
      for (const Device& device : bench.devices) {
        entries.push_back(runnel_entry(work, device));
      }
      for (const Peer& peer : peers) {
        if (std::optional<Entry> entry = work.job ? peer_entry(work, *work.job, peer) : std::nullopt) {
          entries.push_back(std::move(*entry));
        }
      }
      report.add(row, work, time_entries(bench, row.name, entries), &row == &rows.front());
    } catch (const std::exception& error) {
      fmt::print(stderr, "{} failed: {}\n", row.name, error.what());
      all_right = false;
    }
  }
  report.finish();
  return all_right;
}

}  // namespace
}  // namespace runnel::bench

int main(int argc, char** argv) try {
  return runnel::bench::run_all(runnel::bench::start("runnel-bench-gpu", {argv + 1, argv + argc})) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
