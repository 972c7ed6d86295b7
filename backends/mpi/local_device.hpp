#pragma once

#include <memory>
#include <optional>

#include "backends/mpi/rows.hpp"
#include "runtime/execute/runner.hpp"

namespace runnel::ranks {

/// Some rows of a stream, on this rank's own device.
struct Part {
  std::shared_ptr<Contents> contents{};  ///< Null if there are none.
  int axis = 0;
  Rows rows{};

  /// For a stream with these extents. Its elements are zeros.
  [[nodiscard]] static Part of(const Coordinates& extents, std::uint32_t element_bytes, Rows rows);

  /// The box is in the stream's coordinates, and lies within these rows.
  [[nodiscard]] View view(const Box& box) const {
    return {contents, with_rows(box, axis, rows_of(box, axis).shifted(-rows.begin))};
  }
};

/// A rank's own device. It runs launches at once, and moves bits.
class LocalDevice {
 public:
  LocalDevice(std::unique_ptr<Driver> driver, const Settings& settings);
  LocalDevice(const LocalDevice&) = delete;
  LocalDevice& operator=(const LocalDevice&) = delete;
  ~LocalDevice();

  [[nodiscard]] Driver& driver() const { return *driver_; }
  [[nodiscard]] Runner& runner() { return *runner_; }

  /// Tells these of what is compiled from now on. They must outlive its launches.
  void report_compiles_to(const Observers* observers);

  // These need the driver entered.
  void copy(const View& from, const View& to);
  /// The bytes are dense.
  [[nodiscard]] std::vector<std::byte> read(const View& from);
  void write(const View& to, std::span<const std::byte> bytes);

 private:
  std::unique_ptr<Driver> driver_;
  PassKernels kernels_;
  Observers observers_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace runnel::ranks
