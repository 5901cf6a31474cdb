/* Run-time detection of instruction set features. */
#pragma once

#include <stdint.h>

/* In the order of acl_feature_names. */
enum {
    ACL_FEATURE_NEON = 1 << 0,
    ACL_FEATURE_FP16 = 1 << 1,
    ACL_FEATURE_DOT = 1 << 2,
    ACL_FEATURE_I8MM = 1 << 3,
    ACL_FEATURE_BF16 = 1 << 4,
    ACL_FEATURE_SVE = 1 << 5,
    ACL_FEATURE_SVE2 = 1 << 6,
    ACL_FEATURE_SSE42 = 1 << 7,
    ACL_FEATURE_AVX2 = 1 << 8,
    ACL_FEATURE_FMA = 1 << 9,
    ACL_FEATURE_F16C = 1 << 10,
    ACL_FEATURE_FHM = 1 << 11,
    ACL_FEATURE_AVX512 = 1 << 12, /* F, VL, BW and DQ. */
    ACL_FEATURE_AVX512_VNNI = 1 << 13,
    ACL_FEATURE_AVX_VNNI = 1 << 14,
    ACL_FEATURE_SME2 = 1 << 15,
};

extern const char *const acl_feature_names[]; /* Ends with NULL. */

uint32_t acl_cpu_features(void);

/* The SVE vector length in bytes, or 0 without SVE. */
int acl_sve_bytes(void);

/* Arm's part numbers for the cores that have rows of their own. */
enum { ACL_CORTEX_A53 = 0xD03, ACL_CORTEX_A55 = 0xD05 };

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

/* The part number of the core that this thread is on, if Arm designed it; or 0. The read traps into
 * Linux, which answers it. */
static inline int acl_core_part(void) {
    enum { CAP_CPUID = 11, ARM = 0x41 };
    uint64_t midr = 0;
    if (getauxval(AT_HWCAP) >> CAP_CPUID & 1) __asm__ volatile("mrs %0, midr_el1" : "=r"(midr));
    return midr >> 24 == ARM ? midr >> 4 & 0xFFF : 0;
}
#else
static inline int acl_core_part(void) { return 0; }
#endif
