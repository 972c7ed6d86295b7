#include "tools/runnel/apply/chain.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace runnel::tool {

std::vector<Port> Chain::ports() const {
  std::vector<Port> all;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (std::size_t parameter = 0; parameter < steps[step].links.size(); ++parameter) {
      all.push_back({step, parameter});
    }
  }
  return all;
}

std::string Chain::full_name(Port port) const {
  const std::string& name = binding(port).parameter.name;
  return steps.size() == 1 ? name : fmt::format("{}.{}", port.step + 1, name);
}

std::int64_t Chain::next_readback(std::int64_t done) const {
  return rounds_per_frame == 0 ? rounds : std::min(rounds, (done / rounds_per_frame + 1) * rounds_per_frame);
}

std::vector<Port> Chain::results_after(std::int64_t done) const {
  std::vector<Port> results = ports();
  std::erase_if(results, [&](Port port) {
    return !(done == rounds ? link(port).is_read_back : link(port).has_frames);
  });
  return results;
}

void in_step(const std::string& label, const std::function<void()>& work) {
  if (label.empty()) {
    return work();
  }
  try {
    work();
  } catch (const CompileError& error) {
    throw CompileError(fmt::format("In {}:\n{}", label, error.what()));
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", label, error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", label, error.what()));
  }
}

}  // namespace runnel::tool
