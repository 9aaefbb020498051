/* The server's figures, as JSON and as Prometheus text. */
#include "base/buffer.h"
#include "cluster/cluster.h"
#include "http/api/operations.h"
#include "http/reply.h"

#include <inttypes.h>

struct figure {
    const char *field; /* of belfry_stats */
    size_t offset;
    const char *metric; /* counters end in _total */
    const char *help;
};

#define FIELD(name) #name, offsetof(belfry_stats, name)

static const struct figure figures[] = {
    {FIELD(notifications), "notifications", "Notifications that exist now."},
    {FIELD(latest_id), "latest_id", "The highest notification id given out."},
    {FIELD(tenants), "tenants", "Tenants in use."},
    {FIELD(rules), "rules", "Distinct audience rules in use."},
    {FIELD(changes), "changes_total", "Changes since the store was made."},
    {FIELD(changes_kept), "changes_kept", "Changes in the change log."},
    {FIELD(file_bytes), "store_bytes", "Size of the data file."},
    {FIELD(watches), "watches", "Waits for a user's changes."},
    {FIELD(queued_commands), "queued_commands", "Writes waiting for the writer."},
    {FIELD(inbox_cache_bytes), "inbox_cache_bytes", "Memory of cached flags and counts."},
    {FIELD(view_cache_bytes), "view_cache_bytes", "Memory of the lists behind deep pages."},
    {FIELD(index_bytes), "index_bytes", "Estimated memory of the index."},
    {FIELD(index_limit_bytes), "index_limit_bytes", "The limit on the memory of the index."},
    {FIELD(postponed_removals), "postponed_removals", "Notifications in a postponed mass removal."},
    {FIELD(overdue_notifications), "overdue_notifications",
     "Expired and hidden notifications that are still stored."},
    {FIELD(commands), "commands_total", "Writes applied."},
    {FIELD(commits), "commits_total", "Transactions synced to disk."},
    {FIELD(commit_failures), "commit_failures_total", "Transactions that failed."},
    {FIELD(commit_time_us), "commit_seconds_total", "Time spent in commits."},
    {FIELD(inbox_cache_hits), "inbox_cache_hits_total", "Reads that found their user cached."},
    {FIELD(inbox_cache_misses), "inbox_cache_misses_total", "Reads that loaded their user."},
    {FIELD(views_built), "views_built_total", "Lists built for deep pages."},
    {FIELD(resyncs), "resyncs_total", "Cursors that could not go on."},
};

static uint64_t figure_value(const struct figure *figure, const belfry_stats *stats)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)stats + figure->offset, sizeof value);
    return value;
}

/* belfry_read_stats may wait for the writer, so these two run on a worker. */
static belfry_status read_stats(struct exchange *exchange, belfry_reader *reader,
                                belfry_stats *stats)
{
    if (reader == exchange->shard->reader) {
        return BELFRY_SLOW;
    }
    belfry_read_stats(exchange->service->engine, stats);
    return BELFRY_OK;
}

static belfry_status write_stats(struct exchange *exchange, belfry_reader *reader)
{
    belfry_stats stats;
    TRY(read_stats(exchange, reader, &stats));
    buffer_append_text(&exchange->answer, "{\"version\":\"" BELFRY_VERSION "\"");
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        buffer_printf(&exchange->answer, ",\"%s\":%" PRIu64, figures[i].field,
                      figure_value(&figures[i], &stats));
    }
    buffer_append_byte(&exchange->answer, '}');
    return BELFRY_OK;
}

static belfry_status write_tenant_stats(struct exchange *exchange, belfry_reader *reader)
{
    return belfry_read_tenant_stats(reader, exchange->user.tenant, &exchange->answer,
                                    &exchange->error);
}

void answer_stats(struct exchange *exchange)
{
    exchange_run(exchange, exchange->user.tenant != nullptr ? write_tenant_stats : write_stats,
                 reply_outcome);
}

static void append_family(belfry_buffer *text, const char *metric, const char *type,
                          const char *help)
{
    buffer_printf(text, "# HELP belfry_%s %s\n# TYPE belfry_%s %s\n", metric, help, metric, type);
}

static void append_seconds(belfry_buffer *text, uint64_t time_us)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    buffer_append_text(
        text, g_ascii_formatd(digits, sizeof digits, "%.15g", (double)time_us / G_USEC_PER_SEC));
}

/* A metric in seconds takes its value in microseconds. */
static void append_metric(belfry_buffer *text, const char *metric, const char *help, uint64_t value)
{
    append_family(text, metric, g_str_has_suffix(metric, "_total") ? "counter" : "gauge", help);
    buffer_printf(text, "belfry_%s ", metric);
    if (strstr(metric, "_seconds") != NULL) {
        append_seconds(text, value);
    } else {
        buffer_append_number(text, value);
    }
    buffer_append_byte(text, '\n');
}

static void append_load(belfry_buffer *text, struct service *service)
{
    struct amounts used = quota_used(service->quota);
    uint64_t connections = 0;
    uint64_t timeouts = 0;
    for (struct shard **shard = service->shards; *shard != NULL; shard++) {
        connections += (*shard)->load;
        timeouts += (*shard)->timeouts;
    }
    append_metric(text, "http_connections", "Open connections.", connections);
    append_metric(text, "http_max_connections", "The limit on open connections.",
                  service->options.max_connections);
    append_metric(text, "http_refused_connections_total", "Connections closed at that limit.",
                  service->refused_connections);
    append_metric(text, "http_timeouts_total", "Requests cut off for moving too slowly.", timeouts);
    append_metric(text, "http_streams", "Open streams and held polls.", used.of[RESOURCE_STREAMS]);
    append_metric(text, "http_requests_in_flight", "Writes and slow reads in flight.",
                  used.of[RESOURCE_REQUESTS]);
    append_metric(text, "http_request_memory_bytes", "Memory of bodies and large answers.",
                  used.of[RESOURCE_BYTES]);
}

static void append_cluster_metrics(belfry_buffer *text, belfry *engine)
{
    struct cluster_stats stats = cluster_read_stats(engine);
    append_metric(text, "cluster_lag_rows", "Rows of the log that this node has yet to apply.",
                  stats.lag_rows);
    append_metric(text, "cluster_lag_seconds", "Time since this node last had the whole log.",
                  stats.lag_us);
    append_metric(text, "cluster_outbox_rows", "Rows waiting in belfry.outbox.", stats.outbox_rows);
    append_metric(text, "cluster_outbox_wait_seconds", "Age of the first row in belfry.outbox.",
                  stats.outbox_wait_us);
    append_metric(text, "cluster_rejected_rows", "Rows in belfry.rejects.", stats.rejected_rows);
}

/* All loops' answers to one route. */
struct route_total {
    char labels[96];
    struct tally tally;
};

static void sum_route(const struct service *service, size_t index, struct route_total *total)
{
    bool known = index < service->route_count;
    g_snprintf(total->labels, sizeof total->labels, "method=\"%s\",route=\"%s\"",
               known ? service->routes[index].method : "other",
               known ? service->routes[index].pattern : "other");
    for (struct shard **shard = service->shards; *shard != NULL; shard++) {
        tally_merge(&total->tally, &(*shard)->tallies[index]);
    }
}

static void append_statuses(belfry_buffer *text, const struct route_total *total)
{
    for (size_t i = 0; i < TALLY_STATUSES; i++) {
        uint64_t count = total->tally.statuses[i];
        if (count > 0) {
            buffer_printf(text, "belfry_http_requests_total{%s,status=\"%u\"} %" PRIu64 "\n",
                          total->labels, tally_statuses[i], count);
        }
    }
}

static void append_durations(belfry_buffer *text, const struct route_total *total)
{
    static const char name[] = "belfry_http_request_duration_seconds";
    size_t start = text->size;
    uint64_t count = 0;
    for (size_t i = 0; i < TALLY_BUCKETS; i++) {
        count += total->tally.buckets[i];
        buffer_printf(text, "%s_bucket{%s,le=\"", name, total->labels);
        if (i + 1 < TALLY_BUCKETS) {
            append_seconds(text, (uint64_t)tally_bounds_us[i]);
        } else {
            buffer_append_text(text, "+Inf");
        }
        buffer_printf(text, "\"} %" PRIu64 "\n", count);
    }
    buffer_printf(text, "%s_sum{%s} ", name, total->labels);
    append_seconds(text, total->tally.total_us);
    buffer_printf(text, "\n%s_count{%s} %" PRIu64 "\n", name, total->labels, count);
    if (count == 0) {
        text->size = start;
    }
}

static void append_requests(belfry_buffer *text, const struct service *service)
{
    size_t count = service->route_count + 1;
    g_autofree struct route_total *totals = g_new0(struct route_total, count);
    append_family(text, "http_requests_total", "counter", "Answers, by route and status.");
    for (size_t i = 0; i < count; i++) {
        sum_route(service, i, &totals[i]);
        append_statuses(text, &totals[i]);
    }
    append_family(text, "http_request_duration_seconds", "histogram",
                  "From a request's first line until its answer is ready, held polls aside.");
    for (size_t i = 0; i < count; i++) {
        append_durations(text, &totals[i]);
    }
}

static belfry_status write_metrics(struct exchange *exchange, belfry_reader *reader)
{
    belfry_stats stats;
    TRY(read_stats(exchange, reader, &stats));
    belfry_buffer *text = &exchange->answer;
    append_family(text, "build_info", "gauge", "The release that is running.");
    buffer_append_text(text, "belfry_build_info{version=\"" BELFRY_VERSION "\"} 1\n");
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        append_metric(text, figures[i].metric, figures[i].help, figure_value(&figures[i], &stats));
    }
    if (exchange->service->options.postgres != nullptr) {
        append_cluster_metrics(text, exchange->service->engine);
    }
    append_load(text, exchange->service);
    append_requests(text, exchange->service);
    return BELFRY_OK;
}

static void reply_metrics(struct exchange *exchange)
{
    if (exchange->status != BELFRY_OK) {
        reply_error(exchange);
        return;
    }
    reply_send(exchange, MHD_HTTP_OK,
               response_new(buffer_slice(&exchange->answer),
                            "text/plain; version=0.0.4; charset=utf-8", "no-store"));
}

void answer_metrics(struct exchange *exchange)
{
    exchange_run(exchange, write_metrics, reply_metrics);
}
