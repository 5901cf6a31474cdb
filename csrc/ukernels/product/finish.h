/* Arm's products store bytes straight from their sums' registers, with the bits of requantize.c. */
#pragma once

#include "loops/qoutput.h"
#include "simd/bytes.h"

/* Calls F with the form as a constant. */
#define WITH_FORM(form, F)                                                                         \
    switch (form) {                                                                                \
    case ACL_FINISH_PLAIN: F(ACL_FINISH_PLAIN); break;                                             \
    case ACL_FINISH_BOUNDED: F(ACL_FINISH_BOUNDED); break;                                         \
    default: F(ACL_FINISH_BIASED);                                                                 \
    }

#if defined(__aarch64__)

ACL_INLINE vf32 high_bias_at(acl_qfinish f, int form, int64_t column) {
    return form == ACL_FINISH_BIASED ? v_load(f.high_bias + column) : v_zero();
}

ACL_INLINE vf32 scale_sums(int form, vi32 sums, vf32 high_bias, vf32 multiplier) {
    const vf32 x = v_from_int(sums);
    return v_mul(form == ACL_FINISH_BIASED ? v_add(x, high_bias) : x, multiplier);
}

#if defined(ACL_TARGET_IS_sve)

ACL_INLINE void finish_two(acl_qfinish f, int form, char *dst, vf32 a, vf32 b) {
    const vrange range = {f.zero_point + 128, f.low + 128, f.high + 128, f.flip ^ 0x80};
    (void)form;
    vb_round_one((s8 *)dst, a, range), vb_round_one((s8 *)dst + v_lanes(), b, range);
}

ACL_INLINE void finish_four(acl_qfinish f, int form, char *dst, vf32 a, vf32 b, vf32 c, vf32 d) {
    finish_two(f, form, dst, a, b), finish_two(f, form, dst + 2 * v_lanes(), c, d);
}

#else

ACL_INLINE int16x8_t rounded_words(acl_qfinish f, vf32 a, vf32 b) {
    const int16x8_t words = vqmovn_high_s32(vb_round_words(a), vcvtnq_s32_f32(b));
    return vqaddq_s16(words, vdupq_n_s16(f.zero_point));
}

ACL_INLINE void finish_two(acl_qfinish f, int form, char *dst, vf32 a, vf32 b) {
    int8x8_t bytes = vqmovn_s16(rounded_words(f, a, b));
    if (form != ACL_FINISH_PLAIN)
        bytes = vmin_s8(vmax_s8(bytes, vdup_n_s8(f.low)), vdup_n_s8(f.high)) ^ vdup_n_s8(f.flip);
    vst1_s8((s8 *)dst, bytes);
}

ACL_INLINE void finish_four(acl_qfinish f, int form, char *dst, vf32 a, vf32 b, vf32 c, vf32 d) {
    int8x16_t bytes = vqmovn_high_s16(vqmovn_s16(rounded_words(f, a, b)), rounded_words(f, c, d));
    if (form != ACL_FINISH_PLAIN)
        bytes =
            vminq_s8(vmaxq_s8(bytes, vdupq_n_s8(f.low)), vdupq_n_s8(f.high)) ^ vdupq_n_s8(f.flip);
    vst1q_s8((s8 *)dst, bytes);
}

#endif
#endif
