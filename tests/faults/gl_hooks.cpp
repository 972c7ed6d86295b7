#include "tests/faults/gl_hooks.hpp"

#include <type_traits>
#include <utility>

#include "backends/gl/run/driver.hpp"

namespace runnel::test {
namespace {

using gl::Functions;

GlHooks* active_hooks = nullptr;
gl::Errors* hooked_errors = nullptr;

PFNGLDISABLEPROC disable_switch = nullptr;  ///< Null without debug output.

/// Whether this call does nothing, but perhaps raise an error.
bool is_dropped(bool allocates) {
  GlHooks& hooks = *active_hooks;
  using enum GlHooks::Fault;
  bool dropped = hooks.is_lost;
  const bool counts = allocates || (hooks.fault != kNoMemory && hooks.fault != kLastingShortage);
  if (counts && (hooks.fuse.burns() || (hooks.fault == kLastingShortage && hooks.fuse.has_blown))) {
    if (hooks.fault == kNoMemory) {
      hooked_errors->note_new_object();
    }
    hooks.is_lost = hooks.fault == kContextLost || hooks.fault == kSilentReset;
    hooks.error = hooks.is_lost ? GL_NO_ERROR : GL_OUT_OF_MEMORY;
    dropped = true;
  }
  // The real driver knows of no fault, and would blame the calls that follow.
  if (dropped && disable_switch != nullptr) {
    disable_switch(GL_DEBUG_OUTPUT);
  }
  return dropped;
}

/// Replaces a function with `Wrap`, which is given the real one and the arguments.
template <auto Member, typename Wrap, typename Result, typename... Arguments>
void patch_as(Functions& gl, Result (*present)(Arguments...)) {
  static Result (*real)(Arguments...) = nullptr;
  if (present != nullptr) {
    real = present;
    gl.*Member = [](Arguments... arguments) -> Result { return Wrap{}(real, arguments...); };
  }
}

template <auto... Members, typename Wrap>
void patch(Functions& gl, Wrap /*wrap*/) {
  (patch_as<Members, Wrap>(gl, gl.*Members), ...);
}

template <bool kAllocates>
struct MayFail {
  template <typename Result, typename... Arguments>
  Result operator()(Result (*real)(Arguments...), Arguments... arguments) const {
    return is_dropped(kAllocates) ? Result() : real(arguments...);
  }
};

template <int kSign>
struct CountsNames {
  template <typename Real, typename Name>
  void operator()(Real real, GLsizei count, Name* names) const {
    real(count, names);
    for (GLsizei i = 0; i < count; ++i) {
      active_hooks->live_objects += names[i] != 0 ? kSign : 0;
    }
  }
};

void add_faults(Functions& gl) {
  using F = Functions;
  patch<&F::BufferData, &F::BufferStorage, &F::TexStorage2D, &F::TexImage2D, &F::TexBuffer, &F::BufferSubData,
        &F::TexSubImage2D, &F::ReadPixels, &F::CopyBufferSubData, &F::CopyImageSubData, &F::CopyTexSubImage2D,
        &F::ClearBufferuiv, &F::ClearBufferData, &F::MapBufferRange, &F::DrawArrays, &F::DispatchCompute>(
      gl, MayFail<true>());
  patch<&F::TexStorage1D, &F::TexStorage3D, &F::TexImage1D, &F::TexImage3D, &F::TexSubImage1D,
        &F::TexSubImage3D, &F::CopyTexSubImage3D, &F::GetTexImage, &F::TexBufferRange>(gl, MayFail<true>());
  patch<&F::CompileShader, &F::LinkProgram, &F::ProgramBinary, &F::Flush, &F::Finish, &F::UnmapBuffer>(
      gl, MayFail<false>());
  patch<&F::ClientWaitSync>(gl, [](auto real, auto... arguments) -> GLenum {
    if (!is_dropped(false)) {
      return real(arguments...);
    }
    return active_hooks->is_lost ? GL_ALREADY_SIGNALED : GL_WAIT_FAILED;
  });
  patch<&F::FenceSync>(gl, [](auto real, auto... arguments) -> GLsync {
    if (is_dropped(active_hooks->fault != GlHooks::Fault::kLastingShortage)) {
      return nullptr;
    }
    if (std::exchange(active_hooks->fails_beside_fence, false)) {
      active_hooks->error = GL_OUT_OF_MEMORY;
    }
    ++active_hooks->live_objects;
    return real(arguments...);
  });
  patch<&F::GetError>(gl, [](auto real) -> GLenum {
    if (active_hooks->is_lost) {
      return active_hooks->fault == GlHooks::Fault::kContextLost ? GL_CONTEXT_LOST : GL_NO_ERROR;
    }
    return active_hooks->error != GL_NO_ERROR ? std::exchange(active_hooks->error, GL_NO_ERROR) : real();
  });
  gl.GetGraphicsResetStatus = []() -> GLenum {
    return active_hooks->is_lost ? GL_UNKNOWN_CONTEXT_RESET : GL_NO_ERROR;
  };
}

void add_counts(Functions& gl) {
  using F = Functions;
  patch<&F::GenBuffers, &F::GenTextures, &F::GenFramebuffers, &F::GenVertexArrays, &F::GenQueries>(
      gl, CountsNames<1>());
  patch<&F::DeleteBuffers, &F::DeleteTextures, &F::DeleteFramebuffers, &F::DeleteVertexArrays,
        &F::DeleteQueries>(gl, CountsNames<-1>());
  patch<&F::CreateShader, &F::CreateProgram>(gl, [](auto real, auto... stage) {
    ++active_hooks->live_objects;
    return real(stage...);
  });
  patch<&F::DeleteShader, &F::DeleteProgram, &F::DeleteSync>(gl, [](auto real, auto name) {
    --active_hooks->live_objects;
    real(name);
  });
}

}  // namespace

GlHooks::GlHooks(bool only_counts) {
  active_hooks = this;
  if (!only_counts) {
    lenient_.emplace("RUNNEL_GL_DEBUG", "0");
  }
}

GlHooks::~GlHooks() { active_hooks = nullptr; }

void GlHooks::install(Driver& driver) {
  is_lost = false;
  error = GL_NO_ERROR;
  auto& functions = const_cast<Functions&>(dynamic_cast<gl::GlDriver&>(driver).state().gl());
  disable_switch =
      dynamic_cast<gl::GlDriver&>(driver).caps().features.debug_output ? functions.Disable : nullptr;
  hooked_errors = &dynamic_cast<gl::GlDriver&>(driver).state().errors;
  add_faults(functions);
  add_counts(functions);
}

}  // namespace runnel::test
