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
};

extern const char *const acl_feature_names[]; /* Ends with NULL. */

uint32_t acl_cpu_features(void);

/* The SVE vector length in bytes, or 0 without SVE. */
int acl_sve_bytes(void);
