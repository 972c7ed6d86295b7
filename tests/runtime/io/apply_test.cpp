#include <algorithm>
#include <filesystem>
#include <sstream>

#include "tests/runtime/io/applier.hpp"
#include "tests/runtime/io/pictures.hpp"
#include "tests/support/setups.hpp"

namespace runnel::test {
namespace {

constexpr const char* kApplied = R"(
  kernel void tint(float3 gain, float3 src<>, out float3 dst<>) { dst = gain * src; }
  kernel void copy2(float2 src<>, out float2 dst<>) { dst = src; }
  kernel void weigh(const float w[2][3], float table[], int index<>, out float r<>) { r = w[1][0] * table[index]; }
  kernel void flip(float g[][], out float r<>) { r = g[instance().yx]; }
  kernel void split(float x<>, out float twice<>, out int whole<>) { twice = 2 * x; whole = x; }
  kernel void count(uchar level<>, out int counts[]) { atomicAdd(counts[level / 64], 1); }
  kernel void even(int x<>, vout[1] int kept<>) { if (x % 2 == 0) { kept = x; push(kept); } }
  kernel void ramp(iter float2 t<>, out float2 r<>) { r = t; }
  kernel void unstable(float x<>, out float2 r<>) { r = float2(x, exp(x)); }
  kernel void shrink(image2d src, out image2d dst) {
    write(dst, instance().xy, sample(src, 2 * instance().xy + 1.0, LINEAR | PIXELS));
  }
  kernel void levels(uimage2d src, out uint4 r<>) { r = src[instance().xy]; }
  kernel void cap(float x<>, out float r<>) { if (x > 2) r = 2; }
  kernel void add(float x<>, out float r<>) { r += x; }
  kernel void minus(float a<>, float b<>, out float r<>) { r = a - b; }
  kernel void poke(int index<>, float table[], out float r[]) { r[index] = -table[index]; }
  kernel void green(float3 c<>, out float r<>) { r = c.y; }
  kernel void bright(float3 c<>, out float r<>) { if (c.y > 0.5f) r = 1; }
  kernel void invert(fixed v<>, out fixed r<>) { r = 1 - v; }
  kernel void add2(float2 a<>, float2 b<>, out float2 r<>) { r = a + b; }
  kernel void cap_doubles(double x<>, out float r<>) { if (x > 2) r = 2; }
  kernel void dark(float x<>, out uchar r<>) { r = 7; }
  struct Body { float2 at; float mass; int tags[2]; };
  kernel void fall(Body b<>, out Body r<>) { r = b; r.at.y -= b.mass; r.tags[1] = 9; }
  kernel void survey(float2x2 m<>, out float2x2 r<>, reduce(+) float total<>, reduce(max) float top<>) {
    r = transpose(m);
    total = top = determinant(m);
  }
  kernel void slope(float g[][], reduce(max) float steepest<>) {
    steepest = g[instance().xy + int2(1, 0)] - g[instance().xy];
  }
  kernel void series(int n<>, reduce(+) long total<>) { total = -1000000000L * n; }
  kernel void places(int k, reduce(+) int total<>) { total = k * instance().x; }
  reduce void sum(float3 v<>, reduce float3 total<>) { total += v; }
)";

TEST_CASE("apply reads matrices, and prints or saves each accumulator") {
  const Applier folder(kApplied);
  folder.put<float>("m.npy", {1, 2, 3, 4, 2, 0, 1, 5}, {2, 2, 2});
  CHECK(folder.succeed("survey m=m.npy r=r.npy").out == "total:\n8\ntop:\n10\n");
  CHECK(values_of<float>(io::read(folder.path("r.npy"))) == std::vector<float>{1, 3, 2, 4, 2, 1, 0, 5});
  CHECK(folder.succeed("survey m=m.npy r=r.npy top=2:top.npy").out == "8\n");
  CHECK(folder.get<float>("top.npy", {2}) == std::vector<float>{-2, 10});
  folder.put<float>("g.npy", {1, 2, 7, 4, 2, 0}, {2, 3});
  CHECK(folder.succeed("slope g=g.npy").out == "5\n");
  CHECK(folder.succeed("series n=9:1..1").out == "-9000000000\n");
  CHECK(contains(folder.succeed("places k=2 --shape 100").out, "9900"));
}

TEST_CASE("apply turns a picture into another on each backend") {
  const Applier folder(kApplied);
  const Picture picture = noise_picture(5, 9, 3);
  Picture expected = picture;
  for (std::size_t i = 1; i < expected.samples.size(); i += 3) {
    expected.samples[i] = 0;
    expected.samples[i + 1] = std::min(2 * expected.samples[i + 1], 255);
  }
  folder.write("home/a=b:c.jpg", png_file(picture));
  for (const std::string backend : {"fragment", "compute", "cpu"}) {
    const std::string output = backend + ".png";
    const CommandResult result = folder.runnel({"apply", "k.br", "dst=" + output, "--kernel", "tint",
                                                "gain=+1,0,2.0f", "--backend", backend, "src=home/a=b:c.jpg"},
                                               {"RUNNEL_PROFILE=1"});
    CHECK(result.out.empty());
    check_contains(result.err, "outside [0, 1] are clamped");
    check_contains(result.err, backend + std::string(9 - backend.size(), ' ') + "tint\n");
    CHECK(png_samples(folder.path(output)) == expected);
  }
  folder.succeed("tint gain=1 src=~/a=b:c.jpg dst=~/../deep.png --bits 16");
  CHECK(png_samples(folder.path("deep.png")).samples[4] == 257 * picture.samples[4]);
  folder.succeed("tint gain=1 src=deep.png dst=deep.png --bits 8");
  CHECK(png_samples(folder.path("deep.png")) == picture);
}

TEST_CASE("apply takes NumPy's own arrays, and needs no name for a lone kernel") {
  const Applier folder(kApplied);
  run_numpy(folder, "np.save('x', np.arange(24.0).reshape(2, 4, 3)); np.save('z', [1 + 2j, 3j])");
  folder.write("one.br", "kernel void twice(float3 x<>, out float3 r<>) { r = 2 * x; }");
  const CommandResult result =
      folder.runnel({"apply", "one.br", "x=x.npy", "r=r.npy", "--backend", "fragment"});
  CHECK(result.err == "runnel: note: 'x.npy': its float64 values are rounded to float\n");
  folder.succeed("copy2 src=z.npy dst=w.npy");
  run_numpy(folder, R"(
r, w = np.load('r.npy'), np.load('w.npy')
assert r.dtype == np.float32 and np.array_equal(r, 2 * np.load('x.npy'))
assert w.dtype == np.complex64 and w.tolist() == [1 + 2j, 3j]
)");
}

TEST_CASE("apply binds gathers, constant arrays, iterators and several outputs") {
  const Applier folder(kApplied);
  folder.put<float>("table.npy", {1, 10, 100}, {3, 1});
  folder.put<std::int64_t>("index.npy", {2, 0, 1, 1}, {2, 2});
  folder.put<float>("w.npy", {1, 2, 3, 4, 5, 6.5}, {2, 3});
  folder.succeed("weigh w=w.npy table=table.npy index=index.npy r=r.npy");
  CHECK(folder.get<float>("r.npy", {2, 2}) == std::vector<float>{400, 4, 40, 40});
  CHECK(folder.succeed("weigh w=0,0,0,0x10,0,0 table=table.npy index=index.npy r=-").out ==
        "[[1600   16]\n [ 160  160]]\n");

  folder.succeed("flip g=w.npy r=r.npy --shape 3x2");
  CHECK(folder.get<float>("r.npy", {3, 2}) == std::vector<float>{1, 4, 2, 5, 3, 6.5});
  folder.succeed("split x=w.npy twice=twice.npy whole=whole.npy");
  CHECK(folder.get<float>("twice.npy", {2, 3}) == std::vector<float>{2, 4, 6, 8, 10, 13});
  CHECK(folder.get<int>("whole.npy", {2, 3}) == std::vector{1, 2, 3, 4, 5, 6});
  CHECK(folder.succeed("split x=3:2..2 twice=- whole=-").out == "twice:\n[4 4 4]\nwhole:\n[2 2 2]\n");
  CHECK(folder.succeed("ramp t=0,10..4,12 r=2x2").out == "[[(0, 10) (2, 10)]\n [(0, 11) (2, 11)]]\n");
}

TEST_CASE("apply takes the usual spelling of the largest float") {
  const Applier folder(kApplied);
  folder.put<float3>("v.npy", {{1, 0, -1}}, {1});
  folder.succeed("tint gain=3.4028235e38 src=v.npy dst=r.npy");
  CHECK(folder.get<float>("r.npy", {1, 3}) == std::vector{0x1.fffffep127F, 0.0F, -0x1.fffffep127F});
}

TEST_CASE("apply runs reductions, scatters and vouts") {
  const Applier folder(kApplied);
  folder.put<float3>("v.npy", {{1, 0.1F, 16777216}, {2, 0, 0}, {3, 0, 2}, {4, 0, 0}}, {2, 2});
  CHECK(folder.succeed("sum v=v.npy").out == "10,0.1,16777218\n");
  CHECK(folder.succeed("sum v=v.npy total=total.npy").out == "10,0.1,16777218\n");
  CHECK(folder.get<float>("total.npy", {1, 3}) == std::vector<float>{10, 0.1F, 16777218});
  folder.succeed("sum v=v.npy total=2:rows.npy");
  CHECK(folder.get<float>("rows.npy", {2, 3}) == std::vector<float>{3, 0.1F, 16777216, 7, 0, 2});

  const Picture grey = noise_picture(7, 13, 1);
  folder.write("grey.png", png_file(grey));
  std::vector<int> counts(4);
  std::vector<int> kept;
  for (const int level : grey.samples) {
    ++counts[level / 64];
    kept.insert(kept.end(), 1 - level % 2, level);
  }
  folder.succeed("count level=grey.png counts=4:counts.npy");
  CHECK(folder.get<int>("counts.npy", {4}) == counts);
  if (offers(Device::open({.backend = Backend::kFragment}), "scatter")) {
    folder.succeed("count level=grey.png counts=again.npy --shape 4 --backend fragment");
    CHECK(folder.get<int>("again.npy", {4}) == counts);
  }
  REQUIRE(kept.size() % 13 != 0);  // So that the stream has padding.
  folder.succeed("even x=grey.png kept=kept.npy");
  CHECK(folder.get<int>("kept.npy", {kept.size()}) == kept);
  CHECK(folder.succeed("even x=2x2:1..1 kept=-").out == "[]\n");
}

TEST_CASE("apply binds pictures and arrays to images") {
  const Applier folder(kApplied);
  folder.write("grey.png", png_file({2, 4, 1, 8, {0, 40, 200, 200, 80, 120, 100, 100}}));
  folder.succeed("shrink src=grey.png dst=small.png --shape 1x2");
  CHECK(png_samples(folder.path("small.png")) == Picture{1, 2, 4, 8, {60, 60, 60, 255, 150, 150, 150, 255}});
  CHECK(folder.succeed("levels src=small.png r=-").out == "[[( 60,  60,  60, 255) (150, 150, 150, 255)]]\n");

  folder.put<double>("one.npy", {1, 2, 3, 6}, {2, 2});
  CHECK(folder.succeed("shrink src=one.npy dst=1x1").out == "[[(3, 0, 0, 1)]]\n");
  folder.put<float>("two.npy", {1, 10, 3, 30}, {1, 2, 2});
  CHECK(folder.succeed("shrink src=two.npy dst=1x1").out == "[[(2, 20, 0, 1)]]\n");
  folder.put<float>("five.npy", std::vector<float>(5), {1, 1, 5});
  check_contains(folder.attempt("shrink src=five.npy dst=-").err, "needs a last axis of 4");
}

TEST_CASE("an output whose file is also an input starts from it") {
  const Applier folder(kApplied);
  for (const std::string backend : {"fragment", "compute", "cpu"}) {
    folder.put<float>("w.npy", {1, 2, 3}, {3});
    CHECK(folder.succeed("cap x=w.npy r=./w.npy --backend " + backend).err.empty());
    folder.succeed("add x=w.npy r=w.npy --backend " + backend);
    CHECK(folder.get<float>("w.npy", {3}) == std::vector<float>{2, 4, 4});
  }
  folder.put<int>("index.npy", {1}, {1});
  folder.succeed("poke index=index.npy table=w.npy r=w.npy");
  CHECK(folder.get<float>("w.npy", {3}) == std::vector<float>{2, -4, 4});

  folder.write("rgb.png", png_file({2, 2, 3, 8, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}}));
  check_contains(folder.attempt("bright c=rgb.png r=rgb.png").err, "keeps old values of 'r'");
  folder.succeed("green c=rgb.png r=rgb.png");
  CHECK(png_samples(folder.path("rgb.png")) == Picture{2, 2, 1, 8, {2, 5, 8, 11}});
  check_contains(folder.succeed("shrink src=rgb.png dst=1x1:rgb.png").err, "'dst' starts as zeros");
}

TEST_CASE("any other output starts as zeros, or from --start") {
  const Applier folder(kApplied);
  folder.put<float>("x.npy", {1, 2, 3}, {3});
  CHECK(folder.succeed("add x=x.npy r=total.npy").err.empty());
  check_contains(folder.succeed("add x=x.npy r=total.npy").err, "add --start r=total.npy");
  CHECK(folder.get<float>("total.npy", {3}) == std::vector<float>{1, 2, 3});
  CHECK(folder.succeed("add x=x.npy r=total.npy --start r=total.npy").err.empty());
  CHECK(folder.succeed("cap x=x.npy r=- --start r=total.npy").out == "[2 4 2]\n");
  CHECK(folder.succeed("cap x=x.npy r=total.npy").err.empty());
  CHECK(folder.get<float>("total.npy", {3}) == std::vector<float>{0, 0, 2});
  folder.put<int>("counts.npy", {10, 20}, {2});
  CHECK(folder.succeed("count level=x.npy counts=- --start counts=counts.npy").out == "[13 20]\n");

  check_contains(folder.attempt("add x=x.npy r=- --start x=x.npy").err, "for an out parameter");
  check_contains(folder.attempt("add x=x.npy r=3 --start r=counts.npy").err,
                 "'r' is 3, but 'counts.npy' holds 2");
  check_contains(folder.attempt("add x=x.npy r=- --start r=absent.npy").err, "No such file");
}

TEST_CASE("a PNG's depth follows the input") {
  const Applier folder(kApplied);
  const Picture deep = noise_picture(3, 4, 1, 16);
  folder.write("deep.png", png_file(deep));
  folder.write("flat.png", png_file(noise_picture(3, 4, 1)));
  for (const std::string output : {"new.png", "deep.png"}) {
    folder.succeed("minus a=deep.png b=1:0..0 r=" + output);
    CHECK(png_samples(folder.path(output)) == deep);
  }
  for (const std::string line : {"dark x=deep.png r=flat.png", "minus a=flat.png b=deep.png r=flat.png",
                                 "add x=deep.png r=flat.png --bits 8"}) {
    folder.succeed(line);
    CHECK_MESSAGE(png_samples(folder.path("flat.png")).bits == 8, line);
  }
}

TEST_CASE("apply binds records by name, keeps their names in place, and broadcasts shapes") {
  const Applier folder(kApplied);
  run_numpy(folder, R"py(
np.save('b', np.array([((5, 6), 1, (20, 10))], [('tags', 'i4', (2,)), ('mass', 'f4'), ('at', [('y', 'f4'), ('x', 'f4')])]))
np.savez('grid', row=np.float32([1, 2, 3]), column=np.float32([[10], [20]]), pair=np.float32([1, 2]))
)py");
  folder.succeed("fall b=b.npy r=b.npy");
  folder.succeed("minus a=grid.npz:row b=grid.npz:column r=r.npy");
  folder.succeed("tint gain=grid.npz:row src=1:1..1 dst=gain.npy");
  run_numpy(folder, R"py(
b, grid = np.load('b.npy'), np.load('grid.npz')
assert b.dtype.names == ('tags', 'mass', 'at') and b['at'].dtype.names == ('y', 'x'), b.dtype
assert b['tags'].tolist() == [[5, 9]] and b['at'].tolist() == [(19, 10)], b
assert np.array_equal(np.load('r.npy'), grid['row'] - grid['column'])
assert np.load('gain.npy').tolist() == [[1, 2, 3]]
)py");
  check_contains(folder.attempt("minus a=grid.npz:row b=grid.npz:pair r=-").err,
                 "do not broadcast: 'a' is 3, 'b' is 2");
}

TEST_CASE("apply does not save a palette's indices over its colours") {
  const Workspace workspace;
  const std::string picture = png_file(noise_picture(2, 3, 1), {.palette = std::vector<int>(3 * 256, 7)});
  workspace.write("map.png", picture);
  workspace.write("k.br", "kernel void k(int a<>, out int r<>) { r = a; }");
  check_contains(workspace.run({build_path("bin/runnel"), "apply", "k.br", "a=map.png", "r=map.png"}).err,
                 "indices of its palette");
  CHECK(workspace.read("map.png") == picture);
}

TEST_CASE("an array that is updated in place keeps its dtype") {
  const Applier folder(kApplied);
  run_numpy(folder, R"py(
for code in ['f8', 'f2', 'i8', 'u1']: np.save(code, np.array([1, 3], code))
np.save('c16', np.array([1 + 2j])); np.save('rgb', np.array([[1, 2, 3]], 'i8')); np.save('levels', np.uint8([55, 255]))
np.save('nan', np.array([np.nan, 2**40])); np.save('pairs', np.array([[1, 2]], 'f8')); np.save('bits', np.int64([0, 1]))
np.save('b', np.array([((5, 6), 1, (20, 10))], [('tags', 'i8', (2,)), ('mass', 'u1'), ('at', [('y', 'f8'), ('x', 'f4')])]))
)py");
  for (const std::string line :
       {"add x=f8.npy r=f8.npy", "add x=f2.npy r=f2.npy", "add x=i8.npy r=i8.npy", "add x=u1.npy r=u1.npy",
        "add x=nan.npy r=nan.npy", "copy2 src=c16.npy dst=c16.npy", "green c=rgb.npy r=rgb.npy",
        "invert v=levels.npy r=levels.npy", "invert v=bits.npy r=bits.npy", "fall b=b.npy r=b.npy",
        "add2 a=c16.npy b=pairs.npy r=pairs.npy"}) {
    const CommandResult result = folder.attempt(line, "apply", "cpu");
    CHECK_MESSAGE(result.status == 0, line, ": ", result.err);
  }
  run_numpy(folder, R"py(
def check(name, code, values):
    found = np.load(name + '.npy')
    assert found.dtype == code and np.array_equal(found, values, equal_nan=True), (name, found.dtype, found)
for code in ['f8', 'f2', 'i8', 'u1']: check(code, code, [2, 6])
check('c16', 'c16', [1 + 2j]); check('rgb', 'i8', [2]); check('levels', 'u1', [200, 0]); check('bits', 'i8', [1, 0])
check('nan', 'f8', [np.nan, 2**41]); check('pairs', 'f8', [[2, 4]])
b = np.load('b.npy')
assert b.dtype == [('tags', 'i8', (2,)), ('mass', 'u1'), ('at', [('y', 'f8'), ('x', 'f4')])], b.dtype
assert b['tags'].tolist() == [[5, 9]] and b['mass'] == 1 and b['at'].tolist() == [(19, 10)], b
)py");
}

TEST_CASE("an update in place that would lose data is refused") {
  const Applier folder(kApplied);
  const auto refusal = [&]<typename T>(const std::vector<T>& values, const std::string& line) {
    folder.put("x.npy", values, {2});
    std::string errors = folder.attempt(line, "apply", "cpu").err;
    CHECK(folder.get<T>("x.npy", {2}) == values);
    return errors;
  };
  const std::string doubling = "add x=x.npy r=x.npy";
  const std::string rounds = "whose digits saving over it would lose";
  check_contains(refusal(std::vector{1.0, 0.1}, doubling), rounds);
  check_contains(refusal(std::vector{1, (1 << 24) + 1}, doubling), rounds);
  check_contains(refusal(std::vector<std::int64_t>{1, (1 << 24) + 1}, doubling), rounds);
  check_contains(refusal(std::vector<std::int64_t>{1, INT64_MAX}, doubling), rounds);
  check_contains(refusal(std::vector<std::int64_t>{1, (1LL << 53) + 1}, "cap_doubles x=x.npy r=x.npy"),
                 rounds);
  check_contains(refusal(std::vector{3.0, 0.1}, "cap_doubles x=x.npy r=x.npy"),
                 "since 'r' reads them as float");
  check_contains(refusal(std::vector<std::uint8_t>{1, 200}, doubling), "the value 400 at (1,) does not fit");
  check_contains(refusal(std::vector{1, 2}, "minus a=x.npy b=1:0.5..0.5 r=x.npy"), "keeps its type");
}

TEST_CASE("apply explains what it refuses, and then changes no file") {
  const Applier folder(kApplied);
  folder.write("rgba.png", png_file(noise_picture(2, 3, 4)));
  folder.write("cut.png", folder.read("rgba.png").substr(0, 50));
  folder.put<float>("x.npy", {1, 2, 3, 4, 5, 300}, {3, 2});
  folder.put<float>("cube.npy", std::vector<float>(12), {2, 2, 3});
  folder.write("old.png", "old");
  const std::string signature = "\n  kernel void tint(float3 gain, float3 src<>, out float3 dst<>)\n";
  const std::pair<std::string, std::string> cases[] = {
      {"tint src=cube.npy", "missing gain=VALUE, dst=FILE for" + signature},
      {"tint gian=1 src=cube.npy dst=old.png", "'gian=1' is not NAME=VALUE for a parameter of" + signature},
      {"tint gain=1 cube.npy dst=old.png", signature},
      {"tint gain=1 gain=2", "'gain' is given twice"},
      {"tint gain=1,2 src=cube.npy dst=old.png", "takes 3 number(s), not 2"},
      {"tint gain=1,,2,3 src=cube.npy dst=old.png", "a number is missing"},
      {"tint gain=1 src=5x5 dst=old.png", "'src' is a stream, so it takes a file"},
      {"tint gain=1 src=0..1 dst=old.png", "add --shape"},
      {"tint gain=1 src=rgba.png dst=old.png", "RGBA, and float3 would drop channels; use float4"},
      {"tint gain=1 src=cut.png dst=old.png", "parameter 'src': cannot load 'cut.png': it is truncated"},
      {"tint gain=1 src=cube.npy dst=old.png --shape 3x3", "cannot be broadcast"},
      {"tint gain=1 src=cube.npy dst=old.png --shape 3x3 --resize", "whole ratio"},
      {"tint gain=1 src=cube.npy dst=k.br", "would replace the source"},
      {"tint gain=1 src=cube.npy dst=out.jpg", "must end in .npy or .png"},
      {"flip g=cube.npy r=old.png", "'g' has 2 axes, but 'cube.npy' holds 2x2x3 of float"},
      {"weigh w=x.npy table=3:0..1 index=1:0..1 r=-", "'w' takes 2x3, but 'x.npy' holds 3x2"},
      {"count level=x.npy counts=-", "300 at (2, 1) does not fit uchar"},
      {"even x=x.npy kept=3:kept.npy", "the kernel decides its length"},
      {"even x=x.npy kept=old.png", "use .npy"},
      {"split x=x.npy twice=old.png whole=./old.png", "would both write"},
      {"split x=x.npy twice=old.png whole=absent/a.npy", "No such file"},
      {"split x=x.npy twice=old.png whole=new.png", "300 at (2, 1) does not fit a PNG"}};
  for (const auto& [line, message] : cases) {
    const CommandResult result = folder.attempt(line);
    CHECK_MESSAGE(result.status == 1, result.err);
    check_contains(result.err, message);
  }
  const CommandResult no_room = folder.run(
      {"sh", "-c", R"(ulimit -f 100; exec "$0" "$@")", build_path("bin/runnel"), "apply", "k.br", "--kernel",
       "split", "x=300x300:1..1", "twice=old.png", "whole=large.npy", "--backend", "cpu"});
  check_contains(no_room.err, "cannot write 'large.npy': File too large");
  CHECK(folder.read("old.png") == "old");
  for (const auto& file : std::filesystem::directory_iterator(folder.path(""))) {
    CHECK(file.path().extension() != ".partial");
    CHECK(file.path().filename() != "new.png");
  }
}

TEST_CASE("apply --compare finds the largest difference between backends") {
  const Applier folder(kApplied);
  const std::string line = "unstable x=3x5:10..20 ";
  const CommandResult compared = folder.attempt(line + "r=first.npy --compare", "apply", "auto");
  REQUIRE(compared.status == 0);
  folder.succeed(line + "r=cpu.npy --backend cpu");
  folder.succeed(line + "r=compute.npy");
  const std::vector<float> cpu = folder.get<float>("cpu.npy", {3, 5, 2});
  const std::vector<float> compute = folder.get<float>("compute.npy", {3, 5, 2});
  CHECK(folder.get<float>("first.npy", {3, 5, 2}) == cpu);
  std::size_t worst = 0;
  for (std::size_t i = 0; i < cpu.size(); ++i) {
    worst = std::abs(cpu[i] - compute[i]) > std::abs(cpu[worst] - compute[worst]) ? i : worst;
  }
  std::ostringstream expected;
  expected.precision(3);
  expected << "r, cpu and compute: largest difference " << std::abs(cpu[worst] - compute[worst]) << " at r["
           << worst / 10 << "][" << worst / 2 % 5 << "].y: ";
  check_contains(compared.out, expected.str());
  check_contains(compared.out, "r, fragment and compute: ");

  folder.write("k.br", "Attribute[GroupSize(4, 1, 1)] kernel void same(int x<>, out int r<>) { r = x; }");
  const CommandResult partly = folder.succeed("same x=8:0..9 --compare");
  CHECK(partly.out == "r, compute and cpu: largest difference 0: every number is equal\n");
  check_contains(partly.err, "fragment is left out");
}

TEST_CASE("apply --compare fails, and writes nothing, if backends differ by more than rounding") {
  const Applier folder(kApplied);
  folder.write("k.br", "kernel void bits(float x<>, out int r<>) { r = asint(exp(x)); }");
  const std::string line = "bits x=3x5:10..20 r=bits.npy --compare";
  const CommandResult refused = folder.attempt(line);
  CHECK(refused.status == 1);
  check_contains(refused.out, "r, compute and cpu: largest difference");
  check_contains(refused.err, "results differ, so no file is written");
  CHECK_FALSE(std::filesystem::exists(folder.path("bits.npy")));
  folder.succeed(line + " --allow-differing 100");
  CHECK(std::filesystem::exists(folder.path("bits.npy")));
}

TEST_CASE("bench takes apply's words, and writes no output") {
  const Applier folder(kApplied);
  folder.write("photo.jpg", jpeg_file(noise_picture(6, 10, 3), {.app1 = {exif_orientation(6, true)}}));
  const CommandResult result =
      folder.attempt("tint gain=1 src=photo.jpg dst=out.png --seconds 0.01 --storage buffer", "bench");
  CHECK_MESSAGE(result.status == 0, result.err);
  check_contains(result.out, "tint 10x6, in milliseconds");
  check_contains(result.out, "  compute  buffer");
  CHECK_FALSE(contains(result.out, "  fragment buffer"));
  check_contains(result.err, "RUNNEL_BACKEND narrows the comparison to compute");
  check_contains(result.err, "'out.png' is not written");
  CHECK_FALSE(std::filesystem::exists(folder.path("out.png")));
  check_contains(folder.attempt("copy2 src=photo.jpg", "bench").err, "would drop channels");
}

}  // namespace
}  // namespace runnel::test
