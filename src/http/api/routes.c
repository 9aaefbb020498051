#include "http/api/routes.h"

#include "http/api/operations.h"
#include "http/api/reads.h"
#include "http/api/sync.h"
#include "http/api/writes.h"
#include "http/parse/query.h"

#define NO_PARAMETERS 0
#define PLAIN TAKES(TENANT)
#define LIST (PLAIN | TAKES(AFTER) | TAKES(LIMIT))
#define FILTERS (TAKES(STATUS) | TAKES(ARCHIVED) | TAKES(TAG) | TAKES(FROM) | TAKES(UNTIL))
#define PAGES (LIST | FILTERS | TAKES(ORDER) | TAKES(PAGE))
#define SYNC (PLAIN | TAKES(CURSOR) | TAKES(LIMIT))

#define READ(work) answer_read, .read = work
#define WRITE(what) answer_write, .action = what, .skips_catch_up = true
#define STORELESS(answer) answer, .skips_catch_up = true
#define STATIC_FILE(answer) STORELESS(answer), .ignores_query = true

/* They are tried in order, so the busiest come first. */
const struct route routes[] = {
    {"GET", "/v1/users/{user}/counts", ACCESS_USER, PLAIN, answer_counts},
    {"GET", "/v1/users/{user}/changes", ACCESS_USER, SYNC | TAKES(WAIT), answer_changes},
    {"GET", "/v1/users/{user}/inbox", ACCESS_USER, PAGES, READ(read_page)},
    {"POST", "/v1/notifications", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_PUBLISH)},
    {"GET", "/v1/notifications", ACCESS_ADMIN, LIST, READ(list_notifications)},
    {"POST", "/v1/users/{user}/marks", ACCESS_USER, PLAIN, WRITE(BELFRY_MARK)},
    {"GET", "/v1/users/{user}/events", ACCESS_USER, SYNC | TAKES(TOKEN), answer_events},
    {"GET", "/v1/users/{user}/inbox/{id}", ACCESS_USER, PLAIN, READ(read_item)},
    {"GET", "/v1/users/{user}/mutes", ACCESS_USER, PLAIN, READ(read_mutes)},
    {"PUT", "/v1/users/{user}/mutes", ACCESS_USER, PLAIN, WRITE(BELFRY_PUT_MUTES)},

    {"POST", "/v1/notifications/batch", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_PUBLISH_BATCH)},
    {"GET", "/v1/notifications/by-key/{key}", ACCESS_ADMIN, PLAIN, READ(read_notification)},
    {"PUT", "/v1/notifications/by-key/{key}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_REPLACE)},
    {"PATCH", "/v1/notifications/by-key/{key}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_EDIT)},
    {"DELETE", "/v1/notifications/by-key/{key}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_RETRACT)},
    {"GET", "/v1/notifications/{id}", ACCESS_ADMIN, PLAIN, READ(read_notification)},
    {"PATCH", "/v1/notifications/{id}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_EDIT)},
    {"DELETE", "/v1/notifications/{id}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_RETRACT)},
    {"GET", "/v1/notifications/{id}/readers", ACCESS_ADMIN, LIST, READ(list_readers)},
    {"POST", "/v1/keys/resolve", ACCESS_ADMIN, PLAIN, READ(resolve_keys)},
    {"POST", "/v1/audience/count", ACCESS_ADMIN, PLAIN, READ(count_audience)},
    {"POST", "/v1/marks", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_MARK_BATCH)},

    {"GET", "/v1/users", ACCESS_ADMIN, LIST, READ(list_users)},
    {"POST", "/v1/users", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_PUT_USERS)},
    {"GET", "/v1/users/{user}", ACCESS_ADMIN, PLAIN, READ(read_user)},
    {"PUT", "/v1/users/{user}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_PUT_USER)},
    {"PATCH", "/v1/users/{user}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_PATCH_USER)},
    {"DELETE", "/v1/users/{user}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_ERASE_USER)},
    {"POST", "/v1/users/{user}/tokens", ACCESS_ADMIN, PLAIN, STORELESS(answer_token)},
    {"GET", "/v1/users/{user}/explain/{id}", ACCESS_ADMIN, PLAIN, READ(explain)},
    {"DELETE", "/v1/tenants/{tenant}", ACCESS_ADMIN, PLAIN, WRITE(BELFRY_ERASE_TENANT)},

    {"GET", "/v1/stats", ACCESS_ADMIN, PLAIN, answer_stats},
    {"GET", "/v1/backup", ACCESS_ADMIN, NO_PARAMETERS, answer_backup},
    {"GET", "/metrics", ACCESS_ADMIN, NO_PARAMETERS, STORELESS(answer_metrics)},
    {"GET", "/healthz", ACCESS_ANYONE, NO_PARAMETERS, answer_health},
    {"GET", "/openapi.json", ACCESS_ANYONE, NO_PARAMETERS, STATIC_FILE(answer_openapi)},
    {"GET", "/belfry.js", ACCESS_ANYONE, NO_PARAMETERS, STATIC_FILE(answer_browser_client)},
};

const size_t route_count = G_N_ELEMENTS(routes);
