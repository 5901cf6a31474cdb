/* SME2's streaming mode, in which NEON is illegal and vectors have a length of their own.
 *
 * A file that uses this is compiled for general registers only, so its C may run in either mode,
 * and the vector registers, the predicates and ZA belong to its assembly. The compilers' own
 * support will not do: GCC's needs SVE outside streaming mode, which Apple's CPUs lack.
 *
 * Nothing may be called while streaming. A signal is safe, since the system saves all this state
 * and leaves the mode for the handler. */
#pragma once

#include "core/ukernel.h"

#define SME(text, ...) __asm__ volatile(".arch armv8-a+sme2\n" text : __VA_ARGS__)
/* With inputs alone. Slices of ZA are indexed through w12. */
#define SME_DO(text, ...) SME(text, : __VA_ARGS__ : "x12", "cc", "memory")

/* What a change of mode would destroy, and a caller expects to find again. */
typedef struct {
    uint64_t d8_to_d15[8], fpsr;
} sme_caller;

/* The 32-bit lanes of a streaming vector. Each thread may have its own number. */
ACL_INLINE int64_t sme_lanes(void) {
    int64_t bytes;
    SME("rdsvl %0, #1", "=r"(bytes));
    return bytes / 4;
}

/* A caller that has data in ZA leaves TPIDR2_EL0 pointing at where to save it, and takes a zero
 * there as the sign that it must load it again. */
ACL_INLINE void sme_commit_lazy_save(void) {
    const struct {
        char *buffer;
        uint16_t slices;
    } *block;
    SME("mrs %0, tpidr2_el0", "=r"(block));
    if (!block) return;
    for (int64_t i = 0; block->buffer && i < block->slices; i++)
        SME_DO("mov w12, %w0\n str za[w12, 0], [%1]", "r"(i),
               "r"(block->buffer + i * 4 * sme_lanes()));
    SME_DO("msr tpidr2_el0, xzr");
}

ACL_INLINE void sme_start(sme_caller *caller) {
    sme_commit_lazy_save();
    SME("mrs %0, fpsr", "=r"(caller->fpsr));
    SME_DO("stp d8, d9, [%0]\n stp d10, d11, [%0, #16]\n"
           "stp d12, d13, [%0, #32]\n stp d14, d15, [%0, #48]\n"
           "smstart",
           "r"(caller->d8_to_d15));
}

/* This turns ZA off too, so that no thread sleeps or forks with it. */
ACL_INLINE void sme_stop(const sme_caller *caller) {
    SME_DO("smstop\n"
           "ldp d8, d9, [%0]\n ldp d10, d11, [%0, #16]\n"
           "ldp d12, d13, [%0, #32]\n ldp d14, d15, [%0, #48]\n"
           "msr fpsr, %1",
           "r"(caller->d8_to_d15), "r"(caller->fpsr));
}
