/* Every limit and default of the HTTP layer. docs/server.md lists the ones that people can meet. */
#ifndef HTTP_LIMITS_H
#define HTTP_LIMITS_H

#include "base/limits.h"

#define SECOND_MS 1000LL

/* Input */
#define LIMIT_USER_BODY_BYTES (256 * KIB)
#define LIMIT_TOKEN_BYTES (4 * KIB)
#define LIMIT_WAIT_S 55
#define LIMIT_TOKEN_TTL_S 315360000        /* ten years */
#define LIMIT_TOKEN_EXP_S (3653 * 86400LL) /* ten years with leap days, from now to `exp` */
#define TOKEN_CLOCK_SKEW_S 60
#define DEFAULT_TOKEN_TTL_S 3600
#define LEAST_CREDENTIAL_BYTES 16

/* Connections */
#define DEFAULT_CONNECTIONS 100000
#define DEFAULT_HEADER_MEMORY_BYTES (40 * KIB) /* fits 32 KiB in up to 96 header fields */
#define LEAST_HEADER_MEMORY_BYTES (8 * KIB)
#define LIMIT_HEADER_MEMORY_BYTES MIB
#define LIMIT_HEADER_FIELDS 96
#define POOL_TRIM_DELAY_MS SECOND_MS /* idle time before a pool's unused pages are released */
#define LIMIT_EXTRA_CONNECTIONS 64   /* past the limit, while idle ones close to make room */
#define LIMIT_LANE_CONNECTIONS 512
#define LIMIT_LINGERING 32 /* refused uploads that one loop drains before closing */
#define LINGER_MS (5 * SECOND_MS)
#define DEFAULT_REQUEST_TIMEOUT_MS (20 * SECOND_MS)
#define DEFAULT_IDLE_TIMEOUT_MS (75 * SECOND_MS)
#define LIMIT_TIMEOUT_MS (SECOND_MS * 24 * 60 * 60)
#define LIMIT_HEARTBEAT_MS (24 * SECOND_MS)
#define LEAST_BYTES_PER_SECOND                                                                     \
    (16 * KIB) /* of a body or an answer, once its timeout is used up                              \
                */
#define STOP_GRACE_MS (3 * SECOND_MS)

/* Work in flight */
#define LIMIT_REQUESTS LIMIT_QUEUE_COMMANDS /* writes and slow reads */
#define DEFAULT_USER_REQUESTS 128
#define DEFAULT_USER_STREAMS 64
#define DEFAULT_REQUEST_MEMORY_BYTES (512 * MIB)
#define SMALL_ANSWER_BYTES (64 * KIB) /* never refused for lack of memory */
#define HASTY_BODY_BYTES (16 * KIB)   /* an event loop parses no larger body */
#define HOVER_MS 3                    /* a request that waits for longer is suspended */
#define LIMIT_BACKUPS 2

/* Threads */
#define LIMIT_LOOPS 256
#define LIMIT_DEFAULT_LOOPS 16
#define LEAST_WORKERS (LIMIT_BACKUPS + 2)
#define LIMIT_ROUND_TASKS 512 /* a loop then looks at its sockets again */
#define LIMIT_ROUND_RUNS 3    /* of one lane; a loop then looks at its other work again */

/* For each loop */
#define TOKEN_CACHE_SLOTS 65536
#define LIMIT_CACHED_TOKEN_BYTES 512

#endif
