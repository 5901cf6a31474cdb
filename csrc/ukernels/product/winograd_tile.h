/* What Winograd's transforms share, along one axis or two. */
#pragma once

#include "loops/winograd.h"
#include "simd/simd.h"

/* Or GCC would work out the address of every plane beforehand, and spill them. */
ACL_INLINE float *next_plane(float *plane, int64_t stride) {
    plane += stride;
    __asm__ volatile("" : "+r"(plane));
    return plane;
}

ACL_INLINE vf32 plus_times(vf32 x, float factor, vf32 y) { return v_fma(y, v_set(factor), x); }

ACL_INLINE void finish(const acl_winograd_tile *t, int pixel, vf32 y, vf32 bias, int64_t channel,
                       int64_t count) {
    if (!t->pixels[pixel]) return;
    y = v_add(y, bias);
    if (t->addends) y = v_add(y, v_load_some(t->addends[pixel] + channel, count));
    v_store_some(t->pixels[pixel] + channel, v_clamp(y, v_set(t->low), v_set(t->high)), count);
}

typedef void (*transform)(int, const acl_winograd_tile *, int64_t, int64_t);

ACL_INLINE void over_channels(transform apply, int side, const acl_winograd_tile *tile) {
    const acl_winograd_tile t = *tile; /* So that the stores cannot be thought to change it. */
    int64_t channel = 0;
    for (; channel + v_lanes() <= t.channels; channel += v_lanes()) apply(side, &t, channel, V_ALL);
    if (channel < t.channels) apply(side, &t, channel, t.channels - channel);
}
