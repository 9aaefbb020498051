/* Every limit and budget of the library. docs/api.md lists the ones that a client can meet. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include <stddef.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* Input */
#define LIMIT_NAME_BYTES 255
#define LIMIT_NOTIFICATION_BYTES (1 * MIB)
#define LIMIT_BODY_BYTES (32 * MIB)
#define LIMIT_BATCH 10000
#define LIMIT_AUDIENCE_USERS 1000000
#define LIMIT_AUDIENCE_EXCEPT 1000
#define LIMIT_REQUEST_RECIPIENTS 2000000 /* listed, excepted and frozen, over a whole request */
#define LIMIT_USER_LABELS 10000
#define LIMIT_NOTIFICATION_TAGS 16
#define LIMIT_TENANT_TAGS 4096
#define LIMIT_RULE_DEPTH 16
#define LIMIT_RULE_NODES 1000
#define LIMIT_DATA_DEPTH 32
#define LIMIT_JSON_DEPTH 64

/* Answers */
#define LIMIT_PAGE_ITEMS 1000
#define LIMIT_PAGE_BYTES (64 * MIB)
#define LIMIT_CHANGES 1000
#define LIMIT_CHANGES_BYTES (4 * MIB)
#define LIMIT_LIST_BYTES (4 * MIB) /* an admin list stops early, with `next`, past this */
#define DEFAULT_PAGE_ITEMS 50
#define DEFAULT_CHANGES 100

/* Engine */
#define DEFAULT_CHANGE_LOG 1000000
#define DEFAULT_CACHE_BYTES (256 * MIB)
#define LIMIT_QUEUE_COMMANDS 16384
#define LIMIT_QUEUE_BYTES (256 * MIB)
#define LIMIT_GROUP_BYTES (8 * MIB) /* one commit takes no more commands once it has this much */
#define BULKY_CHANGE_BYTES 256
#define LIMIT_USER_BULK_BYTES (32 * MIB) /* of one user's bulky changes in the log */
#define LIMIT_READERS 1024
#define RESERVE_BYTES (16 * MIB) /* of disk, held back so that a full store can still delete */
#define KEY_MEMORY_MS (24LL * 60 * 60 * 1000)

/* Consecutive clock readings that differ by more than this are a clock step. */
#define CLOCK_TOLERANCE_MS (60LL * 1000)
/* A mass removal exceeds both this count and half of the store's notifications. */
#define MASS_REMOVAL_COUNT 1000
#define MASS_REMOVAL_DELAY_MS (60LL * 60 * 1000)

/* The write-ahead log. The last two are part of the stored format. */
#define LIMIT_LOGGED_COMMIT_BYTES (128 * KIB) /* a larger commit is a checkpoint */
#define LIMIT_OVERLAY_BYTES (2 * MIB)         /* this and the next: between two checkpoints */
#define LIMIT_OVERLAY_REVISIONS 16383

#endif
