/* Copies of long runs of bytes. */
#pragma once

#include "core/ukernel.h"

/* memcpy without a cliff. Above 2 KB glibc uses `rep movsb`, which Zen 3 runs 14 times slower when
 * the destination is a few bytes further into its page than the source. Arrays allocated one after
 * another often are. */
ACL_INLINE void acl_copy_bytes(char *dst, const char *src, int64_t bytes) {
#if defined(__x86_64__)
    int64_t piece = 2048;
    if (bytes > piece && ((uintptr_t)dst - (uintptr_t)src - 1) % 4096 < 63) {
        __asm__("" : "+r"(piece)); /* The compiler would use `rep movs` for a known size. */
        for (; bytes > piece; bytes -= piece, dst += piece, src += piece) memcpy(dst, src, piece);
    }
#endif
    memcpy(dst, src, bytes);
}
