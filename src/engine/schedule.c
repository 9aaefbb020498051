/* When upkeep runs. Trimming must keep pace with writes; the other chores give way to them. */
#include "apply/upkeep.h"
#include "engine/engine.h"

/* The log is trimmed by this many changes at a time. */
#define TRIM_STEP 8192

/* It is held back by up to this many for a client that was woken and has yet to read. */
#define TRIM_HOLD 65536

/* Past this many steps behind, writes wait for it. */
#define TRIM_BACKLOG_STEPS 4

#define TRIM_US 20000
#define CHORE_US 5000
#define REST_PER_CHORE 9 /* so chores take a tenth of the writer's time */
#define RETRY_US 1000000

/* Marks pile up during a rest. Without a limit, each slow fold would make the next one slower. */
#define LONGEST_REST_US 1000000

/* Flags are swept once this share of the notifications has gone since the last sweep. */
#define SWEEP_SHARE 8

/*
 * Returns how many changes the log should keep. Marks are never rejected for lack of memory, and
 * rejected publishes do not advance the log, so it is halved while it crowds a nearly full index.
 */
static uint64_t get_target_log_length(const belfry *engine)
{
    const struct index *index = &engine->replica.index;
    uint64_t limit_bytes = engine->options.index_memory_bytes;
    bool is_crowding = index_estimate_bytes(index) > limit_bytes / 4 * 3 &&
                       index_estimate_log_bytes(index) > limit_bytes / 8;
    return MIN(engine->replica.change_log,
               is_crowding ? (index->head.change - index->floor) / 2 : UINT64_MAX);
}

/* How many changes the log could lose now. Less than a step counts as none. */
static uint64_t trimmable(belfry *engine)
{
    const struct index *index = &engine->replica.index;
    uint64_t target_length = get_target_log_length(engine);
    uint64_t step = CLAMP(target_length / 2, 1, TRIM_STEP);
    if (index->head.change - index->floor < target_length + step) {
        return 0;
    }
    uint64_t floor = index->head.change - target_length;
    uint64_t needed = watches_oldest_needed(&engine->replica.watches,
                                            MAX(index->floor, floor - MIN(floor, TRIM_HOLD)));
    uint64_t count = MIN(floor, needed) - index->floor;
    return count >= step ? count : 0;
}

static bool sweep_is_due(const belfry *engine)
{
    const struct index *index = &engine->replica.index;
    return engine->schedule.sweeping ||
           index->removals - engine->schedule.removals_swept > index->notifications / SWEEP_SHARE;
}

static belfry_status trim(belfry *engine, uint64_t count, belfry_error *error)
{
    struct upkeep upkeep = {&engine->writer, g_get_monotonic_time() + TRIM_US};
    TRY(writer_begin(&engine->writer, error));
    return upkeep_trim(&upkeep, engine->replica.index.floor + MIN(count, TRIM_STEP));
}

static belfry_status do_chores(belfry *engine, belfry_error *error)
{
    struct schedule *schedule = &engine->schedule;
    struct index *index = &engine->replica.index;
    struct upkeep upkeep = {&engine->writer, g_get_monotonic_time() + CHORE_US};
    TRY(writer_begin(&engine->writer, error));
    if (index->to_fold.count > 0) {
        return upkeep_fold_queued(&upkeep, &index->to_fold);
    }
    if (!schedule->sweeping) {
        schedule->removals_swept = index->removals;
    }
    belfry_status status = upkeep_sweep(&upkeep, &schedule->sweep_next);
    schedule->sweeping = schedule->sweep_next.id != 0;
    return status;
}

static int64_t wait_ms_until(int64_t time_us)
{
    int64_t left_us = time_us - g_get_monotonic_time();
    return left_us > 0 ? left_us / 1000 + 1 : 0;
}

/* Each of these returns the milliseconds until it has more to do. */

static int64_t keep_log_trimmed(belfry *engine)
{
    uint64_t count = trimmable(engine);
    while (count > 0 && wait_ms_until(engine->schedule.trim_not_before_us) == 0) {
        belfry_error error;
        if (engine_finish(engine, trim(engine, count, &error)) != BELFRY_OK) {
            engine_report(engine, "trimming the change log", &error);
            engine->schedule.trim_not_before_us = g_get_monotonic_time() + RETRY_US;
        }
        count = trimmable(engine);
        if (count < (uint64_t)TRIM_BACKLOG_STEPS * TRIM_STEP) {
            break;
        }
    }
    return count > 0 ? wait_ms_until(engine->schedule.trim_not_before_us) : INT64_MAX;
}

static int64_t keep_flags_folded(belfry *engine)
{
    int64_t *not_before_us = &engine->schedule.chores_not_before_us;
    if (engine->replica.index.to_fold.count == 0 && !sweep_is_due(engine)) {
        return INT64_MAX;
    }
    if (wait_ms_until(*not_before_us) == 0) {
        belfry_error error;
        int64_t started_us = g_get_monotonic_time();
        belfry_status status = engine_finish(engine, do_chores(engine, &error));
        int64_t ended_us = g_get_monotonic_time();
        int64_t rest_us = MAX(ended_us - started_us, CHORE_US) * REST_PER_CHORE;
        *not_before_us = ended_us + MIN(rest_us, LONGEST_REST_US);
        if (status != BELFRY_OK) {
            engine_report(engine, "folding marks", &error);
            *not_before_us += RETRY_US;
        }
    }
    return wait_ms_until(*not_before_us);
}

int64_t engine_upkeep(belfry *engine)
{
    int64_t trim_ms = keep_log_trimmed(engine);
    int64_t chores_ms = keep_flags_folded(engine);
    return MIN(trim_ms, chores_ms);
}
