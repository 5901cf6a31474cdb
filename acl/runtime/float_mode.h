/* A thread's floating-point mode: how it rounds, and whether it flushes subnormals to zero. */
#ifndef ACL_FLOAT_MODE_H
#define ACL_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

/* MXCSR also holds the exceptions that have occurred, which stay with their thread. */
enum { MXCSR_STATUS = 0x3F };
enum { FLOAT_MODE_FLUSH = 0x8040 }; /* FTZ for results, and DAZ for operands. */

static inline uint64_t float_mode(void) { return _mm_getcsr() & ~(unsigned)MXCSR_STATUS; }

static inline void write_float_mode(uint64_t mode) {
    _mm_setcsr((_mm_getcsr() & MXCSR_STATUS) | (unsigned)mode);
}
#else
enum { FLOAT_MODE_FLUSH = 1 << 24 }; /* FZ, for both. */

static inline uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void write_float_mode(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#endif

/* Returns the mode before. A write stalls the pipeline, and is seldom needed. */
static inline uint64_t swap_float_mode(uint64_t mode) {
    const uint64_t before = float_mode();
    if (before != mode) write_float_mode(mode);
    return before;
}

#endif
