/* Sampling at points and over regions, in float64. */
#include "ukernels/image/regions.h"
#include "ukernels/image/sample.h"

static void region_mean(const acl_region *r) { pool_region(false, V_FP64, r); }
static void region_max(const acl_region *r) { pool_region(true, V_FP64, r); }

ACL_TABLE(ACL_ROW(fp64, sample, sample, .cost = 12)
              ACL_ROW(fp64, region_mean, region_mean, .cost = 12)
                  ACL_ROW(fp64, region_max, region_max, .cost = 24));
