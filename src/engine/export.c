/* belfry_export. It goes record by record, so that no snapshot is open while the sink runs. */
#include "base/json.h"
#include "engine/engine.h"
#include "query/notifications.h"

#include <inttypes.h>

/* So that a line fits in a request with room to spare. */
#define KEYS_PER_LINE 1000

struct progress {
    belfry_part part;
    uint64_t tenant_number;
    belfry_buffer tenant; /* its name */
    belfry_buffer key;    /* of the last account, or empty at the start */
    uint64_t id;          /* of the tenant's last notification, or 0 */
    bool ended;
    struct buckets portions; /* by id: how many each of the large audiences takes */
};

/* NULL if there is no such tenant. Needs the index's lock. */
static const struct tenant *enter_tenant(const struct index *index, struct progress *progress,
                                         uint64_t number)
{
    const struct tenant *tenant = id_map_get(&index->tenants, number);
    progress->tenant_number = number;
    progress->tenant.size = 0;
    buffer_append(&progress->tenant, tenant != NULL ? tenant->name : SLICE(""));
    return tenant;
}

static void begin_line(const struct progress *progress, const char *field, struct slice value,
                       belfry_buffer *lines)
{
    buffer_append_byte(lines, '{');
    if (progress->tenant.size > 0) {
        buffer_append_text(lines, "\"tenant\":");
        json_append_string(lines, buffer_slice(&progress->tenant));
    }
    json_separate(lines);
    buffer_append_text(lines, field);
    json_append_string(lines, value);
}

static belfry_status export_user(belfry_reader *reader, const struct progress *progress,
                                 const struct record *record, belfry_buffer *lines)
{
    struct account account;
    TRY(account_decode(reader->txn, record, &account));
    if (!profile_equal(&account.profile, &PROFILE_BLANK)) {
        begin_line(progress, "\"id\":", record_name(record), lines);
        buffer_append_byte(lines, ',');
        profile_append_json(lines, &account.profile);
        buffer_printf(lines, ",\"registered\":%s}\n",
                      account.profile.registered ? "true" : "false");
    }
    return BELFRY_OK;
}

/* Marks name notifications by key, so one that has none is given one that no other store makes. */
static struct slice key_of(const struct header *header, const struct payload *payload,
                           uint32_t portion, char made[LIMIT_NAME_BYTES])
{
    g_snprintf(made, LIMIT_NAME_BYTES, "export:%" PRId64 ":%" PRIu64 ":%" PRIu32,
               header->arrived_ms, header->id, portion + 1);
    return payload->key.size > 0 && portion == 0 ? payload->key : slice_of(made);
}

static belfry_status export_notification(belfry_reader *reader, const struct progress *progress,
                                         const struct header *header, const struct record *record,
                                         belfry_buffer *lines)
{
    struct payload payload;
    struct portion portion = {0};
    TRY(payload_load(reader->txn, header->id, &payload));
    TRY(notification_count_portions(reader, header, record, &portion.count));
    for (; portion.index < portion.count; portion.index++) {
        char made[LIMIT_NAME_BYTES];
        begin_line(progress, "\"key\":", key_of(header, &payload, portion.index, made), lines);
        TRY(notification_append_to(reader, header, record, &portion, nullptr, lines));
        for (enum piece piece = PIECE_TIME; piece < PIECE_COUNT; piece++) {
            buffer_append(lines, payload.pieces[piece]);
        }
        buffer_append_text(lines, "}\n");
    }
    return BELFRY_OK;
}

/* Steps to the next account, and appends its line if users are being exported. */
static belfry_status step_to_user(belfry_reader *reader, void *context, belfry_buffer *lines)
{
    struct progress *progress = context;
    struct record record;
    TRY(reader_open(reader));
    TRY(txn_seek(reader->txn, TABLE_USERS, buffer_slice(&progress->key), &record));
    if (record.found && slice_equal(record.key, buffer_slice(&progress->key))) {
        TRY(txn_next(reader->txn, &record));
    }
    progress->ended = !record.found;
    if (progress->ended) {
        return BELFRY_OK;
    }
    reader_lock(reader);
    bool known = enter_tenant(reader->index, progress, record_number(&record)) != NULL;
    reader_unlock(reader);
    TRY(known ? BELFRY_OK : reader_stale(reader));
    TRY(progress->part == BELFRY_PART_USERS ? export_user(reader, progress, &record, lines)
                                            : BELFRY_OK);
    progress->key.size = 0;
    buffer_append(&progress->key, record.key);
    return BELFRY_OK;
}

/* The next notification's id, or 0. Going tenant by tenant lets an import send full batches. */
static uint64_t next_id(const struct index *index, struct progress *progress)
{
    for (uint64_t number = progress->tenant_number; number < id_map_end(&index->tenants);
         number++) {
        const struct tenant *tenant = enter_tenant(index, progress, number);
        if (tenant != NULL && tenant->ids.size > 0 &&
            buckets_last(&tenant->ids).id > progress->id) {
            struct place place = buckets_advance(&tenant->ids, (struct place){0}, progress->id + 1);
            return buckets_at(&tenant->ids, place).id;
        }
        progress->id = 0;
    }
    return 0;
}

static belfry_status step_to_notification(belfry_reader *reader, void *context,
                                          belfry_buffer *lines)
{
    struct progress *progress = context;
    struct header header;
    struct record record;
    reader_lock(reader);
    uint64_t id = next_id(reader->index, progress);
    reader_unlock(reader);
    TRY(reader_open(reader));
    TRY(header_load(reader->txn, progress->tenant_number, id, &header, &record));
    TRY(header.id != 0 ? export_notification(reader, progress, &header, &record, lines)
                       : BELFRY_OK);
    progress->id = id;
    progress->ended = id == 0;
    return BELFRY_OK;
}

/* Counting reads every name of a long list, and many users' marks may ask. */
static belfry_status count_portions(belfry_reader *reader, struct progress *progress,
                                    const struct header *header, const struct record *record,
                                    uint32_t *count)
{
    struct pair known = {.id = header->id};
    if (buckets_have(&progress->portions, BY_ID, known)) {
        struct place place = buckets_seek(&progress->portions, BY_ID, known);
        *count = (uint32_t)buckets_at(&progress->portions, place).value;
        return BELFRY_OK;
    }
    TRY(notification_count_portions(reader, header, record, count));
    if (record->sealed_tail.size > KIB) {
        buckets_insert(&progress->portions, BY_ID, (struct pair){*count, header->id});
    }
    return BELFRY_OK;
}

enum which_keys { KEY_OF_FIRST, KEY_OF_LAST, KEYS_OF_ALL };

/* Those of a notification's portions. */
static belfry_status append_keys(const struct visit *visit, struct progress *progress, uint64_t id,
                                 enum which_keys which)
{
    struct header header;
    struct payload payload;
    struct record record;
    uint32_t portions = 1;
    TRY(reader_fetch(visit->reader, TABLE_HEADERS, id, &record));
    TRY(header_decode(visit->reader->txn, &record, &header));
    TRY(payload_load(visit->reader->txn, id, &payload));
    if (which != KEY_OF_FIRST) {
        TRY(count_portions(visit->reader, progress, &header, &record, &portions));
    }
    for (uint32_t portion = which == KEY_OF_LAST ? portions - 1 : 0; portion < portions;
         portion++) {
        char made[LIMIT_NAME_BYTES];
        json_separate(visit->answer);
        json_append_string(visit->answer, key_of(&header, &payload, portion, made));
    }
    return BELFRY_OK;
}

/* Some of a tenant's notifications, one after another by id, that have the same flags. */
struct stretch {
    struct place first;
    uint32_t count;
    bool hidden;
};

/* A range marks just what the user sees in it. Hidden notifications are named one by one. */
static belfry_status export_mark(const struct visit *visit, struct progress *progress,
                                 struct stretch stretch, struct flag_change change)
{
    const struct buckets *ids = &visit->inbox->scope.tenant->ids;
    begin_line(progress, "\"user\":", visit->user, visit->answer);
    buffer_append_byte(visit->answer, ',');
    mark_append_set(visit->answer, change);
    buffer_append_text(visit->answer,
                       stretch.hidden ? ",\"hidden\":true,\"ids\":[" : ",\"range\":[");
    for (uint32_t i = 0; i < (stretch.hidden ? stretch.count : 2); i++) {
        uint32_t offset = stretch.hidden ? i : i * (stretch.count - 1);
        struct place at = buckets_select(ids, (uint64_t)buckets_rank(ids, stretch.first) + offset);
        enum which_keys end = i == 0 ? KEY_OF_FIRST : KEY_OF_LAST;
        TRY(append_keys(visit, progress, buckets_at(ids, at).id,
                        stretch.hidden ? KEYS_OF_ALL : end));
    }
    buffer_append_text(visit->answer, "]}\n");
    return BELFRY_OK;
}

/* Setting `read` sets `seen`, so an item that is read but not seen takes a second mark. */
static belfry_status export_stretch(const struct visit *visit, struct progress *progress,
                                    struct stretch stretch, uint8_t flags)
{
    TRY(export_mark(visit, progress, stretch, (struct flag_change){flags, flags}));
    return (flags & (FLAG_READ | FLAG_SEEN)) == FLAG_READ
               ? export_mark(visit, progress, stretch, (struct flag_change){FLAG_SEEN, 0})
               : BELFRY_OK;
}

static belfry_status export_runs(const struct visit *visit, struct progress *progress,
                                 const struct buckets *runs, bool hidden)
{
    const struct buckets *ids = &visit->inbox->scope.tenant->ids;
    struct place first = {0};
    for (struct place run = {0}; !buckets_at_end(runs, run); buckets_next(runs, &run)) {
        struct place end = buckets_advance(ids, first, buckets_at(runs, run).id);
        uint8_t flags = (uint8_t)runs_before(runs, run);
        for (uint32_t left = buckets_distance(ids, first, end); flags != 0 && left > 0;) {
            struct stretch stretch = {first, hidden ? MIN(left, KEYS_PER_LINE) : left, hidden};
            TRY(export_stretch(visit, progress, stretch, flags));
            first = buckets_select(ids, (uint64_t)buckets_rank(ids, first) + stretch.count);
            left -= stretch.count;
        }
        first = end;
    }
    return BELFRY_OK;
}

static belfry_status export_marks(const struct visit *visit, void *progress)
{
    struct inbox *inbox = visit->inbox;
    if (flags_are_empty(&inbox->flags)) {
        return BELFRY_OK;
    }
    TRY(flags_prune(visit->reader, &inbox->scope, &inbox->flags));
    TRY(export_runs(visit, progress, &inbox->flags.shown, false));
    return export_runs(visit, progress, &inbox->flags.parked, true);
}

static belfry_status send_lines(struct slice lines, belfry_line_sink sink, void *context,
                                belfry_error *error)
{
    while (lines.size > 0) {
        size_t size = (size_t)((const char *)memchr(lines.data, '\n', lines.size) - lines.data);
        if (!sink(context, lines.data, size)) {
            return FAIL(error, BELFRY_IO, "the export could not be written");
        }
        lines = (struct slice){lines.data + size + 1, lines.size - size - 1};
    }
    return BELFRY_OK;
}

static belfry_status next_lines(belfry_reader *reader, struct progress *progress,
                                belfry_buffer *lines, belfry_error *error)
{
    lines->size = 0;
    TRY(reader_run(
        reader, progress->part == BELFRY_PART_NOTIFICATIONS ? step_to_notification : step_to_user,
        progress, lines, error));
    if (progress->ended || progress->part != BELFRY_PART_MARKS) {
        return BELFRY_OK;
    }
    struct slice user = record_name(&(struct record){.key = buffer_slice(&progress->key)});
    return reader_visit(reader, buffer_slice(&progress->tenant), user, export_marks, progress,
                        lines, error);
}

belfry_status belfry_export(belfry *engine, belfry_part part, belfry_line_sink sink, void *context,
                            belfry_error *error)
{
    belfry_reader *reader = belfry_reader_new(engine, BELFRY_PATIENT);
    reader->shows_overdue = true;
    struct progress progress = {part};
    belfry_buffer lines = {0};
    belfry_status status = BELFRY_OK;
    while (status == BELFRY_OK && !progress.ended) {
        status = next_lines(reader, &progress, &lines, error);
        if (status == BELFRY_OK) {
            status = send_lines(buffer_slice(&lines), sink, context, error);
        }
    }
    belfry_buffer_free(&lines);
    belfry_buffer_free(&progress.tenant);
    belfry_buffer_free(&progress.key);
    buckets_free(&progress.portions);
    belfry_reader_free(reader);
    return status;
}
