"""The compiled registry rows and CPU detection, as plain Python values."""

from libc.stdint cimport uint32_t, uintptr_t
from libc.string cimport strcmp


cdef extern from "core/ukernel.h":
    enum: ACL_CACHE_LINE

    ctypedef struct acl_ukernel:
        const char *simd
        const char *dtype
        const char *layout
        const char *op
        const char *variant
        uint32_t features
        float cost
        int tile_rows, tile_vectors, depth_step, left_size, core
        bint pairs_rows

    const acl_ukernel *const *acl_tables
    const char *const *acl_feature_names
    const uint32_t acl_features_left_out
    uint32_t acl_cpu_features()
    int acl_sve_bytes()
    int acl_core_part()


CACHE_LINE = ACL_CACHE_LINE


cdef str text(const char *string):
    return string.decode() if string != NULL else ""


cdef frozenset feature_names(uint32_t mask):
    names = []
    cdef int bit = 0
    while acl_feature_names[bit] != NULL:
        if mask >> bit & 1:
            names.append(text(acl_feature_names[bit]))
        bit += 1
    return frozenset(names)


def cpu_features():
    return feature_names(acl_cpu_features())


def features_left_out():
    return feature_names(acl_features_left_out)


def sve_bytes():
    return acl_sve_bytes()


def core_part():
    return acl_core_part()


def rows(bytes op):
    found = []
    cdef const acl_ukernel *row
    cdef int table = 0
    while acl_tables[table] != NULL:
        row = acl_tables[table]
        while row.op != NULL:
            if not op or strcmp(row.op, op) == 0:
                found.append((
                    text(row.simd), text(row.dtype), text(row.layout), text(row.op), text(row.variant),
                    feature_names(row.features), row.cost, row.tile_rows, row.tile_vectors,
                    row.depth_step, row.left_size, row.pairs_rows, row.core, <uintptr_t>row,
                ))
            row += 1
        table += 1
    return found
