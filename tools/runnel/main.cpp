// The command line of `runnel`.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <map>
#include <runnel/error.hpp>
#include <set>
#include <utility>

#include "tools/runnel/apply/algorithms.hpp"
#include "tools/runnel/commands.hpp"
#include "tools/runnel/source.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {
namespace {

constexpr int kUsageStatus = 2;

/// An option that takes one value each time that it is given.
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                      const std::string& value_name, const std::string& help) {
  return command.add_option(flag, values, help)->allow_extra_args(false)->type_name(value_name);
}

void add_source_options(CLI::App& command, CompileOptions& source) {
  command
      .add_option_function<std::string>(
          "--dialect", [&source](const std::string& text) { source.dialect = parse_option<Dialect>(text); },
          "The dialect of the source (default: brook)")
      ->type_name("brook|brook+");
  add_list(command, "-I", source.include_dirs, "DIR", "Search a folder for headers");
  add_list(command, "-D", source.defines, "NAME[=VALUE]", "Define a macro");
}

CLI::App* add_run(CLI::App& app, RunRequest& request) {
  CLI::App* command = app.add_subcommand("run", "Build Brook and C++ files into a cached program and run it");
  command->add_option("FILE", request.files, "Brook (.br .bri .brh .brhi), C++, C or object files")
      ->required()
      ->type_name("");
  command->add_option("--backend", request.backend, "Sets RUNNEL_BACKEND for the program")
      ->type_name("auto|fragment|compute|cpu");
  add_source_options(*command, request.source);
  add_list(*command, "-L", request.library_dirs, "DIR", "Search a folder for libraries");
  add_list(*command, "-l", request.libraries, "NAME", "Link a library");
  command->add_flag("--profile", request.profile,
                    "Print a table of the time in each kernel on standard error");
  command->add_flag("--mpi", request.mpi, "Under mpirun, spread the program's streams over the ranks");
  command->add_flag("-v,--verbose", request.verbose, "Show each build step on standard error");
  command->footer("Arguments after -- go to the program. CXX names the compiler, and CXXFLAGS adds flags.");
  return command;
}

CLI::App* add_check(CLI::App& app, CheckRequest& request) {
  CLI::App* command = app.add_subcommand("check", "Report the errors and warnings in Brook files");
  command->add_option("FILE", request.files, "Brook files, or .frag and .comp shaders")
      ->required()
      ->type_name("");
  add_source_options(*command, request.source);
  return command;
}

CLI::App* add_compile(CLI::App& app, CompileRequest& request) {
  CLI::App* command = app.add_subcommand("compile", "Show or write what the kernels of a file become");
  command->add_option("FILE", request.file, "A Brook file")->required()->type_name("");
  command->add_option("--emit", request.emit, "What to produce")
      ->required()
      ->type_name("")
      ->transform(CLI::IsMember({"cpp", "header", "ir", "fragment", "compute", "spirv"}, CLI::ignore_case));
  command->add_option("--kernel", request.kernel, "Only this kernel")->type_name("NAME");
  command->add_option("--backend", request.backend, "The stage of --emit spirv (default: compute)")
      ->type_name("fragment|compute");
  command->add_option("-o,--output", request.output, "Write to a file; - is standard output")
      ->type_name("FILE")
      ->transform([](const std::string& path) { return path == "-" ? "" : path; });
  command->add_option("--depfile", request.depfile, "Write the files that were read as a make rule")
      ->type_name("FILE")
      ->needs("--output");
  add_source_options(*command, request.source);
  return command;
}

void add_backend_option(CLI::App& command, DeviceOptions& device, const std::string& help) {
  command
      .add_option_function<std::string>(
          "--backend", [&device](const std::string& text) { device.backend = parse_option<Backend>(text); },
          help)
      ->type_name("auto|fragment|compute|cpu");
}

CLI::Option* add_allow_differing(CLI::App& command, double& percentage) {
  return command
      .add_option("--allow-differing", percentage, "The percentage of numbers on which backends may disagree")
      ->check(CLI::Range(0.0, 100.0))
      ->type_name("");
}

constexpr const char* kResizeHelp = "Repeat or skip elements of inputs to fit the outputs";

/// Each word, and each option of a step, belongs to the step that the last --then before it began.
std::vector<StepRequest> steps_in(const CLI::App& command) {
  std::vector<StepRequest> steps(1);
  std::map<const CLI::Option*, std::size_t> taken;
  for (const CLI::Option* option : command.parse_order()) {
    const std::string name = option->get_name();
    const std::string& value = option->results().at(taken[option]++);
    StepRequest& step = steps.back();
    if (name == "--then") {
      steps.push_back({value});
    } else if (name == "FILE") {
      step.words.push_back(value);
    } else if (name == "--start") {
      step.starts.push_back(value);
    } else if (name == "--resize") {
      step.resize = true;
    } else if (name == "--kernel" || name == "--shape") {
      if (!std::exchange(name == "--kernel" ? step.kernel : step.shape, value).empty()) {
        throw CLI::ValidationError(name, "a step takes only one; --then NAME begins the next step");
      }
    }
  }
  return steps;
}

void add_step_options(CLI::App& command, std::vector<StepRequest>& steps) {
  const auto add = [&](const std::string& flag, const std::string& value_name, const std::string& help) {
    command.add_option(flag, help)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->type_name(value_name);
  };
  command.add_option("FILE", "A Brook file, then NAME=VALUE for each step's parameters and externs")
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
  add("--kernel", "NAME", "The first step: one of the file's kernels, or a ready algorithm");
  add("--then", "NAME", "Begin another step");
  add("--shape", "ROWSxCOLUMNS", "The shape of this step's outputs (default: the inputs', broadcast)");
  add("--start", "NAME=FILE", "Start an output of this step from a file or a named stream, not from zeros");
  command.add_flag("--resize", kResizeHelp)->disable_flag_override();
  command.callback([&command, &steps] { steps = steps_in(command); });
}

void add_round_options(CLI::App& command, ApplyRequest& request) {
  const CLI::Range counts(1, std::numeric_limits<int>::max());
  CLI::Option* rounds = command.add_option("--steps", request.rounds, "Run the chain for this many rounds")
                            ->check(counts.description(""))
                            ->type_name("N");
  add_list(command, "--feed", request.feeds, "OUTPUT:INPUT", "Give an output to an input in the next round")
      ->needs(rounds);
  command.add_option("--every", request.every, "Write a frame after every N rounds (default: 1)")
      ->check(counts.description(""))
      ->type_name("N")
      ->needs(rounds);
}

CLI::App* add_apply(CLI::App& app, ApplyRequest& request) {
  CLI::App* command =
      app.add_subcommand("apply", "Run a kernel, or a chain of them, on array and picture files");
  add_step_options(*command, request.steps);
  add_round_options(*command, request);
  command->add_flag("--dry-run", request.dry_run, "Run and read the results back, but write no file");
  add_backend_option(*command, request.device, "Run on this backend");
  CLI::Option* compare = command->add_flag(
      "--compare", request.compare, "Run on every backend, and fail if they differ by more than rounding");
  add_allow_differing(*command, request.allow_differing)->needs(compare);
  command
      ->add_option("--bits", request.bits,
                   "Per channel of a PNG (default: 8, or 16 for 16-bit pictures and types)")
      ->check(CLI::IsMember({"8", "16"}))
      ->type_name("");
  add_source_options(*command, request.source);
  command->footer(
      "A constant's VALUE is its numbers, as in k=2 or tint=1,0.5,0, or a .npy file. An input's is a .npy,\n"
      "PNG or JPEG file, or FILE.npz:NAME. An output's is a .npy or PNG file, or - to print it, after a\n"
      "shape if it has its own, as in counts=256:counts.npy. An output whose file is also an input starts\n"
      "from it. A reduction prints its value. An extern's VALUE is a type, a number or a kernel.\n"
      "@NAME is a stream that one step writes and later ones read. A number is a stream that holds it\n"
      "everywhere. An input of - is standard input, and an output of -.npy or -.png standard output.\n"
      "With --steps, an output such as frame###.png is numbered by the round.\n"
      "The ready algorithms take x and give r:\n  " +
      algorithm_names());
  return command;
}

void add_subject_options(CLI::App& command, SubjectRequest& request) {
  CLI::Option* file =
      command
          .add_option("FILE", request.words,
                      "A Brook file, then NAME=VALUE for its kernel's parameters; or a program's files")
          ->type_name("");
  command.add_option("--kernel", request.kernel, "The file's kernel, if it has several")
      ->type_name("NAME")
      ->needs(file);
  add_list(command, "--workload", request.workloads, "NAME,...", "Only these built-in workloads")
      ->delimiter(',')
      ->excludes(file);
  add_list(command, "--shape", request.shapes, "ROWSxCOLUMNS,...", "The shapes of the streams")
      ->delimiter(',');
  command.add_flag("--resize", request.resize, kResizeHelp)->needs(file);
  add_source_options(command, request.source);
  add_list(command, "-L", request.library_dirs, "DIR", "Search a folder for a program's libraries");
  add_list(command, "-l", request.libraries, "NAME", "Link a library to a program");
  command
      .add_option("--timeout", request.timeout,
                  "The seconds after which a run of a program hangs (default: 120)")
      ->check(CLI::PositiveNumber)
      ->type_name("");
  command.footer(
      "A program is what runnel run takes, with its arguments after --. With no FILE, the words after -- are "
      "any\n"
      "command that uses Runnel. A chain of runnel apply, with --then or --steps, is a program too.\n"
      "A constant's VALUE is its numbers, as in k=2 or size=64,64. A stream's is a shape, a range or both,\n"
      "as in table=256, x=-1..1 or index=64x64:0..255, or a .npy, PNG or JPEG file, as in src=photo.jpg.");
}

CLI::App* add_bench(CLI::App& app, BenchRequest& request) {
  CLI::App* command = app.add_subcommand("bench",
                                         "Compare the backends on the built-in workloads or on your kernel "
                                         "or program, or .frag and .comp shaders");
  add_subject_options(*command, request.subject);
  add_list(*command, "--backend", request.backends, "NAME,...", "Only these backends; auto is all")
      ->delimiter(',');
  add_list(*command, "--storage", request.storages, "NAME,...", "Only these kinds of storage")
      ->delimiter(',');
  command->add_option("--seconds", request.seconds, "The time for each workload and shape (default: 1)")
      ->check(CLI::PositiveNumber)
      ->type_name("");
  add_allow_differing(*command, request.allow_differing);
  command->add_flag("--tune", request.tune,
                    "First give each backend and storage --seconds to find its best schedule");
  command->add_option("--json", request.json, "Write the figures")->type_name("FILE");
  command->add_option("--html", request.html, "Write a page with plots and shaders")->type_name("FILE");
  command->add_option("--compare", request.compare, "Set two --json files side by side, and measure nothing")
      ->expected(2)
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->excludes("FILE", "--json", "--html", "--tune", "--workload", "--shape", "--backend", "--storage");
  return command;
}

CLI::App* add_tune(CLI::App& app, TuneRequest& request) {
  CLI::App* command = app.add_subcommand(
      "tune", "Find and save the best backend, storage and schedule for a kernel or a program");
  add_subject_options(*command, request.subject);
  add_backend_option(*command, request.device, "Tune for programs that name this backend");
  command->add_option("--seconds", request.seconds, "The time for each kernel and shape (default: 10)")
      ->check(CLI::PositiveNumber)
      ->type_name("");
  return command;
}

CLI::App* add_selftest(CLI::App& app, SelftestRequest& request) {
  CLI::App* command = app.add_subcommand("selftest", "Check that a device gives right answers, and time it");
  add_backend_option(*command, request.device, "Only this backend (default: all those of the best device)");
  command->add_option("--only", request.only, "Only the checks and timings whose names contain this")
      ->type_name("TEXT");
  command->add_option("--json", request.json, "Write a report to attach to a bug")->type_name("FILE");
  command->footer("RUNNEL_DEVICE chooses another device, and the other RUNNEL_ variables hold too.");
  return command;
}

CLI::App* add_cache(CLI::App& app, CacheRequest& request) {
  CLI::App* command = app.add_subcommand("cache", "Show or clear the cache of compiled programs");
  CLI::Option* clear = command->add_flag("--clear", request.clear, "Remove its entries");
  command->add_flag("--tuning", request.tuning, "Remove the tuning files too")->needs(clear);
  return command;
}

/// If the words of `bench` or `tune` hold a chain of `apply`, leaves only those of the measurement, and
/// returns the rest.
std::vector<std::string> take_chain(std::vector<std::string>& words) {
  const auto option_of = [](const std::string& word) { return word.substr(0, word.find('=')); };
  const auto has = [&](const char* option) { return std::ranges::count(words, option, option_of) > 0; };
  const bool is_ready_algorithm =
      has("--kernel") && std::ranges::none_of(words, [](const std::string& word) {
        std::error_code missing;
        return ending_of(word).starts_with(".br") || std::filesystem::is_regular_file(word, missing);
      });
  if (!has("--then") && !has("--steps") && !is_ready_algorithm) {
    return {};
  }
  const std::set<std::string> own{"--backend",         "--storage", "--seconds", "--timeout",
                                  "--allow-differing", "--json",    "--html"};
  std::vector<std::string> chain;
  std::vector<std::string> kept{words.front()};
  for (std::size_t i = 1; i < words.size(); ++i) {
    const bool is_own = own.contains(option_of(words[i])) || own.contains(words[i - 1]);
    (is_own ? kept : chain).push_back(words[i]);
  }
  words = kept;
  return chain;
}

int dispatch(std::vector<std::string> words) {
  CLI::App app("Runnel: stream computing on OpenGL and the CPU, in the style of BrookGPU.", "runnel");
  app.set_version_flag("--version", fmt::format("runnel {}", version()));
  app.require_subcommand(0, 1);

  RunRequest run_request;
  CheckRequest check_request;
  CompileRequest compile_request;
  ApplyRequest apply_request;
  BenchRequest bench_request;
  TuneRequest tune_request;
  SelftestRequest selftest_request;
  CacheRequest cache_request;
  bool devices_as_json = false;
  const CLI::App* run_command = add_run(app, run_request);
  const CLI::App* check_command = add_check(app, check_request);
  const CLI::App* compile_command = add_compile(app, compile_request);
  const CLI::App* apply_command = add_apply(app, apply_request);
  const CLI::App* bench_command = add_bench(app, bench_request);
  const CLI::App* tune_command = add_tune(app, tune_request);
  const CLI::App* selftest_command = add_selftest(app, selftest_request);
  const CLI::App* cache_command = add_cache(app, cache_request);
  CLI::App* devices_command = app.add_subcommand("devices", "List the devices and what each can do");
  devices_command->add_flag("--json", devices_as_json, "Print JSON");

  const auto separator = std::find(words.begin(), words.end(), "--");
  const std::string command = words.empty() ? "" : words.front();
  SubjectRequest* const subject =
      command == "bench" ? &bench_request.subject : (command == "tune" ? &tune_request.subject : nullptr);
  if (separator != words.end() && (command == "run" || subject != nullptr)) {
    (subject != nullptr ? subject->arguments : run_request.arguments).assign(separator + 1, words.end());
    words.erase(separator, words.end());
  }
  if (subject != nullptr) {
    subject->chain = take_chain(words);
  }
  try {
    std::reverse(words.begin(), words.end());  // CLI11 takes words from the back.
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0 && app.get_subcommands().empty()) {
      fmt::print(stderr, "{}\n\n{}", error.what(), app.help());
      return kUsageStatus;
    }
    return app.exit(error) == 0 ? 0 : kUsageStatus;
  }

  if (run_command->parsed()) {
    return run(run_request);
  }
  if (check_command->parsed()) {
    return check(check_request);
  }
  if (compile_command->parsed()) {
    return compile(compile_request);
  }
  if (apply_command->parsed()) {
    return apply(apply_request);
  }
  if (bench_command->parsed()) {
    return bench(bench_request);
  }
  if (tune_command->parsed()) {
    return tune_kernels(tune_request);
  }
  if (selftest_command->parsed()) {
    return selftest(selftest_request);
  }
  if (cache_command->parsed()) {
    return cache(cache_request);
  }
  if (devices_command->parsed()) {
    return devices(devices_as_json);
  }
  fmt::print(stderr, "{}", app.help());
  return kUsageStatus;
}

}  // namespace
}  // namespace runnel::tool

int main(int argc, char** argv) {
  try {
    const int status = runnel::tool::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw runnel::Error("cannot write to standard output");
    }
    return status;
  } catch (const runnel::CompileError& error) {
    runnel::tool::print_diagnostics(error.what());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "runnel: error: %s\n", error.what());
  }
  return 1;
}
