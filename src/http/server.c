#include "http/server.h"

#include "base/error.h"
#include "cluster/cluster.h"
#include "http/api/routes.h"
#include "http/limits.h"
#include "http/log.h"
#include "http/net/listener.h"
#include "http/net/thread.h"
#include "http/parse/path.h"
#include "http/shard.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define SPARE_FILES (LIMIT_EXTRA_CONNECTIONS + 64) /* for the store, backups and the like */
#define SPARE_LOOP_FILES (LIMIT_LINGERING + 5)     /* for each loop */

#define SET_DEFAULT(field, value) ((field) = (field) ? (field) : (value))

struct server {
    struct service service;
    struct listener *listener;
    char *url;
    char *stored_admin_key; /* NULL unless it comes from the data folder */
    char *stored_token_secret;
};

static void report(void *unused, const belfry_error *error)
{
    (void)unused;
    log_error(error);
}

/* Raises the limit on open files as far as it goes, and returns how many connections fit. */
static uint64_t room_for_connections(uint64_t loops)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    struct rlimit raised = {files.rlim_max, files.rlim_max};
    uint64_t limit = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? files.rlim_max : files.rlim_cur;
    uint64_t spare = SPARE_FILES + loops * SPARE_LOOP_FILES + limit / LIMIT_LANE_CONNECTIONS;
    return limit - MIN(spare, limit / 2);
}

static void fill_defaults(struct server_options *options)
{
    SET_DEFAULT(options->engine.report, report);
    SET_DEFAULT(options->listen, SERVER_DEFAULT_LISTEN);
    SET_DEFAULT(options->base_path, "/");
    SET_DEFAULT(options->threads, MIN(available_cores(), LIMIT_DEFAULT_LOOPS));
    SET_DEFAULT(options->max_connections, DEFAULT_CONNECTIONS);
    SET_DEFAULT(options->max_user_streams, DEFAULT_USER_STREAMS);
    SET_DEFAULT(options->max_user_requests, DEFAULT_USER_REQUESTS);
    SET_DEFAULT(options->request_memory_bytes, DEFAULT_REQUEST_MEMORY_BYTES);
    SET_DEFAULT(options->header_memory_bytes, DEFAULT_HEADER_MEMORY_BYTES);
    SET_DEFAULT(options->request_timeout_ms, DEFAULT_REQUEST_TIMEOUT_MS);
    SET_DEFAULT(options->idle_timeout_ms, DEFAULT_IDLE_TIMEOUT_MS);
    SET_DEFAULT(options->heartbeat_ms, LIMIT_HEARTBEAT_MS);
    uint64_t room = room_for_connections(options->threads);
    options->max_connections = MIN(options->max_connections, room);
}

static belfry_status check_options(const struct server_options *options, belfry_error *error)
{
    if (options->threads > LIMIT_LOOPS) {
        return FAIL(error, BELFRY_INVALID, "--threads must be at most %d", LIMIT_LOOPS);
    }
    if (options->heartbeat_ms < 0 || options->heartbeat_ms > LIMIT_HEARTBEAT_MS) {
        return FAIL(error, BELFRY_INVALID, "--heartbeat must be at most %llds",
                    LIMIT_HEARTBEAT_MS / SECOND_MS);
    }
    if (MIN(options->request_timeout_ms, options->idle_timeout_ms) < 0 ||
        MAX(options->request_timeout_ms, options->idle_timeout_ms) > LIMIT_TIMEOUT_MS) {
        return FAIL(error, BELFRY_INVALID,
                    "--request-timeout and --idle-timeout must be at most a day");
    }
    if (options->header_memory_bytes < LEAST_HEADER_MEMORY_BYTES ||
        options->header_memory_bytes > LIMIT_HEADER_MEMORY_BYTES) {
        return FAIL(error, BELFRY_INVALID, "--header-memory must be from %zuK to %zuK",
                    LEAST_HEADER_MEMORY_BYTES / KIB, LIMIT_HEADER_MEMORY_BYTES / KIB);
    }
    if ((options->tls_cert == NULL) != (options->tls_key == NULL)) {
        return FAIL(error, BELFRY_INVALID, "--tls-cert and --tls-key must be given together");
    }
    if (options->jwt_audience != nullptr && options->jwt_audience[0] == '\0') {
        return FAIL(error, BELFRY_INVALID, "--jwt-audience must not be empty");
    }
    return credentials_check(&options->credentials, error);
}

static belfry_status read_tls_file(const char *path, char **text, belfry_error *error)
{
    g_autoptr(GError) failure = NULL;
    if (path != NULL && !g_file_get_contents(path, text, NULL, &failure)) {
        return FAIL(error, BELFRY_IO, "cannot start TLS: %s", failure->message);
    }
    return BELFRY_OK;
}

/* Fails if load_credentials would: a file is unreadable or invalid, or cannot be created. */
static belfry_status check_credential_files(const struct server_options *options,
                                            belfry_error *error)
{
    const char *directory = options->engine.directory;
    if (options->postgres != nullptr) {
        return BELFRY_OK;
    }
    if (options->credentials.admin_key == nullptr) {
        TRY(credential_check_file(directory, CREDENTIAL_ADMIN_KEY_FILE, error));
    }
    if (options->credentials.token_secret == nullptr) {
        TRY(credential_check_file(directory, CREDENTIAL_TOKEN_SECRET_FILE, error));
    }
    return BELFRY_OK;
}

/* The engine has locked the folder, so no other server can be making the same files. */
static belfry_status load_credentials(struct server *server, belfry_error *error)
{
    struct service *service = &server->service;
    struct credentials *credentials = &service->options.credentials;
    const char *directory = service->options.engine.directory;
    if (credentials->admin_key == NULL) {
        TRY(credential_ensure(directory, CREDENTIAL_ADMIN_KEY_FILE, &server->stored_admin_key,
                              error));
        credentials->admin_key = server->stored_admin_key;
    }
    if (credentials->token_secret == NULL) {
        TRY(credential_ensure(directory, CREDENTIAL_TOKEN_SECRET_FILE, &server->stored_token_secret,
                              error));
        credentials->token_secret = server->stored_token_secret;
    }
    struct token_verifier *verifier = &service->verifier;
    verifier->audience = service->options.jwt_audience;
    token_key_init(&verifier->keys[verifier->key_count++], credentials->token_secret);
    if (credentials->token_secret_old != NULL) {
        token_key_init(&verifier->keys[verifier->key_count++], credentials->token_secret_old);
    }
    return BELFRY_OK;
}

static belfry_status open_engine(const struct server_options *options, belfry **engine,
                                 belfry_error *error)
{
    const struct credentials *given = &options->credentials;
    const struct cluster_options cluster = {options->postgres,
                                            options->snapshot_bytes,
                                            {given->admin_key, given->admin_key_old},
                                            {given->token_secret, given->token_secret_old}};
    return options->postgres != NULL ? cluster_open(&options->engine, &cluster, engine, error)
                                     : belfry_open(&options->engine, engine, error);
}

/*
 * Acquires every resource. Opening the engine applies retention, so whatever can fail is done or
 * checked before it. The port is bound early but refuses connections until the engine is open.
 */
static belfry_status acquire(struct server *server, belfry_error *error)
{
    struct service *service = &server->service;
    const struct server_options *options = &service->options;
    TRY(check_options(options, error));
    TRY(path_parse_base(options->base_path, &service->base_path, error));
    if (sodium_init() < 0) {
        return FAIL(error, BELFRY_IO, "cannot start libsodium");
    }
    TRY(read_tls_file(options->tls_cert, &service->tls_cert, error));
    TRY(read_tls_file(options->tls_key, &service->tls_key, error));
    service->shards = g_new0(struct shard *, options->threads + 1);
    for (size_t i = 0; i < options->threads; i++) {
        TRY(shard_new(service, &service->shards[i], error));
    }
    TRY(check_credential_files(options, error));
    TRY(listener_bind(options->listen, &server->listener, error));
    TRY(open_engine(options, &service->engine, error));
    TRY(load_credentials(server, error));
    return listener_listen(server->listener, error);
}

static void release(struct server *server)
{
    struct service *service = &server->service;
    g_clear_pointer(&server->listener, listener_close);
    g_clear_pointer(&service->engine, belfry_close);
    for (struct shard **shard = service->shards; shard != NULL && *shard != NULL; shard++) {
        shard_free(*shard);
    }
    g_free(service->shards);
    g_free(service->base_path);
    g_free(service->tls_cert);
    g_free(service->tls_key);
    g_free(server->stored_admin_key);
    g_free(server->stored_token_secret);
    g_free(server->url);
    g_free(server);
}

/* Gives the connection to the loop that has fewest. */
static void on_accept(void *context, int socket, const struct sockaddr_storage *peer,
                      socklen_t peer_size)
{
    struct service *service = context;
    struct shard *emptiest = service->shards[0];
    uint64_t connections = 0;
    for (struct shard **shard = service->shards; *shard != NULL; shard++) {
        connections += (*shard)->load;
        emptiest = (*shard)->load < emptiest->load ? *shard : emptiest;
    }
    bool crowded = connections >= service->options.max_connections;
    if (crowded && connections - service->options.max_connections >= LIMIT_EXTRA_CONNECTIONS) {
        service->refused_connections++;
        close(socket);
    } else {
        shard_adopt(emptiest, socket, peer, peer_size, crowded);
    }
}

/* Streams leave a tenth of the connections to other requests. */
static struct quota *quota_for(const struct server_options *options)
{
    uint64_t streams = options->max_connections - options->max_connections / 10;
    return quota_new((struct amounts){{[RESOURCE_REQUESTS] = LIMIT_REQUESTS,
                                       [RESOURCE_STREAMS] = streams,
                                       [RESOURCE_BYTES] = options->request_memory_bytes}},
                     (struct amounts){{[RESOURCE_REQUESTS] = options->max_user_requests,
                                       [RESOURCE_STREAMS] = options->max_user_streams,
                                       [RESOURCE_BYTES] = options->request_memory_bytes / 4}});
}

/* Left alone, the kernel tends to gather the loops on one core, and the writer on another. */
static void start_threads(struct server *server, bool loop_per_core)
{
    struct service *service = &server->service;
    const struct server_options *options = &service->options;
    service->quota = quota_for(options);
    service->workers = workers_start(service->engine, MAX(options->threads, LEAST_WORKERS));
    for (size_t i = 0; i < options->threads; i++) {
        shard_start(service->shards[i]);
        if (loop_per_core) {
            thread_pin(service->shards[i]->thread, i);
        }
    }
    listener_start(server->listener, on_accept, service);
}

static void log_start(const struct server *server)
{
    const struct server_options *options = &server->service.options;
    belfry_buffer line = log_begin("info", "started");
    log_add_text(&line, "version", BELFRY_VERSION);
    log_add_text(&line, "url", server->url);
    log_add_text(&line, "data", options->engine.directory);
    log_add_number(&line, "threads", options->threads);
    log_add_number(&line, "max_connections", options->max_connections);
    log_end(&line);
}

belfry_status server_start(const struct server_options *options, struct server **server,
                           belfry_error *error)
{
    struct server *made = g_new0(struct server, 1);
    made->service.options = *options;
    made->service.routes = routes;
    made->service.route_count = route_count;
    fill_defaults(&made->service.options);
    (void)signal(SIGPIPE, SIG_IGN);
    /* khugepaged would make the pages that pool.c releases resident again. */
    (void)prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L);
    belfry_status status = acquire(made, error);
    if (status != BELFRY_OK) {
        release(made);
        return status;
    }
    made->url = g_strconcat(options->tls_cert != NULL ? "https://" : "http://",
                            listener_address(made->listener), made->service.base_path, NULL);
    start_threads(made, options->threads == 0 && available_cores() <= LIMIT_DEFAULT_LOOPS);
    log_start(made);
    *server = made;
    return BELFRY_OK;
}

const char *server_url(const struct server *server)
{
    return server->url;
}

const struct credentials *server_credentials(const struct server *server)
{
    return &server->service.options.credentials;
}

belfry *server_engine(const struct server *server)
{
    return server->service.engine;
}

void server_stop(struct server *server)
{
    struct service *service = &server->service;
    g_clear_pointer(&server->listener, listener_close);
    for (size_t i = 0; i < service->options.threads; i++) {
        shard_stop(service->shards[i]);
    }
    for (size_t i = 0; i < service->options.threads; i++) {
        shard_join(service->shards[i]);
    }
    workers_stop(service->workers);
    quota_free(service->quota);
    release(server);
    belfry_buffer line = log_begin("info", "stopped");
    log_end(&line);
}
