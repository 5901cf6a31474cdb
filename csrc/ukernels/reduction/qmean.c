/* Exact means of bytes less their zero point, which is the first scalar, as fp32. */
#include "core/types.h"
#include "loops/axis.h"

/* So many bytes add up within 16 bits. */
enum { SHORT_RUN = 256, WIDEST = 64 };

ACL_INLINE int16_t byte_at(const char *p, int64_t i, bool is_signed) {
    return is_signed ? ((const s8 *)p)[i] : ((const u8 *)p)[i];
}

ACL_INLINE float mean_of(const acl_axis_block *b, int32_t total) {
    const uint32_t excess = (uint32_t)b->length * (uint32_t)(int32_t)b->scalars->a;
    return (float)(int32_t)(total - excess) / (float)b->length;
}

ACL_INLINE void average_columns(const acl_axis_block *b, const char *src, float *dst, int width,
                                bool is_signed) {
    const int64_t inner = b->inner;
    int32_t totals[WIDEST];
    for (int i = 0; i < width; i++) totals[i] = 0;
    for (int64_t left = b->length; left > 0; left -= SHORT_RUN) {
        uint16_t sums[WIDEST];
        for (int i = 0; i < width; i++) sums[i] = 0;
        for (int64_t run = acl_min(left, SHORT_RUN); run > 0; run--, src += inner) {
            __asm__ volatile(""); /* Or GCC joins rows, and gives up on vectors. */
            ACL_VECTORIZE
            for (int i = 0; i < width; i++) sums[i] += byte_at(src, i, is_signed);
        }
        for (int i = 0; i < width; i++) totals[i] += is_signed ? (int16_t)sums[i] : sums[i];
    }
    ACL_VECTORIZE
    for (int i = 0; i < width; i++) dst[i] = mean_of(b, totals[i]);
}

ACL_INLINE void average(const acl_axis_block *b, bool is_signed) {
    for (int64_t slice = 0; slice < b->slices; slice++) {
        const char *src = (const char *)b->src + slice * b->length * b->inner;
        float *dst = (float *)b->dst + slice * b->inner;
        if (b->inner == 1) {
            int32_t total = 0;
            for (int64_t i = 0; i < b->length; i++) total += byte_at(src, i, is_signed);
            *dst = mean_of(b, total);
            continue;
        }
        int64_t c = 0;
#define BY(width)                                                                                  \
    for (; c + width <= b->columns; c += width)                                                    \
        average_columns(b, src + c, dst + c, width, is_signed);
        BY(WIDEST) BY(16) BY(8) BY(1)
    }
}

static void u8_mean(const acl_axis_block *b) { average(b, false); }
static void s8_mean(const acl_axis_block *b) { average(b, true); }

ACL_TABLE(ACL_ROW(u8, centered_mean, u8_mean, .cost = 0.4f)
              ACL_ROW(s8, centered_mean, s8_mean, .cost = 0.4f));
