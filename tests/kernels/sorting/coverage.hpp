#pragma once

// The tests of sorting and algebra cover each form of each algorithm. With RUNNEL_TEST_THOROUGH set, each
// case runs under every setup, or under the one that it names.

#include <cstdlib>
#include <functional>
#include <runnel/device.hpp>

#include "tests/support/random.hpp"

namespace runnel::test {

[[nodiscard]] inline bool is_thorough() { return std::getenv("RUNNEL_TEST_THOROUGH") != nullptr; }

using DeviceTest = std::function<void(const Device&, Random&)>;

/// Fragment, compute, compute with the schedules of hardware, and the CPU.
void for_each_form(const DeviceTest& test);
/// Fragment, compute and the CPU.
void for_each_backend(const DeviceTest& test);
/// The least OpenGL ES on fragment, and small slabs on compute.
void for_each_small_device(const DeviceTest& test);
/// The GL backend that is quickest to test, and the CPU: for what no GL backend has a form of its own for.
void for_gl_and_cpu(const DeviceTest& test);

/// Whether to try lengths of one or two, and those that fill their last texel. On GL each takes other
/// shaders.
[[nodiscard]] bool tries_every_shape(const Device& device);

/// False for the setups whose slabs are tiny, and for drivers that interpret their shaders.
[[nodiscard]] bool takes_large_streams(const Device& device);

/// An unaligned view in the middle of a larger stream of ones.
[[nodiscard]] AnyStream inner_view(const Device& device, const ElementType& type, const Shape& shape);
/// Whether all around such a view is as it was.
[[nodiscard]] bool surroundings_kept(const AnyStream& view);

[[nodiscard]] std::vector<std::uint8_t> bytes_of(const AnyStream& stream);
/// Gives the stream random bits, and returns them.
std::vector<std::uint8_t> scramble(const AnyStream& stream, Random& random);

}  // namespace runnel::test
