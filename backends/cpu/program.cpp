#include "backends/cpu/program.hpp"

#include "backends/cpu/scratch.hpp"
#include "backends/cpu/threads.hpp"

namespace runnel::cpu {

bool NativeProgram::bind(const Pass& pass, Prepared& prepared) const {
  constexpr std::int64_t kMostPlainBytes = INT32_MAX - kReadPadding;
  prepared.constants = pass.constants.data();
  prepared.views.resize(pass.bindings.size());
  bool are_plain = true;
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    const Parameter& parameter = kernel_.parameters()[slot];
    if (parameter.kind == ParameterKind::kConstant) {
      continue;
    }
    const auto& [allocation, box] = pass.bindings[slot];
    View& view = prepared.views[slot];
    view.data = allocation != nullptr ? address_of(*allocation, box.origin) : nullptr;
    std::int64_t stride = parameter.type.size;
    for (int axis = 0; axis < kMaxRank; ++axis) {
      view.last[axis] = box.extents[axis] - 1;
      view.stride[axis] = stride;
      stride *= allocation != nullptr ? allocation->layout.extents[axis] : box.extents[axis];
    }
    const auto* slab = allocation != nullptr ? &static_cast<HostSlab&>(allocation->slab(0, 0)) : nullptr;
    const bool is_padded = slab == nullptr || parameter.kind == ParameterKind::kOutput || slab->is_padded();
    view.runs_end = is_padded ? UINTPTR_MAX : slab->runs_end();
    are_plain = are_plain && is_padded && (parameter.rank == 0 || stride <= kMostPlainBytes);
  }
  return are_plain;
}

Routine NativeProgram::load(const Pass& pass, const std::function<Source()>& generate) const {
  Routine routine;
  const auto compile = [&] {
    const Source source = generate();
    routine = {jit_.load(source.text), source.workspace_bytes, source.fan_in};
  };
  observed(pass.observers != nullptr ? *pass.observers : Observers(),
           {.kind = Activity::Kind::kCompile, .name = kernel_.signature.name, .backend = Backend::kCpu},
           compile);
  return routine;
}

void NativeProgram::run(const Pass& pass) {
  prepare(pass, false, prepared_);
  const std::int64_t elements = volume(pass.domain);
  constexpr std::int64_t kLeastSharedTasks = 4;  // Waking a thread costs about half as much.
  if (elements <= kLeastSharedTasks * prepared_.grain) {
    return run_range(prepared_, prepared_.views, 0, elements,
                     Scratch(pass.pool, 1, prepared_.workspace_bytes).share(0));
  }
  const int threads = thread_count();
  const Scratch workspaces(pass.pool, threads, prepared_.workspace_bytes);
  std::vector<std::vector<View>> views(threads, prepared_.views);
  share_out(elements, prepared_.grain, [&](std::int64_t first, std::int64_t end, int thread) {
    run_range(prepared_, views[thread], first, end, workspaces.share(thread));
  });
}

}  // namespace runnel::cpu
