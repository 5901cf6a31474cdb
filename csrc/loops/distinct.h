/* Finds the distinct rows of a contiguous matrix. */
#pragma once

#include "core/loop.h"

/* Scratch has a table of so many slots for each row and one more, and two lists of an entry for
 * each row. Only what the distinct rows need is touched. */
enum { ACL_SLOTS_PER_ROW = 4 };

typedef struct {
    uint64_t key;
    int64_t group;
} acl_distinct_entry;

/* The two zeros are equal, and so are all NaNs, which sort last. Unsorted groups are in the order
 * of their first rows. */
typedef struct {
    int64_t rows, width;
    int is_sorted;
    int64_t table_offset, entries_offset, spare_offset;
} acl_distinct_params;

/* Writes the number of groups, and then three lists that are `rows` apart: the group of each row,
 * the first row of each group, and the size of each group. */
typedef void (*acl_distinct_fn)(const acl_distinct_params *params, const void *src, int64_t *dst,
                                char *scratch);

/* The window is a point. */
extern const acl_named_loop acl_distinct_loop;
