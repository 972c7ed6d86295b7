// libFuzzer's entry points. RUNNEL_FUZZ_TARGET names the target. With RUNNEL_FUZZ_PREPARE=FOLDER the program
// only writes FOLDER/seeds and FOLDER/dictionary.

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "runtime/support/files.hpp"
#include "tests/fuzz/mutator.hpp"
#include "tests/fuzz/targets.hpp"

namespace runnel::fuzz {
namespace {

const Target& chosen_target() {
  const char* name = std::getenv("RUNNEL_FUZZ_TARGET");
  for (const Target* target : {&kKernels, &kProgram, &kModule, &kNpy, &kCache, &kTuning}) {
    if (name != nullptr && target->name == name) {
      return *target;
    }
  }
  fmt::print(stderr, "set RUNNEL_FUZZ_TARGET to kernels, program, module, npy, cache or tuning\n");
  std::exit(2);
}

void prepare(const Target& target, const std::string& folder) {
  std::filesystem::create_directories(folder + "/seeds");
  int number = 0;
  for (const std::string& seed : target.seeds()) {
    write_file(fmt::format("{}/seeds/{}", folder, number++), seed);
  }
  std::string dictionary;
  for (const std::string& word : split_words(target.words)) {
    dictionary += '"';
    for (const unsigned char byte : word) {
      dictionary += fmt::format("\\x{:02x}", byte);
    }
    dictionary += "\"\n";
  }
  write_file(folder + "/dictionary", dictionary);
}

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

std::size_t mutate_into(std::uint8_t* result, std::size_t room, std::string_view input,
                        std::string_view other, unsigned seed) {
  static const std::vector<std::string> words = split_words(chosen_target().words);
  test::Random random(seed);
  return mutate(input, other, words, random).copy(reinterpret_cast<char*>(result), room);
}

}  // namespace
}  // namespace runnel::fuzz

using namespace runnel::fuzz;

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  if (const char* folder = std::getenv("RUNNEL_FUZZ_PREPARE")) {
    prepare(chosen_target(), folder);
    std::exit(0);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Target& target = chosen_target();
  target.run(text_of(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  return seed % 3 == 0 ? LLVMFuzzerMutate(data, size, room)
                       : mutate_into(data, room, text_of(data, size), text_of(data, size), seed);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second, std::size_t second_size,
                                                 std::uint8_t* result, std::size_t room, unsigned seed) {
  return mutate_into(result, room, text_of(first, first_size), text_of(second, second_size), seed);
}
// NOLINTEND(readability-identifier-naming)
