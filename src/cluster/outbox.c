/*
 * From belfry.outbox to the log. Rows are read without a lock, and the append that carries them
 * also deletes them, or does nothing if another node was first. So each is logged exactly once.
 * There is no cursor: a row whose transaction commits late is simply found late.
 */
#include "apply/admission.h"
#include "base/json.h"
#include "cluster/node.h"

/* Text that is past its limit is cut off just past it. */
static const char waiting_sql[] =
    "SELECT id, left(tenant, 1000), left(notification, $3::bigint::int + 1) FROM ("
    "    SELECT *, sum(octet_length(notification)) OVER earlier AS skipped"
    "    FROM (SELECT * FROM belfry.outbox ORDER BY id LIMIT $1) AS oldest"
    "    WINDOW earlier AS (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    ") AS counted WHERE coalesce(skipped, 0) < $2::bigint ORDER BY id";

enum column { COLUMN_ID, COLUMN_TENANT, COLUMN_NOTIFICATION };

void outbox_note(belfry_buffer *verdicts, uint64_t outbox_id, uint64_t log_position,
                 const belfry_error *refusal)
{
    buffer_append_text(verdicts, verdicts->size > 0 ? ",{\"id\":" : "[{\"id\":");
    buffer_append_number(verdicts, outbox_id);
    buffer_append_text(verdicts, ",\"position\":");
    buffer_append_number(verdicts, log_position);
    buffer_printf(verdicts, ",\"code\":\"%s\",\"reason\":", belfry_status_code(refusal->status));
    json_append_string(verdicts, slice_of(refusal->message));
    buffer_append_byte(verdicts, '}');
}

belfry_status outbox_reject(struct link *link, belfry_buffer *verdicts, belfry_error *error)
{
    if (verdicts->size == 0) {
        return BELFRY_OK;
    }
    buffer_append_byte(verdicts, ']');
    belfry_status status =
        LINK_RUN(link, error, "SELECT belfry.reject($1)", buffer_slice(verdicts));
    verdicts->size = 0;
    return status;
}

/* Gives NULL for a row that is refused. */
static belfry_command *parse_row(const PGresult *rows, int row, belfry_buffer *verdicts)
{
    struct slice body = result_bytes(rows, row, COLUMN_NOTIFICATION);
    belfry_request request = {BELFRY_PUBLISH, .body = body.data, .body_size = body.size};
    belfry_command *command = NULL;
    belfry_error refusal;
    if (!PQgetisnull(rows, row, COLUMN_TENANT)) {
        request.tenant = result_bytes(rows, row, COLUMN_TENANT).data;
    }
    if (belfry_command_parse(&request, &command, &refusal) != BELFRY_OK) {
        outbox_note(verdicts, result_number(rows, row, COLUMN_ID), 0, &refusal);
    }
    return command;
}

/* Updates the node's outbox metrics if they are due. */
static belfry_status sample_metrics(struct node *node, struct link *link, belfry_error *error)
{
    if (monotonic_ms() < node->outbox_sample_due_ms) {
        return BELFRY_OK;
    }
    TRY(link_run(
        link,
        "SELECT (SELECT count(*) FROM belfry.outbox), (SELECT count(*) FROM belfry.rejects),"
        " (SELECT (belfry.get_offset_seconds(created_at) * 1e6)::bigint"
        "  FROM belfry.outbox ORDER BY id LIMIT 1)",
        nullptr, 0, error));
    node->outbox_rows = result_number(link->result, 0, 0);
    node->rejected_rows = result_number(link->result, 0, 1);
    node->outbox_wait_us = result_number(link->result, 0, 2);
    node->outbox_sample_due_ms = monotonic_ms() + OUTBOX_SAMPLE_MS;
    return BELFRY_OK;
}

/*
 * Charges are upper estimates, and the free memory that they count against is measured before the
 * batch. So a node's unapplied batches use only this fraction of it, or else rows that fit would be
 * rejected. A row that exceeds the fraction is sent alone.
 */
constexpr uint64_t FREE_MEMORY_DIVISOR = 8;

static belfry_status drain(struct node *node, struct link *link, bool *more, belfry_error *error)
{
    uint64_t ids[LIMIT_OUTBOX_ROWS];
    size_t count = 0;
    belfry_command *commands = NULL;
    belfry_command **end = &commands;
    belfry_buffer verdicts = {0};
    TRY(sample_metrics(node, link, error));
    TRY(LINK_RUN(link, error, waiting_sql, BIGINT(LIMIT_OUTBOX_ROWS), BIGINT(LIMIT_GROUP_BYTES),
                 BIGINT(LIMIT_BODY_BYTES)));
    /* After PostgreSQL has lost rows, the log may not reach that position until there are writes.
     */
    if (node->position >= node->outbox_last_position || !link->epoch_begun) {
        node->outbox_unapplied_bytes = 0;
    }
    struct batch_settings settings = node_get_batch_settings(node);
    uint64_t charged_bytes = node->outbox_unapplied_bytes;
    int rows = MIN(PQntuples(link->result), LIMIT_OUTBOX_ROWS);
    for (int row = 0; row < rows; row++) {
        belfry_command *command = parse_row(link->result, row, &verdicts);
        if (command == nullptr) {
            continue;
        }
        uint64_t bytes = admission_estimate_publish(command, settings.max_user_count);
        if (charged_bytes > 0 &&
            charged_bytes + bytes > settings.free_index_bytes / FREE_MEMORY_DIVISOR) {
            belfry_command_free(command);
            break;
        }
        charged_bytes += bytes;
        ids[count++] = result_number(link->result, row, COLUMN_ID);
        *end = command;
        end = &command->next;
    }

    struct receipt receipt = {0};
    bool has_rejects = verdicts.size > 0;
    belfry_status status = outbox_reject(link, &verdicts, error);
    if (status == BELFRY_OK && count > 0) {
        struct batch batch = {hash_random(), INT64_MAX, settings, commands, ids};
        status = batch_append(link, &batch, &receipt, error);
    }
    if (receipt.row.stamp != 0) {
        node->outbox_last_position = receipt.row.position;
        node->outbox_unapplied_bytes = charged_bytes;
    }
    /* A node that lost the race leaves the rest to the winner. */
    *more = status == BELFRY_OK && (count == 0 ? has_rejects : receipt.row.stamp != 0);
    belfry_buffer_free(&receipt.bytes);
    belfry_buffer_free(&verdicts);
    while (commands != NULL) {
        belfry_command *next = commands->next;
        belfry_command_free(commands);
        commands = next;
    }
    return status;
}

const struct chore outbox_chore = {"emptying the outbox", OUTBOX_POLL_MS, QUERY_TIMEOUT_MS, drain};
