/* Scaled dot-product attention, a few rows of scores at a time, on the GEMM tile. */
#pragma once

#include "core/loop.h"
#include "loops/tile.h"

#define ACL_ATTENTION_NAMES QUERY, KEY, VALUE, MASK, NEXT_MASK, PARTS, DST, WEIGHTS
enum { ACL_ATTENTION_MASKS = 2, ACL_ATTENTION_TENSORS = 6 + ACL_ATTENTION_MASKS };

/* A few queries give threads too little to share, so their keys are cut into spans. One step
 * writes a part for each head, span and query, in that order, and the next merges them. A part is
 * the weighted values, then the peak and the sum of the weights. */
enum { ACL_ATTEND_WHOLE, ACL_ATTEND_SPANS, ACL_ATTEND_MERGE };
enum { ACL_PART_PEAK, ACL_PART_SUM, ACL_PART_STATISTICS };

/* A bool mask adds -inf where it is false. A filling one holds floats, which are quicker to load,
 * and where they equal `hiding` it puts `fill` in the score's place, whatever that was. */
enum { ACL_MASK_NONE, ACL_MASK_BOOL, ACL_MASK_ADDED, ACL_MASK_FILLING };
typedef struct {
    int kind;
    float hiding, fill;
} acl_attention_mask;

/* Which rows get weights of zero, of those whose softmax is NaN: none, those whose scores are all
 * -inf, those whose last mask is, or all. */
enum { ACL_GUARD_NONE, ACL_GUARD_SCORES, ACL_GUARD_MASK, ACL_GUARD_ALL };

/* In bytes. The last axis of every tensor is contiguous. */
typedef struct {
    int64_t row, batch[ACL_MAX_DIMS];
} acl_attention_strides;

/* Query i sees the keys before i + horizon. Scratch holds floats: a block of keys and one of
 * values, both in whole panels, a tile's rows of scores, and each query's peak and sum. WEIGHTS
 * is optional, and gets the softmax; it needs all the keys in one block, and in sight. */
typedef struct {
    int64_t queries, keys, depth, value_depth, horizon, spans, span_keys;
    int64_t block_queries, block_keys, panel_width;
    int64_t batch_rank, batch[ACL_MAX_DIMS]; /* Innermost first. */
    acl_attention_strides strides[ACL_ATTENTION_TENSORS];
    acl_attention_mask masks[ACL_ATTENTION_MASKS]; /* In order. A bool one has no other. */
    int guard, phase;
    int is_direct; /* Too few queries to repay packing, so the tile is not used. */
    int is_half;   /* Keys and values are fp16, which needs `is_direct`. */
    float scale, softcap;
    int64_t keys_offset, values_offset, scores_offset, peaks_offset, sums_offset, score_stride;
} acl_attention_params;

/* Some queries and keys of one head. The tensors point at its first row, or its span's. */
typedef struct {
    const acl_attention_params *params;
    const acl_ukernel *tile;
    char *tensors[ACL_ATTENTION_TENSORS];
    int64_t first_query, end_query, first_key, end_key;
    char *scratch;
    const char *packed_keys, *packed_values; /* Where the blocks in scratch came from. */
} acl_attention_head;

typedef void (*acl_attention_fn)(acl_attention_head *head);

/* The window is (queries, heads), or for spans (queries, heads * spans). */
extern const acl_named_loop acl_attention_loop;
