/* Discrete Fourier transforms of lines of any length, and the making of their tables. */
#pragma once

#include "core/loop.h"

enum {
    /* A length with a larger prime factor becomes a convolution, by Bluestein's method. */
    ACL_FFT_LARGEST_RADIX = 61,
    /* The longest transform in that convolution is this many quarters of the line's points. */
    ACL_FFT_CONVOLUTION_QUARTERS = 10,
    ACL_FFT_PLAN_BYTES = 512,
};

/* Where the parts of a table lie, in bytes. The plan is at its start. */
typedef struct {
    int64_t whole, first, second; /* The roots of unity of each series of passes. */
    int64_t twist;                /* The factors between the first series and the second. */
    int64_t turns;                /* The factors that untangle a real line's even and odd points. */
    int64_t chirp, filter;        /* For a convolution. */
} acl_fft_places;

/* An element is one real number, or an adjacent pair. Strides are in real numbers. */
typedef struct {
    int64_t parts, length, stride;
    int64_t line_strides[ACL_MAX_DIMS]; /* By window dimension. */
} acl_fft_side;

/* The window is the lines. The source is cut or padded with zeros, and multiplied by any TAPER. A
 * real destination gets the inverse of half a spectrum. The micro-kernel that makes the table has
 * only a destination. */
typedef struct {
    int64_t length;
    int64_t points; /* Of the complex transform: half the length, if that is even and real. */
    int64_t side;   /* The most points in either factor of a line. */
    int64_t size;   /* Of a real number. */
    int is_inverse;
    int is_abreast; /* Each lane has a line of its own; otherwise the lanes share one line. */
    int has_whole;  /* Whether the table serves lines abreast too. */
    double scale;
    acl_fft_side src, dst;
    acl_fft_places places;
    /* Both lines have a vector of complex numbers to spare at either end. */
    int64_t line_offset, spare_offset, middle_offset, strip_offset, other_strip_offset;
    int64_t circle_offset;
} acl_fft_params;

/* Lines that are next to each other along X. */
typedef struct {
    const acl_fft_params *params;
    int64_t lines;
    const void *src, *taper;
    const char *table;
    void *dst;
    char *scratch;
} acl_fft_block;

typedef void (*acl_fft_fn)(const acl_fft_block *block);

extern const acl_named_loop acl_fft_loop;
