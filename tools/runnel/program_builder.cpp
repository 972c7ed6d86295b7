#include "tools/runnel/program_builder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <runnel/error.hpp>
#include <thread>

#include "runtime/language/host/directives.hpp"
#include "runtime/language/host/translate.hpp"
#include "runtime/language/source/lexer.hpp"
#include "runtime/language/source/source.hpp"
#include "runtime/support/cache.hpp"
#include "runtime/support/environment.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/sanitizers.hpp"
#include "tools/runnel/source.hpp"
#include "tools/support/depfile.hpp"
#include "tools/support/file_names.hpp"
#include "tools/support/header_probes.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwnProgram = "/proc/self/exe";

/// The folders in which the makefiles of BrookGPU and Brook+ put generated headers.
constexpr const char* kGeneratedFolders[] = {"built", "brookgenfiles"};

std::string folder_of(const std::string& file) {
  const fs::path parent = fs::path(file).parent_path();
  return parent.empty() ? "." : as_operand(parent);
}

/// Whether the text has an #include of a header in this folder.
bool includes_from(std::string_view text, std::string_view folder) {
  const std::vector<language::RawToken> tokens = language::lex(text);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].in_directive && tokens[i].text == "include" &&
        text.substr(tokens[i + 1].offset + 1).starts_with(folder)) {
      return true;
    }
  }
  return false;
}

bool includes_brook_plus(const std::string& file) {
  const std::string text = language::normalize_source(file, read_file(file));
  constexpr std::string_view kSigns[] = {"brookgenfiles/", "brook/Stream.h", "brook/stream.h",
                                         "brook/Device.h", "brook/device.h"};
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return includes_from(text, sign); });
}

}  // namespace

fs::path installation_root() { return fs::read_symlink(kOwnProgram).parent_path().parent_path(); }

ProgramBuilder::ProgramBuilder(const RunRequest& request)
    : request_(request), user_flags_(split(environment("CXXFLAGS"), ' ')) {
  append(user_flags_, sanitizer_flags());
  for (const std::string& file : request.files) {
    has_brook_files_ = kind_of(file) == FileKind::kBrook || has_brook_files_;
  }
  if (!fs::exists(root_ / "include/runnel") || !fs::exists(root_ / "lib/librunnel.so")) {
    throw Error(
        fmt::format("'{}' lacks include/runnel or lib/librunnel.so. Move the installed tree whole, "
                    "or link to bin/runnel instead of copying it",
                    root_.string()));
  }
}

std::string ProgramBuilder::recipe_key() const {
  std::vector<std::string> parts = {root_, compiler_.identity,
                                    std::string(to_string(request_.source.dialect)),
                                    fmt::format("{} {}", fs::file_size(kOwnProgram),
                                                fs::last_write_time(kOwnProgram).time_since_epoch().count())};
  for (const char* name : {"CXXFLAGS", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    parts.push_back(environment(name));
  }
  append(parts, compiler_.command);
  append(parts, preprocessor_flags(request_.source));
  for (const std::string& file : request_.files) {
    append(parts, {file, fs::absolute(file)});
  }
  for (const std::string& folder : request_.library_dirs) {
    append(parts, {"-L", fs::absolute(folder)});
  }
  for (const std::string& library : request_.libraries) {
    append(parts, {"-l", library});
  }
  return content_key({"runnel run", join(parts, std::string(1, '\0'))});
}

std::set<std::string> ProgramBuilder::build(const std::string& program) const {
  const ScratchFolder scratch;
  // The compiler looks here first for a header such as "../../common.h", which must not lead into TMPDIR.
  const std::string folder = scratch.path() + "/1/2/3/4/5/6";
  fs::create_directories(folder);
  for (const char* name : kGeneratedFolders) {
    fs::create_directory(fs::path(folder) / name);
  }

  std::set<std::string> inputs(request_.files.begin(), request_.files.end());
  std::vector<Job> jobs;
  for (const std::string& file : request_.files) {
    if (kind_of(file) == FileKind::kObject) {
      continue;
    }
    std::string source;
    if (kind_of(file) == FileKind::kBrook) {
      const std::string text = translate(file, folder, inputs);
      if (text.empty()) {
        continue;
      }
      source = fmt::format("{}/{}.cpp", folder, jobs.size());
      write_file(source, text);
    } else {
      source = readable_by_compiler(file, fmt::format("{}/{}.utf8", folder, jobs.size()));
    }
    jobs.push_back(make_job(file, source, folder, jobs.size()));
  }

  compile_all(jobs);
  link(jobs, program);

  for (const Job& job : jobs) {
    for (const std::string& header : parse_depfile(read_file(job.object + ".d"))) {
      if (!header.starts_with(scratch.path())) {
        inputs.insert(header);
      }
    }
  }
  std::set<std::string> probed = probed_headers(inputs);
  add_alternatives(inputs);
  inputs.merge(probed);
  return inputs;
}

std::string ProgramBuilder::translate(const std::string& file, const std::string& folder,
                                      std::set<std::string>& inputs) const {
  CompileOptions options = request_.source;
  options.brook_rules = true;
  const language::Unit unit = load_unit(file, options);
  inputs.insert(unit.included_files.begin(), unit.included_files.end());
  const language::Translation translation = language::translate(
      unit, {.file = file, .prefix = folder / fs::path(file).stem(), .dialect = request_.source.dialect});
  for (const language::GeneratedFile& header : translation.headers) {
    const std::string name = fs::path(header.path).filename();
    if (fs::exists(fs::path(folder) / kGeneratedFolders[0] / name)) {
      throw ArgumentError(fmt::format("two files would both become '{}'; rename '{}'", name, file));
    }
    // The plain name belongs to a header that the user wrote, if there is one.
    const bool taken = request_.source.dialect == Dialect::kBrookPlus &&
                       std::ranges::any_of(rivals_of(file, name), [](const std::string& path) {
                         return fs::is_regular_file(path) && !is_generated(path);
                       });
    const std::string stored = taken ? name + ".generated" : name;
    write_file(fs::path(folder) / stored, header.text);
    for (const char* subfolder : kGeneratedFolders) {
      write_file(fs::path(folder) / subfolder / name, fmt::format("#include \"../{}\"\n", stored));
    }
  }
  // The text includes the translations of its Brook headers, which need not be on the command line.
  for (const fs::path header : unit.included_files) {
    const bool listed = std::ranges::any_of(
        request_.files, [&](const fs::path& other) { return other.filename() == header.filename(); });
    if (language::is_brook_header(header.string()) && !listed && !translation.source.empty() &&
        !fs::exists(folder / fs::path(header.filename()).replace_extension(".hpp"))) {
      static_cast<void>(translate(header, folder, inputs));
    }
  }
  return translation.source;
}

std::vector<std::string> ProgramBuilder::rivals_of(const std::string& file, const std::string& header) const {
  std::vector<std::string> paths = {fs::path(folder_of(file)) / header};
  for (const fs::path folder : request_.source.include_dirs) {
    paths.push_back(folder / header);
  }
  return paths;
}

ProgramBuilder::Job ProgramBuilder::make_job(const std::string& file, const std::string& source,
                                             const std::string& folder, std::size_t index) const {
  std::vector<std::string> old_cpp(std::begin(language::kHostCompilerFlags),
                                   std::end(language::kHostCompilerFlags));
  append(old_cpp, {"-x", "c++"});
  const std::vector<std::string> new_cpp = {"-std=gnu++20", "-x", "c++"};

  Job job{.shown_name = file, .object = fmt::format("{}/{}.o", folder, index)};
  if (kind_of(file) == FileKind::kBrook) {
    job.commands = {old_cpp};
  } else if (const std::string text = language::normalize_source(source, read_file(source));
             kind_of(file) == FileKind::kC) {
    job.commands = {{"-x", "c"}};
  } else if (!includes_from(text, "runnel/") && (has_brook_files_ || includes_from(text, "brook/"))) {
    job.commands = {old_cpp, new_cpp};
  } else {
    job.commands = {new_cpp};
  }
  for (std::vector<std::string>& command : job.commands) {
    append(command, {"-O2", "-pthread", "-fsigned-char", "-iquote", folder, "-iquote", folder_of(file), "-I",
                     root_ / "include"});
    append(command, preprocessor_flags(request_.source));
    if (std::ranges::any_of(request_.files, is_preprocessed_first)) {
      append(command, {"-idirafter", "."});  // The preprocessor named their headers from this folder.
    }
    append(command, user_flags_);
    append(command, {"-MD", "-MT", "object", "-MF", job.object + ".d", "-c", source, "-o", job.object});
  }
  return job;
}

void ProgramBuilder::compile_all(std::vector<Job>& jobs) const {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < jobs.size(); i = next++) {
      Job& job = jobs[i];
      job.result = run_compiler(job.commands.front());
      if (job.result.status != 0 && job.commands.size() > 1) {
        if (ProcessResult second = run_compiler(job.commands.back()); second.status == 0) {
          job.result = std::move(second);
        }
      }
    }
  };
  std::vector<std::future<void>> workers;
  while (workers.size() + 1 < std::min<std::size_t>(jobs.size(), std::thread::hardware_concurrency())) {
    workers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& worker : workers) {
    worker.get();
  }

  std::vector<std::string> failed;
  for (const Job& job : jobs) {
    print_diagnostics(job.result.output);
    if (job.result.status != 0) {
      failed.push_back(job.shown_name);
    }
  }
  if (!failed.empty()) {
    const bool wrong_dialect = request_.source.dialect == Dialect::kBrook && has_brook_files_ &&
                               std::ranges::any_of(failed, includes_brook_plus);
    throw Error(fmt::format("{} could not compile {}{}", compiler_.command.front(), join(failed, ", "),
                            wrong_dialect ? "; for a Brook+ program, add --dialect brook+" : ""));
  }
}

void ProgramBuilder::link(const std::vector<Job>& jobs, const std::string& program) const {
  std::vector<std::string> command = {"-pthread", "-o", program};
  append(command, user_flags_);
  for (const Job& job : jobs) {
    command.push_back(job.object);
  }
  for (const std::string& file : request_.files) {
    if (kind_of(file) == FileKind::kObject) {
      command.push_back(fs::absolute(file));
    }
  }
  std::vector<std::string> folders = {root_ / "lib"};
  append(folders, request_.library_dirs);
  for (const std::string& folder : folders) {
    append(command, {"-L", fs::absolute(folder), "-Xlinker", "-rpath", "-Xlinker", fs::absolute(folder)});
  }
  for (const std::string& library : request_.libraries) {
    command.push_back("-l" + library);
  }
  append(command, {"-Wl,--as-needed", "-lbrook", "-lrunnel-io", "-lrunnel"});
  const ProcessResult result = run_compiler(command);
  print_diagnostics(result.output);
  if (result.status != 0) {
    throw Error("the program could not be linked");
  }
}

std::vector<std::string> ProgramBuilder::search_path(const std::vector<std::string>& flags) const {
  std::vector<std::string> command = {"env", "LC_ALL=C"};  // The list's headings are translated.
  append(command, compiler_.command);
  append(command, flags);
  append(command, {"-E", "-v", "-x", "c++", "/dev/null"});
  return parse_search_path(run_process(command, ProcessOutput::kCapture).output);
}

std::set<std::string> ProgramBuilder::probed_headers(std::set<std::string> inputs) const {
  std::vector<std::string> flags = {"-I", root_ / "include"};
  append(flags, preprocessor_flags(request_.source));
  append(flags, user_flags_);
  std::vector<std::string> folders = search_path(flags);
  append(folders, split(environment("C_INCLUDE_PATH"), ':'));
  for (const std::string& file : request_.files) {
    if (kind_of(file) == FileKind::kObject) {
      inputs.erase(file);
    }
  }
  std::erase_if(inputs, [](const std::string& path) { return !fs::is_regular_file(path); });
  return probed_paths(inputs, flags, folders, {"/usr/include", "/usr/lib", root_ / "include"});
}

void ProgramBuilder::add_alternatives(std::set<std::string>& inputs) const {
  std::set<fs::path> header_folders(request_.source.include_dirs.begin(), request_.source.include_dirs.end());
  for (const std::string& file : request_.files) {
    header_folders.insert(folder_of(file));
  }
  std::set<std::string> alternatives;
  for (const fs::path file : request_.files) {
    if (request_.source.dialect == Dialect::kBrookPlus && kind_of(file) == FileKind::kBrook) {
      for (const char* ending : {".h", "_gpu.h"}) {
        const std::vector<std::string> rivals = rivals_of(file, file.stem().string() + ending);
        alternatives.insert(rivals.begin(), rivals.end());
      }
    }
  }
  for (const std::string& input : inputs) {
    const fs::path name = fs::path(input).filename();
    for (const fs::path& folder : header_folders) {
      alternatives.insert(folder / name);
      alternatives.insert(folder / fs::path(input).parent_path().filename() / name);
    }
  }
  for (const fs::path folder : request_.library_dirs) {
    for (const std::string& library : request_.libraries) {
      alternatives.insert(folder / fmt::format("lib{}.a", library));
      alternatives.insert(folder / fmt::format("lib{}.so", library));
    }
  }
  inputs.merge(alternatives);
}

ProcessResult ProgramBuilder::run_compiler(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = compiler_.command;
  if (isatty(STDERR_FILENO) != 0) {
    command.emplace_back("-fdiagnostics-color=always");
  }
  append(command, arguments);
  if (request_.verbose) {
    fmt::print(stderr, "runnel: {}\n", join(command, " "));
  }
  return run_process(command, ProcessOutput::kCapture);
}

}  // namespace runnel::tool
