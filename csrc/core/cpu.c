#include "core/cpu.h"

#include <stdbool.h>
#include <stddef.h>

const char *const acl_feature_names[] = {"neon",   "fp16",        "dot",      "i8mm", "bf16", "sve",
                                         "sve2",   "sse4.2",      "avx2",     "fma",  "f16c", "fhm",
                                         "avx512", "avx512_vnni", "avx_vnni", "sme2", NULL};

#if defined(__x86_64__)
#include <cpuid.h>

uint32_t acl_cpu_features(void) {
    unsigned eax, ebx, ecx = 0, edx;
    __get_cpuid(1, &eax, &ebx, &ecx, &edx);
    const bool has_f16c = ecx & bit_F16C;
    /* Older compilers have no name for AVX-VNNI. */
    const bool has_avx_vnni = __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & 1 << 4);
    __builtin_cpu_init();
    /* The builtin also checks that the operating system saves the wide registers. */
    const bool has_avx512 =
        __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return (has_avx512 ? ACL_FEATURE_AVX512 : 0) |
           (__builtin_cpu_supports("sse4.2") ? ACL_FEATURE_SSE42 : 0) |
           (__builtin_cpu_supports("avx2") ? ACL_FEATURE_AVX2 : 0) |
           (__builtin_cpu_supports("fma") ? ACL_FEATURE_FMA : 0) |
           (__builtin_cpu_supports("avx") && has_f16c ? ACL_FEATURE_F16C : 0) |
           (__builtin_cpu_supports("avx512vnni") ? ACL_FEATURE_AVX512_VNNI : 0) |
           (__builtin_cpu_supports("avx2") && has_avx_vnni ? ACL_FEATURE_AVX_VNNI : 0);
}

int acl_sve_bytes(void) { return 0; }

#elif defined(__APPLE__)
#include <sys/sysctl.h>

static uint32_t feature_if(const char *name, uint32_t feature) {
    int present = 0;
    size_t size = sizeof present;
    return sysctlbyname(name, &present, &size, NULL, 0) == 0 && present ? feature : 0;
}

uint32_t acl_cpu_features(void) {
    return ACL_FEATURE_NEON | feature_if("hw.optional.arm.FEAT_FP16", ACL_FEATURE_FP16) |
           feature_if("hw.optional.arm.FEAT_FHM", ACL_FEATURE_FHM) |
           feature_if("hw.optional.arm.FEAT_DotProd", ACL_FEATURE_DOT) |
           feature_if("hw.optional.arm.FEAT_I8MM", ACL_FEATURE_I8MM) |
           feature_if("hw.optional.arm.FEAT_BF16", ACL_FEATURE_BF16) |
           feature_if("hw.optional.arm.FEAT_SME2", ACL_FEATURE_SME2);
}

int acl_sve_bytes(void) { return 0; }

#else
#include <sys/auxv.h>
#include <sys/prctl.h>

/* Numbers from the Linux ABI, spelled out because older headers lack their names. */
enum { CAP_ASIMDHP = 10, CAP_ASIMDDP = 20, CAP_SVE = 22, CAP_ASIMDFHM = 23 };
enum { CAP2_SVE2 = 1, CAP2_I8MM = 13, CAP2_BF16 = 14, CAP2_SME2 = 37 };
enum { GET_SVE_LENGTH = 51, SVE_LENGTH_MASK = 0xffff };

static uint32_t feature_if(unsigned long capabilities, int bit, uint32_t feature) {
    return capabilities >> bit & 1 ? feature : 0;
}

uint32_t acl_cpu_features(void) {
    const unsigned long cap = getauxval(AT_HWCAP), cap2 = getauxval(AT_HWCAP2);
    const uint32_t sve =
        feature_if(cap, CAP_SVE, ACL_FEATURE_SVE) | feature_if(cap2, CAP2_SVE2, ACL_FEATURE_SVE2);
    return ACL_FEATURE_NEON | feature_if(cap, CAP_ASIMDHP, ACL_FEATURE_FP16) |
           feature_if(cap, CAP_ASIMDFHM, ACL_FEATURE_FHM) |
           feature_if(cap, CAP_ASIMDDP, ACL_FEATURE_DOT) | (acl_sve_bytes() ? sve : 0) |
           feature_if(cap2, CAP2_I8MM, ACL_FEATURE_I8MM) |
           feature_if(cap2, CAP2_BF16, ACL_FEATURE_BF16) |
           feature_if(cap2, CAP2_SME2, ACL_FEATURE_SME2);
}

/* Buffers are laid out for a length that is a power of two, as every real core's is. */
int acl_sve_bytes(void) {
    const int length = prctl(GET_SVE_LENGTH, 0, 0, 0, 0), bytes = length & SVE_LENGTH_MASK;
    return length < 0 || bytes & (bytes - 1) ? 0 : bytes;
}
#endif
