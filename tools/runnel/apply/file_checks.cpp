#include "tools/runnel/apply/file_checks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "runtime/io/encode.hpp"
#include "runtime/support/output_files.hpp"
#include "tools/runnel/apply/rounds.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {
namespace {

/// The same text for every spelling of a file, whether or not that exists.
std::string resolved_name(const std::string& file) {
  std::error_code error;
  const std::filesystem::path path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(file, error), error);
  return error ? file : path.string();
}

void require_readable_pipe(const Binding& binding, bool dry_run) {
  const std::string& file = binding.file_to_read();
  std::error_code missing;
  if (dry_run &&
      (file == kStandardInput || std::filesystem::is_fifo(file, missing) || file.starts_with("/dev/fd/"))) {
    throw ArgumentError(
        fmt::format("'{}' is piped in, but a pipe can be read only once, and a dry run is for commands that "
                    "are repeated, "
                    "as runnel bench repeats a chain; save the input to a file",
                    binding.parameter.name));
  }
  if (file == kStandardInput && isatty(STDIN_FILENO) != 0) {
    throw ArgumentError(
        fmt::format("'{}' takes a file from standard input, but that is a terminal", binding.parameter.name));
  }
}

/// Who writes each file.
class FileClaims {
 public:
  FileClaims(const Chain& chain, bool dry_run) : chain_(chain), dry_run_(dry_run) {
    for (const Port port : chain.ports()) {
      if (const std::string& file = chain.binding(port).file_to_read(); !file.empty()) {
        readers_.emplace(resolved_name(file), port);
      }
    }
  }

  void claim_all(Port result) {
    const Binding& binding = chain_.binding(result);
    const workloads::Array& array = chain_.array(result);
    if (!binding.is_piped) {
      protect_source(binding.file);
    }
    io::require_savable(binding.file, array.type,
                        chain_.link(result).has_open_length ? Shape(1) : array.shape);
    if (binding.is_piped) {
      return claim_standard_output(result);
    }
    const bool has_frames = chain_.link(result).has_frames;
    for (std::int64_t done = 0; done < chain_.rounds;) {
      done = has_frames ? chain_.next_readback(done) : chain_.rounds;
      const std::string file = file_after(chain_, result, done);
      const std::string target = writable_target(file);
      claim(result, target, file);
      if (has_frames) {
        protect_from_frame(target, file);
      }
    }
  }

 private:
  void claim(Port result, const std::string& target, const std::string& shown) {
    if (const auto [writer, is_first] = writers_.emplace(target, result); !is_first) {
      throw ArgumentError(fmt::format("'{}' and '{}' would both write '{}'", chain_.full_name(writer->second),
                                      chain_.full_name(result), shown));
    }
  }

  void claim_standard_output(Port result) {
    claim(result, "", "standard output");
    if (!dry_run_ && isatty(STDOUT_FILENO) != 0) {
      throw ArgumentError(
          fmt::format("'{0}' would write a binary file to the terminal; redirect it, or print it with {0}=-",
                      chain_.binding(result).parameter.name));
    }
  }

  void protect_from_frame(const std::string& target, const std::string& file) const {
    protect_source(file);
    if (const auto reader = readers_.find(target); reader != readers_.end()) {
      throw ArgumentError(
          fmt::format("the frame '{}' would replace the input of '{}'; give the frames another name", file,
                      chain_.full_name(reader->second)));
    }
  }

  const Chain& chain_;
  bool dry_run_;
  std::map<std::string, Port> readers_;
  std::map<std::string, Port> writers_;
};

}  // namespace

void check_input_files(const Chain& chain, bool dry_run) {
  std::map<std::string, Port> writers;
  std::optional<Port> piped;
  for (const Port port : chain.ports()) {
    const Binding& binding = chain.binding(port);
    const std::string& file = binding.file_to_read();
    in_step(chain.steps[port.step].label, [&] {
      if (file.empty()) {
        return;
      }
      require_readable_pipe(binding, dry_run);
      if (file == kStandardInput && piped) {
        throw ArgumentError(fmt::format(
            "'{}' and '{}' would both read standard input; read it once, with a step copy x=- r=@NAME",
            chain.full_name(*piped), chain.full_name(port)));
      }
      if (const auto writer = writers.find(resolved_name(file));
          writer != writers.end() && writer->second.step < port.step) {
        throw ArgumentError(fmt::format(
            "'{0}' reads '{1}', which step {2} writes, but files are written only at the end; pass it on as "
            "a named stream, with {3}=@NAME:{1} and {0}=@NAME",
            binding.parameter.name, file, writer->second.step + 1,
            chain.binding(writer->second).parameter.name));
      }
    });
    if (file == kStandardInput) {
      piped = port;
    }
    if (is_result(binding.parameter) && !binding.file.empty() && !binding.is_piped) {
      writers.emplace(resolved_name(binding.file), port);
    }
  }
}

void check_output_files(const Chain& chain, bool dry_run) {
  FileClaims claims(chain, dry_run);
  for (const Port result : chain.results_after(chain.rounds)) {
    if (!chain.binding(result).file.empty()) {
      in_step(chain.steps[result.step].label, [&] { claims.claim_all(result); });
    }
  }
}

}  // namespace runnel::tool
