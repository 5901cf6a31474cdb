/* Fourier transforms in float32. The cost is for each doubling of the length. */
#define V_REAL_BITS 32
#include "ukernels/signal/table.h"

ACL_TABLE(ACL_ROW(fp32, fft, fft, .cost = 3) ACL_ROW(fp32, fft_table, fft_table, .cost = 200));
