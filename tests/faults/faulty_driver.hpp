#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "runtime/backend/driver.hpp"
#include "tests/faults/episodes.hpp"

namespace runnel::test {

/// Opens devices whose calls pass to one real driver, unless they are due to fail. They share its programs.
class FaultyBackend {
 public:
  enum class Fault : std::uint8_t {
    kAnyCall,          ///< One call fails, and wipes out what it was to write.
    kBriefShortage,    ///< One allocation, compilation or pass that scatters nothing finds no memory.
    kLastingShortage,  ///< One allocation finds no memory, and nor does any after it.
    kNone,
  };

  FaultyBackend(std::unique_ptr<Driver> real, Settings settings);
  FaultyBackend(const FaultyBackend&) = delete;
  FaultyBackend& operator=(const FaultyBackend&) = delete;
  ~FaultyBackend();

  /// One at a time.
  [[nodiscard]] Device open();
  [[nodiscard]] Driver& real() { return *real_; }

  Fault fault = Fault::kNone;
  Fuse fuse;

 private:
  class Wrapper;
  class WrappedProgram;

  std::unique_ptr<Driver> real_;
  Settings settings_;
  std::map<std::uint64_t, std::unique_ptr<Program>> programs_;
};

/// The first driver that opens with these settings. Throws DeviceError if none does.
[[nodiscard]] std::unique_ptr<Driver> open_real_driver(const Settings& settings);

}  // namespace runnel::test
