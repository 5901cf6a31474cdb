/* Sampling at points, in fp32. */
#include "ukernels/image/sample.h"

/* The cost is for one tap of 8 values. */
ACL_TABLE(ACL_ROW(fp32, sample, sample, .cost = 3));
