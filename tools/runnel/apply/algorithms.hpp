#pragma once

// The ready algorithms as steps of a chain. Each takes the stream `x` and gives `r`.

#include <cstdint>
#include <optional>
#include <runnel/io.hpp>
#include <runnel/operator.hpp>
#include <string>
#include <vector>

namespace runnel::tool {

/// What a step may set beside its two streams.
struct AlgorithmSettings {
  ElementType type{};  ///< What a file is read as. With no components, its own type.
  int axis = kAllAxes;
  bool keep = false;
  bool descending = false;
  std::int64_t bins = 0;
  double low = 0;
  double high = 1;
  std::int64_t length = 0;  ///< Of an inverse real transform; 0 for the default.
};

struct Algorithm;

/// All throw ArgumentError.
class AlgorithmCall {
 public:
  /// Empty unless `name` is that of an algorithm, with or without "runnel::". Takes its settings out of
  /// `words`.
  [[nodiscard]] static std::optional<AlgorithmCall> find(const std::string& name,
                                                         std::vector<std::string>& words);

  /// A result of one value is an accumulator.
  [[nodiscard]] Signature signature() const;

  /// The type and the shape of the result, and whether it is complex, found without a device.
  [[nodiscard]] io::Array result_for(const io::Array& x) const;

  /// Whether the result of a stream of one axis gets longer as that does.
  [[nodiscard]] bool follows_length() const;

  /// Leaves `x` as it is. The result may be another handle to it.
  [[nodiscard]] AnyStream operator()(const AnyStream& x) const;

 private:
  explicit AlgorithmCall(const Algorithm& algorithm) : algorithm_(&algorithm) {}

  const Algorithm* algorithm_;
  AlgorithmSettings settings_;
};

/// Between commas.
[[nodiscard]] std::string algorithm_names();

}  // namespace runnel::tool
