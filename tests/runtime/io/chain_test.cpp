#include <algorithm>
#include <filesystem>
#include <map>

#include "runtime/support/files.hpp"
#include "tests/runtime/io/applier.hpp"
#include "tests/runtime/io/pictures.hpp"

namespace runnel::test {
namespace {

constexpr const char* kChained = R"(
  kernel void scale(float k, float x<>, out float r<>) { r = k * x; }
  kernel void plus(float a<>, float b<>, out float r<>) { r = a + b; }
  kernel void add(float x<>, out float r<>) { r += x; }
  kernel void cap(float x<>, out float r<>) { if (x < 20) r = 2 * x; }
  kernel void step(float now<>, out float next<>) { next = 2 * now + 1; }
  kernel void leap(float a<>, float b<>, out float c<>, out float d<>) { c = b; d = a + b; }
  kernel void ramp(out float r<>) { r = instance().x; }
  kernel void whole(float x<>, out int r<>) { r = x; }
  kernel void bits(float x<>, out int r<>) { r = asint(exp(x)); }
  kernel void above(float least, float x<>, vout[1] float r<>) { if (x > least) { r = x; push(r); } }
  kernel void pick(float table[], int index<>, out float r<>) { r = table[index]; }
  kernel void weigh(const float w[3], float x<>, out float r<>) { r = w[2] * x; }
  kernel void total(float x<>, reduce(+) float t<>) { t = x; }
  kernel void same2(float2 x<>, out float2 r<>) { r = x; }
  kernel void wide(long k, long x<>, reduce(+) long t<>) { t = k + x; }
  reduce void argmin(float v<>, reduce float t<>) { t += v; }
)";

constexpr const char* kGeneric = R"(
  extern typedef T;
  extern const int kWidth = 2;
  extern kernel T combine(T a, T b) { return a + b; }
  kernel T larger(T a, T b) { return max(a, b); }
  kernel void pool(T values[], out T r<>) {
    r = values[kWidth * instance().x];
    for (int i = 1; i < kWidth; i++) r = combine(r, values[kWidth * instance().x + i]);
  }
)";

/// Has "x.npy", which holds 1, 2 and 3.
class ChainFolder : public Applier {
 public:
  explicit ChainFolder(const std::string& kernels = kChained) : Applier(kernels) {
    put<float>("x.npy", {1, 2, 3}, {3});
  }

  /// What a chain that works prints on the CPU backend.
  std::string output_of(const std::string& line) const {
    const CommandResult result = attempt(line, "apply", "cpu");
    CHECK_MESSAGE(result.status == 0, line, ": ", result.err);
    return result.out;
  }

  [[nodiscard]] CommandResult shell(const std::string& script) const {
    return run({"sh", "-c", "PATH=$0:$PATH; " + script, build_path("bin")}, {"RUNNEL_BACKEND=cpu"});
  }

  /// Names and contents.
  [[nodiscard]] std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> found;
    for (const auto& file : std::filesystem::directory_iterator(path(""))) {
      const std::string ending = file.path().extension();
      if (ending == ".npy" || ending == ".png" || ending == ".partial") {
        found[file.path().filename()] = read(file.path().filename());
      }
    }
    return found;
  }

  /// Gives the number of passes, and adds what is printed to `out`.
  int passes_of(const std::string& line, const std::string& backend, std::string* out = nullptr) const {
    const CommandResult result =
        shell("RUNNEL_PLAN=1 runnel apply k.br --backend " + backend + " --kernel " + line);
    REQUIRE_MESSAGE(result.status == 0, line, ": ", result.err);
    if (out != nullptr) {
      *out += result.out;
    }
    return passes_in(result.err);
  }

  static int passes_in(const std::string& plan) {
    int passes = 0;
    for (std::size_t at = plan.find("ends here"); at != std::string::npos;
         at = plan.find("ends here", at + 1)) {
      ++passes;
    }
    return passes;
  }
};

TEST_CASE("a picture chain gives the bits of its steps run apart, in fewer passes") {
  const ChainFolder folder(read_file(source_path("docs/examples/outline.br")));
  folder.write("in.png", png_file(noise_picture(21, 34, 3)));
  for (const std::string backend : {"fragment", "compute", "cpu"}) {
    CAPTURE(backend);
    int apart = 0;
    for (const char* line : {"luma rgb=in.png y=grey.npy darkest=low.npy brightest=high.npy",
                             "blur radius=2 y=grey.npy r=soft.npy", "edges y=soft.npy slope=slope.npy",
                             "normalise gain=4 low=low.npy high=high.npy slope=slope.npy r=apart.npy"}) {
      apart += folder.passes_of(line, backend);
    }
    const int chained = folder.passes_of(
        "luma rgb=in.png y=@grey darkest=@low brightest=@high --then blur radius=2 y=@grey r=@soft "
        "--then edges y=@soft slope=@slope "
        "--then normalise gain=4 low=@low high=@high slope=@slope r=chained.npy",
        backend);
    CHECK(folder.read("chained.npy") == folder.read("apart.npy"));
    const std::vector<float> values = folder.get<float>("chained.npy", {21, 34});
    CHECK(std::ranges::min(values) < std::ranges::max(values));
    CHECK(chained < apart);
  }
}

TEST_CASE("maps in a chain, and the rounds of a map, run as one pass") {
  const ChainFolder folder;
  for (const std::string backend : {"fragment", "compute", "cpu"}) {
    std::string out;
    CHECK(folder.passes_of("scale k=2 x=x.npy r=@a --then plus a=@a b=1 r=@a --then step now=@a next=-",
                           backend, &out) == 1);
    CHECK(folder.passes_of("step now=x.npy next=- --steps 4 --feed next:now", backend, &out) == 1);
    CHECK(out == "[ 7 11 15]\n[31 47 63]\n");
  }
}

TEST_CASE("named streams go wherever files do") {
  const ChainFolder folder;
  const std::pair<std::string, std::string> cases[] = {
      {"total x=x.npy t=@t --then scale k=@t x=x.npy r=-", "[ 6 12 18]\n"},
      {"max x=x.npy r=@top:- --then scale k=@top x=x.npy r=-", "1.r:\n3\n2.r:\n[3 6 9]\n"},
      {"copy x=x.npy r=@w --then weigh w=@w x=@w r=-", "[3 6 9]\n"},
      {"ramp r=1x3:@table --then pick table=@table index=2:2 r=-", "[2 2]\n"},
      {"ramp r=@a --shape 2 --then scale k=1 x=@a r=- --shape 4 --resize", "[0 0 1 1]\n"},
      {"copy x=x.npy r=@a --then add x=10 r=@a --then copy x=@a r=-", "[11 12 13]\n"},
      {"copy x=x.npy r=@a --then add x=@a r=@b --start r=@a --then plus a=@a b=@b r=-", "[3 6 9]\n"},
      {"above least=1 x=x.npy r=@k --then plus a=@k b=1 r=@k --then sort x=@k descending=true r=-",
       "[4 3]\n"},
      {"above least=9 x=x.npy r=@k --then scale k=2 x=@k r=@k --then sum x=@k", "0\n"},
      {"argmin v=x.npy", "6\n"},
      {"runnel::argmin x=x.npy", "0\n"},
  };
  for (const auto& [line, printed] : cases) {
    const std::string out = folder.output_of(line);
    CHECK(out == printed);
  }
}

TEST_CASE("a chain's files keep what they would step by step") {
  const ChainFolder folder;
  const Picture deep = noise_picture(3, 4, 1, 16);
  folder.write("deep.png", png_file(deep));
  folder.output_of("scale k=2 x=deep.png r=@a:twice.npy --then scale k=0.5 x=@a r=same.png");
  CHECK(png_samples(folder.path("same.png")) == deep);
  CHECK(folder.get<float>("twice.npy", {3, 4}).size() == 12);

  folder.put<std::int64_t>("n.npy", {1, 2}, {2});
  folder.output_of("scale k=2 x=n.npy r=@a --then step now=@a next=n.npy");
  CHECK(folder.get<std::int64_t>("n.npy", {2}) == std::vector<std::int64_t>{5, 9});
  folder.output_of("fft x=x.npy r=@z --then same2 x=@z r=z.npy");
  CHECK(io::read(folder.path("z.npy")).complex);
}

TEST_CASE("the ready algorithms agree with NumPy") {
  const ChainFolder folder;
  run_numpy(folder, R"(
a = np.random.default_rng(1).random((4, 6), np.float32)
np.save('a', a); np.save('n', np.uint8(a * 255)); np.save('z', np.fft.rfft(a).astype('c8'))
)");
  const std::pair<std::string, std::string> cases[] = {
      {"sum x=@a", "[a.sum()]"},
      {"sum x=n.npy axis=0", "n.sum(0)"},
      {"min x=@a axis=-1 keep=true", "a.min(-1, keepdims=True)"},
      {"max x=@a T=float", "[a.max()]"},
      {"runnel::argmin x=@a axis=0", "a.argmin(0)"},
      {"argmax x=@a", "[a.argmax()]"},
      {"cumsum x=n.npy axis=1", "n.cumsum(1)"},
      {"sort x=@a axis=0", "np.sort(a, 0)"},
      {"argsort x=@a axis=1 descending=true", "np.argsort(-a, 1)"},
      {"histogram x=n.npy bins=5 high=255", "np.histogram(n, 5, (0, 255))[0]"},
      {"transpose x=@a", "a.T"},
      {"fft x=@a axis=0", "np.fft.fft(a, axis=0)"},
      {"ifft x=@z", "np.fft.ifft(z)"},
      {"rfft x=@a", "z"},
      {"irfft x=@z length=7", "np.fft.irfft(z, 7)"},
      {"fftn x=@a", "np.fft.fftn(a)"},
      {"ifftn x=@z", "np.fft.ifftn(z)"},
      {"rfftn x=@a", "np.fft.rfftn(a)"},
      {"irfftn x=@z", "np.fft.irfftn(z)"},
      {"fftshift x=@z", "np.fft.fftshift(z)"},
      {"ifftshift x=@a axis=1", "np.fft.ifftshift(a, 1)"},
  };
  std::string line = "copy x=a.npy r=@a --then copy x=z.npy r=@z";
  std::string checks = R"(
a, n, z = np.load('a.npy'), np.load('n.npy'), np.load('z.npy')
def check(name, wanted):
    found, wanted = np.load(name), np.asarray(wanted)
    assert found.shape == wanted.shape and np.iscomplexobj(found) == np.iscomplexobj(wanted), (name, found)
    assert np.allclose(found, wanted, atol=1e-5), (name, found, wanted)
)";
  int number = 0;
  for (const auto& [step, wanted] : cases) {
    // The copy takes the shape that was planned, so that is checked too.
    const std::string file = "r" + std::to_string(number++) + ".npy";
    line.append(" --then ").append(step).append(" r=@r --then copy x=@r r=").append(file);
    checks.append("check('").append(file).append("', ").append(wanted).append(")\n");
  }
  folder.output_of(line);
  run_numpy(folder, checks);
  CHECK(folder.shell("runnel apply --kernel sum x=x.npy").out == "6\n");
}

TEST_CASE("--feed carries results from round to round") {
  const ChainFolder folder;
  const std::pair<std::string, std::string> cases[] = {
      {"leap a=0 b=1 c=- d=@d --shape 1 --steps 10 --feed c:a --feed d:b", "[55]\n"},
      {"add x=x.npy r=- --steps 600 --feed r:r", "[ 600 1200 1800]\n"},
      {"ramp r=3:@u --then step now=@u next=@u --then sum x=@u --steps 3 --feed next:now", "45\n"},
      {"ramp r=3:@u --then step now=@u next=@v --then plus a=@u b=@v r=@u:- --steps 2 --feed @u:@u",
       "[ 4 13 22]\n"},
      {"ramp r=3:@c --then plus a=x.npy b=@c r=- --steps 5 --feed plus.r:a", "[ 1  7 13]\n"},
      {"step now=x.npy next=@m --then step now=@m next=- --steps 2 --feed 2.next:1.now", "[31 47 63]\n"},
      {"scale k=1 x=x.npy r=@a:- --then max x=@a r=@top --steps 3 --feed @top:k", "[ 9 18 27]\n"},
      {"scale k=@round x=x.npy r=@a --then add x=@a r=- --steps 4 --feed 2.r:2.r", "[ 6 12 18]\n"},
  };
  for (const auto& [line, printed] : cases) {
    const std::string out = folder.output_of(line);
    CHECK(out == printed);
  }
  folder.output_of("cap x=x.npy r=x.npy --steps 9 --feed r:x");
  CHECK(folder.get<float>("x.npy", {3}) == std::vector<float>{32, 32, 24});
}

TEST_CASE("a step runs only in the rounds that need it") {
  const ChainFolder folder;
  const CommandResult result = folder.shell(
      "RUNNEL_PLAN=1 RUNNEL_FUSION=0 runnel apply k.br --kernel ramp r=3:@c --then plus a=x.npy b=@c r=@u "
      "--then whole x=@u r=f#.npy --steps 10 --every 5 --feed @u:a");
  CHECK(ChainFolder::passes_in(result.err) == 1 + 10 + 2);
  CHECK(folder.get<int>("f10.npy", {3}) == std::vector{1, 12, 23});
}

TEST_CASE("frames are numbered by the rounds done, and the last round has one") {
  const ChainFolder folder;
  folder.succeed("step now=x.npy next=%s#_###.npy --steps 5 --every 2 --feed next:now");
  CHECK(folder.get<float>("%s#_002.npy", {3}) == std::vector<float>{7, 11, 15});
  CHECK(folder.get<float>("%s#_004.npy", {3}) == std::vector<float>{31, 47, 63});
  CHECK(folder.get<float>("%s#_005.npy", {3}) == std::vector<float>{63, 95, 127});
  CHECK(folder.files().size() == 4);
  folder.output_of("step now=x.npy next=once#.npy");
  CHECK(folder.files().contains("once#.npy"));
  const CommandResult clamped = folder.succeed("step now=1x1:1 next=f#.png --steps 9 --feed next:now");
  CHECK(std::ranges::count(clamped.err, '\n') == 2);
  check_contains(clamped.err, "8 more frame(s)");
}

TEST_CASE("a failure or an interruption in a late round leaves no frame") {
  const ChainFolder folder;
  folder.write("f01.png", "old");
  const auto before = folder.files();
  const CommandResult failed =
      folder.attempt("step now=1x1:1 next=@u --then whole x=@u r=f##.png --steps 20 --feed next:now");
  check_contains(failed.err, "step 2 (whole): cannot save 'f08.png'");
  CHECK(folder.files() == before);
  const CommandResult stopped = folder.shell(
      "runnel apply k.br --kernel step now=x.npy next=f#.npy --steps 2000000000 --every 100000 --feed "
      "next:now & "
      "for i in $(seq 500); do ls -a | grep -q partial && break; sleep 0.02; done; kill $!; wait $!");
  CHECK(stopped.status == 1);
  check_contains(stopped.err, "interrupted");
  CHECK(folder.files() == before);
}

TEST_CASE("a number stands for a stream, and a long keeps all its digits") {
  const ChainFolder folder;
  CHECK(folder.output_of("plus a=x.npy b=-0.5 r=-") == "[0.5 1.5 2.5]\n");
  CHECK(folder.output_of("same2 x=1,2 r=1") == "[(1, 2)]\n");
  CHECK(folder.output_of("total x=2 --shape 3x4") == "24\n");
  CHECK(folder.output_of("pick table=5:7 index=2:0 r=-") == "[7 7]\n");
  CHECK(folder.output_of("wide k=9007199254740993 x=1:-2") == "9007199254740991\n");
  CHECK(folder.output_of("wide k=1 x=2:-3..-3") == "-4\n");
  check_contains(folder.attempt("wide k=9223372036854775808 x=1:0").err, "does not fit 'k'");
}

TEST_CASE("externs are set by name, for each step") {
  const ChainFolder folder(kGeneric);
  folder.put<float>("v.npy", {1, 8, 5, 2, 3, 4, 7, 6}, {4, 2});
  CHECK(folder.output_of("pool T=float2 values=v.npy r=2") == "[( 6, 10) (10, 10)]\n");
  CHECK(folder.output_of("pool T=int2 combine=larger values=v.npy r=2:@a --then pool T=int2 values=@a r=1") ==
        "[(12, 14)]\n");
  CHECK(folder.shell("runnel apply k.br T=double kWidth=3 values=x.npy r=1").out == "[6]\n");
  const std::pair<std::string, std::string> mistakes[] = {
      {"pool values=x.npy r=1", "needs the extern 'T', which has no value; add T=VALUE"},
      {"pool T=flaot values=x.npy r=1", "the extern 'T' cannot be 'flaot'"},
      {"pool T=3 values=x.npy r=1", "is a type, but was given a constant"},
      {"pool T=float kWidth=0.5 values=x.npy r=1", "floating-point number 0.5"},
      {"pool T=float T=int", "'T' is given twice"},
      {"pool T=float kwidth=3", "or for an extern: T, kWidth, combine"}};
  for (const auto& [line, message] : mistakes) {
    check_contains(folder.attempt(line).err, message);
  }
}

TEST_CASE("arrays and pictures pass through pipes") {
  const ChainFolder folder;
  const CommandResult piped = folder.shell(
      "cat x.npy | runnel apply k.br --kernel scale k=2 x=- r=@a:-.npy --then sum x=@a | "
      "runnel apply k.br --kernel step now=- next=-.npy > r.npy");
  CHECK(piped.err == "12\n");
  CHECK(folder.get<float>("r.npy", {3}) == std::vector<float>{5, 9, 13});
  CHECK(folder.shell("runnel apply --kernel copy x=2x2:1 r=-.png | runnel apply --kernel sum x=-").out ==
        "4\n");
  const auto before = folder.files();
  check_contains(folder.shell("runnel apply k.br --kernel leap a=x.npy b=0 c=-.npy d=r.npy > /dev/full").err,
                 "cannot write to standard output");
  CHECK(folder.files() == before);
}

TEST_CASE("a chain is checked before any of it runs, and the error names the step") {
  const ChainFolder folder;
  folder.put<float>("f2.npy", {1, 2, 3}, {3});
  folder.put<double>("fine.npy", {0.1}, {1});
  const auto before = folder.files();
  const std::string feeding = " --steps 2 --feed next:now";
  const std::pair<std::string, std::string> cases[] = {
      {"scael k=1", "step 2 (scael): 'k.br' has no kernel 'scael'"},
      {"srot x=@a", "The ready algorithms are copy, sum"},
      {"scale k=1 x=@b r=-", "step 2 (scale): 'x' takes @b, which no earlier step writes; there is @a"},
      {"scale k=1 x=@a r=@b", "step 2 (scale): its results go nowhere"},
      {"same2 x=@a r=-", "step 2 (same2): 'x' takes float2, but @a holds float"},
      {"scale k=@a x=@a r=-", "'k' takes 1, but '@a' holds 3 of float"},
      {"plus a=@a b=2:0 r=-", "step 2 (plus): the inputs' shapes do not broadcast"},
      {"scale k=1 x=@a r=- --shape 4", "step 2 (scale): 'x' is 3, which cannot be broadcast"},
      {"leap a=@a b=0 c=- d=2x3", "the outputs must have one shape"},
      {"leap a=@a b=0 c=@c d=@c", "would both write @c"},
      {"total x=@a t=2", "3 cannot be reduced to the 2 of 't'"},
      {"whole x=@a r=@n --then add x=@a r=@n", "step 3 (add): 'r' takes float, but @n holds int"},
      {"copy x=@a r=out.png", "step 2 (copy): cannot save 'out.png'"},
      {"copy x=@a r=absent/r.npy", "No such file"},
      {"copy x=@a r=./a.npy", "'1.r' and '2.r' would both write"},
      {"copy x=a.npy r=-", "'x' reads 'a.npy', which step 1 writes"},
      {"scale k=1 x=fine.npy r=@f --then copy x=@f r=fine.npy", "whose digits saving over it would lose"},
      {"sum x=@a axis=1 r=-", "has no axis 1"},
      {"sum x=@a bins=1", "which takes x, r, axis, keep, T"},
      {"histogram x=@a r=-", "needs bins=COUNT"},
      {"fft x=@a r=@z --then sort x=@z r=-", "step 3 (sort): 'x' must hold one number"},
      {"sort x=@a r=3", "takes no shape"},
      {"plus a=- b=- r=-", "would both read standard input"},
      {"leap a=@a b=0 c=-.npy d=-.npy", "would both write 'standard output'"},
      {"plus a=@a b=- r=- --dry-run", "'b' is piped in"},
      {"step now=@round next=-", "is no constant"},
      {"step now=@a next=- --steps 2", "every round would be the same"},
      {"step now=@a next=- --steps 2 --feed now:next", "--feed now:next: no step has an output 'now'"},
      {"step now=@a next=- --steps 2 --feed next", "not OUTPUT:INPUT"},
      {"step now=@a next=- --feed next:now" + feeding, "'2.now' is fed twice"},
      {"step now=@a next=2x3" + feeding, "'2.next' is 2x3 of float, but '2.now' starts as 3"},
      {"step now=@a next=@b --then step now=@b next=-" + feeding, "write 2.next or 3.next"},
      {"whole x=@a r=- --steps 2 --feed 2.r:2.x", "'x' takes float, but '2.r' holds int"},
      {"above least=0 x=@a r=- --steps 2 --feed 2.r:2.x", "every round needs the same shapes"},
      {"step now=@a next=- --every 2" + feeding, "--every needs an output whose frames are numbered"},
      {"step now=f2.npy next=f#.npy" + feeding, "the frame 'f2.npy' would replace the input of '2.now'"},
  };
  for (const auto& [steps, message] : cases) {
    // No such device exists, so whatever passes the checks fails with another message.
    const CommandResult result = folder.shell(
        "RUNNEL_DEVICE=absent runnel apply k.br --backend compute --kernel sort x=x.npy r=@a:a.npy --then " +
        steps);
    CHECK(result.status == 1);
    check_contains(result.err, message);
  }
  CHECK(folder.files() == before);
  for (const char* malformed :
       {"ramp r=1 --feed r:r", "ramp r=1 --steps 0", "ramp r=1 --then ramp --kernel ramp",
        "ramp r=- --shape 1 --shape 2", "ramp r=1 --then"}) {
    CHECK_MESSAGE(folder.attempt(malformed).status == 2, std::string(malformed));
  }
}

TEST_CASE("--dry-run runs a chain and writes nothing") {
  const ChainFolder folder;
  const auto before = folder.files();
  CHECK(folder.output_of(
            "step now=x.npy next=@u:f#.npy --then sum x=@u --steps 2 --feed next:now --dry-run") == "33\n");
  CHECK(folder.passes_of("scale k=1 x=x.npy r=@a --then step now=@a --dry-run", "cpu") == 1);
  CHECK(folder.files() == before);
}

TEST_CASE("--compare takes a chain, and stops at the first frame that differs") {
  const ChainFolder folder;
  const CommandResult same =
      folder.succeed("step now=x.npy next=@u --then sum x=@u --steps 3 --feed next:now --compare");
  check_contains(same.out, "69\nr, compute and cpu: largest difference 0");
  // The imaginary parts are only rounding errors.
  folder.succeed("fft x=60:0..1 r=@z --then ifft x=@z --compare");
  const auto before = folder.files();
  const CommandResult differing =
      folder.attempt("scale k=@round x=3x5:10..20 r=@a --then bits x=@a r=f#.npy --steps 3 --compare");
  check_contains(differing.err, "results differ after 2 round(s), so no file is written");
  CHECK(folder.files() == before);
}

}  // namespace
}  // namespace runnel::test
