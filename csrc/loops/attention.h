/* Scaled dot-product attention, a few rows of scores at a time, on the GEMM tile. */
#ifndef ACL_ATTENTION_H
#define ACL_ATTENTION_H

#include "core/loop.h"
#include "loops/tile.h"

enum { ACL_QUERY, ACL_KEY, ACL_VALUE, ACL_MASK, ACL_ATTENDED, ACL_ATTENTION_TENSORS };
enum { ACL_MASK_NONE, ACL_MASK_BOOL, ACL_MASK_ADDED };

/* In bytes. The last axis of every tensor is contiguous. */
typedef struct {
    int64_t row, batch[ACL_MAX_DIMS];
} acl_attention_strides;

/* Query i sees the keys before i + horizon. Scratch holds floats: a block of keys and one of
 * values, both in whole panels, a tile's rows of scores, and two for each query of a block. */
typedef struct {
    int64_t keys, depth, value_depth, horizon;
    int64_t block_queries, block_keys, panel_width;
    int64_t batch_rank, batch[ACL_MAX_DIMS]; /* Innermost first. */
    acl_attention_strides strides[ACL_ATTENTION_TENSORS];
    int mask_kind;
    int is_direct; /* Too few queries to repay packing, so the tile is not used. */
    float scale, softcap;
    float unattended; /* Multiplies the zeros of a query that sees no key. */
} acl_attention_params;

/* Some queries of one head. The tensors point at the head's first row. */
typedef struct {
    const acl_attention_params *params;
    const acl_ukernel *tile;
    char *tensors[ACL_ATTENTION_TENSORS];
    int64_t first_query, end_query;
    float *scratch;
    const char *packed_keys, *packed_values; /* Where the blocks in scratch came from. */
} acl_attention_head;

typedef void (*acl_attention_fn)(acl_attention_head *head);

/* The window is (queries, heads). Micro-kernels: attention, and the tile. */
int acl_attention_loop(const acl_work *work);

#endif
