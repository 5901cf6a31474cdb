/* NEON intrinsics: the real ones on Arm, and SIMDe's translation to SSE4.2 elsewhere. */
#pragma once

#if defined(__aarch64__)
#include <arm_neon.h>
#else
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/arm/neon.h>
#endif
