#include "loops/chain.h"

typedef struct {
    int64_t first, end;
} rows;

static rows inputs_of(const acl_slide *v, rows outputs) {
    const int64_t first = outputs.first * v->stride - v->before;
    const int64_t end =
        (outputs.end - 1) * v->stride - v->before + (v->kernel - 1) * v->dilation + 1;
    return (rows){acl_max(0, first), acl_max(acl_max(0, first), acl_min(end, v->input))};
}

/* Where the whole tensor would start, for its rows `held` to lie in the link's band. */
static char *virtual_start(const acl_work *work, const acl_link *link, int64_t image, rows held) {
    const acl_link_layout *at = &link->layout;
    const int64_t shift =
        at->band_offset - (image * at->vertical.output + held.first) * at->row_bytes;
    return (char *)((uintptr_t)work->scratch + (uintptr_t)shift);
}

static void run_link(const acl_work *work, const acl_link *link, int64_t image, rows due,
                     const rows *held) {
    const acl_link_layout *at = &link->layout;
    acl_window window;
    window.rank = 3;
    window.start[ACL_X] = 0, window.end[ACL_X] = at->columns;
    const int64_t scale = at->pixels_per_row ? at->pixels_per_row : 1;
    const int64_t above = at->pixels_per_row ? image * at->vertical.output : 0;
    window.start[ACL_Y] = (above + due.first) * scale,
    window.end[ACL_Y] = (above + due.end) * scale;
    window.start[ACL_Z] = at->pixels_per_row ? 0 : image;
    window.end[ACL_Z] = at->pixels_per_row ? at->groups : image + 1;
    const acl_callee *callee = (const acl_callee *)(uintptr_t)link->callee;
    const acl_ukernel *room[ACL_MAX_UKERNELS];
    acl_work part = {
        callee->params, acl_ukernels_for(callee, work->core, room), {0}, &window, work->scratch,
        work->core};
    for (int i = 0; i < ACL_MAX_TENSORS; i++) {
        switch (at->places[i]) {
        case ACL_AT_ADDRESS: part.tensors[i] = (char *)(uintptr_t)at->addresses[i]; break;
        case ACL_IN_PREVIOUS_BAND:
            part.tensors[i] = virtual_start(work, link - 1, image, held[-1]);
            break;
        case ACL_IN_OWN_BAND: part.tensors[i] = virtual_start(work, link, image, held[0]); break;
        default: part.tensors[i] = work->tensors[at->places[i]];
        }
    }
    callee->loop(&part);
}

/* Makes a band hold the `needed` rows. Those that it has move to its top; the rest are returned. */
static rows slide_band(const acl_work *work, const acl_link_layout *at, rows *held, rows needed) {
    const int64_t kept = acl_max(0, held->end - needed.first);
    char *band = work->scratch + at->band_offset;
    if (kept)
        memmove(band, band + (needed.first - held->first) * at->row_bytes, kept * at->row_bytes);
    *held = needed;
    return (rows){needed.first + kept, needed.end};
}

int acl_chain_loop(const acl_work *work) {
    const acl_chain_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    const int last = p->count - 1;
    for (int64_t image = start[ACL_Z]; image < end[ACL_Z]; image++) {
        rows held[ACL_MAX_LINKS] = {{0}}, due[ACL_MAX_LINKS];
        for (int64_t y = start[ACL_Y]; y < end[ACL_Y]; y = due[last].end) {
            const int64_t left = end[ACL_Y] - y;
            due[last] = (rows){y, y + acl_ceil_div(left, acl_ceil_div(left, p->band_rows))};
            int first = last;
            for (; first > 0; first--) {
                const rows needed = inputs_of(&p->links[first].layout.vertical, due[first]);
                due[first - 1] =
                    slide_band(work, &p->links[first - 1].layout, &held[first - 1], needed);
                if (due[first - 1].first >= due[first - 1].end) break;
            }
            for (int i = first; i <= last; i++)
                run_link(work, &p->links[i], image, due[i], &held[i]);
        }
    }
    return 0;
}
