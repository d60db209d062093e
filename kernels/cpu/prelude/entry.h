// Macros for the code that the toolchain writes into and after the preprocessed source.
#pragma once

#define __CUPRITE_LAUNCH_BOUNDS(...) ::__cuprite::mark_bounds<__VA_ARGS__>()

// Flattening puts the whole kernel inside its thread loop.
#define __CUPRITE_ENTRY(symbol, ...)                                         \
  extern "C" __attribute__((flatten, visibility("default"))) void symbol() { \
    ::__cuprite::enter<__VA_ARGS__>(__VA_ARGS__);                            \
  }
