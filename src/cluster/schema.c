#include "cluster/schema.h"

#include "store/store.h"

#include <inttypes.h>

static const char tables_sql[] = {
#embed "sql/tables.sql" suffix(, 0)
};

static const char functions_sql[] = {
#embed "sql/functions.sql" suffix(, 0)
};

static const char upgrade_1_to_2_sql[] = {
#embed "sql/upgrade_1_to_2.sql" suffix(, 0)
};

/* Indexed by the format that a script upgrades from. */
static const char *const upgrade_scripts[SCHEMA_FORMAT] = {[1] = upgrade_1_to_2_sql};

/* The row of belfry.cluster. All fields are 0 if the database holds no cluster. */
struct cluster_row {
    uint64_t schema_format;
    uint64_t store_format;
    uint64_t id;
};

static belfry_status read_cluster_row(struct link *link, struct cluster_row *row,
                                      belfry_error *error)
{
    *row = (struct cluster_row){};
    TRY(link_run(link,
                 "SELECT FROM pg_catalog.pg_tables"
                 " WHERE schemaname = 'belfry' AND tablename = 'cluster'",
                 NULL, 0, error));
    if (PQntuples(link->result) == 0) {
        return BELFRY_OK;
    }
    TRY(link_run(link, "SELECT schema_format, store_format, id FROM belfry.cluster", NULL, 0,
                 error));
    *row = (struct cluster_row){.schema_format = result_number(link->result, 0, 0),
                                .store_format = result_number(link->result, 0, 1),
                                .id = result_number(link->result, 0, 2)};
    if (row->schema_format == 0 || row->schema_format > SCHEMA_FORMAT ||
        row->store_format > STORE_FORMAT) {
        return FAIL(error, BELFRY_FORMAT,
                    "the cluster has format %" PRIu64 ".%" PRIu64 ", but this release has format "
                    "%d.%d: run the same release as its other nodes",
                    row->schema_format, row->store_format, SCHEMA_FORMAT, STORE_FORMAT);
    }
    return BELFRY_OK;
}

belfry_status schema_identify(struct link *link, uint64_t *cluster_id, belfry_error *error)
{
    struct cluster_row row;
    *cluster_id = 0;
    TRY(read_cluster_row(link, &row, error));
    *cluster_id = row.id;
    return BELFRY_OK;
}

/* Begins a transaction that excludes other schema changes, and reads the cluster's row in it. */
static belfry_status begin_schema_change(struct link *link, struct cluster_row *row,
                                         belfry_error *error)
{
    TRY(link_script(link, "BEGIN; SELECT pg_advisory_xact_lock(hashtext('belfry'), 0)", error));
    return read_cluster_row(link, row, error);
}

belfry_status schema_create(struct link *link, belfry_error *error)
{
    struct cluster_row row;
    TRY(begin_schema_change(link, &row, error));
    if (row.id != 0) {
        TRY(link_script(link, "ROLLBACK", error));
        return FAIL(error, BELFRY_CONFLICT, "the database already holds a cluster");
    }
    TRY(link_script(link, tables_sql, error));
    TRY(link_script(link, functions_sql, error));
    return LINK_RUN(link, error, "INSERT INTO belfry.cluster VALUES ($1, $2)",
                    BIGINT(SCHEMA_FORMAT), BIGINT(STORE_FORMAT));
}

/*
 * Fails if any node is running. Until the transaction ends, no node can register. A crash of
 * PostgreSQL empties the table of format 1, so its nodes get some time to register again.
 */
static belfry_status require_no_running_node(struct link *link, const struct cluster_row *row,
                                             belfry_error *error)
{
    TRY(link_script(link,
                    "LOCK TABLE belfry.nodes IN EXCLUSIVE MODE;"
                    "SELECT min(name) FILTER (WHERE NOT pg_try_advisory_xact_lock(id)),"
                    " count(*) = 0 AND now() - pg_postmaster_start_time() BETWEEN '-1s' AND '30s'"
                    " FROM belfry.nodes",
                    error));
    g_autofree char *running_name = g_strdup(result_bytes(link->result, 0, 0).data);
    bool may_reconnect = slice_equal(result_bytes(link->result, 0, 1), SLICE("t"));
    if (running_name[0] == '\0' && !may_reconnect) {
        return BELFRY_OK;
    }
    TRY(link_script(link, "ROLLBACK", error));
    if (may_reconnect) {
        return FAIL(error, BELFRY_UNAVAILABLE,
                    "the cluster needs an upgrade, but PostgreSQL started less than 30 seconds ago "
                    "and nodes of the previous release may still reconnect: try again");
    }
    return FAIL(error, BELFRY_CONFLICT,
                "the cluster has format %" PRIu64 ".%" PRIu64 " and a node of that release is "
                "running (%s): stop all nodes, then start this release, which upgrades the cluster",
                row->schema_format, row->store_format, running_name);
}

static bool is_current_format(const struct cluster_row *row)
{
    return row->schema_format == SCHEMA_FORMAT && row->store_format == STORE_FORMAT;
}

belfry_status schema_begin_upgrade(struct link *link, bool *is_in_transaction, belfry_error *error)
{
    struct cluster_row row;
    TRY(read_cluster_row(link, &row, error));
    *is_in_transaction = !is_current_format(&row);
    TRY(*is_in_transaction ? begin_schema_change(link, &row, error) : BELFRY_OK);
    if (is_current_format(&row)) {
        return BELFRY_OK;
    }
    TRY(require_no_running_node(link, &row, error));
    for (uint64_t format = row.schema_format; format < SCHEMA_FORMAT; format++) {
        TRY(link_script(link, upgrade_scripts[format], error));
    }
    TRY(link_script(link, functions_sql, error));
    return LINK_RUN(link, error, "UPDATE belfry.cluster SET schema_format = $1, store_format = $2",
                    BIGINT(SCHEMA_FORMAT), BIGINT(STORE_FORMAT));
}

belfry_status schema_connect(struct link *link, uint64_t cluster_id, belfry_error *error)
{
    if (link_is_open(link)) {
        return BELFRY_OK;
    }
    uint64_t found_id = 0;
    TRY(link_open(link, error));
    belfry_status status = schema_identify(link, &found_id, error);
    if (status == BELFRY_OK && found_id != cluster_id) {
        status =
            FAIL(error, BELFRY_UNAVAILABLE, "the database no longer holds this node's cluster");
    }
    if (status != BELFRY_OK) {
        link_close(link);
    }
    return status;
}
