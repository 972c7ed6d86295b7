#include <map>
#include <runnel/module.hpp>
#include <vector>

#include "runtime/support/cache.hpp"
#include "runtime/support/files.hpp"
#include "tests/support/captured.hpp"
#include "tests/support/command.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"

namespace runnel::test {
namespace {

/// What a kernel with one int output writes.
int result_of(const Kernel& kernel) {
  const Stream<int> r = interpreter_device().stream<int>({1});
  kernel(r);
  return r.to_vector()[0];
}

CompileOptions with_assets(std::map<std::string, std::string> assets) {
  return {.name = "fx/main.br", .resolver = [store = std::move(assets)](const std::string& path) {
            const auto found = store.find(path);
            return found == store.end() ? std::nullopt : std::optional(found->second);
          }};
}

TEST_CASE("a module comes from a preamble, macros, several texts and a resolver") {
  CompileOptions options = with_assets({{"fx/near.brh", "#import \"../lib/one.brh\"\n#define NEAR 20\n"},
                                        {"near.brh", "#error the nearer one wins\n"},
                                        {"lib/one.brh", "\xEF\xBB\xBFkernel int one() {\r\n return 1; }\r\n"},
                                        {"root.brh", "#define ROOT 300\n"}});
  options.defines = {"MACRO=4000"};
  options.include_dirs = {"lib"};
  options.preamble = "kernel int first() { return 50000 + MACRO; }\n";
  const Module module = compile_sources(
      {{"fx/a.br", "#include \"near.brh\"\n#import <one.brh>\nkernel int a() { return NEAR + one(); }"},
       {"fx/b.br", "#include \"root.brh\"\nkernel void b(out int r<>) { r = a() + ROOT + first(); }"}},
      options);
  CHECK(result_of(module["b"]) == 54321);

  check_mentions(failure_of([&] {
                   return compile_sources({{"a.br", "\n"}, {"b.br", "\n\nkernel void f(T t) {}"}}, options);
                 }),
                 "b.br:3:15: error: unknown type 'T'");
  check_mentions(failure_of([] { return compile("", {.preamble = "\n#error no\n"}); }),
                 "<preamble>:2:1: error");
  check_mentions(failure_of<ArgumentError>([] { return compile_files({}); }), "at least one source");
}

TEST_CASE("files come from the resolver or the disk, and one that is imported is read once") {
  const ScratchFolder folder;
  const std::string shared = folder.path() + "/shared.brh";
  write_file(shared, "kernel int seven() { return 7; }\nint main() { return 0; }\n");
  CompileOptions options =
      with_assets({{"fx/main.br", "#import <shared.brh>\nkernel void f(out int r<>) { r = seven(); }"}});
  options.include_dirs = {folder.path()};
  CHECK(result_of(compile_files({shared, "fx/main.br"}, options)["f"]) == 7);
  CHECK(result_of(compile_files({"fx/main.br", shared}, options)["f"]) == 7);
  check_mentions(failure_of([&] { return compile_files({shared, "gone.br"}, options); }), "gone.br");
}

TEST_CASE("a missing header or a cycle is an error that shows the chain") {
  const CompileOptions options = with_assets(
      {{"fx/a.h", "\n#include \"b.h\"\n"},
       {"fx/b.h", "\n\n#include NEXT\n"},
       {"fx/kernels.br", "#include \"gone.h\"\nkernel void f(out int r<>) { r = 1; }\n"},
       {"fx/program.br", "#include \"gone.h\"\nint main() {}\nkernel void f(out int r<>) { r = 1; }\n"},
       {"fx/guarded.h", "#ifndef G\n#define G\n#include \"guarded.h\"\n#endif\n"}});
  const auto refused = [&](const std::string& next) {
    return failure_of<CompileError>(
        [&] { return compile("#define NEXT " + next + "\n#include \"a.h\"\n", options); });
  };
  constexpr std::string_view kChain =
      "fx/a.h:2:1: note: included from here\nfx/main.br:2:1: note: included from here\nhelp";
  check_mentions(refused("\"c.h\""), "fx/b.h:3:1: error: cannot find 'c.h'");
  check_mentions(refused("\"c.h\""), kChain);
  check_mentions(refused("\"a.h\""), "fx/b.h:3:1: error: 'fx/a.h' includes itself");
  check_mentions(refused("\"a.h\""), kChain);
  CHECK(refused("\"guarded.h\"") == "no error");

  // Only host code excuses a missing header.
  check_mentions(failure_of([&] { return compile_file("fx/kernels.br", options); }), "cannot find 'gone.h'");
  CHECK(result_of(compile_file("fx/program.br", options)["f"]) == 1);
}

TEST_CASE("externs in a file with host code leave the host's own alone") {
  const CompileOptions options = with_assets({{"p.br", R"(
    extern const Matrix identity;
    extern const int from_host = host_function();
    extern const int kSize;
    extern const int kSize;
    extern kernel void f(out int r<>);
    kernel void f(out int r<>) { r = kSize; }
    int main() {})"}});
  CHECK(result_of(compile_file("p.br", options).specialise(Specialisation().constant("kSize", 6))["f"]) == 6);
}

constexpr std::string_view kSavedSource = R"(#include "pair.brh"
extern const float kGain = 1;
extern const int kBias;
extern kernel int weigh(T value);
kernel void f(out int r<>) {
  T value;
  r = kGain * weigh(value) + kBias + sizeof(T);
}
)";

/// tests/modules/version_N.module is this, saved in format N.
Module module_to_save() {
  struct Padded {
    char tag;
    float weight;
  };
  CompileOptions options = with_assets({{"fx/pair.brh", "extern typedef T;\n"}});
  options.dialect = Dialect::kBrookPlus;
  const Module operators = compile(R"(typedef struct { char tag; float weight; } Padded;
    extern const int kOffset;
    kernel int offset(Padded p) { return p.tag + kOffset; })");
  return compile(kSavedSource, options)
      .specialise(
          Specialisation()
              .type<Padded>("T")
              .constant("kGain", 2.5)
              .kernel("weigh", operators.specialise(Specialisation().constant("kOffset", -40))["offset"]));
}

TEST_CASE("a saved module keeps its kernels, its positions and the values of its externs") {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/caf\xC3\xA9 x.module";
  module_to_save().save(path);
  for (const Module& loaded :
       {load_module(path), load_module(source_path("tests/runtime/api/modules/version_1.module")),
        load_module(source_path("tests/runtime/api/modules/version_2.module"))}) {
    check_mentions(failure_of([&] { return loaded["f"]; }), "needs the extern 'kBias' (fx/main.br:3)");
    const Kernel kernel = loaded.specialise(Specialisation().constant("kBias", 1000))["f"];
    CHECK(result_of(kernel) == 908);
    check_mentions(failure_of([&] { return loaded.specialise(Specialisation().constant("T", 1)); }),
                   "fx/pair.brh:1:");
  }
  CHECK(load_module(path).to_bytes() == read_file(path));
  CHECK(module_from_bytes(Module().to_bytes()).kernels().empty());
}

TEST_CASE("a module of format 1 opens with a warning for what is now an error") {
  Module loaded;
  const std::string warnings = standard_error_of(
      [&] { loaded = load_module(source_path("tests/runtime/api/modules/version_1_lax.module")); });
  check_mentions(warnings, "all() or any()");
  check_mentions(warnings, "is not associative");
  CHECK(loaded.kernels().size() == 3);
  CHECK(result_of(loaded["f"]) == 1);
}

TEST_CASE("a damaged or newer saved module is refused") {
  const std::string bytes = module_to_save().to_bytes();
  const auto refused = [](const std::string& changed) {
    return failure_of([&] { return module_from_bytes(changed); });
  };
  constexpr std::size_t kVersionAt = std::string_view("runnel-module ").size();
  for (std::size_t at = 0; at + 1 < bytes.size(); ++at) {
    const auto cause = [](bool early) { return early ? "is not a saved Runnel module" : "is damaged"; };
    check_mentions(refused(bytes.substr(0, at)), cause(at <= kVersionAt));
    std::string changed = bytes;
    changed[at] = static_cast<char>(changed[at] ^ 0x40);
    check_mentions(refused(changed), cause(at < kVersionAt));
  }
  check_mentions(refused(bytes + "end\n"), "is damaged");
  check_mentions(refused("runnel-module 3 anything"), "has module format 3, but Runnel");
  check_mentions(failure_of([] { return load_module("no such file"); }), "no such file");
}

}  // namespace
}  // namespace runnel::test
