#pragma once

#include <doctest/doctest.h>

#include <memory>
#include <runnel/error.hpp>

#include "backends/gl/run/driver.hpp"
#include "backends/registry/registry.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {

/// The first GL device that opens.
inline std::unique_ptr<gl::GlDriver> open_gl(const Settings& settings) {
  std::string reasons;
  for (const auto& candidate : find_candidates(registered_backends())) {
    if (candidate->device_class() == DeviceClass::kCpu) {
      continue;
    }
    try {
      return std::unique_ptr<gl::GlDriver>(static_cast<gl::GlDriver*>(candidate->open(settings).release()));
    } catch (const DeviceError& error) {
      reasons += candidate->label() + ": " + error.what() + "\n";
    }
  }
  throw DeviceError(reasons);
}

/// Calls `test` with an entered driver for OpenGL, and then with one for OpenGL ES.
template <typename Test>
void for_each_api(const MimicLimits& limits, Test test) {
  for (const Api api : {Api::kGl, Api::kGles}) {
    if (!can_test(api)) {
      continue;
    }
    const std::unique_ptr<gl::GlDriver> driver = open_gl({.api = api, .limits = limits});
    INFO(driver->info().api);
    driver->enter();
    const auto leave = [](gl::GlDriver* entered) { entered->leave(); };
    const std::unique_ptr<gl::GlDriver, decltype(leave)> entered(driver.get(), leave);
    test(*driver);
  }
}

}  // namespace runnel::test
