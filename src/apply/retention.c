/* What goes with time: expired and aged notifications, the ring's oldest, and old keys. */
#include "apply/actions.h"

/* One command removes at most this many. If more are due, another follows at once. */
#define REMOVALS_BY_TIME 8192
#define REMOVALS_BY_COUNT 100000

static belfry_status fire(struct writer *writer, const struct record *timer)
{
    struct key own;
    struct key key;
    struct record record;
    uint64_t id = record_second_number(timer);
    if (timer->key.size != 16 || timer->head.size > sizeof key.bytes) {
        return DAMAGED(&writer->txn, TABLE_TIMERS, timer->key, "is malformed");
    }
    struct slice forgotten = {memcpy(key.bytes, timer->head.data, timer->head.size),
                              timer->head.size};
    TRY(txn_delete(&writer->txn, TABLE_TIMERS, key_numbers(&own, record_number(timer), id)));
    if (forgotten.size > 0) {
        return txn_delete(&writer->txn, TABLE_KEYS, forgotten);
    }
    TRY(txn_find(&writer->txn, TABLE_HEADERS, key_number(&key, id), &record));
    return record.found ? notification_remove(writer, &record) : BELFRY_OK;
}

static belfry_status fire_timers(struct writer *writer, const struct retention_scan *scan)
{
    for (int i = 0; i < REMOVALS_BY_TIME; i++) {
        struct record timer;
        TRY(retention_find_timer(scan, &timer));
        if (timer_get_deadline_ms(&timer) > writer->now_ms) {
            break;
        }
        TRY(fire(writer, &timer));
    }
    return BELFRY_OK;
}

static belfry_status remove_oldest(struct writer *writer, const struct retention_scan *scan,
                                   int max_aged_count)
{
    for (int removed_count = 0; removed_count < REMOVALS_BY_COUNT; removed_count++) {
        struct key key;
        struct record oldest;
        struct aged_candidate candidate = {.aged_ms = INT64_MAX};
        if (retention_count_excess(scan->retention, &writer->ledger) == 0) {
            TRY(removed_count < max_aged_count ? retention_find_aged_candidate(scan, &candidate)
                                               : BELFRY_OK);
            if (candidate.aged_ms > writer->now_ms) {
                break;
            }
        }
        TRY(txn_seek(&writer->txn, TABLE_HEADERS,
                     candidate.min_id > 0 ? key_number(&key, candidate.min_id) : SLICE(""),
                     &oldest));
        if (!oldest.found) {
            break;
        }
        TRY(notification_remove(writer, &oldest));
    }
    return BELFRY_OK;
}

belfry_status apply_retention(struct writer *writer, const struct envelope *envelope)
{
    const struct retention_scan scan = {
        .txn = &writer->txn,
        .retention = retention_take(&(struct decoder){.rest = envelope->entries}),
        .now_ms = writer->now_ms,
        .future_prefix = &writer->future_prefix};
    writer->ledger.max_age_ms = scan.retention.max_age_ms;
    writer->ledger.max_count = scan.retention.max_count;
    if (writer->now_ms > scan.retention.valid_until_ms) {
        return remove_oldest(writer, &scan, 0);
    }
    TRY(fire_timers(writer, &scan));
    return remove_oldest(writer, &scan, REMOVALS_BY_TIME);
}
