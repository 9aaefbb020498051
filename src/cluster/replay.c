/* Fetching rows of the log and applying them, as many to a transaction as may share one. */
#include "cluster/node.h"
#include "cluster/seal.h"

#include <inttypes.h>

/* The row at the place comes first, without its commands, to prove that the histories agree. */
static const char fetch_sql[] =
    "SELECT position, stamp, token, time_ms, CASE WHEN position > $1 THEN commands END FROM ("
    "    SELECT *, total_bytes - length(commands) - first_value(total_bytes) OVER rising AS skipped"
    "    FROM belfry.log WHERE position BETWEEN $1::bigint AND $1 + $2::bigint"
    "    WINDOW rising AS (ORDER BY position ROWS UNBOUNDED PRECEDING)"
    ") AS tail WHERE skipped < $3::bigint ORDER BY position";

enum column { COLUMN_POSITION, COLUMN_STAMP, COLUMN_TOKEN, COLUMN_TIME, COLUMN_COMMANDS };

struct replay {
    struct node *node;
    const struct row *next;
    const struct row *end;
    struct place_in_log place; /* of the open transaction */
    int64_t retention_due_ms;
    belfry_command command; /* borrows its bytes from a row */
    belfry_buffer verdicts;
    belfry_error *error;
};

static belfry_command *borrow(struct replay *replay, struct slice bytes)
{
    replay->command.bytes = (belfry_buffer){(char *)bytes.data, bytes.size};
    return &replay->command;
}

/* Returns whether the node added this command before those of the batch. */
static bool is_preamble(const belfry_command *command)
{
    unsigned action = command_open(command).action;
    return action == ACTION_EPOCH || action == ACTION_BATCH_RULES;
}

/* Only the first command of a group may need a fresh index. */
static bool next_needs_fresh_index(struct replay *replay)
{
    struct decoder in = {replay->next->commands};
    for (struct batch_entry entry; batch_take(&in, &entry);) {
        const belfry_command *command = borrow(replay, entry.command);
        if (!is_preamble(command)) {
            return command_needs_fresh_index(command);
        }
    }
    return false;
}

/* A row of this node's own is applied through the commands that wait for their outcomes. */
static belfry_status apply_row(struct replay *replay)
{
    struct writer *writer = &replay->node->engine->writer;
    struct flight *flight = appender_find(replay->node, replay->next->token);
    belfry_command *own = flight != NULL ? flight->commands : NULL;
    struct decoder in = {replay->next->commands};
    writer->rules = FORMAT_1_BATCH_RULES;
    for (struct batch_entry entry; batch_take(&in, &entry);) {
        belfry_command *command = borrow(replay, entry.command);
        if (own != NULL && !is_preamble(command)) {
            command = own;
            own = own->next;
        }
        TRY(writer_apply(writer, command, replay->next->time_ms));
        if (entry.outbox_id != 0 && command->outcome.status != BELFRY_OK) {
            outbox_note(&replay->verdicts, entry.outbox_id, replay->next->position,
                        &command->outcome);
        }
    }
    replay->place.position = replay->next->position;
    replay->place.stamp = replay->next->stamp;
    if (flight != NULL) {
        flight->applied_stamp = replay->place.stamp;
    }
    replay->next++;
    return BELFRY_OK;
}

/* Rejects are recorded before the commit, so no store or snapshot is past a row that owes one. */
static belfry_status apply_rows(struct replay *replay)
{
    belfry *engine = replay->node->engine;
    struct writer *writer = &engine->writer;
    TRY(writer_begin(writer, replay->error));
    do {
        TRY(apply_row(replay));
    } while (replay->next < replay->end && !next_needs_fresh_index(replay));
    TRY(engine_find_retention_due(engine, &writer->txn, &writer->ledger, writer->now_ms,
                                  &replay->retention_due_ms));
    TRY(place_store(&writer->txn, replay->place));
    return outbox_reject(&replay->node->link, &replay->verdicts, replay->error);
}

static belfry_status commit_some(struct replay *replay)
{
    struct node *node = replay->node;
    belfry_status status = engine_finish(node->engine, apply_rows(replay));
    if (status == BELFRY_OK) {
        node->place = replay->place;
        node_update_from_ledger(node, &node->engine->writer.ledger, replay->retention_due_ms);
        node->position = replay->place.position;
    } else if (status == BELFRY_DAMAGED) {
        node->whole = false;
    }
    return status;
}

belfry_status replay_rows(struct node *node, const struct row *rows, size_t count,
                          belfry_error *error)
{
    struct replay replay = {node, rows, rows + count, node->place, .error = error};
    belfry_status status = BELFRY_OK;
    while (status == BELFRY_OK && replay.next < replay.end) {
        status = commit_some(&replay);
    }
    VECTOR_FREE(&replay.command.ids);
    belfry_buffer_free(&replay.verdicts);
    return status;
}

static struct row row_at(const PGresult *result, int index)
{
    return (struct row){.position = result_number(result, index, COLUMN_POSITION),
                        .stamp = result_number(result, index, COLUMN_STAMP),
                        .token = result_number(result, index, COLUMN_TOKEN),
                        .time_ms = (int64_t)result_number(result, index, COLUMN_TIME),
                        .commands = result_bytes(result, index, COLUMN_COMMANDS)};
}

static belfry_status replay_result(struct node *node, const PGresult *result, belfry_error *error)
{
    uint64_t position = node->place.position;
    struct row known = row_at(result, 0);
    int count = MIN(PQntuples(result) - 1, LIMIT_FETCH_ROWS);
    if (count < 1 || known.position != position || known.stamp != node->place.stamp) {
        node->whole = false;
        return FAIL(error, BELFRY_RESYNC,
                    "the log no longer has this node's row %" PRIu64 ", so it rebuilds its store",
                    position);
    }
    struct row rows[LIMIT_FETCH_ROWS];
    for (int i = 0; i < count; i++) {
        rows[i] = row_at(result, i + 1);
        if (rows[i].position != ++position || !seal_break(&rows[i].commands, rows[i].token)) {
            return FAIL(error, BELFRY_DAMAGED,
                        "row %" PRIu64 " of belfry.log is missing or fails its checksum", position);
        }
    }
    return replay_rows(node, rows, (size_t)count, error);
}

/* The result is taken from the link, which recording a reject would use again. */
belfry_status replay_fetch(struct node *node, belfry_error *error)
{
    TRY(LINK_RUN(&node->link, error, fetch_sql, BIGINT(node->place.position),
                 BIGINT(LIMIT_FETCH_ROWS), BIGINT(LIMIT_FETCH_BYTES)));
    PGresult *result = g_steal_pointer(&node->link.result);
    belfry_status status = replay_result(node, result, error);
    PQclear(result);
    return status;
}
