/* Ends the process when a loop leaves its working memory. guards.py says when. */
#ifndef ACL_GUARDS_H
#define ACL_GUARDS_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "steps.h"

/* Scratch starts on a line, so a canary covers what lies between its end and the closed page. */
enum { GUARD_LINE = 64, GUARD_CANARY = 0xA5, GUARD_POISON = 0xFF };

static int64_t guard_page(void) { return sysconf(_SC_PAGESIZE); }

static int64_t guard_round(int64_t bytes, int64_t unit) { return acl_ceil_div(bytes, unit) * unit; }

static void guard_fail(const char *message) {
    fprintf(stderr, "acl: %s\n", message);
    abort();
}

static void guard_holes(char *base, const int64_t *holes, int64_t count, bool is_closed) {
    for (int64_t i = 0; i < count; i++)
        if (mprotect(base + holes[i], guard_page(), is_closed ? PROT_NONE : PROT_READ | PROT_WRITE))
            guard_fail("cannot protect a guard page");
}

static void check_canary(const char *begin, const char *end) {
    for (; begin < end; begin++)
        if ((unsigned char)*begin != GUARD_CANARY) guard_fail("a kernel wrote outside its scratch");
}

/* Runs another loop on scratch of exactly the size that it asked for, full of NaN. For that
 * it needs a line and three pages more. */
static int guarded_loop(const acl_work *work) {
    const guard_params *p = work->params;
    acl_work inner = *work;
    inner.params = p->params;
    inner.scratch = NULL;
    if (!p->bytes) return p->loop(&inner);
    const int64_t page = guard_page(), fence = guard_round(p->bytes, GUARD_LINE);
    char *first_page = work->scratch + -(uintptr_t)work->scratch % page;
    char *start = inner.scratch = first_page + guard_round(GUARD_LINE + p->bytes, page) - fence;
    memset(start - GUARD_LINE, GUARD_CANARY, GUARD_LINE);
    memset(start, GUARD_POISON, p->bytes);
    memset(start + p->bytes, GUARD_CANARY, fence - p->bytes);
    guard_holes(start, &fence, 1, true);
    guard_holes(start, p->holes, p->hole_count, true);
    const int status = p->loop(&inner);
    guard_holes(start, p->holes, p->hole_count, false);
    guard_holes(start, &fence, 1, false);
    check_canary(start - GUARD_LINE, start);
    check_canary(start + p->bytes, start + fence);
    return status;
}

#endif
