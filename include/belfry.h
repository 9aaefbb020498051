/*
 * libbelfry: a notification inbox in one folder.
 *
 * Writes are commands, parsed from the JSON that the HTTP API takes and answered once they are
 * on disk. Reads go through a reader and append the JSON that the HTTP API gives to a buffer.
 *
 * Throughout:
 * - Names are UTF-8 strings that end in NUL. A NULL tenant is the default tenant.
 * - Times are milliseconds since 1970-01-01T00:00:00Z.
 * - Pointers passed in are borrowed for the call only, unless the function says otherwise.
 * - A function that fails fills `error`, changes nothing and appends nothing.
 * - Running out of memory ends the process. Every acknowledged write survives that.
 */
#ifndef BELFRY_H
#define BELFRY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define BELFRY_VERSION "0.1.0"

/* ---- Errors and buffers ---- */

/* Each status, with the code that names it in an answer. */
#define BELFRY_STATUSES(X)                                                                         \
    X(BELFRY_OK, "ok")                                                                             \
    X(BELFRY_INVALID, "invalid")         /* bad input, or input past a limit */                    \
    X(BELFRY_TOO_LARGE, "too_large")     /* input past a limit in bytes */                         \
    X(BELFRY_NOT_FOUND, "not_found")     /* no such notification, for this caller */               \
    X(BELFRY_CONFLICT, "conflict")       /* a known key with other content */                      \
    X(BELFRY_RESYNC, "resync")           /* the cursor cannot go on: reload the inbox */           \
    X(BELFRY_FULL, "disk_full")          /* reads go on; writes resume when there is room */       \
    X(BELFRY_OVERLOADED, "overloaded")   /* the write queue is full: try again */                  \
    X(BELFRY_UNAVAILABLE, "unavailable") /* the cluster's log is out of reach: try again */        \
    X(BELFRY_SLOW, "slow")               /* a hasty reader declined: use a patient one */          \
    X(BELFRY_DAMAGED, "damaged")         /* a stored record is missing or fails its checksum */    \
    X(BELFRY_IO, "io")                   /* the system refused a read, write or sync */            \
    X(BELFRY_LOCKED, "locked")           /* another process has the folder open */                 \
    X(BELFRY_FORMAT, "format")           /* the store belongs to a newer release */                \
    X(BELFRY_MEMORY_FULL, "memory_full") /* the write could exceed index_memory_bytes */

#define BELFRY_STATUS_ENUM(name, code) name,
typedef enum belfry_status { BELFRY_STATUSES(BELFRY_STATUS_ENUM) } belfry_status;
#undef BELFRY_STATUS_ENUM

/* A static string such as "not_found". */
const char *belfry_status_code(belfry_status status);

typedef struct belfry_error {
    belfry_status status;
    char message[512]; /* valid UTF-8 on one line; names the field or limit at fault */
} belfry_error;

/* Growing bytes. Start from {0}; set `size` to 0 to reuse. `data` comes from malloc. */
typedef struct belfry_buffer {
    char *data; /* not NUL-terminated */
    size_t size;
    size_t capacity;
} belfry_buffer;

void belfry_buffer_free(belfry_buffer *buffer);

/* ---- The engine ---- */

/* An open store and its writer thread. Any thread may use it. */
typedef struct belfry belfry;

/* Start from {0}: a zero selects the default. */
typedef struct belfry_options {
    const char *directory;    /* required; created if missing */
    uint64_t change_log;      /* keep this many changes, to twice as many; default 1,000,000 */
    int64_t max_age_ms;       /* drop notifications this long after they arrived */
    uint64_t max_count;       /* keep only this many notifications, those that arrived last */
    size_t inbox_cache_bytes; /* users' flags and counts; default 256 MiB */
    size_t view_cache_bytes;  /* sorted lists behind deep pages; default 256 MiB */

    /* Replaces the system clock. Called from the writer thread. */
    int64_t (*clock)(void *context);
    /* Hears of failures in background work, which no caller would. Called from any thread. */
    void (*report)(void *context, const belfry_error *error);
    void *context;

    /*
     * Limit on the estimated size of the in-memory index. A publish or edit that could exceed it
     * fails with BELFRY_MEMORY_FULL. The default is derived from the process's memory limit.
     */
    size_t index_memory_bytes;
    /* Permits a mass removal while opening, which belfry_open otherwise rejects or postpones. */
    bool confirm_retention;
} belfry_options;

/*
 * Opens or creates the store, and upgrades an earlier format. A mass removal is one of more than
 * 1,000 notifications and more than half of the store. If it would follow from a max_age_ms or
 * max_count that is stricter than the stored setting, this fails with BELFRY_CONFLICT. If it would
 * follow from the clock, it is reported and postponed for an hour.
 */
belfry_status belfry_open(const belfry_options *options, belfry **engine, belfry_error *error);

/* Finishes the submitted commands, then frees the engine. Free its readers and watches first. */
void belfry_close(belfry *engine);

/* A caller's scratch space for reads. One thread at a time may use it. */
typedef struct belfry_reader belfry_reader;

typedef enum belfry_pace {
    BELFRY_PATIENT, /* takes as long as the answer needs */
    BELFRY_HASTY    /* for event loops: gives BELFRY_SLOW in place of a long wait or long work */
} belfry_pace;

belfry_reader *belfry_reader_new(belfry *engine, belfry_pace pace);
void belfry_reader_free(belfry_reader *reader);

/* ---- Writes ---- */

typedef enum belfry_action {
    /*                       needs             answer */
    BELFRY_PUBLISH,       /* body              {"id"}, with "gone" for some retries */
    BELFRY_PUBLISH_BATCH, /* body              {"ids"} */
    BELFRY_REPLACE,       /* key, body         {"id"} */
    BELFRY_EDIT,          /* id or key, body   the notification */
    BELFRY_RETRACT,       /* id or key         none */
    BELFRY_PUT_USER,      /* user, body        the user */
    BELFRY_PATCH_USER,    /* user, body        the user */
    BELFRY_PUT_USERS,     /* body              {"count"} */
    BELFRY_PUT_MUTES,     /* user, body        {"muted"} */
    BELFRY_MARK,          /* user, body        {"counts"} */
    BELFRY_MARK_BATCH,    /* body              {"count", "unmatched"} */
    BELFRY_ERASE_USER,    /* user              none */
    BELFRY_ERASE_TENANT   /* tenant            none */
} belfry_action;

typedef struct belfry_request {
    belfry_action action;
    const char *tenant;
    const char *user;
    const char *key; /* when NULL, `id` names the notification */
    uint64_t id;
    const char *body; /* JSON */
    size_t body_size;
} belfry_request;

/* Runs one request and waits until it is on disk. `answer` may be NULL. */
belfry_status belfry_write(belfry_reader *reader, const belfry_request *request,
                           belfry_buffer *answer, belfry_error *error);

/* The same in steps, for callers that cannot wait: parse, submit, answer, free. */
typedef struct belfry_command belfry_command;

/* Validates a request, in time linear in its body, and copies what it needs. */
belfry_status belfry_command_parse(const belfry_request *request, belfry_command **command,
                                   belfry_error *error);

/*
 * Queues a command. Unless this fails, `done` is called once, from the writer thread, when the
 * command is on disk and visible, or refused. `done` must be quick and must not call the library.
 * The command belongs to the engine until then. Commands are applied in the order submitted.
 */
belfry_status belfry_submit(belfry *engine, belfry_command *command, void (*done)(void *context),
                            void *context, belfry_error *error);

/*
 * Appends the response of a command that is done. It describes that write, whatever was written
 * since; only "counts" and "state_bytes" are read now. May be repeated after BELFRY_SLOW.
 */
belfry_status belfry_command_answer(belfry_reader *reader, const belfry_command *command,
                                    belfry_buffer *answer, belfry_error *error);

/* Whether a BELFRY_PUBLISH that is done was the retry of a known key. */
bool belfry_command_repeated(const belfry_command *command);

void belfry_command_free(belfry_command *command);

/* ---- A user's reads ---- */

typedef struct belfry_user {
    const char *tenant;
    const char *id;
} belfry_user;

typedef enum belfry_show {
    BELFRY_SHOW_ALL,
    BELFRY_SHOW_UNREAD,
    BELFRY_SHOW_READ,
    BELFRY_SHOW_UNSEEN
} belfry_show;

typedef enum belfry_archived {
    BELFRY_ARCHIVED_FALSE,
    BELFRY_ARCHIVED_TRUE,
    BELFRY_ARCHIVED_ANY
} belfry_archived;

/* {0} is the first 50 items, newest first, less archived ones. */
typedef struct belfry_page_query {
    belfry_show status;
    belfry_archived archived;
    const char *const *tags; /* an item needs at least one of them */
    size_t tag_count;
    const int64_t *from_ms;  /* inclusive; NULL for no bound */
    const int64_t *until_ms; /* exclusive; NULL for no bound */
    bool ascending;
    uint64_t limit;
    uint64_t page;     /* from 1 */
    const char *after; /* the `next` of the page before; not with `page` */
} belfry_page_query;

belfry_status belfry_read_page(belfry_reader *reader, belfry_user user,
                               const belfry_page_query *query, belfry_buffer *answer,
                               belfry_error *error);

belfry_status belfry_read_item(belfry_reader *reader, belfry_user user, uint64_t id,
                               belfry_buffer *answer, belfry_error *error);

/* Equal counts give equal bytes, so a hash of the answer serves as an ETag. */
belfry_status belfry_read_counts(belfry_reader *reader, belfry_user user, belfry_buffer *answer,
                                 belfry_error *error);

belfry_status belfry_read_mutes(belfry_reader *reader, belfry_user user, belfry_buffer *answer,
                                belfry_error *error);

/*
 * For callers that take marks and mutes from users themselves: BELFRY_OVERLOADED if the request
 * may be bulky, and this user's bulky changes already fill their share of the change log.
 */
belfry_status belfry_check_share(belfry_reader *reader, const belfry_request *request,
                                 belfry_error *error);

/* ---- Sync ---- */

/* Room for a cursor and its NUL. Cursors hold only letters, digits, '-' and '_'. */
#define BELFRY_CURSOR_SIZE 32

/* One client's wait for changes. One thread at a time may use it, always for the same user. */
typedef struct belfry_watch belfry_watch;

/* `wake` is called from the writer thread. It must be quick and must not call the library. */
belfry_watch *belfry_watch_new(belfry *engine, void (*wake)(void *context), void *context);

/* Once this returns, `wake` is neither running nor called again. */
void belfry_watch_free(belfry_watch *watch);

typedef struct belfry_changes_query {
    const char *cursor; /* NULL: no changes, and the present position */
    uint64_t limit;     /* default 100 */

    /*
     * Optional. An answer without `more` arms the watch: it wakes once, when something may have
     * changed for this user, which can be before the call returns. Asking again with the watch
     * and that answer's cursor cannot fall off the log through other people's traffic.
     */
    belfry_watch *watch;
} belfry_changes_query;

/* What a caller needs to know of an answer without parsing it. */
typedef struct belfry_changes_summary {
    size_t count;
    bool more;
    char cursor[BELFRY_CURSOR_SIZE];
} belfry_changes_summary;

/* The answer holds no line break. `summary` may be NULL, and may hold the query's cursor. */
belfry_status belfry_read_changes(belfry_reader *reader, belfry_user user,
                                  const belfry_changes_query *query, belfry_buffer *answer,
                                  belfry_changes_summary *summary, belfry_error *error);

/* ---- An administrator's reads ---- */

/* The notification with its `to` and `key`. When `key` is NULL, `id` names it. */
belfry_status belfry_read_notification(belfry_reader *reader, const char *tenant, uint64_t id,
                                       const char *key, belfry_buffer *answer, belfry_error *error);

/* {"id", "labels", "muted", "since", "registered", "state_bytes"}, for any id. */
belfry_status belfry_read_user(belfry_reader *reader, belfry_user user, belfry_buffer *answer,
                               belfry_error *error);

/* {"notifications", "total", "next"}, by rising id. `next` is the `after` to go on with. */
belfry_status belfry_list_notifications(belfry_reader *reader, const char *tenant, uint64_t after,
                                        uint64_t limit, belfry_buffer *answer, belfry_error *error);

/* {"users", "next"}: registered users by id, from the first if `after` is NULL. */
belfry_status belfry_list_users(belfry_reader *reader, const char *tenant, const char *after,
                                uint64_t limit, belfry_buffer *answer, belfry_error *error);

/* {"users", "next"}: the ids of the users who see a notification and have read it. */
belfry_status belfry_list_readers(belfry_reader *reader, const char *tenant, uint64_t id,
                                  const char *after, uint64_t limit, belfry_buffer *answer,
                                  belfry_error *error);

/* {"keys": [...]} gives {"ids": [...]}, with null for a key that is not known. */
belfry_status belfry_resolve_keys(belfry_reader *reader, const char *tenant, const char *body,
                                  size_t body_size, belfry_buffer *answer, belfry_error *error);

/*
 * {"to": ...} gives {"count"}: the number of users that it would reach now. `everyone` counts the
 * registered users, and `users` counts the distinct listed names, registered or not.
 */
belfry_status belfry_count_audience(belfry_reader *reader, const char *tenant, const char *body,
                                    size_t body_size, belfry_buffer *answer, belfry_error *error);

/* {"visible", "reason", "message"}: why a user does or does not see a notification. */
belfry_status belfry_explain(belfry_reader *reader, belfry_user user, uint64_t id,
                             belfry_buffer *answer, belfry_error *error);

/* ---- Operations ---- */

typedef struct belfry_stats {
    uint64_t notifications; /* that exist now */
    uint64_t latest_id;
    uint64_t tenants;
    uint64_t rules;
    uint64_t changes;      /* since the store was made */
    uint64_t changes_kept; /* in the change log */
    uint64_t file_bytes;
    uint64_t watches;
    uint64_t queued_commands;
    uint64_t inbox_cache_bytes;
    uint64_t view_cache_bytes;
    /* Since the engine was opened: */
    uint64_t commands;
    uint64_t commits;
    uint64_t commit_failures;
    uint64_t commit_time_us;
    uint64_t inbox_cache_hits;
    uint64_t inbox_cache_misses;
    uint64_t views_built;
    uint64_t resyncs;
    /* Current values: */
    uint64_t index_bytes;           /* estimated size of the in-memory index */
    uint64_t index_limit_bytes;     /* see index_memory_bytes */
    uint64_t postponed_removals;    /* notifications in a postponed mass removal */
    uint64_t overdue_notifications; /* expired and hidden from reads, but still stored */
} belfry_stats;

void belfry_read_stats(belfry *engine, belfry_stats *stats);

/* Appends {"tenant", "notifications"} for one tenant, which need not exist. */
belfry_status belfry_read_tenant_stats(belfry_reader *reader, const char *tenant,
                                       belfry_buffer *response, belfry_error *error);

/* Fails once the engine can serve nothing more until it is opened again. */
belfry_status belfry_health(belfry *engine, belfry_error *error);

/* The file in a store's folder that holds its data, but for what is in data.wal, if that exists. */
#define BELFRY_DATA_FILE "data.mdb"

/* Writes a consistent, compacted BELFRY_DATA_FILE to a file or pipe. Reads and writes go on. */
belfry_status belfry_backup(belfry *engine, int descriptor, belfry_error *error);

/* Takes one line without its line break, valid during the call. Returns false to stop. */
typedef bool (*belfry_line_sink)(void *context, const char *line, size_t size);

/*
 * Verifies the store in a folder that no process has open, and changes nothing in it. Each fault
 * goes to `sink`, and any fault gives BELFRY_DAMAGED.
 */
belfry_status belfry_check(const char *directory, belfry_line_sink sink, void *context,
                           belfry_error *error);

/* In the order in which to import them. */
typedef enum belfry_part {
    BELFRY_PART_USERS,
    BELFRY_PART_NOTIFICATIONS,
    BELFRY_PART_MARKS
} belfry_part;

/*
 * Sends one part of every tenant to `sink`, as the JSON Lines that `belfry import` reads. It is no
 * snapshot while others write, so export from a backup. A sink that stops gives BELFRY_IO.
 */
belfry_status belfry_export(belfry *engine, belfry_part part, belfry_line_sink sink, void *context,
                            belfry_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
