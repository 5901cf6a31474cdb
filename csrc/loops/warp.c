#include "loops/warp.h"

#include <float.h>
#include <math.h>

ACL_LOOP(warp, (SRC, MATRICES, FILL, DST), (WARP));
ACL_LOOP(warp_matrix, (GIVEN, INVERSES), (NAMESAKE));

enum { IMAGES = ACL_Z + 1 };

static void warp_plane(const acl_work *work, const double *m, acl_warp_run run, u8 *dst) {
    const acl_warp_params *p = work->params;
    const int64_t *start = work->window->start, *end = work->window->end;
    for (int r = 0; r < 3; r++) run.step[r] = (float)m[3 * r];
    for (int64_t top = start[ACL_Y]; top < end[ACL_Y]; top += ACL_WARP_ROWS) {
        for (int64_t x = start[ACL_X]; x < end[ACL_X]; x += ACL_WARP_COLUMNS) {
            run.count = acl_min(ACL_WARP_COLUMNS, end[ACL_X] - x);
            for (int64_t y = top; y < acl_min(top + ACL_WARP_ROWS, end[ACL_Y]); y++) {
                for (int r = 0; r < 3; r++)
                    run.origin[r] =
                        (float)(m[3 * r] * (double)x + m[3 * r + 1] * (double)y + m[3 * r + 2]);
                run.row = y, run.dst = dst + y * p->dst.row + x * p->pixel_bytes;
                ((acl_warp_fn)work->ukernels[WARP]->function)(p, &run);
            }
        }
    }
}

static int warp_loop(const acl_work *work) {
    const acl_warp_params *p = work->params;
    acl_cursor cursor;
    acl_cursor_start(&cursor, work->window, ACL_Z);
    do {
        const int64_t plane = cursor.index[ACL_Z];
        const int64_t image = work->window->rank > IMAGES ? cursor.index[IMAGES] : 0;
        const acl_warp_run run = {
            .src = (u8 *)work->tensors[SRC] + image * p->src.image + plane * p->src.channel,
            .fill = (u8 *)work->tensors[FILL] + plane * p->pixel_bytes,
        };
        warp_plane(work, (const double *)(work->tensors[MATRICES] + image * p->matrix_stride), run,
                   (u8 *)work->tensors[DST] + image * p->dst.image + plane * p->dst.channel);
    } while (acl_cursor_next(&cursor));
    return 0;
}

/* A homography means the same at any scale, and this one keeps it within the range of float. */
static void bring_near_one(double m[9]) {
    double largest = 0;
    for (int i = 0; i < 9; i++) largest = fmax(largest, fabs(m[i]));
    int exponent;
    frexp(largest, &exponent);
    for (int i = 0; i < 9; i++) m[i] = ldexp(m[i], -exponent);
}

/* A determinant counts as zero if it is no more than the rounding of its terms. */
static bool invert(const double m[9], double inverse[9]) {
    double determinant = 0, magnitude = 0;
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++) {
            const double *below = m + (r + 1) % 3 * 3, *above = m + (r + 2) % 3 * 3;
            const double plus = below[(c + 1) % 3] * above[(c + 2) % 3];
            const double minus = below[(c + 2) % 3] * above[(c + 1) % 3];
            inverse[3 * c + r] = plus - minus;
            if (r < 2) continue;
            determinant += m[6 + c] * (plus - minus);
            magnitude += fabs(m[6 + c]) * (fabs(plus) + fabs(minus));
        }
    }
    for (int i = 0; i < 9; i++) inverse[i] /= determinant;
    return fabs(determinant) > 8 * DBL_EPSILON * magnitude;
}

static int warp_matrix_loop(const acl_work *work) {
    const acl_warp_matrix_params *p = work->params;
    for (int64_t n = work->window->start[ACL_X]; n < work->window->end[ACL_X]; n++) {
        double m[9] = {[8] = 1}, *inverse = (double *)work->tensors[INVERSES] + 9 * n;
        memcpy(m, (double *)work->tensors[GIVEN] + 3 * p->rows * n, 3 * p->rows * sizeof *m);
        if (p->rows == 3) bring_near_one(m);
        if (p->is_inverse)
            memcpy(inverse, m, sizeof m);
        else if (!invert(m, inverse))
            return 1;
        for (int i = 0; i < 9; i++)
            if (!isfinite(inverse[i])) return 1;
        if (p->rows == 3) bring_near_one(inverse);
    }
    return 0;
}
