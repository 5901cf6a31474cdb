#include "loops/scale.h"

ACL_LOOP(scale, (SRC, DST, TABLES), (SCALE, CONVERT));

static void scale_converted(const acl_work *work, acl_scale_band band, int64_t image) {
    const acl_scale_params *p = band.params;
    char *const staged = work->scratch + p->staged_offset;
    const int64_t end = band.end_row;
    for (int64_t y = band.first_row; y < end;) {
        /* Spans lose taps of no weight, so one may start before the last did. */
        const int64_t base = band.rows[y].first;
        int64_t next = base;
        for (band.first_row = y; y < end; y++) {
            const int64_t first = band.rows[y].first, after = first + band.rows[y].count;
            if (after - base >= p->staged_rows) break;
            if (y > band.first_row && first < band.rows[y - 1].first) break;
            for (next = acl_max(next, first); next < after; next++)
                acl_convert_row(p->frames, work->ukernels[CONVERT], work->tensors[SRC], image, next,
                                staged + (next - base) * p->src.row);
        }
        band.end_row = y;
        band.src =
            (const char *)((uintptr_t)staged + p->staged_left * p->channels - base * p->src.row);
        ((acl_scale_fn)work->ukernels[SCALE]->function)(&band);
    }
}

static int scale_loop(const acl_work *work) {
    const char *const tables = work->tensors[TABLES];
    const acl_scale_header *const header = (const acl_scale_header *)tables;
    acl_scale_params p = *(const acl_scale_params *)work->params;
    p.chosen = header->chosen;
    for (int64_t image = work->window->start[ACL_Z]; image < work->window->end[ACL_Z]; image++) {
        const acl_scale_band band = {
            .params = &p,
            .src = work->tensors[SRC] + image * p.src.image,
            .dst = work->tensors[DST] + image * p.dst.image,
            .first_row = work->window->start[ACL_Y],
            .end_row = work->window->end[ACL_Y],
            .columns = (const acl_span *)(tables + header->places.columns),
            .column_weights = tables + header->places.column_weights,
            .rows = (const acl_span *)(tables + header->places.rows),
            .row_weights = tables + header->places.row_weights,
            .shuffles = tables + header->places.shuffles,
            .scratch = work->scratch,
        };
        if (p.staged_rows)
            scale_converted(work, band, image);
        else
            ((acl_scale_fn)work->ukernels[SCALE]->function)(&band);
    }
    return 0;
}
