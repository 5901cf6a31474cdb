/* Elementwise operators on integers of up to 32 bits. */
#include "ukernels/elementwise/integer.h"

NARROW_INTEGERS(INTEGER_DEFINE)
ACL_TABLE(NARROW_INTEGERS(INTEGER_ROWS));
