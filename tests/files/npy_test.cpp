#include <sys/stat.h>

#include <complex>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/files/files.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

/// A file of version 1 with any header.
std::string npy_file(const std::string& header, const std::string& data = "") {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) +
         static_cast<char>(header.size() >> 8) + header + data;
}

std::string npy_of(const std::string& descr, const std::string& shape, const std::string& data = "") {
  return npy_file("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}", data);
}

TEST_CASE("every type, order and version goes from NumPy through a stream and back, bit for bit") {
  const Workspace workspace;
  const std::string cases = R"(
import itertools
random = np.random.default_rng(7)
types = 'b1 i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16'.split()
shapes = [(), (5,), (3, 37), (2, 3, 5), (2, 1, 3, 4), (0, 3)]
cases = []
for code, ends, order, version, shape in itertools.product(types, '<>', 'CF', (1, 2, 3), shapes):
    count = int(np.prod(shape)) * np.dtype(code).itemsize
    values = random.integers(0, 2 if code == 'b1' else 256, count, np.uint8).view(code).reshape(shape)
    cases.append((f'{code}-{len(cases)}.npy', values, ends, order, version))
)";
  run_numpy(workspace, cases + R"(
import os
os.mkdir('in')
for name, values, ends, order, version in cases:
    stored = values if ends == '<' else values.byteswap().view(values.dtype.newbyteorder())
    with open('in/' + name, 'wb') as file:
        np.lib.format.write_array(file, np.array(stored, order=order), (version, 0))
)");
  std::size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(workspace.path("in"))) {
    const std::string name = file.path().filename();
    const Device& device = test_devices()[count++ % test_devices().size()];
    if (name.starts_with("c8")) {
      io::save(workspace.path(name), io::load<std::complex<float>>(device, file.path()));
    } else if (name.starts_with("c16")) {
      io::save(workspace.path(name), io::load<std::complex<double>>(device, file.path()));
    } else {
      io::save(workspace.path(name), io::load(device, file.path()));
    }
  }
  CHECK(count == 14 * 2 * 2 * 3 * 6);
  run_numpy(workspace, cases + R"(
for name, values, *form in cases:
    found = np.load(name)
    assert (found.dtype, found.shape) == (values.dtype, values.shape or (1,)), (name, form, found)
    assert found.tobytes() == values.tobytes(), (name, form)
)");
}

struct SavedBody {
  float3 position;
  std::uint8_t kind;
  double mass;
  friend bool operator==(const SavedBody&, const SavedBody&) = default;
};

TEST_CASE("vectors are a last axis, and structs are records") {
  const Workspace workspace;
  run_numpy(workspace, R"(
np.save('vectors', np.asfortranarray(np.arange(24, dtype='>f4').reshape(2, 4, 3)))
np.save('five', np.zeros((2, 2, 2, 2, 2), 'f4'))
np.save('ones', np.zeros((1, 1, 2, 3, 1, 4), 'f4'))
np.save('dual', np.array([[1 + 2j, 3 + 4j]], 'c8'))
bodies = [((1, 2, 3), 4, 5.5), ((6, 7, 8), 9, 10.5)]
fields = [("it's", '>f4', (3,)), ('kind', 'u1'), ('mass', '<f8')]
np.save('packed', np.array(bodies, fields))
np.save('aligned', np.array(bodies, np.dtype(fields, align=True)))
nested = [(('title', 'p'), [('x', 'f8'), ('y', 'i8'), ('z', 'f2')]), ('\u03ba', 'i4'), ('m', 'f4')]
np.save('nested', np.array(bodies, nested))
)");
  const Device device = interpreter_device();
  const auto vectors = io::load<float3>(device, workspace.path("vectors.npy"));
  CHECK(vectors.shape() == Shape(2, 4));
  CHECK(vectors.to_vector()[5] == float3{15, 16, 17});
  CHECK(io::load<float2>(device, workspace.path("five.npy")).shape() == Shape(2, 2, 2, 2));
  check_contains(load_error(workspace.path("five.npy")), "(2, 2, 2, 2, 2), and a stream has at most 4 axes");
  CHECK(io::read(workspace.path("ones.npy")).shape == Shape(2, 3, 1, 4));
  CHECK(io::load<float4>(device, workspace.path("dual.npy")).to_vector() ==
        std::vector<float4>{{1, 2, 3, 4}});

  const std::vector<SavedBody> bodies = {{{1, 2, 3}, 4, 5.5}, {{6, 7, 8}, 9, 10.5}};
  for (const char* name : {"packed.npy", "aligned.npy", "nested.npy"}) {
    CHECK(io::load<SavedBody>(device, workspace.path(name)).to_vector() == bodies);
  }
  CHECK(io::read(workspace.path("packed.npy")).type == element_type<SavedBody>());

  io::save(workspace.path("view.npy"), vectors.view({1, 1}, {2, 3}));
  io::save(workspace.path("bodies.npy"), bodies, {2});
  io::save(workspace.path("levels.npy"), std::vector{unorm8(0), unorm8(51), unorm8(255)}, {3});
  run_numpy(workspace, R"(
assert np.array_equal(np.load('view.npy'), np.load('vectors.npy')[1:2, 1:3])
assert np.load('bodies.npy').tolist() == [(1, 2, 3, 4, 5.5), (6, 7, 8, 9, 10.5)]
assert np.array_equal(np.load('levels.npy'), np.float32([0, 0.2, 1]))
)");
}

TEST_CASE("a conversion keeps values, notes rounding, and refuses to wrap or drop") {
  const Workspace workspace;
  run_numpy(workspace, R"(
for name, values in dict(
        small=[0, 1, 127], minus=[[0, 1], [-1, 2]], big=[2**31], odd=[2**24 + 1], top=np.uint64([2**64 - 1]),
        long=[2**63 - 1], thirds=[1 / 3], whole=[-2.0, 7.0], huge=[1e300], nan=[np.nan, -np.inf],
        complex=[1j], rgb=np.zeros((2, 2, 3)), bytes=np.uint8([0, 51]), flags=[True, False]).items():
    np.save(name, values)
)");
  std::string notes;
  const auto as = [&]<typename T>(const std::string& name, T) {
    notes.clear();
    const auto note = [&notes](const std::string& text) { notes += text; };
    return values_of<T>(io::read(workspace.path(name + ".npy"), {.type = element_type<T>(), .note = note}));
  };
  CHECK(as("small", std::int8_t{}) == std::vector<std::int8_t>{0, 1, 127});
  CHECK(as("big", 0U) == std::vector{1U << 31});
  CHECK(as("long", std::uint64_t{}) == std::vector<std::uint64_t>{INT64_MAX});
  CHECK(as("whole", std::int64_t{}) == std::vector<std::int64_t>{-2, 7});
  CHECK(as("flags", 0.0F) == std::vector<float>{1, 0});
  CHECK(as("bytes", unorm8{}) == std::vector{unorm8(0), unorm8(51)});
  CHECK(as("bytes", 0.0F) == std::vector<float>{0, 51});
  CHECK(as("small", 0.0F) == std::vector<float>{0, 1, 127});
  CHECK(notes.empty());
  CHECK(as("odd", 0.0F) == std::vector<float>{1 << 24});
  check_contains(notes, "odd.npy': its int64 values are rounded to float");
  CHECK(as("thirds", 0.0F) == std::vector{1.0F / 3});
  check_contains(notes, "its float64 values are rounded to float");
  CHECK(as("thirds", half{}) == std::vector{half::from_bits(0x3555)});
  CHECK(std::isnan(as("nan", 0.0F)[0]));
  CHECK(as("nan", 0.0F)[1] == -INFINITY);

  const std::tuple<std::string, ElementType, std::string> refused[] = {
      {"minus", element_type<unsigned>(), "the value -1 at (1, 0) does not fit uint"},
      {"minus", element_type<std::uint64_t>(), "does not fit uint64"},
      {"big", element_type<int>(), "2147483648 at (0,) does not fit int"},
      {"top", element_type<std::int64_t>(), "does not fit int64"},
      {"small", element_type<bool>(), "127 at (2,) does not fit bool"},
      {"small", element_type<unorm8>(), "does not fit fixed"},
      {"thirds", element_type<int>(), "holds whole numbers"},
      {"nan", element_type<int>(), "nan at (0,)"},
      {"huge", element_type<float>(), "1e+300 at (0,) does not fit float"},
      {"big", element_type<half>(), "does not fit half"},
      {"complex", element_type<float>(), "would drop the imaginary parts"},
      {"rgb", element_type<float2>(), "would drop channels"},
      {"rgb", element_type<float4>(), "its shape is (2, 2, 3), and float4 needs a last axis of 4"}};
  for (const auto& [name, type, message] : refused) {
    check_contains(load_error(workspace.path(name + ".npy"), {.type = type}), message);
  }
}

TEST_CASE("what NumPy writes and a stream cannot hold is refused by name") {
  const Workspace workspace;
  run_numpy(workspace, R"(
np.save('object', np.array([{}, None]))
np.save('inner', np.zeros(2, [('a', 'f4'), ('b', 'O')]))
np.save('text', ['a'])
np.save('dates', np.zeros(1, 'M8[s]'))
np.save('extended', np.zeros(1, np.longdouble))
np.savez('several', a=[1])
np.save('good', np.arange(6.0).reshape(2, 3))
)");
  const std::pair<std::string, std::string> cases[] = {{"object.npy", "object array"},
                                                       {"inner.npy", "object array"},
                                                       {"text.npy", "strings"},
                                                       {"dates.npy", "dates"},
                                                       {"extended.npy", "extended precision"},
                                                       {"several.npz", "such as .npz"},
                                                       {"absent.npy", "No such file"},
                                                       {"", "Is a directory"}};
  for (const auto& [name, message] : cases) {
    const std::string error = load_error(workspace.path(name));
    check_contains(error, "cannot load '" + workspace.path(name) + "': ");
    check_contains(error, message);
  }
  const std::string good = workspace.read("good.npy");
  for (std::size_t length = 0; length < good.size(); ++length) {
    workspace.write("cut", good.substr(0, length));
    check_contains(load_error(workspace.path("cut")), length == 0 ? "it is empty" : "truncated");
  }
  check_contains(load_error(workspace.path("good.npy"), {.max_bytes = 47}),
                 "48 bytes, more than the limit of 47");
}

TEST_CASE("a header is read as Python would read it, and a wrong one is refused") {
  const Workspace workspace;
  const std::string path = workspace.path("a.png");
  workspace.write("a.png", npy_file("{\"shape\":(2L,),\tu'fortran_order' : True,'descr':u'|b1'}\r\n",
                                    "\7" + std::string(3, '\0')));
  std::string notes;
  CHECK(values_of<char>(io::read(path, {.note = [&notes](const std::string& note) { notes += note; }})) ==
        std::vector<char>{1, 0});
  check_contains(notes, "2 bytes after the array are ignored");

  const std::pair<std::string, std::string> cases[] = {
      {npy_of("'<f4'", "(1000000000000,)", "1234"),
       "claims the shape (1000000000000,), or 4000000000000 bytes, but 4"},
      {npy_of("'<f4'", "(4294967296, 4294967296)"), "claims the shape"},
      {npy_of("'<f4'", "(99999999999999999999,)"), "a number is too large"},
      {npy_of("'<f4'", "(-1,)"), "negative"},
      {npy_of("'<f4'", "3"), "not a tuple"},
      {npy_of("'<q7'", "()"), "not a type"},
      {npy_of("[]", "()"), "no numbers"},
      {npy_of("[('a', '<f4', (100000, 100000))]", "()"), "over the limit"},
      {npy_of("[('', '|V-4'), ('a', '<f4')]", "()"), "over the limit"},
      {npy_of(std::string(5000, '['), "()"), "nest too deeply"},
      {npy_file("{'descr': '<f4', 'shape': ()}"), "no 'fortran_order'"},
      {npy_file("{'descr': '<f4"), "a string has no end"},
      {std::string("\x93NUMPY\4\0", 8), "version 4.0"},
      {std::string("\x93NUMPY\2\0\xff\xff\xff\xff", 12), "4294967295 bytes long, more than the limit"},
      {"GIF89a", "a GIF picture"},
      {"1,2,3\n", "not a .npy, PNG or JPEG file"}};
  for (const auto& [file, message] : cases) {
    workspace.write("a.png", file);
    check_contains(load_error(path), message);
  }
}

TEST_CASE("an array may come through a pipe, whose length is not known") {
  const Workspace workspace;
  const std::string path = workspace.path("pipe");
  REQUIRE(mkfifo(path.c_str(), S_IRWXU) == 0);
  {
    const std::jthread writer([&] { std::ofstream(path) << npy_of("'|u1'", "(2,)", "ab"); });
    CHECK(values_of<char>(io::read(path)) == std::vector{'a', 'b'});
  }
  const std::jthread writer([&] { std::ofstream(path) << npy_of("'|u1'", "(4000000000,)", "ab"); });
  check_contains(load_error(path), "4000000000 bytes, but 2 follow");
}

}  // namespace
}  // namespace runnel::test
