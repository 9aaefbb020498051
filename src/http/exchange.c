#include "http/exchange.h"

#include "base/buffer.h"
#include "http/limits.h"

#include <inttypes.h>

void exchange_drop_answer(struct exchange *exchange)
{
    belfry_buffer *spare = &exchange->shard->spare;
    if (spare->data == NULL && exchange->answer.capacity <= SMALL_ANSWER_BYTES) {
        *spare = exchange->answer;
        spare->size = 0;
        exchange->answer = (belfry_buffer){0};
    } else {
        belfry_buffer_free(&exchange->answer);
    }
}

static void exchange_free(struct exchange *exchange)
{
    if (exchange->extension != NULL) {
        exchange->extension->free(exchange->extension);
    }
    if (exchange->command != NULL) {
        belfry_command_free(exchange->command);
    }
    exchange_drop_answer(exchange);
    belfry_buffer_free(&exchange->body);
    query_free(&exchange->query);
    g_free(exchange->token_tenant);
    quota_release(exchange->service->quota, &exchange->holding);
    g_free(exchange);
}

static void on_wake(struct task *task)
{
    struct exchange *exchange = OWNER_OF(task, struct exchange, wake);
    if (exchange->connection != NULL) {
        exchange_resume(exchange);
        return;
    }
    struct shard *shard = exchange->shard;
    exchange_free(exchange);
    shard_lighten(shard);
}

struct exchange *exchange_new(struct connection *connection, const char *target)
{
    size_t target_size = strlen(target) + 1;
    struct exchange *exchange = g_malloc(sizeof *exchange + target_size);
    memset(exchange, 0, offsetof(struct exchange, error));
    memcpy(exchange->target, target, target_size);
    exchange->connection = connection;
    exchange->shard = connection->shard;
    exchange->service = connection->shard->service;
    exchange->start_us = g_get_monotonic_time();
    exchange->wake.run = on_wake;
    return exchange;
}

static void stop_hovering(struct exchange *exchange)
{
    exchange->hovering = false;
    exchange->connection->lane->hovering--;
}

void exchange_end(struct exchange *exchange)
{
    ASSERT(!exchange->suspended);
    if (exchange->hovering) {
        stop_hovering(exchange);
        exchange->connection = NULL;
        exchange->shard->load++;
    } else {
        exchange_free(exchange);
    }
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection->handle, MHD_HEADER_KIND, name);
}

belfry_status exchange_hold(struct exchange *exchange, enum resource resource, uint64_t amount)
{
    static const char *const what[] = {[RESOURCE_REQUESTS] = "writes and slow reads in flight",
                                       [RESOURCE_STREAMS] = "streams and held polls",
                                       [RESOURCE_BYTES] = "memory for bodies and answers"};
    struct service *service = exchange->service;
    enum quota_verdict verdict =
        quota_hold(service->quota, &exchange->holding, exchange->by_user ? &exchange->user : NULL,
                   resource, amount);
    if (verdict == QUOTA_GRANTED) {
        return BELFRY_OK;
    }
    if (verdict == QUOTA_USER_FULL && resource == RESOURCE_STREAMS) {
        return REFUSE(exchange, MHD_HTTP_TOO_MANY_REQUESTS,
                      "this user is at the limit of %" PRIu64 " %s",
                      service->options.max_user_streams, what[resource]);
    }
    return FAIL(&exchange->error, BELFRY_OVERLOADED, "%s is at the limit of %s: try again",
                verdict == QUOTA_USER_FULL ? "this user" : "the server", what[resource]);
}

belfry_status exchange_hold_answer(struct exchange *exchange, const belfry_buffer *answer)
{
    return exchange_hold(exchange, RESOURCE_BYTES,
                         answer->size > SMALL_ANSWER_BYTES ? answer->size : 0);
}

static void run_job(struct job *job, belfry_reader *reader)
{
    struct exchange *exchange = OWNER_OF(job, struct exchange, job);
    exchange->status = exchange->work(exchange, reader);
    exchange_wake(exchange);
}

static belfry_status run_hastily(struct exchange *exchange, exchange_work work)
{
    if (exchange->body.size > HASTY_BODY_BYTES) {
        return BELFRY_SLOW;
    }
    if (exchange->answer.data == NULL) {
        exchange->answer = exchange->shard->spare;
        exchange->shard->spare = (belfry_buffer){0};
    }
    return work(exchange, exchange->shard->reader);
}

void exchange_run(struct exchange *exchange, exchange_work work, exchange_step then)
{
    exchange->status = run_hastily(exchange, work);
    if (exchange->status != BELFRY_SLOW) {
        then(exchange);
        return;
    }
    /* A stream's slot covers its jobs. A write holds a slot already, so it is not refused now. */
    if (exchange->holding.held.of[RESOURCE_STREAMS] == 0 &&
        exchange_hold(exchange, RESOURCE_REQUESTS, 1) != BELFRY_OK) {
        exchange->status = exchange->error.status;
        then(exchange);
        return;
    }
    exchange->work = work;
    exchange->job = (struct job){run_job, exchange->holding.account};
    exchange_suspend(exchange, then);
    workers_submit(exchange->service->workers, &exchange->job);
}

void exchange_suspend(struct exchange *exchange, exchange_step next)
{
    exchange->next = next;
    exchange->suspended = true;
    MHD_suspend_connection(exchange->connection->handle);
}

/* TLS takes many runs of a daemon that no callback tells of, which hovering would space out. */
void exchange_hover(struct exchange *exchange, exchange_step next)
{
    if (exchange->service->tls_cert != NULL) {
        exchange_suspend(exchange, next);
        return;
    }
    exchange->next = next;
    exchange->hovering = true;
    exchange->hover_until_ms = exchange->shard->loop.now_ms + HOVER_MS;
    exchange->connection->lane->hovering++;
}

void exchange_wake(void *exchange)
{
    struct exchange *woken = exchange;
    loop_post(&woken->shard->loop, &woken->wake);
}

void exchange_resume(struct exchange *exchange)
{
    exchange->connection->lane->due_ms = 0;
    if (exchange->hovering) {
        stop_hovering(exchange);
    } else {
        exchange->suspended = false;
        MHD_resume_connection(exchange->connection->handle);
    }
}

void exchange_proceed(struct exchange *exchange)
{
    exchange_step step = exchange->next;
    if (exchange->hovering) {
        if (exchange->shard->loop.now_ms >= exchange->hover_until_ms) {
            stop_hovering(exchange);
            exchange_suspend(exchange, step);
        }
        return;
    }
    exchange->next = NULL;
    ASSERT(step != NULL);
    step(exchange);
}
