#include "loops/random.h"

ACL_LOOP(draw, (GENERATOR, SALT, NEW_KEY), (DRAW));
ACL_LOOP(noise, (NOISE_KEY, NOISE), (FILL));
ACL_LOOP(choice, (KEY, WEIGHTS, DST), (CHOOSE));

static uint64_t word_of(const acl_work *work, int tensor) {
    return *(const uint64_t *)work->tensors[tensor];
}

static int draw_loop(const acl_work *work) {
    const acl_draw_params *p = work->params;
    *(uint64_t *)work->tensors[NEW_KEY] = ((acl_draw_fn)work->ukernels[DRAW]->function)(
        (uint64_t *)work->tensors[GENERATOR], word_of(work, SALT) & (uint64_t)p->salt_mask);
    return 0;
}

static int noise_loop(const acl_work *work) {
    ((acl_noise_fn)work->ukernels[FILL]->function)(
        word_of(work, NOISE_KEY), work->window->start[ACL_X], work->window->end[ACL_X],
        work->tensors[NOISE], work->params);
    return 0;
}

static int choice_loop(const acl_work *work) {
    const acl_choice_params *p = work->params;
    const acl_choice_fn choose = (acl_choice_fn)work->ukernels[CHOOSE]->function;
    for (int64_t row = work->window->start[ACL_X]; row < work->window->end[ACL_X]; row++)
        if (choose(word_of(work, KEY), row * p->samples,
                   (const float *)work->tensors[WEIGHTS] + row * p->classes,
                   (double *)work->scratch, (int64_t *)work->tensors[DST] + row * p->samples, p))
            return 1;
    return 0;
}
