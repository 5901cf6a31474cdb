/* The transform of a line, or of lines abreast: from the source, through scratch, to the result. */
#pragma once

#include "loops/fft.h"
#include "ukernels/signal/lines.h"

/* A single line is a matrix of `first` rows and `second` columns. Its columns are transformed,
 * twisted and transposed, and then transformed again: so every pass fills its vectors, on a strip
 * that stays in cache. */
typedef struct {
    series whole, first, second;
} fft_plan;
_Static_assert(sizeof(fft_plan) <= ACL_FFT_PLAN_BYTES, "the plan must fit its place in the table");

/* Where the strip that covers a column starts. The last one overlaps the one before it. */
ACL_INLINE int64_t strip_start(int64_t column, int64_t columns) {
    return acl_max(0, acl_min(column, columns - vr_lanes()));
}

ACL_INLINE const real *in_table(const acl_fft_block *b, int64_t place) {
    return (const real *)(b->table + place);
}

ACL_INLINE real *in_scratch(const acl_fft_block *b, int64_t offset) {
    return (real *)(b->scratch + offset);
}

/* Memory that will soon be wanted. Strips cross a line in an order that no prefetcher follows. */
typedef struct {
    const char *next, *end;
} stretch;

/* Longer lines would be pushed out of cache again. */
enum { MOST_FETCHED_BYTES = 1 << 17 };

ACL_INLINE stretch stretch_of(const acl_fft_side *side, const real *line) {
    const int64_t bytes = side->length * side->parts * sizeof(real);
    const bool pays = side->stride == side->parts && bytes <= MOST_FETCHED_BYTES;
    return (stretch){(const char *)line, (const char *)line + (pays ? bytes : 0)};
}

ACL_INLINE void fetch(stretch *s, int64_t numbers) {
    const char *end = s->next + acl_min(numbers * sizeof(real), s->end - s->next);
    for (; s->next < end; s->next += ACL_CACHE_LINE) __builtin_prefetch(s->next);
}

/* `out` may be `in`. Both are overrun unless each factor fills a vector. */
ACL_NOINLINE void transform_line(const acl_fft_block *b, const real *in, real *out, real sign,
                                 real scale, stretch early, stretch late) {
    const acl_fft_params *p = b->params;
    const fft_plan *plan = (const fft_plan *)b->table;
    const int64_t rows = plan->first.length, columns = plan->second.length;
    const int64_t lanes = vr_lanes(), point = 2 * lanes;
    /* The extra point keeps strips out of each other's cache sets. */
    const int64_t spacing = (acl_max(columns, lanes) + 1) * point;
    real *middle = in_scratch(b, p->middle_offset), *strip = in_scratch(b, p->strip_offset);
    real *other_strip = in_scratch(b, p->other_strip_offset);

    pass_fn *twist = plan->first.count > 1 ? twisted_pass : twisted_pass_from_pairs;
    pass_terms terms = {in_table(b, p->places.first), in_table(b, p->places.twist), 2 * columns,
                        sign, scale};
    for (int64_t column = 0; column < columns; column += lanes, terms.twist += rows * point) {
        const int64_t start = strip_start(column, columns);
        const real *twisted = run_series(&plan->first, &terms, pass_from_pairs, twist,
                                         in + 2 * start, NULL, strip, other_strip);
        fetch(&early, rows * point);
        real *to = middle + start * point;
        for (int64_t row = 0; row < rows; row += lanes, to += spacing) {
            const real *from = twisted + strip_start(row, rows) * point;
            for (int64_t i = 0; i < lanes; i += VR_STRIP_ROWS)
                for (int64_t j = 0; j < lanes; j += VR_STRIP_COLUMNS)
                    for (int64_t part = 0; part < 2; part++)
                        vr_transpose_strip(from + i * point + part * lanes + j, point,
                                           to + j * point + part * lanes + i, point);
        }
    }
    /* Where rows are narrower than a vector, each must be written after the one that overruns it,
     * which is not the order of a pass. */
    const bool is_narrow = rows < lanes;
    terms.roots = in_table(b, p->places.second), terms.row_stride = is_narrow ? point : 2 * rows;
    for (int64_t row = 0; row < rows; row += lanes, middle += spacing) {
        fetch(&late, columns * point);
        real *to = is_narrow ? NULL : out + 2 * strip_start(row, rows);
        const real *result = run_series(&plan->second, &terms, inner_pass, pass_to_pairs, middle,
                                        to, strip, other_strip);
        for (int64_t k = 0; is_narrow && k < columns; k++) {
            vr_store(out + 2 * k * rows, vr_load(result + k * point));
            vr_store(out + 2 * k * rows + lanes, vr_load(result + k * point + lanes));
        }
    }
}

/* The line at work, and the other one of the two in scratch. */
typedef struct {
    real *line, *spare;
} buffers;

ACL_INLINE void swap(buffers *at) { *at = (buffers){at->spare, at->line}; }

/* A sign of -1 gives the inverse. */
ACL_INLINE void by_passes(bool abreast, const acl_fft_block *b, buffers *at, real sign,
                          real scale) {
    const series *whole = &((const fft_plan *)b->table)->whole;
    if (!abreast) {
        transform_line(b, at->line, at->line, sign, scale, (stretch){0}, (stretch){0});
        return;
    }
    const pass_terms terms = {in_table(b, b->params->places.whole), .sign = sign, .scale = scale};
    pass_fn *first = sign < 0 ? signed_pass : inner_pass;
    pass_fn *last = sign < 0 || scale != 1 ? scaled_pass : last_pass;
    if (sign < 0 && whole->count == 1)
        multiply_points(true, at->line, whole->length, -1, NULL, 1, 1);
    if (run_series(whole, &terms, first, last, at->line, NULL, at->spare, at->line) != at->line)
        swap(at);
}

ACL_INLINE void by_convolution(bool abreast, const acl_fft_block *b, buffers *at, real sign,
                               real scale) {
    const acl_fft_params *p = b->params;
    const int64_t padded = ((const fft_plan *)b->table)->whole.length;
    const real *chirp = in_table(b, p->places.chirp);
    multiply_points(abreast, at->line, p->points, sign, chirp, 1, 1);
    clear_numbers(abreast, at->line, 2 * p->points, 2 * padded);
    by_passes(abreast, b, at, 1, 1);
    /* The inverse is the forward transform between two conjugations. */
    multiply_points(abreast, at->line, padded, 1, in_table(b, p->places.filter), 1, -1);
    by_passes(abreast, b, at, 1, 1);
    multiply_points(abreast, at->line, p->points, -1, chirp, scale, sign * scale);
}

/* Copies `count` elements between a tensor and scratch, in either direction. */
ACL_INLINE void exchange(bool abreast, bool reads, const acl_fft_side *side, real *tensor,
                         real *line, int64_t lines, int64_t count) {
    const int64_t parts = side->parts, stride = side->stride, gap = side->line_strides[ACL_X];
    const int64_t width = width_of(abreast);
    if (stride == parts && !abreast) {
        memcpy(reads ? line : tensor, reads ? tensor : line, count * parts * sizeof(real));
    } else if (stride == parts) {
        transpose(reads, tensor, gap, line, lines, count * parts);
    } else if (abreast && gap == parts && lines == width) {
        for (int64_t k = 0; k < count; k++, tensor += stride, line += parts * width) {
            vreal PARTS(z);
            /* The next lines' share of this row. No prefetcher follows so many rows. */
            for (int64_t i = 0; i < parts * width; i += ACL_CACHE_LINE / sizeof(real))
                __builtin_prefetch(
                    (char *)tensor + (parts * width + i) * sizeof(real) + ACL_CACHE_LINE - 1, 0, 2);
            if (parts == 1)
                vr_store(reads ? line : tensor, vr_load(reads ? tensor : line));
            else if (reads)
                vr_load_pairs(tensor, PLACES(z)), store_points(true, line, 0, PARTS(z));
            else
                load_points(true, line, 0, PLACES(z)), vr_store_pairs(tensor, PARTS(z));
        }
    } else {
        for (int64_t k = 0; k < count; k++, tensor += stride, line += parts * width)
            for (int64_t i = 0; i < lines; i++) {
                real *far = tensor + i * gap, *near = line + i;
                *(reads ? near : far) = *(reads ? far : near);
                if (parts == 2) *(reads ? near + width : far + 1) = reads ? far[1] : near[width];
            }
    }
}

ACL_INLINE void apply_taper(bool abreast, real *line, const real *taper, int64_t count,
                            int64_t parts) {
    if (abreast) {
        for (int64_t k = 0; k < count; k++)
            for (int64_t part = 0; part < parts; part++, line += vr_lanes())
                vr_store(line, vr_mul(vr_load(line), vr_set(taper[k])));
        return;
    }
    int64_t k = 0;
    for (; parts == 1 && k + vr_lanes() <= count; k += vr_lanes())
        vr_store(line + k, vr_mul(vr_load(line + k), vr_load(taper + k)));
    for (; k < count; k++)
        for (int64_t part = 0; part < parts; part++) line[k * parts + part] *= taper[k];
}

/* Leaves the input of the complex transform in the line. */
ACL_INLINE void prepare(bool abreast, const acl_fft_block *b, const real *src, int64_t lines,
                        buffers *at) {
    const acl_fft_params *p = b->params;
    const bool is_to_real = p->dst.parts == 1, is_halved = p->points < p->length;
    const int64_t wanted = is_to_real ? p->length / 2 + 1 : p->length, parts = p->src.parts;
    const int64_t count = acl_min(wanted, p->src.length);
    /* Stray bits in idle lanes could be slow subnormals. */
    clear_numbers(abreast, at->line, lines < width_of(abreast) ? 0 : count * parts, wanted * parts);
    exchange(abreast, true, &p->src, (real *)src, at->line, lines, count);
    if (b->taper) apply_taper(abreast, at->line, b->taper, count, parts);
    if (parts == 1 && (is_to_real || !is_halved))
        widen(abreast, at->line, at->spare, wanted), swap(at);
    if (!is_to_real) return;
    make_real(abreast, at->line, 0);
    if (is_halved) {
        make_real(abreast, at->line, p->points);
        untangle(abreast, at->line, at->spare, p->points, in_table(b, p->places.turns), -1, 1);
        swap(at);
    } else {
        mirror(abreast, at->line, p->length);
    }
}

ACL_INLINE void transform(bool abreast, const acl_fft_block *b, const real *src, real *dst,
                          int64_t remaining) {
    const acl_fft_params *p = b->params;
    const fft_plan *plan = (const fft_plan *)b->table;
    const int64_t margin = 2 * vr_lanes(), width = width_of(abreast);
    const int64_t lines = acl_min(width, remaining);
    buffers at = {in_scratch(b, p->line_offset) + margin, in_scratch(b, p->spare_offset) + margin};
    const bool is_to_real = p->dst.parts == 1, is_halved = p->points < p->length;
    const bool is_tangled = is_halved && !is_to_real, is_widened = !is_halved && p->src.parts == 1;
    const bool is_convolution = plan->whole.length > p->points;
    /* Where nothing is overrun, the tensors take the place of scratch. */
    const bool is_exact = !abreast && !is_convolution && plan->first.length >= vr_lanes();
    const bool reads_in_place = is_exact && !is_to_real && !is_widened && !b->taper &&
                                p->src.stride == p->src.parts && p->src.length >= p->length;
    const bool writes_in_place = is_exact && p->dst.stride == p->dst.parts &&
                                 (is_halved || (!is_to_real && p->dst.length == p->length));
    const real sign = p->is_inverse ? -1 : 1, scale = is_tangled ? 1 : (real)p->scale;

    if (!reads_in_place) prepare(abreast, b, src, lines, &at);
    if (is_exact) {
        const real *in = reads_in_place ? src : at.line;
        if (writes_in_place) *(is_tangled ? &at.spare : &at.line) = dst;
        const stretch next =
            remaining > 1 ? stretch_of(&p->src, src + p->src.line_strides[ACL_X]) : (stretch){0};
        transform_line(b, in, at.line, sign, scale, stretch_of(&p->dst, dst), next);
    } else if (is_convolution) {
        by_convolution(abreast, b, &at, sign, scale);
    } else {
        by_passes(abreast, b, &at, sign, scale);
    }

    if (is_tangled) {
        memcpy(at.line + 2 * p->points * width, at.line, 2 * width * sizeof(real));
        untangle(abreast, at.line, at.spare, p->points, in_table(b, p->places.turns), 1,
                 (real)(p->scale / 2));
        swap(&at);
        make_real(abreast, at.line, p->points);
        if (p->dst.length > p->points + 1) mirror(abreast, at.line, p->length);
    }
    if (is_to_real && !is_halved) keep_real_parts(abreast, at.line, at.spare, p->length), swap(&at);
    if (!is_to_real && p->src.parts == 1) make_real(abreast, at.line, 0);
    if (!writes_in_place) exchange(abreast, false, &p->dst, dst, at.line, lines, p->dst.length);
}

static void fft(const acl_fft_block *b) {
    const acl_fft_params *p = b->params;
    for (int64_t line = 0; line < b->lines; line += width_of(p->is_abreast)) {
        const real *src = (const real *)b->src + line * p->src.line_strides[ACL_X];
        real *dst = (real *)b->dst + line * p->dst.line_strides[ACL_X];
        if (p->is_abreast)
            transform(true, b, src, dst, b->lines - line);
        else
            transform(false, b, src, dst, b->lines - line);
    }
}
