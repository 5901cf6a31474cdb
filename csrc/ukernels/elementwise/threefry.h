/* Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
 * It only adds, rotates and xors 32-bit words, so loops over it vectorise on every target. */
#pragma once

#include "loops/random.h"

/* Enciphers a counter, given as its two words. */
ACL_INLINE void threefry(uint64_t key, uint32_t *low, uint32_t *high) {
    static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
    const uint32_t schedule[3] = {k0, k1, k0 ^ k1 ^ 0x1bd11bdau};
    uint32_t x = *low + k0, y = *high + k1;
    ACL_UNROLL
    for (int round = 0; round < 20; round++) {
        const int bits = rotations[round % 8], injection = round / 4 + 1;
        x += y;
        y = (y << bits | y >> (32 - bits)) ^ x;
        if (round % 4 == 3) {
            x += schedule[injection % 3];
            y += schedule[(injection + 1) % 3] + (uint32_t)injection;
        }
    }
    *low = x, *high = y;
}

ACL_INLINE uint64_t threefry_word(uint64_t key, uint64_t counter) {
    uint32_t low = (uint32_t)counter, high = (uint32_t)(counter >> 32);
    threefry(key, &low, &high);
    return (uint64_t)high << 32 | low;
}
