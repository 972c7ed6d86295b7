#pragma once

// Random sequences of calls to a module's kernels.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/differential/kernels.hpp"

namespace runnel::test {

struct StreamPlan {
  Kind kind;
  Shape shape;
  std::optional<std::uint64_t> data_seed;  ///< Without one, it starts as zeros.
};

/// A stream, a view of one, or a host number.
struct Operand {
  int stream = -1;
  std::optional<std::pair<Index, Index>> view{};
  double number = 0;
};

struct Step {
  enum class Action {
    kCall,
    kReduceToHost,
    kCopy,    ///< The second operand into the first.
    kUpload,  ///< Its second operand is a seed.
    kDownload,
    kDrop,  ///< The stream's last handle goes.
  };

  Action action;
  std::string kernel;
  std::vector<Operand> operands;
};

struct Sequence {
  std::vector<StreamPlan> streams;
  std::vector<Step> steps;
};

/// What is compiled depends on the first two.
struct Seeds {
  std::uint64_t calls;   ///< The calls, and how their streams are related.
  std::uint64_t shapes;  ///< The extents, and the corners of views.
  std::uint64_t values;  ///< The constants and the data.
};

enum class Scale {
  kSmall,  ///< At most 4096 elements, so that a sum of tame floats is exact.
  kLarge,  ///< Enough for a device to use its threads and pipelines.
};

[[nodiscard]] Sequence random_sequence(const RandomModule& module, const Seeds& seeds, Scale scale);

/// Elements that kernels of a RandomModule may read.
[[nodiscard]] std::vector<std::byte> random_elements(const Kind& kind, std::size_t count, std::uint64_t seed);

[[nodiscard]] std::string to_string(const Sequence& sequence);

}  // namespace runnel::test
