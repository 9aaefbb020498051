/* The writer thread, whichever log feeds it. */
#include "engine/engine.h"

belfry_status engine_finish(belfry *engine, belfry_status status)
{
    struct writer *writer = &engine->writer;
    int64_t started_us = g_get_monotonic_time();
    if (status == BELFRY_OK) {
        status = writer_commit(writer);
    }
    if (status == BELFRY_OK) {
        engine->commits += store_version(engine->replica.store) != engine->replica.index.version;
        engine->commit_time_us += (uint64_t)(g_get_monotonic_time() - started_us);
        replica_advance(&engine->replica, buffer_slice(&writer->journal));
    } else {
        engine->commit_failures++;
        writer->future_prefix = (struct future_prefix){};
    }
    writer_end(writer);
    return status;
}

struct batch_rules engine_get_batch_rules(const belfry *engine, const struct ledger *ledger)
{
    uint64_t limit_bytes = engine->options.index_memory_bytes;
    uint64_t used_bytes = index_estimate_bytes(&engine->replica.index);
    return (struct batch_rules){.format = STORE_FORMAT,
                                .max_charged_bytes = ledger->charged_bytes + limit_bytes -
                                                     MIN(limit_bytes, used_bytes)};
}

bool engine_observe_clock(belfry *engine, int64_t now_ms)
{
    belfry_error notice;
    enum guard_event event = retention_guard_observe(&engine->retention_guard, now_ms, &notice);
    if (event == GUARD_POSTPONED) {
        engine_report(engine, "applying retention", &notice);
    }
    return event != GUARD_UNCHANGED;
}

belfry_status engine_find_retention_due(belfry *engine, struct txn *txn,
                                        const struct ledger *ledger, int64_t now_ms,
                                        int64_t *due_ms)
{
    const struct retention_scan scan = {.txn = txn,
                                        .retention = engine->retention_guard.retention,
                                        .now_ms = now_ms,
                                        .future_prefix = &engine->writer.future_prefix};
    return retention_find_due_time(&scan, ledger, due_ms);
}

void engine_answer(belfry *engine, belfry_command *commands)
{
    while (commands != NULL) {
        belfry_command *command = commands;
        commands = command->next;
        engine->commands++;
        command->done(command->context);
    }
}

void *engine_run(void *context)
{
    belfry *engine = context;
    for (int64_t wait_ms = 0; engine->log->turn(engine, wait_ms);) {
        wait_ms = engine_upkeep(engine);
    }
    return NULL;
}
