#include "loops/block_pack.h"

typedef union {
    float value;
    uint32_t bits;
} single;

/* For a finite fp16. No step meets a subnormal float, which the caller's mode might flush. */
ACL_INLINE float from_half(uint32_t half) {
    const uint32_t size = half & 0x7fff;
    single x = {.bits = (size << 13) + ((127 - 15) << 23)};
    if (size < 0x400) x.value = (float)size * 0x1p-24f;
    x.bits |= (half & 0x8000) << 16;
    return x.value;
}

/* Whether nothing was lost. */
ACL_INLINE bool store_term(u8 *terms, int64_t size, int64_t column, float value) {
    if (size == sizeof(float)) return ((fp32 *)terms)[column] = value, true;
    const single x = {value}, magnitude = {.bits = x.bits & INT32_MAX};
    if (!(magnitude.value < 0x1p16f)) return false;
    const uint32_t half =
        (x.bits >> 16 & 0x8000) |
        (magnitude.value < 0x1p-14f ? (uint32_t)(magnitude.value * 0x1p24f)
                                    : (magnitude.bits >> 13) - ((127 - 15) << 10));
    ((fp16 *)terms)[column] = (uint16_t)half;
    return (single){from_half(half)}.bits == x.bits;
}

ACL_INLINE float load_term(const u8 *terms, int64_t size, int64_t column) {
    return size == sizeof(float) ? ((const fp32 *)terms)[column]
                                 : from_half(((const fp16 *)terms)[column]);
}

ACL_INLINE int integer_at(const u8 *source, int64_t bits, uint64_t index) {
    return source[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1);
}

ACL_INLINE int64_t index_in(acl_block_source source, int64_t column, int64_t k) {
    return column * source.column_step + k * source.depth_step;
}

static bool pack_header(const acl_block_pack_params *p, const acl_block_packing *job, int64_t block,
                        u8 *header, int64_t first) {
    const acl_block_panel panel = p->panel;
    const acl_block_source scales = p->scales, zeros = p->zero_points;
    const int64_t k = block * panel.block / p->source_block, start = job->start, end = job->end;
    bool is_exact = true;
    for (int64_t x = start; x < end; x++)
        is_exact &= store_term(header, panel.scale_size, first + x - start,
                               ((const fp32 *)job->scales)[index_in(scales, x, k)]);
    header += panel.width * panel.scale_size;
    for (int64_t x = start; zeros.bits && x < end; x++) {
        const int64_t index = index_in(zeros, x, k);
        const float zero_point =
            zeros.bits == 32
                ? ((const fp32 *)job->zero_points)[index]
                : (float)((integer_at(job->zero_points, zeros.bits, index) ^ p->sign) + p->lift);
        is_exact &= store_term(header, panel.zero_point_size, first + x - start, zero_point);
    }
    return is_exact;
}

/* Where a column's bytes are those of the panel already. */
ACL_INLINE void move_chunks(const u8 *source, int64_t stride, int64_t columns, int64_t bytes,
                            uint64_t flips, u8 *chunks, int64_t width, int64_t step) {
    for (int64_t byte = 0; byte < bytes; byte += step)
        for (int64_t x = 0; x < columns; x++) {
            uint64_t word = 0;
            memcpy(&word, source + x * stride + byte, step);
            word ^= flips;
            memcpy(chunks + byte * width + x * step, &word, step);
        }
}

ACL_INLINE void gather_chunks(const acl_block_pack_params *p, const acl_block_packing *job,
                              int64_t first_k, u8 *chunks, int64_t source_bits) {
    const acl_block_panel panel = p->panel;
    const acl_block_source source = p->values;
    const u8 *values = job->values;
    const int64_t columns = job->end - job->start, sign = p->sign, lift = p->lift;
    for (int64_t byte = 0; byte < panel.block * panel.bits / 8; byte++) {
        const int64_t k = first_k + byte * 8 / panel.bits;
        const bool has_first = k < panel.depth, has_second = panel.bits == 4 && k + 1 < panel.depth;
        u8 *to = chunks + (byte & -panel.step) * panel.width + (byte & (panel.step - 1));
        int64_t index = index_in(source, job->start, k);
        for (int64_t x = 0; x < columns; x++, index += source.column_step) {
            int64_t both = has_first ? (integer_at(values, source_bits, index) ^ sign) + lift : 0;
            if (has_second)
                both |= ((integer_at(values, source_bits, index + source.depth_step) ^ sign) + lift)
                        << 4;
            to[x * panel.step] = (u8)(both ^ panel.flip);
        }
    }
}

static void pack_values(const acl_block_pack_params *p, const acl_block_packing *job, int64_t k,
                        u8 *chunks) {
    const acl_block_panel *panel = &p->panel;
    const int64_t bits = p->values.bits, columns = job->end - job->start;
    if (bits == panel->bits && p->values.depth_step == 1 && p->values.column_step * bits % 8 == 0 &&
        k + panel->block <= panel->depth) {
        const int64_t stride = p->values.column_step * bits / 8, bytes = panel->block * bits / 8;
        const u8 *source = job->values + job->start * stride + k * bits / 8;
        const uint64_t flips =
            UINT64_MAX / 0xff * (bits == 4 ? p->sign * 0x11 : p->sign ^ panel->flip);
        if (panel->step == 4)
            move_chunks(source, stride, columns, bytes, flips, chunks, panel->width, 4);
        else
            move_chunks(source, stride, columns, bytes, flips, chunks, panel->width, 8);
    } else if (bits == 8) {
        gather_chunks(p, job, k, chunks, 8);
    } else if (bits == 4) {
        gather_chunks(p, job, k, chunks, 4);
    } else {
        gather_chunks(p, job, k, chunks, 2);
    }
}

static bool pack(const acl_block_pack_params *p, const acl_block_packing *job) {
    const acl_block_panel *panel = &p->panel;
    const int64_t first = (p->first_column + job->start) % panel->width;
    u8 *header = job->packed;
    for (int64_t block = 0; block < panel->blocks; block++, header += acl_block_bytes(panel)) {
        if (!pack_header(p, job, block, header, first)) return false;
        pack_values(p, job, block * panel->block,
                    header + acl_block_header_bytes(panel) + first * panel->step);
    }
    return true;
}

ACL_INLINE void read_values(const acl_block_panel *p, const u8 *chunks, int64_t count, float scale,
                            float zero_point, float *dst, int64_t bits) {
    const int64_t step = p->step, width = p->width, flip = p->flip;
    for (int64_t k = 0; k < count; k++) {
        const int64_t byte = k * bits / 8;
        const u8 both = chunks[(byte & -step) * width + (byte & (step - 1))];
        const int value = bits == 8 ? (int)(both ^ flip) : both >> k % 2 * 4 & 15;
        dst[k] = ((float)value - zero_point) * scale;
    }
}

static void read_column(const acl_block_panel *p, const u8 *header, int64_t column, float *dst) {
    for (int64_t k = 0; k < p->depth; k += p->block, header += acl_block_bytes(p)) {
        const float scale = load_term(header, p->scale_size, column);
        const float zero_point = p->zero_point_size ? load_term(header + p->width * p->scale_size,
                                                                p->zero_point_size, column)
                                                    : (float)(1 << (p->bits - 1));
        const u8 *chunks = header + acl_block_header_bytes(p) + column * p->step;
        const int64_t count = acl_min(p->block, p->depth - k);
        if (p->bits == 4)
            read_values(p, chunks, count, scale, zero_point, dst + k, 4);
        else
            read_values(p, chunks, count, scale, zero_point, dst + k, 8);
    }
}

ACL_TABLE(ACL_ROW(qs8, block_pack, pack, .cost = 3)
              ACL_ROW(qs8, block_column, read_column, .cost = 24));
