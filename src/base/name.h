/* Tenants, user ids, labels, tags and keys: 1 to 255 bytes of UTF-8 without control characters. */
#ifndef BASE_NAME_H
#define BASE_NAME_H

#include "base/slice.h"
#include "belfry.h"

/* The error begins with `field`. */
belfry_status name_check(struct slice name, const char *field, belfry_error *error);

/* Checks a caller's tenant, which is NULL for the default one. */
belfry_status tenant_check(const char *tenant, belfry_error *error);

#endif
