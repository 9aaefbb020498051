/* One loop's count of the answers to one route. That loop writes it, and any thread may read. */
#ifndef HTTP_TALLY_H
#define HTTP_TALLY_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define TALLY_STATUSES 18
#define TALLY_BUCKETS 14

extern const unsigned tally_statuses[TALLY_STATUSES];
extern const int64_t tally_bounds_us[TALLY_BUCKETS]; /* inclusive; the last is INT64_MAX */

struct tally {
    _Atomic uint64_t statuses[TALLY_STATUSES];
    _Atomic uint64_t buckets[TALLY_BUCKETS];
    _Atomic uint64_t total_us;
};

void tally_status(struct tally *tally, unsigned status);
void tally_duration(struct tally *tally, int64_t duration_us);
void tally_merge(struct tally *total, const struct tally *part);

#endif
