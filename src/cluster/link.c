#include "cluster/link.h"

#include <pg_config.h>
#include <poll.h>

#define MOST_ARGUMENTS 8
#define SQLSTATE_DISK_FULL "53100"

/* The number of connections that check_session_pooling opens, one after another. */
static constexpr int POOLER_PROBE_COUNT = 16;
/* How long a probe waits for the pooler to assign it a backend. */
static constexpr int POOLER_PROBE_TIMEOUT_MS = 25;

/* Sent by the simple query protocol, so it leaves no prepared statement on a pooled session. */
static const char backend_pid_sql[] = "SELECT pg_catalog.pg_backend_pid()";

/*
 * Each parameter is set even if it already has the required value: a session value overrides the
 * defaults of the server, the database, the role and the URL, and a reload does not change it.
 * The join skips parameters that this version of PostgreSQL lacks. A superuser-only parameter is
 * skipped if the role cannot set it and its value is correct; an incorrect value is an error.
 *
 * default_transaction_read_only is deliberately not set. Operators use it to fence a former
 * primary, where an acknowledged write would be lost.
 */
static const char session_settings[] =
    "SET statement_timeout = 0;"
    /* No function or operator of the application can shadow a built-in one. */
    "SET search_path = pg_catalog, pg_temp;"
    "SELECT set_config(name, value, false) FROM (VALUES"
    /* A commit is flushed locally and on the synchronous standbys. */
    " ('synchronous_commit', CASE current_setting('synchronous_commit')"
    "                        WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END),"
    /* A statement sees all earlier commits, and fails if a policy would hide rows from it. */
    " ('default_transaction_isolation', 'read committed'), ('row_security', 'off'),"
    /* Foreign keys cascade, and SQL has its standard meaning. */
    " ('session_replication_role', 'origin'), ('standard_conforming_strings', 'on'),"
    " ('array_nulls', 'on'), ('transform_null_equals', 'off'), ('exit_on_error', 'off'),"
    /* Sessions can be idle for long, and to-cluster uploads a whole store in one transaction. */
    " ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),"
    " ('transaction_timeout', '0'),"
    /* Below the node's query timeout, so that abandoned sessions do not accumulate on a lock. */
    " ('lock_timeout', '8s'),"
    /* The session of a dead node ends soon. */
    " ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'),"
    " ('tcp_keepalives_count', '3'), ('tcp_user_timeout', '30000'),"
    /* A plan that was made while the log was short still uses the index once it is long. */
    " ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_indexscan', 'on'),"
    " ('jit', 'off'), ('plan_cache_mode', 'force_generic_plan')"
    ") AS required (name, value) JOIN pg_settings USING (name)"
    " WHERE context = 'user' OR current_setting('is_superuser') = 'on' OR setting <> value";

void link_close(struct link *link)
{
    g_clear_pointer(&link->result, PQclear);
    g_clear_pointer(&link->prepared, g_hash_table_destroy);
    g_clear_pointer(&link->connection, PQfinish);
    link->epoch_begun = false;
    link->replication_canceled = false;
}

static belfry_status give_up(struct link *link, belfry_status status, const char *cause,
                             belfry_error *error)
{
    g_autofree char *line = g_strstrip(g_strdelimit(g_strdup(cause), "\n\t", ' '));
    link_close(link);
    return FAIL(error, status, "PostgreSQL: %s", line);
}

static belfry_status give_up_connection(struct link *link, belfry_error *error)
{
    return give_up(link, BELFRY_UNAVAILABLE, PQerrorMessage(link->connection), error);
}

/* Sends and receives until a result can be taken without blocking. */
static belfry_status await_result(struct link *link, belfry_error *error)
{
    for (;;) {
        int unsent = PQflush(link->connection);
        if (unsent == 0 && !PQisBusy(link->connection)) {
            return BELFRY_OK;
        }
        struct pollfd polled[] = {{PQsocket(link->connection), unsent ? POLLIN | POLLOUT : POLLIN},
                                  {link->interrupt, POLLIN}};
        int ready = unsent < 0 ? 1 : poll(polled, G_N_ELEMENTS(polled), link->timeout_ms);
        if (ready == 0 || polled[1].revents != 0) {
            return give_up(link, BELFRY_UNAVAILABLE, "no answer came in time", error);
        }
        if (!PQconsumeInput(link->connection) || unsent < 0) {
            return give_up_connection(link, error);
        }
    }
}

static belfry_status judge_result(struct link *link, belfry_error *error)
{
    ExecStatusType outcome = PQresultStatus(link->result);
    if (outcome == PGRES_COMMAND_OK || outcome == PGRES_TUPLES_OK) {
        return BELFRY_OK;
    }
    const char *state = PQresultErrorField(link->result, PG_DIAG_SQLSTATE);
    const char *cause = PQresultErrorField(link->result, PG_DIAG_MESSAGE_PRIMARY);
    if (cause == NULL) {
        return give_up_connection(link, error);
    }
    bool full = g_strcmp0(state, SQLSTATE_DISK_FULL) == 0;
    return give_up(link, full ? BELFRY_FULL : BELFRY_UNAVAILABLE, cause, error);
}

/* A statement has committed only after its last result, so all are awaited. The last is kept. */
static belfry_status finish(struct link *link, bool sent, belfry_error *error)
{
    if (!sent) {
        return give_up_connection(link, error);
    }
    for (;;) {
        TRY(await_result(link, error));
        if (link->replication_canceled) {
            return give_up(link, BELFRY_UNAVAILABLE,
                           "the wait for synchronous replication was canceled, so the commit may "
                           "be missing on the standby",
                           error);
        }
        PGresult *result = PQgetResult(link->connection);
        if (result == NULL) {
            return BELFRY_OK;
        }
        PQclear(link->result);
        link->result = result;
        TRY(judge_result(link, error));
    }
}

belfry_status link_script(struct link *link, const char *sql, belfry_error *error)
{
    return finish(link, PQsendQuery(link->connection, sql), error);
}

/*
 * Discards all notices but one. If a commit's wait for a synchronous standby is canceled,
 * PostgreSQL reports success with a warning. That has no SQLSTATE of its own and its text is
 * translated, so it is identified by its source function.
 */
static void receive_notice(void *context, const PGresult *notice)
{
    struct link *link = context;
    const char *function = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
    const char *severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (g_strcmp0(function, "SyncRepWaitForLSN") == 0 && g_strcmp0(severity, "WARNING") == 0) {
        link->replication_canceled = true;
    }
}

/* libpq's own message would quote the URL, with any password in it. */
static belfry_status check_url(const char *url, belfry_error *error)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    if (options == NULL) {
        return FAIL(error, BELFRY_INVALID,
                    "--postgres must be a URL such as postgresql://user@host:5432/database");
    }
    PQconninfoFree(options);
    return BELFRY_OK;
}

/* Connects to the address of `peer`, or to the primary among the URL's hosts if `peer` is null. */
static belfry_status connect_to_server(struct link *link, const PGconn *peer, belfry_error *error)
{
    /* The URL overrides what comes before it, and not what follows. libpq ignores null values. */
    const char *const names[] = {"connect_timeout",
                                 "application_name",
                                 "dbname",
                                 "client_encoding",
                                 "target_session_attrs",
                                 "host",
                                 "hostaddr",
                                 "port",
                                 nullptr};
    const char *port = PQport(peer);
    const char *const values[] = {"3",
                                  "belfry",
                                  link->url,
                                  "UTF8",
                                  peer == nullptr ? "read-write" : "any",
                                  PQhost(peer),
                                  PQhostaddr(peer),
                                  g_strcmp0(port, "") == 0 ? DEF_PGPORT_STR : port,
                                  nullptr};
    link->connection = PQconnectdbParams(names, values, true);
    if (PQstatus(link->connection) != CONNECTION_OK || PQsetnonblocking(link->connection, true)) {
        return give_up_connection(link, error);
    }
    PQsetNoticeReceiver(link->connection, receive_notice, link);
    return BELFRY_OK;
}

/* Returns the process id in the link's result of backend_pid_sql. */
static int64_t get_backend_pid(const struct link *link)
{
    return g_ascii_strtoll(result_bytes(link->result, 0, 0).data, nullptr, 10);
}

static bool wait_until_readable(const struct link *link, int timeout_ms)
{
    struct pollfd socket = {.fd = PQsocket(link->connection), .events = POLLIN};
    return poll(&socket, 1, timeout_ms) > 0;
}

/*
 * Sends one query on `probe` and then two on `link`. Sets `shared` if the probe's query runs on
 * `backend_pid`, or one of the link's does not.
 *
 * A pool that reuses its most recent backend gives it to the probe; one that rotates backends
 * gives the link another. A probe that gets no backend is no evidence of sharing: a full pool in
 * session mode serves only the link, whereas one in transaction mode serves the earlier query
 * first.
 */
static belfry_status run_pooler_probe(struct link *link, struct link *probe, int64_t backend_pid,
                                      bool *shared, belfry_error *error)
{
    belfry_error probe_error;
    if (connect_to_server(probe, link->connection, &probe_error) != BELFRY_OK) {
        return FAIL(error, BELFRY_UNAVAILABLE,
                    "cannot open a second connection to check the pooler's mode: %s",
                    probe_error.message);
    }
    if (!PQsendQuery(probe->connection, backend_pid_sql)) {
        return give_up_connection(probe, error);
    }
    wait_until_readable(probe, POOLER_PROBE_TIMEOUT_MS);
    for (int i = 0; i < 2; i++) {
        TRY(link_script(link, backend_pid_sql, error));
        *shared |= get_backend_pid(link) != backend_pid;
    }
    if (wait_until_readable(probe, 0) && finish(probe, true, &probe_error) == BELFRY_OK) {
        *shared |= get_backend_pid(probe) == backend_pid;
    }
    return BELFRY_OK;
}

/*
 * Fails unless the link has a backend to itself. It changes no session state.
 *
 * PostgreSQL sends the backend's process id at startup, and a TCP proxy forwards it. A pooler
 * sends an id of its own in every mode, so its mode is found by probing. One probe can miss
 * because of other clients' queries, or reach another pooler process behind the same address.
 */
static belfry_status check_session_pooling(struct link *link, belfry_error *error)
{
    TRY(link_script(link, backend_pid_sql, error));
    int64_t backend_pid = get_backend_pid(link);
    if (backend_pid == PQbackendPID(link->connection)) {
        return BELFRY_OK;
    }
    bool shared = false;
    for (int i = 0; i < POOLER_PROBE_COUNT && !shared; i++) {
        struct link probe = {
            .url = link->url, .timeout_ms = link->timeout_ms, .interrupt = link->interrupt};
        belfry_status status = run_pooler_probe(link, &probe, backend_pid, &shared, error);
        link_close(&probe);
        TRY(status);
    }
    if (shared) {
        return FAIL(error, BELFRY_INVALID,
                    "--postgres points to a connection pooler in transaction or statement mode, "
                    "which shares sessions between clients: connect to PostgreSQL directly, or "
                    "use pool_mode = session");
    }
    return BELFRY_OK;
}

belfry_status link_open(struct link *link, belfry_error *error)
{
    TRY(check_url(link->url, error));
    TRY(connect_to_server(link, nullptr, error));
    if (g_strcmp0(PQparameterStatus(link->connection, "server_encoding"), "UTF8") != 0) {
        return give_up(link, BELFRY_INVALID, "the database's encoding must be UTF8", error);
    }
    belfry_status status = check_session_pooling(link, error);
    if (status != BELFRY_OK) {
        link_close(link);
        return status;
    }
    link->prepared = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return link_script(link, session_settings, error);
}

static belfry_status prepare(struct link *link, const char *sql, const char **name,
                             belfry_error *error)
{
    *name = g_hash_table_lookup(link->prepared, sql);
    if (*name != NULL) {
        return BELFRY_OK;
    }
    char *made = g_strdup_printf("s%u", g_hash_table_size(link->prepared));
    g_hash_table_insert(link->prepared, (void *)sql, made);
    *name = made;
    return finish(link, PQsendPrepare(link->connection, made, sql, 0, NULL), error);
}

belfry_status link_run(struct link *link, const char *sql, const struct slice *arguments,
                       size_t count, belfry_error *error)
{
    enum { BINARY = 1 };
    const char *name = NULL;
    const char *values[MOST_ARGUMENTS] = {0};
    int sizes[MOST_ARGUMENTS] = {0};
    int formats[MOST_ARGUMENTS] = {0};
    ASSERT(count <= MOST_ARGUMENTS);
    for (size_t i = 0; i < count; i++) {
        values[i] = arguments[i].size > 0 ? arguments[i].data : "";
        sizes[i] = (int)arguments[i].size;
        formats[i] = BINARY;
    }
    TRY(prepare(link, sql, &name, error));
    return finish(
        link,
        PQsendQueryPrepared(link->connection, name, (int)count, values, sizes, formats, BINARY),
        error);
}

struct slice result_bytes(const PGresult *result, int row, int column)
{
    if (row >= PQntuples(result)) {
        return SLICE("");
    }
    return (struct slice){PQgetvalue(result, row, column),
                          (size_t)PQgetlength(result, row, column)};
}

uint64_t result_number(const PGresult *result, int row, int column)
{
    struct slice bytes = result_bytes(result, row, column);
    return bytes.size == sizeof(uint64_t) ? read_be64(bytes.data) : 0;
}

bool link_take_news(struct link *link, bool readable, int ignored)
{
    bool news = readable && !PQconsumeInput(link->connection);
    for (PGnotify *notify; (notify = PQnotifies(link->connection)) != NULL; PQfreemem(notify)) {
        news |= notify->be_pid != ignored;
    }
    return news;
}
