#include "tests/backends/cpu/passes.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <list>

#include "backends/cpu/driver.hpp"
#include "backends/cpu/host_memory.hpp"
#include "runtime/support/process.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/fenced_bytes.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {

std::int32_t add_parameter(ir::Kernel& kernel, ParameterKind kind, const ElementType& type, int rank) {
  kernel.signature.parameters.push_back({.name = "p", .kind = kind, .type = type, .rank = rank});
  return static_cast<std::int32_t>(kernel.parameters().size()) - 1;
}

std::vector<HostStream> run_pass(Driver& driver, const ir::Kernel& kernel, const Coordinates& domain,
                                 std::vector<HostStream> streams) {
  ir::validate(kernel);
  std::list<FencedBytes> fenced;
  std::vector<Allocation> allocations(streams.size());
  std::vector<Binding> bindings;
  for (std::size_t slot = 0; slot < streams.size(); ++slot) {
    HostStream& stream = streams[slot];
    const std::uint32_t size = kernel.parameters()[slot].type.size;
    stream.bytes.resize(volume(stream.extents) * size);
    allocations[slot] = allocate(
        driver, make_layout(Storage::kBuffer, driver.slab_limits(Storage::kBuffer), stream.extents, size, 1));
    if (stream.is_fenced) {
      std::unique_ptr<Slab>& slab = allocations[slot].slabs[0];
      const auto memory = std::as_writable_bytes(fenced.emplace_back(slab->shape().bytes()).span());
      slab = driver.borrow(slab->shape(), memory.data());
    }
    std::memcpy(cpu::address_of(allocations[slot], {}), stream.bytes.data(), stream.bytes.size());
    bindings.push_back({&allocations[slot], stream.view.value_or(Box{.extents = stream.extents})});
  }
  driver.compile(Backend::kCpu, kernel)->run({.domain = domain, .bindings = bindings});
  for (std::size_t slot = 0; slot < streams.size(); ++slot) {
    std::memcpy(streams[slot].bytes.data(), cpu::address_of(allocations[slot], {}),
                streams[slot].bytes.size());
  }
  return streams;
}

void for_each_machine(const std::function<void(Driver&)>& test) {
  std::vector<cpu::Machine> machines(2, cpu::host_machine());
  machines[0].lanes = 8;
  machines[0].permuted_lanes = std::min(machines[0].permuted_lanes, 8);
  machines[0].has_mask_registers = false;
  machines[1].lanes = 16;
  machines[1].has_mask_registers = true;
#if defined(__x86_64__)
  machines.push_back({.lanes = 4, .model = "x86-64"});
#endif
  for (const cpu::Machine& machine : machines) {
    CAPTURE(machine.lanes);
    test(*cpu::open_driver(resolve_settings({.backend = Backend::kCpu}), machine));
  }
}

}  // namespace runnel::test
