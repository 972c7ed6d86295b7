// Devices over real processes.

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <runnel/io.hpp>

#include "runtime/support/files.hpp"
#include "runtime/support/process.hpp"
#include "tests/support/command.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

bool lacks_mpi() {
  const bool lacks = find_program("mpirun").empty() || find_program("mpicxx").empty();
  if (lacks) {
    skip("there is no MPI");
  }
  return lacks;
}

CommandResult mpirun(const Workspace& workspace, int ranks, const std::vector<std::string>& run,
                     std::vector<std::string> variables = {}) {
  std::vector<std::string> words{"mpirun", "-n",   std::to_string(ranks), build_path("bin/runnel"),
                                 "run",    "--mpi"};
  words.insert(words.end(), run.begin(), run.end());
  variables.insert(
      variables.end(),
      {"CXXFLAGS=-O0", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
       "OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
       "OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=^tcp,ofi,openib,uct"});
  return workspace.run(words, variables);
}

void check_conformance_program(const std::filesystem::path& program, std::initializer_list<int> counts) {
  const Workspace workspace;
  for (const char* backend : {"cpu", "compute"}) {
    for (const int ranks : open_or_skip_part({.backend = parse_option<Backend>(backend)})
                               ? counts
                               : std::initializer_list<int>()) {
      const CommandResult result =
          mpirun(workspace, ranks, {program, "--backend", backend}, {"RUNNEL_LIMITS=split=4"});
      INFO(program.filename().string(), " on ", ranks, " ranks of ", std::string(backend), ": ", result.err);
      CHECK(result.status == 0);
      CHECK(result.out == read_file(std::filesystem::path(program).replace_extension(".expected")));
    }
  }
}

TEST_CASE("an unchanged Brook program runs on three ranks, and prints once") {
  if (!lacks_mpi()) {
    check_conformance_program(source_path("tests/conformance/programs/reduce_shapes.br"), {3});
  }
}

TEST_CASE("every conformance program runs on one, two and three ranks" * kLong) {
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/conformance/programs"))) {
    if (entry.path().extension() == ".br" && !lacks_mpi()) {
      check_conformance_program(entry.path(), {1, 2, 3});
    }
  }
}

constexpr const char* kStraying = R"(
#include <mpi.h>
#include <runnel/ranks.hpp>

int main(int, char** argv) {
  const std::string way = argv[1];
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (way == "leaves" && rank == 1) return 0;
  const runnel::Device devices[] = {runnel::Device::open(), runnel::Device::open()};
  if (way == "opens" && rank == 0) runnel::Device::open().finish();
  if (way == "throws" && rank == 1) throw std::runtime_error("out of luck");
  devices[way == "swaps" ? rank : 0].finish();
}
)";

TEST_CASE("a rank that strays ends the program with the reason, and no rank hangs") {
  if (lacks_mpi()) {
    return;
  }
  const Workspace workspace;
  workspace.write("strays.cpp", kStraying);
  const auto check_reason = [&](const char* way, const char* reason) {
    const CommandResult result = mpirun(workspace, 2, {"strays.cpp", "--backend", "cpu", "--", way});
    CHECK(result.status != 0);
    CHECK_MESSAGE(contains(result.err, reason), result.err);
  };
  CHECK(mpirun(workspace, 2, {"strays.cpp", "--backend", "cpu", "--", "stays"}).status == 0);
  check_reason("leaves", "rank 1 to the end of the program");
  check_reason("opens", "rank 0 came to the opening of devices");
  check_reason("throws", "out of luck");
  check_reason("swaps", "use different devices");
}

/// Rank 1 dies of a limit on the size of files, in the middle of its share of the second save.
constexpr const char* kCheckpointing = R"(
#include <sys/resource.h>
#include <runnel/io.hpp>
#include <runnel/ranks.hpp>

int main() {
  const auto state = runnel::Device::open().stream<float>({1000, 100});
  state.fill(1);
  runnel::io::save("state.npy", state);
  state.fill(2);
  const rlimit no_core{0, 0};
  const rlimit short_files{300000, 300000};
  if (runnel::rank_of(state.device()).index == 1) {
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &short_files);
  }
  state.device().finish();
  runnel::io::save("state.npy", state);
}
)";

TEST_CASE("a rank that is killed during a save leaves the last checkpoint") {
  if (lacks_mpi()) {
    return;
  }
  const Workspace workspace;
  workspace.write("checkpoints.cpp", kCheckpointing);
  const CommandResult result = mpirun(workspace, 2, {"checkpoints.cpp", "--backend", "cpu"});
  INFO(result.err);
  CHECK(result.status != 0);
  CHECK(
      std::ranges::count_if(std::filesystem::directory_iterator(workspace.path(".")), [](const auto& entry) {
        return entry.path().extension() == ".partial" && entry.file_size() == 300'000;
      }) == 1);
  CHECK((io::load<float>(Device::open(), workspace.path("state.npy")).to_vector() ==
         std::vector(100'000, 1.0F)));
}

}  // namespace
}  // namespace runnel::test
