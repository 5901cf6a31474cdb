#pragma once

/* Hides a value's origin on Arm, where GCC would otherwise work out an address for each load. */
#if defined(__aarch64__)
#define KEEP_AS_IS(value) __asm__("" : "+r"(value))
#else
#define KEEP_AS_IS(value) (void)0
#endif
