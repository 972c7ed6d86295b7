// Random programs of nested loops, switches and early exits, against a direct evaluation of each.

#include <fmt/format.h>

#include <functional>
#include <numeric>
#include <runnel/module.hpp>

#include "tests/runtime/language/compiling.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

enum class Outcome : std::uint8_t { kNext, kBreak, kContinue, kReturn, kDiscard };

/// A statement as text, and as a function. Its state, `r`, is a hash of the path taken so far.
struct Piece {
  std::string text;
  std::function<Outcome(std::uint32_t&)> run;
};

void mix(std::uint32_t& r, std::uint32_t salt) { r = r * 1664525 + salt; }
std::uint32_t draw(std::uint32_t r, std::uint32_t range) { return (r >> 16) % range; }

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  /// Defines a kernel, after those that it calls.
  Piece kernel(const std::string& name, int depth) {
    const Piece body = sequence({depth, false, false});
    source += fmt::format("kernel void {}(out uint r<>) {{\n{}}}\n", name, body.text);
    return {name + "(r);\n", [body](std::uint32_t& r) {
              return body.run(r) == Outcome::kDiscard ? Outcome::kDiscard : Outcome::kNext;
            }};
  }

  std::string source = "kernel bool again(int i, out uint r<>) { r = r * 1664525u + 7; return i < 3; }\n";

 private:
  struct Context {
    int depth;
    bool may_break;
    bool may_continue;
  };

  Piece sequence(Context context) {
    std::vector<Piece> pieces(random_.chance(0.1) && context.depth < 2 ? 24 : random_.between(1, 4));
    std::string text;
    for (Piece& piece : pieces) {
      piece = statement({pieces.size() > 4 ? 0 : context.depth, context.may_break, context.may_continue});
      text += piece.text;
    }
    return {text, [pieces](std::uint32_t& r) {
              Outcome outcome = Outcome::kNext;
              for (std::size_t i = 0; i < pieces.size() && outcome == Outcome::kNext; ++i) {
                outcome = pieces[i].run(r);
              }
              return outcome;
            }};
  }

  Piece leaf(Context context) {
    constexpr const char* kWords[] = {"", "break", "continue", "return", "discard"};
    std::vector<Outcome> allowed{Outcome::kNext, Outcome::kNext,
                                 random_.chance(0.2) ? Outcome::kDiscard : Outcome::kReturn};
    allowed.insert(allowed.end(), context.may_break ? 2 : 0, Outcome::kBreak);
    allowed.insert(allowed.end(), context.may_continue ? 2 : 0, Outcome::kContinue);
    const Outcome exit = random_.pick(allowed);
    const std::uint32_t salt = random_.between(1U, 1U << 30);
    const std::uint32_t odds = random_.between(1U, 9U);
    return {fmt::format("r = r * 1664525u + {}; {} {};\n", salt,
                        odds == 1 ? "" : fmt::format("if ((r >> 16) % {} == 0)", odds),
                        kWords[static_cast<int>(exit)]),
            [=](std::uint32_t& r) {
              mix(r, salt);
              return draw(r, odds) == 0 ? exit : Outcome::kNext;
            }};
  }

  // The test and the step both change the state, so running either once too often shows.
  Piece loop(int depth) {
    const Piece body = sequence({depth, true, true});
    const bool tests_first = random_.chance(0.6);
    return {tests_first ? "for (int i = 0; again(i, r); i++, r ^= 5) {\n" + body.text + "}\n"
                        : "{ int i = 0; do {\n" + body.text + "} while (again(++i, r)); }\n",
            [=](std::uint32_t& r) {
              for (int i = 0;; ++i) {
                if (tests_first || i > 0) {
                  mix(r, 7);
                }
                const Outcome outcome = i < 3 ? body.run(r) : Outcome::kBreak;
                if (outcome != Outcome::kNext && outcome != Outcome::kContinue) {
                  return outcome == Outcome::kBreak ? Outcome::kNext : outcome;
                }
                r ^= tests_first ? 5 : 0;
              }
            }};
  }

  Piece choice(Context context) {
    const std::uint32_t fallback = random_.between(0U, 3U);  // 3 means that there is no default.
    std::vector<Piece> sections;
    std::string text = "switch ((r >> 16) % 5) {\n";
    for (std::uint32_t i = 0; i < 3; ++i) {
      sections.push_back(sequence({context.depth, true, context.may_continue}));
      text += fmt::format("case {}: {}{}", i, i == fallback ? "default: " : "", sections.back().text);
    }
    return {text + "}\n", [=](std::uint32_t& r) {
              Outcome outcome = Outcome::kNext;
              for (std::uint32_t i = draw(r, 5) < 3 ? draw(r, 5) : fallback;
                   i < 3 && outcome == Outcome::kNext; ++i) {
                outcome = sections[i].run(r);
              }
              return outcome == Outcome::kBreak ? Outcome::kNext : outcome;
            }};
  }

  Piece statement(Context context) {
    switch (context.depth-- == 0 ? 0 : random_.between(0, 5)) {
      case 1:
      case 2:
        return loop(context.depth);
      case 3:
        return choice(context);
      case 4:
        return kernel(fmt::format("helper{}", helpers_++), context.depth);
      case 5: {
        const Piece yes = sequence(context);
        const Piece no = sequence(context);
        return {"if ((r >> 16) % 2) {\n" + yes.text + "} else {\n" + no.text + "}\n",
                [=](std::uint32_t& r) { return (draw(r, 2) != 0 ? yes : no).run(r); }};
      }
      default:
        return leaf(context);
    }
  }

  Random random_;
  int helpers_ = 0;
};

TEST_CASE("break, continue, return and discard leave exactly what C would") {
  constexpr int kPrograms = 120;
  constexpr int kProgramsOnEveryDevice = 4;  // The others compile too slowly on real backends.
  const std::vector<std::uint32_t> input = random_values<std::uint32_t>(61, 3);
  std::vector<Device> interpreter{interpreter_device()};
  for (int seed = 0; seed < kPrograms; ++seed) {
    Generator generator(seed);
    const Piece program = generator.kernel("top", seed < kProgramsOnEveryDevice ? 2 : 3);
    std::vector<std::uint32_t> expected;
    for (const std::uint32_t old : input) {
      std::uint32_t r = old;
      expected.push_back(program.run(r) == Outcome::kDiscard ? old : r);
    }
    const Kernel kernel = compile(generator.source)["top"];
    for (Device& device : seed < kProgramsOnEveryDevice ? test_devices() : interpreter) {
      INFO(label(device), "\n", generator.source);
      const Stream<std::uint32_t> stream = device.upload(input);
      kernel(stream);
      REQUIRE(stream.to_vector() == expected);
    }
  }
}

}  // namespace
}  // namespace runnel::test
