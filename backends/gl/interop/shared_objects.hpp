#pragma once

// What wrapping and exporting have in common.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <runnel/gl.hpp>
#include <string_view>
#include <vector>

#include "backends/gl/interop/packing.hpp"
#include "runtime/calls/access.hpp"

namespace runnel::gl {

/// An object of Runnel's that the application draws from.
struct Export {
  /// What was asked for.
  struct Request {
    Box box;
    GLenum target = 0;        ///< A texture's, or GL_ARRAY_BUFFER.
    std::int64_t stride = 0;  ///< In a buffer.
    int first_channel = 0;    ///< In a texture.
    int channels = 0;

    friend bool operator==(const Request&, const Request&) = default;
  };

  Request request;
  GLuint name = 0;
  Pool::Loan owner{};  ///< Has the object deleted, at a time when that is safe.
  /// Copies the elements to the object. Null if it is the stream's own storage.
  std::function<void(Runner&, const View&)> copy{};
  std::optional<std::uint64_t> version{};  ///< Of the stream, at the last copy.
};

/// The GL objects that one stream shares with the application.
struct SharedObjects {
  /// Made on first use.
  [[nodiscard]] static SharedObjects& of(Contents& contents);

  /// Looks the wrapped object up again, since its name may now be another's. Gives the storage that passes
  /// work in, unless they have a mirror. Throws ArgumentError if the object no longer fits.
  /// Null unless the stream wraps one.
  std::function<std::optional<Allocation>()> find_wrapped;
  std::shared_ptr<void> wrapped_name;  ///< From State::avoid_name.
  /// The buffer that holds the stream, if the application can see it.
  std::optional<VertexBuffer> home;
  std::vector<Export> exports;
};

/// Throws ArgumentError, naming `function`, unless the driver's context is the application's.
[[nodiscard]] GlDriver& borrowed_driver(Driver& driver, std::string_view function);

/// Throws ArgumentError if the host has a mapping of the stream.
void require_unmapped(const AnyStream& stream);

enum class Queue : std::uint8_t { kRun, kLeave };

/// Runs `work(driver, runner)` with a borrowed device locked and entered.
template <typename Work>
auto with_borrowed(const Device& device, std::string_view function, Queue queue, Work work) {
  detail::DeviceState& state = detail::Access::state(device);
  const auto lock = state.lock();
  return state.with_driver_only([&](Driver& driver) {
    GlDriver& borrowed = borrowed_driver(driver, function);
    if (queue == Queue::kRun) {
      state.flush();
    }
    return work(borrowed, state.runner());
  });
}

/// Copies the stream to an export that lags behind it.
void refresh(Runner& runner, const std::shared_ptr<Contents>& contents, Export& exported);

/// Orders all that shaders have stored before all later work, the application's or Runnel's.
void order_shader_writes(State& state);

/// Does that, and has the driver start on its work.
void submit_for_drawing(State& state);

}  // namespace runnel::gl
