// The targets that read stored files. Each puts a right checksum on most inputs, to reach what lies behind
// it.

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <runnel/io.hpp>
#include <runnel/module.hpp>

#include "backends/gl/raw/source.hpp"
#include "runtime/measure/choices.hpp"
#include "runtime/support/cache.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/key.hpp"
#include "tests/fuzz/targets.hpp"

namespace runnel::fuzz {
namespace {

/// File systems flush a file that replaces another, which would take most of a run's time.
const std::string& put(const std::string& path, std::string_view bytes) {
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

// Saved modules. An input is what follows the first line, or a whole file if it starts like one.

std::vector<std::string> module_seeds() {
  const Module generic = compile(
      "extern typedef T; extern const int N = 2; extern const float S = 1; extern kernel T f(T a, T b);\n"
      "kernel void k(T a<>, out T b<>) { b = a; for (int i = 0; i < N; i++) { if (S > 0) b = f(a, b); } }");
  const Module operators = compile(
      "typedef struct { float m; int n; } P; kernel P first(P a, P b) { return a; }\n"
      "reduce void sum(float v<>, reduce float r<>) { r += v; }\n"
      "kernel void both(int2 a, int2 b, out int2 c<>) { c = a & b; }");
  const ElementType pair{{{Scalar::kFloat, 0}, {Scalar::kInt32, 4}}, 8};
  std::vector<std::string> seeds;
  for (const Module& module :
       {generic, operators,
        generic.specialise(Specialisation().type<float>("T").kernel("f", operators["sum"])),
        generic.specialise(
            Specialisation().type("T", pair).constant("N", 40).kernel("f", operators["first"])),
        generic.specialise(
            Specialisation().type<int2>("T").constant("S", 0.5).kernel("f", operators["both"]))}) {
    const std::string bytes = module.to_bytes();
    seeds.insert(seeds.end(), {bytes, bytes.substr(bytes.find('\n') + 1)});
  }
  return seeds;
}

bool run_module(std::string_view input) {
  if (leaves_folder(input)) {
    return false;
  }
  Module module;
  try {
    module = module_from_bytes(input.starts_with("runnel")
                                   ? std::string(input)
                                   : fmt::format("runnel-module 2 {}\n{}", digest_of(input), input));
  } catch (const Error& error) {
    expect(!std::string_view(error.what()).starts_with("invalid IR"), error.what());
    return false;
  }
  expect(module_from_bytes(module.to_bytes()).kernels().size() == module.kernels().size(),
         "a module that loads can be saved and loaded again");
  return true;
}

// Arrays. An input is a version, a header up to a line end, and data; or a whole file if it starts like one.

std::vector<ElementType> array_types() {
  return {element_type<float>(),
          element_type<float4>(),
          element_type<double2>(),
          element_type<std::uint8_t>(),
          element_type<int3>(),
          ElementType::vector(Scalar::kHalf, 1),
          ElementType::vector(Scalar::kUnorm8, 4),
          {{{Scalar::kFloat, 0}, {Scalar::kInt16, 4}, {Scalar::kBool, 6}, {Scalar::kDouble, 8}}, 16}};
}

std::vector<std::string> npy_seeds() {
  const std::string path = scratch_folder() + "/seed.npy";
  const std::vector<char> data(256, 1);
  std::vector<std::string> seeds;
  for (const ElementType& type : array_types()) {
    for (const Shape& shape : {Shape{3}, Shape{2, 3}, Shape{2, 1, 2, 2}}) {
      io::save_bytes(path, data.data(), type, shape, {.complex = type == element_type<double2>()});
      const std::string bytes = read_file(path);
      const std::size_t open = bytes.find('{');
      seeds.push_back(shape.rank() == 1 ? bytes
                                        : '\1' + bytes.substr(open, bytes.find('}') + 1 - open) +
                                              bytes.substr(bytes.find('\n', open)));
    }
  }
  return seeds;
}

bool run_npy(std::string_view input) {
  std::string bytes(input);
  if (const std::size_t length = input.find('\n', 1); !input.starts_with("\x93N") && length < 0x10000) {
    const char version = static_cast<char>(input[0] & 3);
    bytes = std::string("\x93NUMPY") + version + '\0' + static_cast<char>(length) +
            static_cast<char>(length >> 8) + std::string(version == 1 ? 0 : 2, '\0') + bytes.substr(1);
  }
  static const std::vector<ElementType> types = array_types();
  io::LoadOptions options{.max_bytes = 1 << 20};
  if (const std::size_t choice = input.empty() ? 0 : input.back() & 15; choice >= types.size()) {
    options.type = types[choice - types.size()];
  }
  try {
    const io::Array array = io::read(put(scratch_folder() + "/array", bytes), options);
    double size = array.type.size;
    for (const std::int64_t extent : array.shape) {
      size *= static_cast<double>(extent);
    }
    expect(size == static_cast<double>(array.bytes.size()), "an array's bytes fill its shape");
    expect(!options.type || array.type == *options.type, "an array has the type that was asked for");
    return true;
  } catch (const io::FileError&) {
    return false;
  }
}

// The cache. A raw shader's entry is the one kind that Runnel itself parses.

gl::RawSource read_shader() {
  return gl::read_raw_source(
      shader::Stage::kCompute, "#include \"size.glsl\"\nlayout(local_size_x = SIZE) in;\nvoid main() {}\n",
      {.name = "fuzz.comp", .resolver = [](const std::string&) { return std::string("#define SIZE 8\n"); }});
}

struct ShaderEntry {
  static constexpr std::size_t kChecksumLength = 32;

  std::filesystem::path path;
  std::string bytes;
  std::size_t contents_length = 0;
  std::string body;

  ShaderEntry() {
    const std::string folder = scratch_folder() + "/cache";
    setenv("RUNNEL_CACHE_DIR", folder.c_str(), 1);
    body = read_shader().body;
    for (const std::filesystem::path& file : std::filesystem::recursive_directory_iterator(folder)) {
      path = file.extension() == ".raw" ? file : path;
    }
    bytes = read_file(path);
    contents_length = bytes.rfind("\nrunnel-cache");
  }

  [[nodiscard]] std::string sealed(std::string_view contents) const {
    return std::string(contents) +
           bytes.substr(contents_length, bytes.size() - contents_length - kChecksumLength) +
           content_key({path.filename().string(), contents});
  }
};

const ShaderEntry& shader_entry() {
  static const ShaderEntry entry;
  return entry;
}

std::vector<std::string> cache_seeds() {
  const ShaderEntry& entry = shader_entry();
  return {entry.bytes, entry.bytes.substr(0, entry.contents_length)};
}

bool run_cache(std::string_view input) {
  const ShaderEntry& entry = shader_entry();
  const bool is_whole_file = input.find("\nrunnel-cache") != std::string_view::npos;
  const std::string bytes = is_whole_file ? std::string(input) : entry.sealed(input);
  if (leaves_folder(input)) {
    return false;
  }
  put(entry.path, bytes);
  const gl::RawSource source = read_shader();
  expect(!is_whole_file || source.body == entry.body, "a damaged entry is made again");
  return read_file(entry.path) == bytes;
}

// Tuning files.

DeviceInfo tuned_device() {
  return {.name = "device",
          .driver = "driver",
          .api = "OpenGL 4.5",
          .backends = {Backend::kCompute, Backend::kFragment},
          .storages = {Storage::k2d, Storage::kBuffer}};
}

std::string saved(const Choices& choices) {
  const std::string path = scratch_folder() + "/saved.json";
  std::filesystem::remove(path);
  save_choices(path, tuned_device(), choices);
  return read_file(path);
}

std::vector<std::string> tuning_seeds() {
  Choices choices;
  Schedule& schedule =
      (choices.by_key[{0xABCDEF, 1024}] = {"blur", {Backend::kCompute, Storage::k2d}}).schedule;
  for (const Knob& knob : all_knobs()) {
    schedule.*knob.field = knob.values.back();
  }
  const std::string one = saved(choices);
  (choices.by_key[{1, 1}] = {"scan.block"}).schedule.value = 256;
  return {one, saved(choices)};
}

bool run_tuning(std::string_view input) {
  const std::string path = scratch_folder() + "/tuning.json";
  const Choices choices = load_choices(put(path, input), tuned_device());
  if (choices.by_key.empty()) {
    return false;
  }
  const std::string once = saved(choices);
  expect(saved(load_choices(put(path, once), tuned_device())) == once, "choices survive saving and loading");
  return true;
}

}  // namespace

const Target kModule{
    "module", run_module, module_seeds,
    "unit type constant kernel end brook brook+ float int uint double half bool uchar float4 T N "
    "S f sum first both out vout reduce extern <> [] \n 0 1 2 3 4 8 4096 4294967295 "
    "9218868437227405312 9221120237041090560 5183643171103440896 18446744073709551615"};
const Target kNpy{
    "npy", run_npy, npy_seeds,
    "'descr' 'shape' 'fortran_order' True False f2 f4 f8 f16 i1 i2 i4 i8 u1 u2 u4 u8 b1 c8 c16 V4 O S3 "
    "< > | = ( ) [ ] , L u ('a','>i8',(2,)), ('','|V3'), ('b',[('c','<f2')]), () 0 1 2 4 -1 64 65536 "
    "2147483648 4294967296 9223372036854775807"};
const Target kCache{"cache", run_cache, cache_seeds,
                    "#line #extension #version runnel-file- \" \n : q 0: 1:0 2:1q 0 1 2 9 4294967296 "
                    "18446744073709551615"};
const Target kTuning{
    "tuning", run_tuning, tuning_seeds,
    "null true false auto compute fragment cpu buffer 2d kernels value lanes walk name [ ] { } "
    "[[[[ \"\" \\u0000 \\ud800 \xEF\xBB\xBF \r\n 0 1 -1 8 0.5 1e30 1e999 2147483648 "
    "18446744073709551616"};

}  // namespace runnel::fuzz
