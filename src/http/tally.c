#include "http/tally.h"

const unsigned tally_statuses[TALLY_STATUSES] = {200, 201, 204, 304, 400, 401, 403, 404, 405,
                                                 409, 410, 413, 414, 429, 431, 500, 503, 507};

const int64_t tally_bounds_us[TALLY_BUCKETS] = {
    25, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 100000, 250000, 1000000, 5000000, INT64_MAX};

/* With one writer, this needs no locked instruction. */
static void add(_Atomic uint64_t *counter, uint64_t amount)
{
    uint64_t before = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, before + amount, memory_order_relaxed);
}

void tally_status(struct tally *tally, unsigned status)
{
    size_t index = 0;
    while (index + 1 < TALLY_STATUSES && tally_statuses[index] < status) {
        index++;
    }
    add(&tally->statuses[index], 1);
}

void tally_duration(struct tally *tally, int64_t duration_us)
{
    size_t index = 0;
    while (tally_bounds_us[index] < duration_us) {
        index++;
    }
    add(&tally->buckets[index], 1);
    add(&tally->total_us, (uint64_t)duration_us);
}

void tally_merge(struct tally *total, const struct tally *part)
{
    for (size_t i = 0; i < TALLY_STATUSES; i++) {
        add(&total->statuses[i], part->statuses[i]);
    }
    for (size_t i = 0; i < TALLY_BUCKETS; i++) {
        add(&total->buckets[i], part->buckets[i]);
    }
    add(&total->total_us, part->total_us);
}
