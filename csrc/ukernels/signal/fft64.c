/* Fourier transforms in float64. The cost is for each doubling of the length. */
#define V_REAL_BITS 64
#include "ukernels/signal/table.h"

ACL_TABLE(ACL_ROW(fp64, fft, fft, .cost = 6) ACL_ROW(fp64, fft_table, fft_table, .cost = 200));
