/*
 * What requests in flight may hold, in all and for each user. A quick read with a small answer
 * holds nothing, so it is never refused and never takes the lock. Any thread may use a quota.
 */
#ifndef HTTP_QUOTA_H
#define HTTP_QUOTA_H

#include "belfry.h"

enum resource {
    RESOURCE_REQUESTS, /* writes and slow reads */
    RESOURCE_STREAMS,  /* streams and held polls */
    RESOURCE_BYTES,    /* bodies and large answers */
    RESOURCE_COUNT
};

struct amounts {
    uint64_t of[RESOURCE_COUNT];
};

/* What one request holds. Start from {0}. */
struct holding {
    struct account *account; /* the same for all of a user's holdings; NULL for the admin's */
    struct amounts held;
};

enum quota_verdict { QUOTA_GRANTED, QUOTA_USER_FULL, QUOTA_SERVER_FULL };

struct quota;

struct quota *quota_new(struct amounts server_limits, struct amounts user_limits);
void quota_free(struct quota *quota);

/*
 * Sets how much of a resource a request holds. `user` is NULL for the admin, and the same at each
 * call. Less is always granted, and so is any amount to the only holder: a request that is allowed
 * at all can succeed by waiting.
 */
enum quota_verdict quota_hold(struct quota *quota, struct holding *holding, const belfry_user *user,
                              enum resource resource, uint64_t amount);

/* Gives everything back. */
void quota_release(struct quota *quota, struct holding *holding);

struct amounts quota_used(struct quota *quota);

#endif
