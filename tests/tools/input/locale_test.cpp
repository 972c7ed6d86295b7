// An application's locale changes nothing that Runnel reads or writes.

#include <clocale>
#include <locale>
#include <nlohmann/json.hpp>
#include <runnel/io.hpp>
#include <runnel/runnel.hpp>
#include <runnel/shader.hpp>
#include <sstream>

#include "backends/registry/show_shader.hpp"
#include "runtime/language/host/translate.hpp"
#include "runtime/measure/choices.hpp"
#include "tests/support/captured.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/skip.hpp"
#include "tools/runnel/bench/report.hpp"

namespace runnel::test {
namespace {

/// Writes 1234.5 as "1.234,5", in both the C and the C++ library. Its small form of "I" is not "i".
class TurkishLocale {
 public:
  TurkishLocale() {
    // localedef builds it in a folder of ours, so the system needs no locale installed.
    const CommandResult built = folder_.run({"localedef", "-i", "tr_TR", "-f", "ISO-8859-9", "./own"});
    const ScopedVariable search("LOCPATH", folder_.path("").c_str());
    if (std::setlocale(LC_ALL, "own") == nullptr) {
      skip_part("the C library's locale stays as it is; localedef needs the package 'locales': " + built.err);
    }
    previous_ = std::locale::global({std::locale::classic(), new Punctuation});
  }
  TurkishLocale(const TurkishLocale&) = delete;
  TurkishLocale& operator=(const TurkishLocale&) = delete;
  ~TurkishLocale() { std::locale::global(previous_); }

 private:
  struct Punctuation : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] char do_thousands_sep() const override { return '.'; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };

  Workspace folder_;
  std::locale previous_;
};

constexpr const char* kFractions = R"(#line 12345
#if 1000000 > 999999
kernel void k(float x<>, out float r<>) {
  r = x * 1234.5 + 2.5e-1f + 0x1.8p1f;
  printf("%.2f %g %e %d\n", r, float2(0.5, 1.5), 1234.5, 1234567);
}
#endif
)";

/// Whatever holds numbers and needs no device.
std::string all_written_text() {
  const Workspace workspace;
  const language::Unit unit =
      language::compile_unit(kFractions, language::SourceKind::kProgram, {.name = "k.br"});
  std::string text = ir::dump(unit.kernels.at(0)) + show_shader(unit.kernels.at(0), Backend::kFragment) +
                     language::translate(unit, {.file = "k.br", .prefix = "k"}).source +
                     compile(kFractions).to_bytes();
  text += failure_of([] { return compile("#line 12345\nwrong"); });

  io::save(workspace.path("a.npy"), std::vector<float>(1234, 0.5F), {1234});
  text += workspace.read("a.npy") + to_string(io::read(workspace.path("a.npy")).shape);

  workspace.write("report.json", tool::to_json({.devices = {{.copy_bandwidth = 1234.5}}}));
  text += tool::to_html(tool::read_report(workspace.path("report.json")));

  save_choices(workspace.path("tuning.json"), {}, {{{{1234567, 4096}, {"k", {.fan_in = 4096}}}}});
  return text + workspace.read("tuning.json") +
         describe(load_choices(workspace.path("tuning.json"), {}).by_key[{1234567, 4096}].schedule);
}

void check_kernel_and_its_output(const Device& device) {
  const Stream<float> values = device.upload(std::vector<float>{2});
  CHECK(written_by(compile(kFractions)["k"], values, values).out ==
        "2472.25 0.5, 1.5 1.234500e+03 1234567\n");
  std::ostringstream shown;
  shown << values;
  CHECK(shown.str() == "[2472.25]");
}

void check_raw_shader(const Device& device) {
  const std::string source =
      std::string(1234, '\n') + "#line 2345\nout float r;\nvoid main() { r = 1234.5 + __LINE__; }";
  const Stream<float> r = device.stream<float>({1});
  compile_shader(ShaderStage::kFragment, source)({{"r", r}});
  CHECK(r.to_vector() == std::vector<float>{1234.5 + 2346});
  check_mentions(failure_of([] {
                   return compile_shader(ShaderStage::kFragment,
                                         std::string(1234, '\n') + "void main() { wrong; }",
                                         {.name = "s.frag"});
                 }),
                 "s.frag:1235: error");
}

TEST_CASE("a locale with a decimal comma, grouped digits and a dotless i changes nothing") {
  const Workspace workspace;
  const ScopedVariable cache("RUNNEL_CACHE_DIR", workspace.path("cache").c_str());
  const ScopedVariable trace("RUNNEL_TRACE", workspace.path("trace.json").c_str());
  const std::string plain = all_written_text();
  check_mentions(plain, "1234.5");

  const TurkishLocale turkish;
  std::ostringstream number;
  number << 1234.5;
  REQUIRE(number.str() == "1.234,5");
  CHECK(all_written_text() == plain);

  for (const Backend backend : {Backend::kFragment, Backend::kCompute, Backend::kCpu}) {
    CAPTURE(to_string(backend));
    if (const std::optional<Device> device = open_or_skip_part({.backend = backend, .check = true})) {
      check_kernel_and_its_output(*device);
    }
  }
  if (const std::optional<Device> device = open_or_skip_part({.backend = Backend::kFragment})) {
    check_raw_shader(*device);
    if (contains(device->info().name, "pipe")) {
      CHECK_NOTHROW(static_cast<void>(Device::open({.backend = Backend::kFragment, .device = "PIPE"})));
    }
  }
  CHECK(nlohmann::json::accept(workspace.read("trace.json")));
}

}  // namespace
}  // namespace runnel::test
