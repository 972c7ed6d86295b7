#pragma once

/* In a static link, an application's own glad would silently replace ours under glad's names. */
#define GladGLContext RunnelGlFunctions
#define gladLoadGLContext runnel_load_gl
#define gladLoadGLContextUserPtr runnel_load_gl_with
#define gladLoadGLES2Context runnel_load_gles
#define gladLoadGLES2ContextUserPtr runnel_load_gles_with
