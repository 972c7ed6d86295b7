// Hands streams and the context back and forth between Runnel and the application.

#include "backends/gl/interop/shared_objects.hpp"

#include <fmt/format.h>

namespace runnel::gl {

using detail::Access;

SharedObjects& SharedObjects::of(Contents& contents) {
  if (!contents.sharing.objects) {
    contents.sharing.objects = std::make_shared<SharedObjects>();
  }
  return *static_cast<SharedObjects*>(contents.sharing.objects.get());
}

GlDriver& borrowed_driver(Driver& driver, std::string_view function) {
  auto* gl_driver = dynamic_cast<GlDriver*>(&driver);
  if (gl_driver == nullptr || !gl_driver->context().is_borrowed()) {
    throw ArgumentError(fmt::format(
        "{} needs a device from runnel::gl::borrow_context, but this one ({}) shares nothing with the "
        "application's context; use a stream of a borrowed device, or copy to one",
        function, driver.info().name));
  }
  return *gl_driver;
}

void require_unmapped(const AnyStream& stream) {
  if (const detail::StreamState& state = Access::state(stream); state.reading_maps + state.writing_maps > 0) {
    throw ArgumentError("the stream is mapped, so the application cannot have it; end that mapping first");
  }
}

void refresh(Runner& runner, const std::shared_ptr<Contents>& contents, Export& exported) {
  if (exported.copy && exported.version != contents->version) {
    exported.copy(runner, {contents, exported.request.box});
    exported.version = contents->version;
  }
}

void order_shader_writes(State& state) {
  if (state.caps().since(42, 31)) {
    state.barriers.publish_shader_writes();
  }
}

void submit_for_drawing(State& state) {
  order_shader_writes(state);
  state.gl().Flush();
}

void release(const AnyStream& stream) {
  const std::shared_ptr<Contents> contents = Access::state(stream).contents;
  with_borrowed(stream.device(), "release", Queue::kRun, [&](GlDriver& driver, Runner& runner) {
    if (contents->sharing.released) {
      return;
    }
    require_unmapped(stream);
    contents->sharing.released = true;
    detail::throw_if_failed(contents->damage.in(contents->all()));
    for (Export& exported : SharedObjects::of(*contents).exports) {
      refresh(runner, contents, exported);
    }
    submit_for_drawing(driver.state());
  });
}

void acquire(const AnyStream& stream) {
  Contents& contents = *Access::state(stream).contents;
  with_borrowed(stream.device(), "acquire", Queue::kLeave, [&](GlDriver& driver, Runner& runner) {
    if (!contents.sharing.released) {
      return;
    }
    if (const SharedObjects& shared = SharedObjects::of(contents); shared.find_wrapped) {
      std::optional<Allocation> storage = shared.find_wrapped();
      // Whatever the object holds now is the stream's value.
      ++contents.version;
      contents.damage = {};
      contents.foreign = nullptr;
      contents.allocation = storage ? runner.pool().adopt(std::move(*storage)) : nullptr;
    }
    order_shader_writes(driver.state());
    contents.sharing.released = false;
  });
}

StateScope::StateScope(const Device& device) {
  with_borrowed(device, "StateScope", Queue::kLeave, [&](GlDriver& driver, Runner& /*runner*/) {
    driver.enter();
    visit_ = std::shared_ptr<GlDriver>(&driver, [device](GlDriver* entered) {
      const auto lock = Access::state(device).lock();
      entered->leave();
    });
  });
}

}  // namespace runnel::gl
