#include "loops/scale_tables.h"

#include <math.h>

ACL_LOOP(scale_tables, (DST), (SCALE));

/* A little short of the types', for rounding. */
static const double LARGEST_WORD = 32000, LARGEST_SUM = 2100000000;
/* Fractional bits between the passes, of which a long second filter takes some for its weights. */
enum { MOST_BETWEEN = 6, LEAST_BETWEEN = 2, LONG_FILTER = 256 };
enum { GROUP = 4, NO_BYTE = 0x80 };
/* Cycles for one tap of up to four elements along a row, and for storing them. Measured on Zen 3.
 */
static const double FLOAT_TAP_COST = 1.2, FIXED_TAP_COST = 0.6, STORE_COST = 0.7;
/* The bytes between the first and last output that one shuffle serves. */
static const double SHUFFLE_REACH = 14;
/* What a pixel of one float costs, as a share of a whole group. */
static const double GREY_GROUPS = 0.6;

typedef struct {
    const acl_scale_tables_params *p;
    acl_axis_taps rows, columns;
    char *tables, *scratch;
    acl_scale_choices *chosen;
} job;

/* Whether two pixels' values of a channel fit a segment. Only then can the columns come first. */
static bool has_groups(int64_t channels, bool vertical_first) {
    return channels > 0 && channels < ACL_SEGMENT / (1 + vertical_first);
}

/* The order shows in the rounding, so this is the same on every instruction set. */
static double cycles_of(const job *j, double cost, bool vertical_first) {
    const int64_t channels = j->p->channels, src_width = j->p->columns.size;
    const int64_t height = j->rows.output, width = j->columns.output, down = j->rows.total_count;
    double groups = channels == 1 ? GREY_GROUPS : acl_ceil_div(channels, GROUP);
    double tap_cost = FLOAT_TAP_COST;
    if (j->p->arithmetic == ACL_SCALE_FIXED) {
        const int64_t served =
            1 + (int64_t)(SHUFFLE_REACH / (1 + vertical_first) * width / src_width);
        groups = (double)channels / acl_min(GROUP, acl_max(channels, served));
        tap_cost = FIXED_TAP_COST;
    }
    const double along_a_row = groups * (tap_cost * j->columns.total_count + STORE_COST * width);
    const double down_a_column = cost / 8 * (down + height) * channels;
    if (vertical_first)
        return down_a_column * src_width + (along_a_row + cost / 4 * width * channels) * height;
    return along_a_row * acl_min(j->p->rows.size, down) + down_a_column * width;
}

static bool is_vertical_first(const job *j, double cost) {
    const acl_scale_tables_params *p = j->p;
    if (p->arithmetic == ACL_SCALE_FIXED && !has_groups(p->channels, true)) return false;
    if (p->saturates) /* Then the order matters, so it is Pillow's (as of version 13). */
        return p->rows.size - p->rows.output >
               acl_max(0, 2 * (p->columns.size - p->columns.output));
    return cycles_of(j, cost, true) < cycles_of(j, cost, false);
}

static bool halves(const acl_axis_taps *taps) {
    if (taps->width != 2) return false;
    for (int64_t i = 0; i < taps->output; i++) {
        const double *row = taps->weights + i * taps->room;
        if (taps->spans[i].first != 2 * i || row[0] != 0.5 || row[1] != 0.5) return false;
    }
    return true;
}

static bool has_halving_form(int arithmetic, int64_t channels) {
    if (channels < 1 || channels > 4) return false;
    return arithmetic == ACL_SCALE_FP32 || (arithmetic == ACL_SCALE_FIXED && channels != 3);
}

static void write_floats(const acl_axis_taps taps, float *dst) {
    for (int64_t i = 0; i < taps.output; i++)
        for (int64_t t = 0; t < taps.width; t++) *dst++ = (float)taps.weights[i * taps.room + t];
}

/* The outputs at the end whose first of two taps is there only to even the counts. Its weight of
 * zero would turn an infinity into NaN. */
static int64_t copies_at_end(const acl_axis_taps *taps, int64_t size) {
    int64_t i = taps->output;
    while (taps->width == 2 && i > 0 && taps->spans[i - 1].first == size - 2 &&
           taps->weights[(i - 1) * taps->room] == 0 && taps->weights[(i - 1) * taps->room + 1] == 1)
        i--;
    return taps->output - i;
}

/* The largest weight, and the most by which an output can exceed its inputs (at least 1). */
typedef struct {
    double weight, gain;
} extremes;

ACL_INLINE extremes extremes_for(int64_t width, const acl_axis_taps taps) {
    extremes most = {0, 1};
    for (int64_t i = 0; i < taps.output; i++) {
        const double *row = taps.weights + i * taps.room, gain = acl_sum_weights(row, width, true);
        double weight = fabs(row[0]);
        for (int64_t t = 1; t < width; t++) weight = fabs(row[t]) > weight ? fabs(row[t]) : weight;
        if (weight > most.weight) most.weight = weight;
        if (!(gain <= most.gain)) most.gain = isnan(gain) ? INFINITY : gain;
    }
    return most;
}

static extremes extremes_of(const acl_axis_taps *taps) {
    return taps->width == 2 ? extremes_for(2, *taps) : extremes_for(taps->width, *taps);
}

static int bits_within(double limit, double largest) {
    return largest > limit ? -1 : (int)floor(log2(limit / (largest > 1e-9 ? largest : 1e-9)));
}

/* The fractional bits of the first pass's weights, of its results, and of the second's weights. */
typedef struct {
    int before, between, after;
} precisions;

static precisions precisions_of(const acl_axis_taps *first, const acl_axis_taps *second) {
    const extremes early = extremes_of(first), late = extremes_of(second);
    const double reach = 255 * early.gain;
    precisions bits;
    bits.between = acl_min(second->width > LONG_FILTER ? LEAST_BETWEEN : MOST_BETWEEN,
                           bits_within(LARGEST_WORD, reach));
    bits.before = acl_min(bits_within(LARGEST_WORD, early.weight), bits_within(LARGEST_SUM, reach));
    bits.after = acl_min(bits_within(LARGEST_WORD, late.weight),
                         bits_within(LARGEST_SUM, reach * late.gain) - bits.between);
    return bits;
}

/* Rounding the running sum keeps the total exact, however many weights there are. */
ACL_INLINE void write_words_for(int64_t width, const acl_axis_taps taps, int bits, int16_t *dst) {
    const double unit = (double)(INT64_C(1) << bits), to_nearest = 0x1.8p52;
    for (int64_t i = 0; i < taps.output; i++) {
        double sum = 0;
        int64_t written = 0;
        for (int64_t t = 0; t < width; t++) {
            sum += taps.weights[i * taps.room + t];
            const int64_t total = (int64_t)(sum * unit + to_nearest - to_nearest);
            *dst++ = (int16_t)(total - written);
            written = total;
        }
        if (width % 2) *dst++ = 0;
    }
}

static void write_words(const acl_axis_taps *taps, int bits, int16_t *dst) {
    if (taps->width == 2)
        write_words_for(2, *taps, bits, dst);
    else
        write_words_for(taps->width, *taps, bits, dst);
}

/* Writes each group's offset. Returns the farthest that an output starts from its group's offset,
 * or something beyond `limit` as soon as one does. */
ACL_INLINE int64_t place_groups(int size, int64_t groups, int64_t limit,
                                const acl_scale_output *outputs, int64_t *offsets) {
    int64_t spread = 0;
    for (int64_t g = 0; g < groups && spread <= limit; g++, outputs += size) {
        int64_t low = outputs[0].byte, high = low;
        for (int k = 1; k < size; k++)
            low = acl_min(low, outputs[k].byte), high = acl_max(high, outputs[k].byte);
        offsets[g] = low, spread = acl_max(spread, high - low);
    }
    return spread;
}

ACL_INLINE void fill_groups(int64_t size, int64_t pairs, const job *j, uint32_t shuffle) {
    const acl_scale_output *outputs = (const acl_scale_output *)(j->scratch + j->p->outputs_offset);
    const int64_t *offsets = (const int64_t *)(j->tables + j->p->places.columns);
    const char *words = j->scratch + j->p->words_offset;
    char *const weights = j->tables + j->p->places.column_weights;
    uint32_t *shuffles = (uint32_t *)(j->tables + j->p->places.shuffles);
    const int64_t groups = j->chosen->fixed.groups;
    for (int64_t g = 0; g < groups; g++, outputs += size) {
        const int64_t offset = offsets[g];
        char *const group = weights + ((g & -4) * pairs + (g & 3)) * 16;
        for (int k = 0; k < GROUP; k++) {
            const acl_scale_output output = outputs[acl_min(k, size - 1)];
            *shuffles++ = shuffle + (uint32_t)(output.byte - offset) * 0x01010101;
            for (int64_t pair = 0; pair < pairs; pair++)
                memcpy(group + 64 * pair + 4 * k, words + 4 * (output.column * pairs + pair), 4);
        }
    }
}

/* Takes the largest size of group that fits a segment. */
static void write_groups(const job *j) {
    acl_fixed_scale *const f = &j->chosen->fixed;
    const bool of_words = j->chosen->vertical_first;
    const int64_t channels = j->p->channels, item = 1 + of_words, pixel = channels * item;
    const int64_t width = j->columns.output, count = width * channels;
    const acl_span *const spans = j->columns.spans;
    acl_scale_output *const outputs = (acl_scale_output *)(j->scratch + j->p->outputs_offset);
    for (int64_t c = 0; c < channels; c++)
        for (int64_t x = 0; x < width; x++)
            outputs[x * channels + c] = (acl_scale_output){spans[x].first * pixel + c * item, x};
    for (int k = 0; k < ACL_GROUP_OVERRUN; k++) outputs[count + k] = outputs[count - 1];

    int64_t *const offsets = (int64_t *)(j->tables + j->p->places.columns);
    const int64_t limit = ACL_SEGMENT - pixel - item;
    int64_t spread = 0;
    ACL_UNROLL
    for (int size = GROUP; size > 0; size--) {
        f->group_size = size, f->groups = 4 * acl_ceil_div(count, 4 * size);
        spread = place_groups(size, f->groups, limit, outputs, offsets);
        if (spread <= limit) break;
    }
    f->is_deep = spread + 2 * pixel <= limit;

    const uint8_t places[4] = {0, of_words ? 1 : NO_BYTE, pixel, of_words ? pixel + 1 : NO_BYTE};
    const int64_t pairs = j->chosen->horizontal_taps / 2;
    uint32_t shuffle;
    memcpy(&shuffle, places, sizeof(shuffle));
    if (pairs == 1 && f->group_size == GROUP)
        fill_groups(GROUP, 1, j, shuffle);
    else if (pairs == 1)
        fill_groups(f->group_size, 1, j, shuffle);
    else
        fill_groups(f->group_size, pairs, j, shuffle);

    const int64_t length = j->p->columns.size * pixel,
                  reach = 2 * (pairs - 1) * pixel + ACL_SEGMENT;
    int64_t inner = 0, start = of_words ? 0 : length, end = length;
    while (!of_words && inner < f->groups && offsets[inner] + reach <= length) inner++;
    for (int64_t g = inner & -4; g < f->groups; g++)
        start = acl_min(start, offsets[g]), end = acl_max(end, offsets[g] + reach);
    f->inner_groups = inner & -4, f->tail_start = start, f->tail_bytes = end - start;
}

static bool write_fixed(const job *j) {
    const bool vertical_first = j->chosen->vertical_first;
    const precisions bits = vertical_first ? precisions_of(&j->rows, &j->columns)
                                           : precisions_of(&j->columns, &j->rows);
    if (bits.between < 0 || acl_min(bits.before, bits.after) <= bits.between) return false;
    const int first_shift = bits.before - bits.between, second_shift = bits.after + bits.between;
    j->chosen->fixed = (acl_fixed_scale){
        .horizontal_shift = vertical_first ? second_shift : first_shift,
        .vertical_shift = vertical_first ? first_shift : second_shift,
        .ceiling = j->p->saturates * 255 << bits.between,
    };
    const bool is_grouped = has_groups(j->p->channels, vertical_first);
    write_words(&j->rows, vertical_first ? bits.before : bits.after,
                (int16_t *)(j->tables + j->p->places.row_weights));
    write_words(&j->columns, vertical_first ? bits.after : bits.before,
                (int16_t *)(is_grouped ? j->scratch + j->p->words_offset
                                       : j->tables + j->p->places.column_weights));
    if (is_grouped) write_groups(j);
    return true;
}

static int scale_tables_loop(const acl_work *work) {
    const acl_scale_tables_params *p = work->params;
    char *const tables = work->tensors[DST], *const scratch = work->scratch;
    acl_scale_header *const header = (acl_scale_header *)tables;
    acl_scale_choices *const chosen = &header->chosen;
    *header = (acl_scale_header){.places = p->places};
    const job j = {
        p,
        acl_make_taps(&p->rows, (acl_span *)(tables + p->places.rows),
                      (double *)(scratch + p->row_taps_offset)),
        acl_make_taps(&p->columns, (acl_span *)(scratch + p->spans_offset),
                      (double *)(scratch + p->column_taps_offset)),
        tables,
        scratch,
        chosen,
    };
    memcpy(tables + p->places.columns, j.columns.spans, j.columns.output * sizeof(acl_span));
    if (p->arithmetic == ACL_SCALE_PICKS) return 0;

    const bool is_fixed = p->arithmetic == ACL_SCALE_FIXED;
    chosen->horizontal_taps = j.columns.width + (is_fixed & j.columns.width);
    chosen->vertical_taps = j.rows.width + (is_fixed & j.rows.width);
    /* uint8 filters the row after the last that it needs, too. */
    for (chosen->ring_rows = 1; chosen->ring_rows < j.rows.width + is_fixed;)
        chosen->ring_rows *= 2;
    chosen->vertical_first = is_vertical_first(&j, work->ukernels[SCALE]->cost);
    chosen->is_uniform = j.columns.total_count == j.columns.width * j.columns.output;
    chosen->is_halving =
        has_halving_form(p->arithmetic, p->channels) && halves(&j.rows) && halves(&j.columns);
    if (is_fixed) return !write_fixed(&j);
    chosen->copied_columns = copies_at_end(&j.columns, p->columns.size);
    for (int64_t y = j.rows.output - copies_at_end(&j.rows, p->rows.size); y < j.rows.output; y++) {
        j.rows.spans[y] = (acl_span){(int32_t)p->rows.size - 1, 1};
        j.rows.weights[y * j.rows.room] = 1;
    }
    write_floats(j.rows, (float *)(tables + p->places.row_weights));
    write_floats(j.columns, (float *)(tables + p->places.column_weights));
    return 0;
}
