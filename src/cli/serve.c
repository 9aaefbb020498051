#include "cli/serve.h"

#include "cli/options.h"

#include <signal.h>
#include <stdio.h>

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

void serve_block_signals(void)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void serve_announce(const struct server *server)
{
    printf("Belfry is listening on %s\n", server_url(server));
    (void)fflush(stdout);
}

void serve_await_signal(void)
{
    sigset_t signals = stop_signals();
    int received = 0;
    sigwait(&signals, &received);
}

static void parse_flags(const struct command *command, char **argv, struct server_options *server)
{
    belfry_options *engine = &server->engine;
    const struct option options[] = {
        {"data", OPTION_TEXT, &engine->directory, "DIR", "The store's folder, created if missing",
         SOURCE_ENVIRONMENT},
        {"listen", OPTION_TEXT, &server->listen, "HOST:PORT",
         "Where to listen (" SERVER_DEFAULT_LISTEN "); port 0 picks a free one",
         SOURCE_ENVIRONMENT},
        {"base-path", OPTION_TEXT, &server->base_path, "PATH",
         "Serve every route under this prefix only, such as /belfry", SOURCE_ENVIRONMENT},
        {"postgres", OPTION_TEXT, &server->postgres, "URL",
         "Be a node of the cluster in this database; DIR is then a cache", SOURCE_SECRET},
        {"snapshot-every", OPTION_BYTES, &server->snapshot_bytes, "SIZE",
         "The least of a cluster's log between two snapshots (64M)", SOURCE_ENVIRONMENT},
        {"change-log", OPTION_COUNT, &engine->change_log, "N",
         "Keep the last N to 2N changes for clients that sync (1000000)", SOURCE_ENVIRONMENT},
        {"max-age", OPTION_DURATION, &engine->max_age_ms, "DURATION",
         "Drop notifications this long after they arrived, such as 90d", SOURCE_ENVIRONMENT},
        {"max-count", OPTION_COUNT, &engine->max_count, "N",
         "Keep only the N notifications that arrived last", SOURCE_ENVIRONMENT},
        {"confirm-retention", OPTION_SWITCH, &engine->confirm_retention, NULL,
         "Permit this start to drop over half of the store", SOURCE_ENVIRONMENT},
        {"index-memory", OPTION_BYTES, &engine->index_memory_bytes, "SIZE",
         "Memory for the index (about 3/4 of the process's limit)", SOURCE_ENVIRONMENT},
        {"inbox-cache", OPTION_BYTES, &engine->inbox_cache_bytes, "SIZE",
         "Memory for users' flags and counts (256M)", SOURCE_ENVIRONMENT},
        {"view-cache", OPTION_BYTES, &engine->view_cache_bytes, "SIZE",
         "Memory for the sorted lists behind deep pages (256M)", SOURCE_ENVIRONMENT},
        {"tls-cert", OPTION_TEXT, &server->tls_cert, "FILE", "Serve HTTPS with this PEM chain",
         SOURCE_ENVIRONMENT},
        {"tls-key", OPTION_TEXT, &server->tls_key, "FILE", "The chain's private key",
         SOURCE_ENVIRONMENT},
        {"jwt-audience", OPTION_TEXT, &server->jwt_audience, "NAME",
         "Accept this value in a token's aud claim, besides belfry", SOURCE_ENVIRONMENT},
        {"threads", OPTION_COUNT, &server->threads, "N", "Event loops (one a core, up to 16)",
         SOURCE_ENVIRONMENT},
        {"max-connections", OPTION_COUNT, &server->max_connections, "N",
         "Open connections (100000)", SOURCE_ENVIRONMENT},
        {"max-user-streams", OPTION_COUNT, &server->max_user_streams, "N",
         "Streams and held polls of one user (64)", SOURCE_ENVIRONMENT},
        {"max-user-requests", OPTION_COUNT, &server->max_user_requests, "N",
         "Writes and slow reads of one user in flight (128)", SOURCE_ENVIRONMENT},
        {"request-memory", OPTION_BYTES, &server->request_memory_bytes, "SIZE",
         "Memory for bodies and answers in flight (512M)", SOURCE_ENVIRONMENT},
        {"header-memory", OPTION_BYTES, &server->header_memory_bytes, "SIZE",
         "Each connection's buffer for the request line and headers (40K)", SOURCE_ENVIRONMENT},
        {"request-timeout", OPTION_DURATION, &server->request_timeout_ms, "DURATION",
         "How long a request may stall (20s)", SOURCE_ENVIRONMENT},
        {"idle-timeout", OPTION_DURATION, &server->idle_timeout_ms, "DURATION",
         "How long a connection may idle (75s)", SOURCE_ENVIRONMENT},
        {"heartbeat", OPTION_DURATION, &server->heartbeat_ms, "DURATION",
         "Between events of a quiet stream (24s, which is the most)", SOURCE_ENVIRONMENT},
        {"log-requests", OPTION_SWITCH, &server->log_requests, NULL, "Log a line for each request",
         SOURCE_ENVIRONMENT},
        {0}};
    options_parse(command, argv, options, 0, 0);
}

static belfry_status serve_until_signal(const struct server_options *options, belfry_error *error)
{
    struct server *server = NULL;
    serve_block_signals();
    TRY(server_start(options, &server, error));
    serve_announce(server);
    serve_await_signal();
    server_stop(server);
    return BELFRY_OK;
}

static enum outcome run(const struct command *command, char **argv)
{
    struct server_options options = {0};
    parse_flags(command, argv, &options);
    if (options.engine.directory == NULL) {
        return command_misused(command, "name the store's folder with --data DIR");
    }
    if (options.postgres == nullptr && options_has_flag("snapshot-every")) {
        return command_misused(command, "--snapshot-every requires --postgres");
    }
    belfry_error error;
    belfry_status status =
        credentials_read_environment(options.engine.directory, &options.credentials, &error);
    if (status == BELFRY_OK) {
        status = serve_until_signal(&options, &error);
    }
    credentials_free(&options.credentials);
    return command_finish(status, &error);
}

const struct command serve_command = {
    .name = "serve",
    .operands = "--data DIR",
    .summary = "Run the server",
    .details =
        "BELFRY_ADMIN_KEY and BELFRY_TOKEN_SECRET set the credentials. Unset, they are\n"
        "made once and kept in DIR/admin-key and DIR/token-secret. SIGTERM stops the server.\n"
        "With --postgres, both must be set, the same on every node.\n"
        "Each secret, BELFRY_POSTGRES included, can instead be read from a file: append _FILE\n"
        "to the variable's name, as in BELFRY_ADMIN_KEY_FILE.",
    .examples = "  belfry serve --data ./inbox\n"
                "  belfry serve --data /var/lib/belfry --listen 0.0.0.0:7474 --max-age 90d",
    .run = run,
};
