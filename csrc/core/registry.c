/* Gathers the tables. The build defines ACL_TABLES as one ACL_EACH(name) for each object,
 * and ACL_LEFT_OUT as a mask of features. */
#include "core/ukernel.h"

#define ACL_EACH(name) extern const acl_ukernel name[];
ACL_TABLES
#undef ACL_EACH

#define ACL_EACH(name) name,
const acl_ukernel *const acl_tables[] = {ACL_TABLES NULL};

const uint32_t acl_features_left_out = ACL_LEFT_OUT;
