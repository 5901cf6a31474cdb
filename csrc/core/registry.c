/* Gathers the tables. The build defines ACL_TABLES as one ACL_EACH(name) for each object. */
#include "core/ukernel.h"

#define ACL_EACH(name) extern const acl_ukernel name[];
ACL_TABLES
#undef ACL_EACH

#define ACL_EACH(name) name,
const acl_ukernel *const acl_tables[] = {ACL_TABLES NULL};
