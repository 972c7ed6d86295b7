#include <sys/stat.h>

#include <complex>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/runtime/io/files.hpp"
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
np.save('good', np.arange(6.0).reshape(2, 3))
)");
  const std::pair<std::string, std::string> cases[] = {{"object.npy", "object array"},
                                                       {"inner.npy", "object array"},
                                                       {"text.npy", "strings"},
                                                       {"dates.npy", "dates"},
                                                       {"extended.npy", "extended precision"},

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
      {"1,2,3\n", "not a .npy, .npz, PNG or JPEG file"}};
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

TEST_CASE("records bind by name where the names match, and otherwise by order") {
  const Workspace workspace;
  run_numpy(workspace, R"py(
def save(name, fields):
    dtype = np.dtype([(f, 'f4') if isinstance(f, str) else f for f in fields])
    np.save(name, np.arange(dtype.itemsize // 4, dtype='f4').view(dtype))
for letters in 'zyx', 'BGR', 'abc', 'yxm', 'xym':
    save(letters, letters)
save('nested', ['mass', (('title', 'p'), [('y', 'f4'), ('x', 'f4')])])
save('subarray', ['mass', ('p', 'f4', (2,))])
save('renamed', ['weight', ('p', [('u', 'f4'), ('v', 'f4')])])
)py");
  const std::vector<std::string> vector = {"[0]", "[1]", "[2]"};
  const struct {
    const char* file;
    std::vector<std::string> names;
    std::vector<float> expected;  ///< Empty for an error.
  } cases[] = {{"zyx", vector, {2, 1, 0}},
               {"zyx", {"x", "z", "y"}, {2, 0, 1}},
               {"zyx", {}, {0, 1, 2}},
               {"BGR", vector, {2, 1, 0}},
               {"abc", vector, {0, 1, 2}},
               {"xym", vector, {0, 1, 2}},
               {"yxm", vector, {}},
               {"nested", {"p.x", "p.y", "mass"}, {2, 1, 0}},
               {"nested", {"p[0]", "p[1]", "mass"}, {2, 1, 0}},
               {"subarray", {"p.y", "p.x", "mass"}, {2, 1, 0}},
               {"subarray", {"p[0]", "p[1]", "m"}, {}},
               {"renamed", {"p[0]", "p[1]", "mass"}, {}}};
  for (const auto& each : cases) {
    CAPTURE(each.file);
    const std::string path = workspace.path(each.file + std::string(".npy"));
    const io::LoadOptions options{.type = element_type<float3>(), .names = each.names};
    if (each.expected.empty()) {
      check_contains(load_error(path, options), "only in part, and not in order");
    } else {
      CHECK(values_of<float>(io::read(path, options)) == each.expected);
    }
  }
  CHECK(io::load<float3>(interpreter_device(), workspace.path("zyx.npy")).to_vector() ==
        std::vector<float3>{{2, 1, 0}});
  check_contains(load_error(workspace.path("zyx.npy"), {.names = {"x"}}), "one for each of its 3 numbers");
}

TEST_CASE("the names of records survive loading and saving") {
  const Workspace workspace;
  run_numpy(workspace, R"py(
inner = [('u', 'i2'), ('v', 'f4', (2,))]
for name, fields in dict(
        plain=[('y', 'f4'), ('x', 'f4')], deep=[('m', 'f8', (2, 3)), ('p', inner, (2,)), ('one', 'u1', (1,))],
        odd=[("it's", 'i8'), ('a.b[0]', 'f4'), ('\\"', 'f4'), ('\u00e9', 'f4')], greek=[('\u03ba', 'f4')]).items():
    np.save(name, np.ones(3, fields))
)py");
  for (const std::string name : {"plain", "deep", "odd", "greek"}) {
    const io::Array array = io::read(workspace.path(name + ".npy"));
    io::save_bytes(workspace.path(name + "2.npy"), array.bytes.data(), array.type, array.shape,
                   {.names = array.names});
  }
  run_numpy(workspace, R"py(
for name in 'plain', 'deep', 'odd', 'greek':
    old, new = np.load(name + '.npy'), np.load(name + '2.npy')
    assert old.dtype == new.dtype and old.tobytes() == new.tobytes(), (old.dtype, new.dtype)
)py");
  for (const std::vector<std::string>& names : std::vector<std::vector<std::string>>{
           {"a"}, {"a", "a"}, {"a", ""}, {"a[1]", "a[0]"}, {"a[0]", "a[2]"}, {"a[", "b"}, {"a", "a.x"}}) {
    check_contains(file_error([&] {
                     io::save(workspace.path("bad.npy"), std::vector<float2>(1), {1}, {.names = names});
                   }),
                   "names");
  }
}

TEST_CASE("a .npz gives its only array, or the one that is named") {
  const Workspace workspace;
  run_numpy(workspace, R"py(
np.savez('one', np.int32([1, 2, 3]))
np.savez_compressed('a:b', ramp=np.arange(10**6, dtype='i4'), **{'c:d': np.int32([7])})
np.savez('none')
np.savez('pickled', np.array([{}]))
np.save('plain', [1])
)py");
  const auto load = [&](const std::string& name) { return values_of<int>(io::read(workspace.path(name))); };
  CHECK(load("one.npz") == std::vector{1, 2, 3});
  CHECK(load("one.npz:arr_0") == std::vector{1, 2, 3});
  CHECK(load("a:b.npz:c:d") == std::vector{7});
  CHECK(load("a:b.npz:ramp").back() == 999'999);
  REQUIRE(mkfifo(workspace.path("pipe").c_str(), 0600) == 0);
  std::thread writer([&] { std::ofstream(workspace.path("pipe")) << workspace.read("one.npz"); });
  CHECK(load("pipe") == std::vector{1, 2, 3});
  writer.join();

  const std::pair<std::string, std::string> refused[] = {
      {"a:b.npz", "it holds the arrays 'c:d', 'ramp'; choose one after a colon"},
      {"one.npz:x", "it has no 'x', but only 'arr_0'"},
      {"none.npz", "holds no .npy file"},
      {"pickled.npz", "object array"},
      {"plain.npy:x", "is not a .npz archive"},
      {"absent.npz:x", "No such file"}};
  for (const auto& [name, message] : refused) {
    check_contains(load_error(workspace.path(name)), message);
  }
  check_contains(load_error(workspace.path("a:b.npz:ramp"), {.max_bytes = 100'000}),
                 "more than the limit of 100000");
}

TEST_CASE("a .npz that is cut or changed never gives other values") {
  const Workspace workspace;
  run_numpy(workspace,
            "np.savez('stored', np.int32([1, 2, 3])); np.savez_compressed('deflated', np.int32([1, 2, 3]))");
  for (const char* name : {"stored.npz", "deflated.npz"}) {
    const std::string whole = workspace.read(name);
    for (std::size_t at = 1; at < whole.size(); ++at) {
      INFO(name, " at ", at);
      workspace.write("bad", whole.substr(0, at));
      check_contains(load_error(workspace.path("bad")), "truncated");
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
      workspace.write("bad", changed);
      static_cast<void>(file_error([&] {
        CHECK(values_of<int>(io::read(workspace.path("bad"))) == std::vector{1, 2, 3});
      }));
    }
  }
}

}  // namespace
}  // namespace runnel::test
