/* Layer, RMS and L2 normalisation. The scalar a is epsilon; weights and biases are fp32. */
#include "loops/axis.h"
#include "ukernels/reduction/moments.h"

typedef enum { LAYER, RMS, L2 } norm_kind;

/* Rows whose statistics are taken together, so that their square roots and divisions overlap. */
enum { ROWS_AT_ONCE = 8, ELEMENTS_AT_ONCE = 4096 };

/* y = (x - center) * scale + offset. */
typedef struct {
    float center, scale, offset;
} row_map;

ACL_INLINE row_map measure_row(norm_kind kind, vstorage storage, const void *x, int64_t length,
                               float epsilon) {
    if (kind == LAYER) {
        const v_moments m = v_row_moments(storage, x, length);
        const float scale = 1 / sqrtf(m.variance + epsilon);
        return (row_map){m.center, scale, -m.drift * scale};
    }
    const float squares = v_row_squares(storage, x, length);
    if (kind == RMS) return (row_map){0, 1 / sqrtf(squares / (float)length + epsilon), 0};
    return (row_map){0, 1 / (sqrtf(squares) < epsilon ? epsilon : sqrtf(squares)), 0};
}

ACL_INLINE void map_row(norm_kind kind, vstorage storage, const void *x, void *y, int64_t length,
                        row_map map, const float *weight, const float *bias) {
    const vf32 center = v_set(map.center), scale = v_set(map.scale), offset = v_set(map.offset);
    V_FOR_EACH(i, count, length, {
        vf32 value = v_load_as(storage, x, i, count);
        value = kind == LAYER ? v_fma(v_sub(value, center), scale, offset) : v_mul(value, scale);
        if (bias)
            value = v_fma(value, v_load_some(weight + i, count), v_load_some(bias + i, count));
        else if (weight)
            value = v_mul(value, v_load_some(weight + i, count));
        v_store_as(storage, y, i, value, count);
    });
}

/* There is no bias without a weight. */
ACL_INLINE void normalize_rows(norm_kind kind, vstorage storage, const acl_axis_block *b) {
    const int64_t length = b->length, bytes = length * v_storage_size(storage);
    const int64_t step = acl_max(1, acl_min(ROWS_AT_ONCE, ELEMENTS_AT_ONCE / length));
    const float epsilon = (float)b->scalars->a, *weight = b->weight, *bias = b->bias;
    for (int64_t first = 0; first < b->slices; first += step) {
        const int64_t rows = acl_min(step, b->slices - first);
        const char *x = (const char *)b->src + first * bytes;
        char *y = (char *)b->dst + first * bytes;
        row_map maps[ROWS_AT_ONCE];
        for (int64_t r = 0; r < rows; r++)
            maps[r] = measure_row(kind, storage, x + r * bytes, length, epsilon);
        for (int64_t r = 0; r < rows; r++, x += bytes, y += bytes) {
            if (kind == LAYER && bias)
                map_row(kind, storage, x, y, length, maps[r], weight, bias);
            else if (kind != L2 && weight)
                map_row(kind, storage, x, y, length, maps[r], weight, NULL);
            else
                map_row(kind, storage, x, y, length, maps[r], NULL, NULL);
        }
    }
}

/* Columns taken together, and the rows that are added up before they join the total. */
enum { COLUMN_BLOCK = 512, ROW_BLOCK = 128 };

ACL_INLINE void l2_columns(vstorage storage, const acl_axis_block *b, int64_t at, int64_t columns) {
    float part[COLUMN_BLOCK + V_MAX_LANES], scales[COLUMN_BLOCK + V_MAX_LANES];
    const int64_t length = b->length, inner = b->inner;
    const void *const src = b->src;
    void *const dst = b->dst;
    for (int64_t c = 0; c < columns; c += v_lanes())
        v_store(scales + c, v_zero()), v_store(part + c, v_zero());
    for (int64_t i = 0; i < length; i++) {
        V_FOR_EACH(c, count, columns, {
            const vf32 x = v_load_as(storage, src, at + i * inner + c, count);
            v_store(part + c, v_fma(x, x, v_load(part + c)));
        });
        if ((i + 1) % ROW_BLOCK == 0 || i + 1 == length) v_row_carry(part, scales, columns);
    }
    const vf32 epsilon = v_set((float)b->scalars->a);
    for (int64_t c = 0; c < columns; c += v_lanes())
        v_store(scales + c, v_div(v_set(1.0f), v_at_least(v_sqrt(v_load(scales + c)), epsilon)));
    for (int64_t i = 0; i < length; i++, at += inner)
        V_FOR_EACH(c, count, columns, {
            const vf32 x = v_load_as(storage, src, at + c, count);
            v_store_as(storage, dst, at + c, v_mul(x, v_load(scales + c)), count);
        });
}

ACL_INLINE void normalize(norm_kind kind, vstorage storage, const acl_axis_block *b) {
    if (kind != L2 || b->inner == 1) {
        normalize_rows(kind, storage, b);
        return;
    }
    for (int64_t slice = 0; slice < b->slices; slice++)
        for (int64_t c = 0; c < b->columns; c += COLUMN_BLOCK)
            l2_columns(storage, b, slice * b->length * b->inner + c,
                       acl_min(COLUMN_BLOCK, b->columns - c));
}

#define OPERATORS(X)                                                                               \
    X(layer_norm, LAYER, 4.5f)                                                                     \
    X(rms_norm, RMS, 4)                                                                            \
    X(l2_normalize, L2, 3)
#define DEFINE(name, kind, cycles)                                                                 \
    static void fp32_##name(const acl_axis_block *b) { normalize(kind, V_FP32, b); }               \
    static void fp16_##name(const acl_axis_block *b) { normalize(kind, V_FP16, b); }
#define ROWS(name, kind, cycles)                                                                   \
    ACL_ROW(fp32, name, fp32_##name, .cost = cycles)                                               \
    ACL_ROW(fp16, name, fp16_##name, .cost = cycles)

OPERATORS(DEFINE)
ACL_TABLE(OPERATORS(ROWS));
